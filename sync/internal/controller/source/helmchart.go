package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/transport"
)

const (
	sourceUnavailableReason = "SourceUnavailable"
	noSourceArtifactReason  = "NoSourceArtifact"
	// settingsKey has, in the artifact of a chart from a HelmRepository, the [source.SettingsOf] that it was pulled with.
	settingsKey = "lockstep.gitops/repository"
	// noSettings are those of a HelmRepository that does not exist.
	noSettings = "none"
)

type chartPass = pass[*sourcev1.HelmChart]

// helmCharts gets a chart from a HelmRepository, or packages one from a GitRepository.
type helmCharts struct{ *puller }

func (helmCharts) View(c *sourcev1.HelmChart) view {
	s := &c.Status
	v := view{
		interval: c.Spec.Interval.Duration, suspended: c.Spec.Suspend, verification: chartVerification(c.Spec.Verify),
		artifact: &s.Artifact, artifactURL: &s.URL, observedGeneration: &s.ObservedGeneration, request: &s.ReconcileRequestStatus,
	}
	if source.OfChart(c).IsGit() {
		v.builtFrom = s.ObservedSourceArtifactRevision
	} else if s.Artifact != nil {
		v.builtFrom = s.Artifact.Metadata[settingsKey]
	}
	return v
}

func (helmCharts) Describe(c *sourcev1.HelmChart) description {
	action, reason, version := "pulled", sourcev1.ChartPullSucceededReason, c.Status.Artifact.Revision
	if source.OfChart(c).IsGit() || len(c.Spec.ValuesFiles) > 0 {
		action, reason = "packaged", sourcev1.ChartPackageSucceededReason
	}
	message, merged := fmt.Sprintf("%s '%s' chart with version '%s'", action, c.Status.ObservedChartName, version), c.Spec.ValuesFiles
	if c.Spec.IgnoreMissingValuesFiles {
		merged = c.Status.ObservedValuesFiles
	}
	if len(merged) > 0 {
		message += fmt.Sprintf(" and merged values files %v", merged)
	}
	d := description{reason: reason, message: message, newReason: reason, event: message}
	if c.Spec.Verify != nil {
		d.verified = "verified signature of version " + version
	}
	return d
}

func (k helmCharts) Read(file *os.File, sum digest.Digest) (content, error) {
	return k.readArchive(file, sum, func(packed []byte) (*artifact.Archive, error) { return artifact.Unpack(packed, k.ChartLimits) })
}

func (k helmCharts) Pull(ctx context.Context, p chartPass) (got pulled, err error) {
	downloads := &chartDownloads{puller: k.puller, pass: p}
	switch src := source.OfChart(p.object); {
	case src.IsGit():
		got, err = k.fromGit(ctx, p, downloads)
	case p.isPinned && p.held != nil:
		got.content = p.held
	case src.Kind == sourcev1.HelmRepositoryKind:
		got, err = k.fromRepository(ctx, p, downloads)
	default:
		err = unsupported("spec.sourceRef.kind " + src.Kind)
	}
	switch {
	case downloads.fetched == nil:
	case err == nil, p.fetched == nil:
		p.fetched = downloads.fetched
	default:
		maps.Copy(p.fetched, downloads.fetched) // The build has not come to all of them.
	}
	if err == nil && got.content != p.held {
		got.madeFrom = downloads.packages
	}
	return got, classifyChart(err)
}

func (k helmCharts) fromRepository(ctx context.Context, p chartPass, downloads *chartDownloads) (pulled, error) {
	c, repository := p.object, &sourcev1.HelmRepository{}
	err := errors.New("the cluster does not serve HelmRepositories")
	if k.Sources.Pulled.Has(sourcev1.HelmRepositoryKind) {
		err = k.Git.Sources.Get(ctx, source.OfChart(c).NamespacedName, repository)
	}
	if err != nil {
		return pulled{builtFrom: noSettings}, fetchFailed(sourceUnavailableReason, fmt.Errorf("failed to get source: %w", err))
	}
	// The held chart is no proof that a repository with other settings has it.
	last, settings := k.View(c).builtFrom, source.SettingsOf(repository)
	if repository.Spec.Suspend {
		settings = cmp.Or(last, settings)
	}
	p.isCurrent = p.isCurrent && cmp.Or(last, settings) == settings
	got, err := k.download(ctx, p, repository, downloads)
	if err == nil && got.Metadata[settingsKey] != settings {
		got.content = new(*got.content)
		got.Metadata = labels.Merge(got.Metadata, map[string]string{settingsKey: settings})
	}
	if err == nil || !p.isCurrent || p.held == nil {
		got.builtFrom = settings
	}
	return got, err
}

