package helmrelease

import (
	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Planned is the HelmRelease as plans need it.
type Planned struct {
	Kind
	Features Features
}

var _ plan.ReleaseKind = Planned{}

// SpecOf implements plan.ReleaseKind.
func (k Planned) SpecOf(a *app.App) plan.ReleaseSpec {
	hr := typed(a.Object)
	install, upgrade := hr.GetInstall(), hr.GetUpgrade()
	spec := plan.ReleaseSpec{
		Identity: identityOf(hr), Values: valuesOf(hr, nil), PostRenderer: postRendererOf(hr, a.Key, k.Features),
		Install:   actionSpec(install.DisableHooks, install.DisableSchemaValidation, install.CRDs),
		Upgrade:   actionSpec(upgrade.DisableHooks, upgrade.DisableSchemaValidation, upgrade.CRDs),
		Uninstall: plan.ActionSpec{SkipsHooks: hr.GetUninstall().DisableHooks},

		CreatesNamespace: install.CreateNamespace && hr.Spec.TargetNamespace != "", PreservesValues: upgrade.PreserveValues,
		UpgradesAnyChart: upgrade.GetChartNameChangeStrategy() != helmv2.ChartNameChangeStrategyReinstall,
		IsTested:         hr.GetTest().Enable,
		RunsTest:         func(name string) bool { return hr.GetTest().Enable && isChosenTest(hr.GetTest(), name) },
	}
	if hr.HasChartTemplate() {
		spec.Chart = helmChartOf(hr, a)
	}
	return spec
}

func actionSpec(skipsHooks, skipsSchema bool, crds helmv2.CRDsPolicy) plan.ActionSpec {
	return plan.ActionSpec{SkipsHooks: skipsHooks, SkipsSchema: skipsSchema, SkipsCRDs: crds == helmv2.Skip, ReplacesCRDs: crds == helmv2.CreateReplace}
}

// ReadChart implements plan.ReleaseKind.
func (k Planned) ReadChart(source snapshot.Source, from snapshot.Snapshot) (*plan.Chart, error) {
	found, err := readChart(source, from, k.Features)
	if err != nil {
		return nil, err
	}
	files, err := found.readFiles()
	if err != nil {
		return nil, err
	}
	return &plan.Chart{Name: found.name, Version: found.version, Files: files}, nil
}
