package helmrelease

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/opencontainers/go-digest"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
)

const (
	// sourceGrace is how long a chart's source may fail before the release has. The same commit may
	// be about to create what it lacks.
	sourceGrace = 3 * time.Second
	// maxReleaseName is Helm's limit.
	maxReleaseName = 53
)

// An intent is what a release is asked to be. Whether to upgrade follows from that alone, and never
// from a new render: a chart may render otherwise each time.
type intent struct {
	chart  *chart
	values render.Values
	// These are Flux's digests. The last two are empty without their field.
	config, postRenderers, commonMetadata string
	// digest covers all of that, and fits a label.
	digest string
}

// intentOf returns no intent while the chart or the values cannot be had, and a step that says why.
func (in *installation) intentOf(ctx context.Context, s engine.Situation) (*intent, engine.Step) {
	entry, err := in.awaitChart(ctx, s)
	if err != nil {
		return nil, in.withoutChart(ctx, s, err)
	}
	in.waitingSince, in.unansweredSince = time.Time{}, time.Time{}
	var step engine.Step
	unreleasable := func(reason string, err error) (*intent, engine.Step) {
		step.Digest, step.Standing = entry.ID()+err.Error(), engine.Standing{State: engine.Unreleasable, Reason: reason, Message: err.Error()}
		return nil, step
	}
	if in.chart == nil || in.chart.snapshot != entry.ID() {
		if in.chart, err = readChart(s.App.Chart, entry.Snapshot, in.Features); err != nil {
			in.chart = nil
			return unreleasable(helmv2.ArtifactFailedReason, err)
		}
	}
	want := &intent{chart: in.chart, values: valuesOf(&in.HelmRelease, s.Data)}
	if in.intent != nil && reflect.DeepEqual(in.intent.values, want.values) {
		want.config = in.intent.config
	} else if merged, err := want.values.Merge(ctx); err != nil {
		return unreleasable(engine.ValuesErrorReason, err)
	} else {
		want.config = chartutil.DigestValues(digest.Canonical, merged).String()
	}
	want.postRenderers, want.commonMetadata = digestsOf(&in.Spec)
	want.digest = digest.FromString(fmt.Sprintln(want.chart, want.config, want.postRenderers, want.commonMetadata)).Encoded()[:32]
	in.intent, step.Digest = want, want.digest
	return want, step
}

func (in *installation) withoutChart(ctx context.Context, s engine.Situation, err error) engine.Step {
	if errors.Is(err, errChartSuspended) {
		return engine.Step{Standing: engine.Standing{State: engine.Waiting, Reason: v1alpha1.AwaitingResumeReason, Message: err.Error()}}
	}
	in.waitingSince = cmp.Or(in.waitingSince, s.Now)
	deadline := in.waitingSince.Add(sourceGrace)
	if errors.Is(err, errNotYet) {
		in.unansweredSince = cmp.Or(in.unansweredSince, s.Now)
		deadline = in.unansweredSince.Add(s.App.Policy.Timeout)
	} else {
		in.unansweredSince = time.Time{}
	}
	if s.Now.Before(deadline) {
		return engine.Step{Standing: engine.Standing{State: engine.Waiting, Message: "Waiting for " + s.App.Chart.String(), WakeAt: deadline}}
	}
	standing := engine.Standing{State: engine.Unreleasable, Reason: engine.SourceNotReadyReason, Message: err.Error(), Retry: true}
	// A commit that changes the chart's source, and does not mend it, is at fault too.
	step := engine.Step{Digest: engine.SourceNotReadyReason + digest.FromString(in.Sources.SpecOfCharts(ctx, s.App.ChartSource)).Encoded(), Standing: standing}
	if s.GeneratedChart != nil {
		step.Digest += s.GeneratedChart.Generated.ID() // A commit that changes its files is at fault too.
	}
	return step
}

func digestsOf(spec *helmv2.HelmReleaseSpec) (postRenderers, commonMetadata string) {
	if spec.PostRenderers != nil {
		postRenderers = helm.DigestOf(digest.Canonical, spec.PostRenderers).String()
	}
	if spec.CommonMetadata != nil {
		commonMetadata = helm.DigestOf(digest.Canonical, spec.CommonMetadata).String()
	}
	return postRenderers, commonMetadata
}

func valuesOf(hr *helmv2.HelmRelease, data map[app.Reference]map[string]string) render.Values {
	values := render.Values{References: hr.Spec.ValuesFrom, ConfigMaps: map[string]map[string]string{}, Secrets: map[string]map[string]string{}}
	if hr.Spec.Values != nil {
		values.Inline = hr.Spec.Values.Raw
	}
	for reference, entries := range data {
		if reference.IsSecret() {
			values.Secrets[reference.Name] = entries
		} else {
			values.ConfigMaps[reference.Name] = entries
		}
	}
	return values
}

// identityOf shortens a long name as Flux does.
func identityOf(hr *helmv2.HelmRelease) helm.Identity {
	name := hr.GetReleaseName()
	if len(name) > maxReleaseName {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s-%x", name[:maxReleaseName-digestLength-1], sum[:digestLength/2])
	}
	return helm.Identity{Name: name, Namespace: hr.GetReleaseNamespace(), StorageNamespace: hr.GetStorageNamespace()}
}

// postRendererOf ends with the labels that tie each object to the app.
func postRendererOf(hr *helmv2.HelmRelease, key app.Key, features Features) render.PostRenderer {
	strategy := hr.GetPostRenderStrategy()
	p := render.PostRenderer{
		Labels:         key.Labels(),
		SkipsHooks:     strategy == helmv2.PostRenderStrategyNoHooks || strategy == "" && features.UseHelm3Defaults,
		SeparatesHooks: strategy == helmv2.PostRenderStrategySeparate,
	}
	for _, step := range hr.Spec.PostRenderers {
		if step.Kustomize != nil {
			p.Steps = append(p.Steps, render.Kustomization(*step.Kustomize))
		}
	}
	if common := hr.Spec.CommonMetadata; common != nil {
		p.Labels, p.Annotations = labels.Merge(common.Labels, p.Labels), common.Annotations
	}
	return p
}
