package helmrelease

import (
	"cmp"
	"context"
	"errors"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// rendered is a chart that waits for its action to start.
type rendered struct {
	key     renderKey
	chart   *helm.Chart
	objects objects
}

// renderKey is what a render depends on, besides the cluster.
type renderKey struct {
	intent, snapshot string
	generation       int64
	release          common.ReleaseOptions
	// isBlocked has it rendered again once its dependencies are ready, as they may bring what it looks up.
	isBlocked bool
}

// render gives the chart for an upgrade, or else for an install.
func (in *installation) render(ctx context.Context, s engine.Situation, isUpgrade bool) (*rendered, error) {
	want, id := in.intent, identityOf(&in.HelmRelease)
	key := renderKey{want.digest, want.chart.snapshot, in.Generation, common.ReleaseOptions{Name: id.Name, Namespace: id.Namespace, Revision: 1, IsInstall: true}, s.IsBlocked}
	request := render.Request{
		Version: want.chart.version, Values: want.values, PostRenderer: postRendererOf(&in.HelmRelease, s.App.Key, in.Features), Limits: s.Limits,
		SkipSchemaValidation: in.GetInstall().DisableSchemaValidation, SkipCRDs: in.GetInstall().CRDs == helmv2.Skip,
	}
	var preserved int
	if history := in.stored.history; isUpgrade {
		key.release.Revision, key.release.IsInstall, key.release.IsUpgrade = history.Newest.Number+1, false, true
		request.SkipSchemaValidation, request.SkipCRDs = in.GetUpgrade().DisableSchemaValidation, in.GetUpgrade().CRDs == helmv2.Skip
		if in.GetUpgrade().PreserveValues {
			preserved = cmp.Or(history.Deployed(), history.Newest.Number)
		}
	}
	if in.rendered != nil && in.rendered.key == key {
		return in.rendered, nil
	}
	var err error
	if request.Files, err = want.chart.readFiles(); err != nil {
		return nil, err
	}
	request.Release = key.release
	found, err := helm.Release{Identity: id, Client: s.Client}.Render(ctx, request, want.digest, preserved)
	if in.readsSecrets = in.readsSecrets || found.ReadSecrets; err != nil {
		return nil, err
	}
	in.rendered = &rendered{key: key, chart: found.Chart}
	return in.rendered, nil
}

// renderFailure is permanent if the chart or its values are at fault.
func (in *installation) renderFailure(s engine.Situation, next move, err error) engine.Standing {
	fault, isCharts := errors.AsType[*render.Error](err)
	standing := engine.Standing{State: engine.Unreleasable, Reason: helmv2.InstallFailedReason, Message: err.Error(), Retry: !isCharts}
	if !isCharts {
		standing.Reason = meta.ReconciliationFailedReason
	} else if next == upgrade {
		standing.Reason = helmv2.UpgradeFailedReason
	}
	if isCharts && in.isSensitive(s) && fault.Outline != fault.Message {
		standing.Message = fault.Outline + redact.Withheld
	}
	return standing
}

// suffixHint explains the refusal of a label that has the chart's version in it.
func suffixHint(c *chart, objects *kustomize.Result) string {
	if c.suffix == "" {
		return ""
	}
	for _, obj := range objects.Objects {
		for path, value := range kustomize.Walk(obj.Object) {
			if text, _ := value.(string); strings.Contains(text, c.suffix) && strings.Contains(strings.ToLower(path), "labels.") {
				return ". A label has the chart's version, to which the artifact's digest adds " + c.suffix +
					`; have the chart replace "+" in it, or run Lockstep with --helm-feature-gates=DisableChartDigestTracking=true`
			}
		}
	}
	return ""
}