func (k helmCharts) download(ctx context.Context, p chartPass, repository *sourcev1.HelmRepository, downloads *chartDownloads) (pulled, error) {
	c := p.object
	versionOf := func(found string) (string, error) {
		if p.isPinned {
			return c.Status.Artifact.Revision, nil
		}
		return chart.WithSuffix(found, valuesSuffix(c)...)
	}
	want := wantedChart{name: c.Spec.Chart, version: c.Spec.Version, verify: c.Spec.Verify, isKnown: func(found string) bool {
		version, err := versionOf(found)
		return err == nil && p.isCurrent && p.held != nil && p.held.Revision == version && !mustAskRegistry(c, repository)
	}}
	if p.isPinned {
		if want.name, want.version = c.Status.ObservedChartName, c.Status.Artifact.Revision; len(c.Spec.ValuesFiles) > 0 {
			withoutSuffix, _, _ := strings.Cut(want.version, "+")
			want.version = "=" + withoutSuffix
		}
	}
	found, err := downloads.get(ctx, repository, want)
	if err != nil {
		return pulled{}, err
	}
	if found.archive == nil {
		return pulled{content: p.held, observe: func() { c.Status.ObservedSourceArtifactRevision = found.indexRevision }}, nil
	}
	version, err := versionOf(found.version)
	if err != nil {
		return pulled{}, err
	}
	archive, merged, err := chart.WithValues(found.archive, version, valuesFilesOf(c), k.ChartLimits)
	if err != nil {
		return pulled{}, err
	}
	return pulled{content: archiveContent(archive, version, nil), observe: func() { observeChart(c, want.name, found.indexRevision, merged) }}, nil
}

// mustAskRegistry is true on request and after a failure. Nothing else shows whether a repository of the type
// oci can still be used.
func mustAskRegistry(c *sourcev1.HelmChart, r *sourcev1.HelmRepository) bool {
	token, _ := meta.ReconcileAnnotationValue(c.Annotations)
	isAsked := token != "" && token != c.Status.LastHandledReconcileAt
	return r.Spec.Type == sourcev1.HelmRepositoryTypeOCI && (isAsked || apimeta.IsStatusConditionFalse(c.Status.Conditions, meta.ReadyCondition))
}

func valuesFilesOf(c *sourcev1.HelmChart) chart.ValuesFiles {
	return chart.ValuesFiles{Paths: c.Spec.ValuesFiles, IgnoreMissing: c.Spec.IgnoreMissingValuesFiles}
}

// valuesSuffix makes a change to the list of values files a new version.
func valuesSuffix(c *sourcev1.HelmChart) []string {
	if len(c.Spec.ValuesFiles) == 0 {
		return nil
	}
	return []string{strconv.FormatInt(c.Generation, 10)}
}

func observeChart(c *sourcev1.HelmChart, name, sourceRevision string, merged []string) {
	c.Status.ObservedChartName, c.Status.ObservedSourceArtifactRevision, c.Status.ObservedValuesFiles = name, sourceRevision, nil
	if c.Spec.IgnoreMissingValuesFiles {
		c.Status.ObservedValuesFiles = slices.Clone(merged)
	}
}

func classifyChart(err error) error {
	buildFailed := func(reason string, stalls bool) error {
		return reasonedError{failure{sourcev1.BuildFailedCondition, reason, stalls}, err}
	}
	switch {
	case errors.Is(err, chart.ErrDependency):
		return buildFailed("DependencyBuildError", false)
	case hasReason(err):
		return err
	case errors.Is(err, chart.ErrValues):
		return buildFailed("ValuesFilesError", true)
	case errors.Is(err, chart.ErrPackage):
		return buildFailed("ChartPackageError", false)
	case errors.Is(err, chart.ErrReference), errors.Is(err, oci.ErrInvalidRef):
		return stalled("InvalidChartReference", err)
	case errors.Is(err, oci.ErrInvalidURL), errors.Is(err, chart.ErrInvalidURL):
		return stalled(sourcev1.URLInvalidReason, err)
	case errors.Is(err, oci.ErrUnverified):
		return buildFailed(chartVerificationReason, false)
	case errors.Is(err, transport.ErrDenied):
		return authenticationFailed(err)
	default:
		return fetchFailed("ChartPullError", fmt.Errorf("chart pull error: %w", err))
	}
}
