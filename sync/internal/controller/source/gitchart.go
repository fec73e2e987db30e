package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
)

const (
	// inputsKey has, in the artifact of a chart from Git, the hash of what it was made from.
	inputsKey = "lockstep.gitops/inputs"
	// unreleasedReason is that of the warning about edits under an unchanged version.
	unreleasedReason = "ChartVersionUnchanged"
	// commitDigits is how much of a commit goes into a version.
	commitDigits = 12
)

// A chartBuild says what a package is, or would be, made from.
type chartBuild struct {
	name, version string
	// revision is the GitRepository's. inputs is empty if they are not known.
	revision, inputs string
}

// planBuild returns the build that answers the source's present files, whose version is that of
// Chart.yaml. It is the last one for as long as the spec, the name and the version stay the same.
func planBuild(c *sourcev1.HelmChart, isCurrent bool, last, now chartBuild) (_ chartBuild, err error) {
	if now.inputs == last.inputs {
		now.revision = last.revision
	}
	var suffix []string
	if c.Spec.ReconcileStrategy == sourcev1.ReconcileStrategyRevision {
		revision, err := git.ParseRevision(now.revision)
		if err != nil {
			return now, err
		}
		suffix = []string{revision.Commit.String()[:commitDigits]}
	}
	if now.version, err = chart.WithSuffix(now.version, append(suffix, valuesSuffix(c)...)...); err != nil {
		return now, err
	}
	if isCurrent && now.name == last.name && now.version == last.version {
		return last, nil
	}
	return now, nil
}

func lastBuild(c *sourcev1.HelmChart) chartBuild {
	a := c.Status.Artifact
	if a == nil || !source.IsCommit(c.Status.ObservedSourceArtifactRevision) {
		return chartBuild{}
	}
	return chartBuild{c.Status.ObservedChartName, a.Revision, c.Status.ObservedSourceArtifactRevision, a.Metadata[inputsKey]}
}

func (k helmCharts) fromGit(ctx context.Context, p chartPass, downloads *chartDownloads) (got pulled, err error) {
	offer, last := k.Sources.Offer(ctx, source.OfChart(p.object)), lastBuild(p.object)
	switch {
	case p.isPinned && p.held != nil:
		return pulled{content: p.held, builtFrom: cmp.Or(offer.Revision, last.revision)}, nil
	case p.object.Spec.Verify != nil:
		err = errVerifyNeedsOCI
	case p.isPinned:
		var draft *chart.Draft
		if draft, err = k.inspect(ctx, p.object, offer, last.revision); err == nil {
			got, err = k.build(ctx, p.object, draft, last, downloads)
		}
	case offer.Availability == source.NotFound:
		err = fetchFailed(sourceUnavailableReason, errors.New(offer.Problem))
	case offer.Availability == source.Failing:
		err = fetchFailed(noSourceArtifactReason, errors.New(offer.Problem))
	case offer.Availability != source.Available:
		err = errAwaitingSource
	default:
		got, err = k.answer(ctx, p, offer, last, downloads)
	}
	got.builtFrom = offer.Revision
	return got, err
}

// answer returns the chart for what the GitRepository offers. It makes no request if that is the held one.
func (k helmCharts) answer(ctx context.Context, p chartPass, offer source.Offer, last chartBuild, downloads *chartDownloads) (pulled, error) {
	c := p.object
	draft, err := k.inspect(ctx, c, offer, offer.Revision)
	if err != nil {
		return pulled{}, err
	}
	// Flux notes no inputs, and a package can be lost. The last build's commit has both, if it still exists.
	var earlier *chart.Draft
	if last.revision != "" && last.inputs != draft.Inputs && (last.inputs == "" || p.held == nil) {
		if earlier, _ = k.inspect(ctx, c, offer, last.revision); earlier != nil && last.inputs == "" {
			last.inputs = earlier.Inputs
		}
	}
	now := chartBuild{draft.Name, draft.Version, offer.Revision, draft.Inputs}
	next, err := planBuild(c, p.isCurrent, last, now)
	if err != nil {
		return pulled{}, err
	}
	switch {
	case next == last && p.isCurrent && p.held != nil && p.held.Metadata[inputsKey] != "":
		k.warnIfUnreleased(p, next, now)
		return pulled{content: p.held}, nil
	case next.inputs == now.inputs:
	case earlier != nil && earlier.Inputs == next.inputs:
		k.warnIfUnreleased(p, next, now)
		draft = earlier
	default:
		next.revision = now.revision
	}
	return k.build(ctx, c, draft, next, downloads)
}

// inspect looks at the chart as it is at a revision, which is fetched unless it is the offered one.
func (k helmCharts) inspect(ctx context.Context, c *sourcev1.HelmChart, offer source.Offer, revision string) (_ *chart.Draft, err error) {
	local := chart.Local{Source: offer.Files, Path: c.Spec.Chart, Values: valuesFilesOf(c), Limits: k.ChartLimits}
	if revision != offer.Revision || offer.Files == nil {
		if local.Source, err = k.Sources.FilesAt(ctx, source.OfChart(c), revision); err != nil {
			// The cause is left out, since it quotes the repository's URL, which may have a secret value.
			return nil, fetchFailed(noSourceArtifactReason, fmt.Errorf("the revision '%s' of %s cannot be fetched", revision, source.OfChart(c)))
		}
	}
	return local.Inspect()
}

func (helmCharts) build(ctx context.Context, c *sourcev1.HelmChart, draft *chart.Draft, b chartBuild, downloads *chartDownloads) (pulled, error) {
	downloads.inputs = draft.Inputs
	archive, merged, err := draft.Build(b.version, func(url, name, version string) (*artifact.Archive, error) {
		return downloads.dependency(ctx, url, name, version)
	})
	if err != nil {
		return pulled{}, err
	}
	return pulled{
		content: archiveContent(archive, b.version, map[string]string{inputsKey: draft.Inputs}),
		observe: func() { observeChart(c, draft.Name, b.revision, merged) },
	}, nil
}

// warnIfUnreleased says once for each edit that the package in use lacks it.
func (k helmCharts) warnIfUnreleased(p chartPass, kept, now chartBuild) {
	if now.inputs != kept.inputs && now.inputs != p.warnedOf {
		events := k.Events
		events.Kind = sourcev1.GroupVersion.WithKind(sourcev1.HelmChartKind)
		events.RecordWarning(p.object, nil, unreleasedReason, fmt.Sprintf(
			"the files of chart '%s' have changed at %s, but its version is still %s, so nothing is released; raise the version in Chart.yaml, or set reconcileStrategy: Revision",
			now.name, now.revision, kept.version))
	}
	p.warnedOf = now.inputs
}
