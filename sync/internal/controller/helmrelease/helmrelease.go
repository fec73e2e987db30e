// Package helmrelease makes Flux's HelmRelease a kind of app. It knows the spec, the status and
// which of Helm's actions is due. The engine does all that is the same for every kind.
package helmrelease

import (
	"cmp"
	"context"
	"errors"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Kind is the HelmRelease.
type Kind struct{}

var _ app.Kind = Kind{}

// GroupVersionKind implements app.Kind.
func (Kind) GroupVersionKind() schema.GroupVersionKind {
	return helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind)
}

// Controller implements app.Kind.
func (Kind) Controller() string { return "helm-controller" }

// New implements app.Kind.
func (Kind) New() kube.Object { return &helmv2.HelmRelease{} }

// NewList implements app.Kind.
func (Kind) NewList() client.ObjectList { return &helmv2.HelmReleaseList{} }

// Render implements app.Kind. A release's objects follow from its chart and its revisions, and not
// from a commit's files.
func (Kind) Render(context.Context, *app.App, app.Inputs, *kustomize.Cache) (*kustomize.Result, error) {
	return nil, errors.ErrUnsupported
}

func typed(obj client.Object) *helmv2.HelmRelease {
	return obj.(*helmv2.HelmRelease) //nolint:forcetypeassert // A Kind gets only what it has made.
}

var valueFields = kustomize.Fields{"spec.values", "spec.postRenderers", "spec.commonMetadata"}

// Describe implements app.Kind.
func (Kind) Describe(obj client.Object) *app.App {
	hr := typed(obj)
	a := &app.App{
		Key:            keyOf(hr, "", hr.Name),
		Object:         hr,
		ServesReleases: true,
		References:     referencesOf(&hr.Spec),
		Remote:         hr.Spec.KubeConfig != nil,
		Suspended:      hr.Spec.Suspend,
		ShapesObjects:  true,
		ValueFields:    valueFields,
		Policy:         policyOf(hr),
		Status:         statusOf(&hr.Status),
	}
	if a.Chart, a.HasChartRef = chartOf(hr), hr.HasChartRef(); !a.HasChartRef && hr.HasChartTemplate() {
		template := &hr.Spec.Chart.Spec
		a.SetChartSource(template.SourceRef.Kind, template.SourceRef.Name, template.Chart, template.ValuesFiles)
	}
	if owner := cluster.OwnerOf(hr); owner != a.Key {
		a.Parent = owner
	}
	for _, dependency := range hr.Spec.DependsOn {
		a.DependsOn = append(a.DependsOn, app.Dependency{Key: keyOf(hr, dependency.Namespace, dependency.Name), ReadyExpr: dependency.ReadyExpr})
	}
	return a
}

func keyOf(hr *helmv2.HelmRelease, namespace, name string) app.Key {
	return app.Key{Kind: helmv2.HelmReleaseKind, Namespace: cmp.Or(namespace, hr.Namespace), Name: name}
}

func chartOf(hr *helmv2.HelmRelease) snapshot.Source {
	source := func(kind, namespace, name string) snapshot.Source {
		return snapshot.Source{Kind: kind, NamespacedName: types.NamespacedName{Namespace: cmp.Or(namespace, hr.Namespace), Name: name}}
	}
	if ref := hr.Spec.ChartRef; ref != nil {
		return source(ref.Kind, ref.Namespace, ref.Name)
	}
	var from helmv2.CrossNamespaceObjectReference
	if hr.Spec.Chart != nil {
		from = hr.Spec.Chart.Spec.SourceRef
	}
	return source(sourcev1.HelmChartKind, from.Namespace, hr.GetHelmChartName())
}

var (
	driftPolicies = map[helmv2.DriftDetectionMode]app.DriftPolicy{
		helmv2.DriftDetectionEnabled: app.RepairDrift, helmv2.DriftDetectionWarn: app.ReportDrift, helmv2.DriftDetectionDisabled: app.IgnoreDrift,
	}
	propagations = map[string]metav1.DeletionPropagation{"foreground": metav1.DeletePropagationForeground, "orphan": metav1.DeletePropagationOrphan}
)

func policyOf(hr *helmv2.HelmRelease) app.Policy {
	policy := app.Policy{
		ServiceAccount: hr.Spec.ServiceAccountName, Drift: driftPolicies[hr.GetDriftDetection().GetMode()],
		Prune: true, Deletion: app.DeleteAndWait, Propagation: propagations[hr.GetUninstall().GetDeletionPropagation()],
		HealthRules: hr.Spec.HealthCheckExprs,
		Interval:    hr.Spec.Interval.Duration, RetryInterval: kube.MaxRetry, Timeout: hr.GetTimeout().Duration,
	}
	if hr.GetUninstall().DisableWait {
		policy.Deletion = app.Delete
	}
	for _, rule := range hr.GetDriftDetection().Ignore {
		policy.Ignore = append(policy.Ignore, app.IgnoreRule(rule))
	}
	return policy
}

func referencesOf(spec *helmv2.HelmReleaseSpec) (references []app.Reference) {
	for _, ref := range spec.ValuesFrom {
		if reference := (app.Reference{Kind: ref.Kind, Name: ref.Name, Use: app.Values, Optional: ref.Optional}); !slices.Contains(references, reference) {
			references = append(references, reference)
		}
	}
	return append(references, app.KubeconfigReferences(spec.KubeConfig)...)
}
