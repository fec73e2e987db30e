package source

import (
	"context"
	"encoding/json"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// OfChart names what a HelmChart is made from.
func OfChart(c *sourcev1.HelmChart) snapshot.Source {
	return snapshot.Source{Kind: c.Spec.SourceRef.Kind, NamespacedName: types.NamespacedName{Namespace: c.Namespace, Name: c.Spec.SourceRef.Name}}
}

// ChartsOf returns the HelmCharts that are made from a source. They are the cache's own.
func (s Sources) ChartsOf(ctx context.Context, src snapshot.Source) (found []*sourcev1.HelmChart) {
	if !s.Pulled.Has(sourcev1.HelmChartKind) {
		return nil
	}
	var charts sourcev1.HelmChartList
	_ = s.Cache.List(ctx, &charts, client.InNamespace(src.Namespace), client.UnsafeDisableDeepCopy) // The cache fails only when Lockstep stops.
	for i := range charts.Items {
		if c := &charts.Items[i]; OfChart(c) == src {
			found = append(found, c)
		}
	}
	return found
}

// InputOfCharts returns what the HelmCharts of a source must be built from, or "" if anything will do. The source
// is NotFound, or Fetching what a new spec names, or else Available.
func (s Sources) InputOfCharts(ctx context.Context, src snapshot.Source) (string, Availability) {
	var repository sourcev1.HelmRepository
	switch {
	case src.IsGit() && s.IsGone(ctx, src):
		return "", NotFound
	case src.IsGit() && s.IsFetching(ctx, src):
		return "", Fetching
	case src.IsGit():
		return s.Snapshots.Entry(src).Revision, Available
	case src.Kind != sourcev1.HelmRepositoryKind || !s.Pulled.Has(src.Kind):
		return "", Available
	case s.isGone(ctx, src, &repository):
		return "", NotFound
	case repository.Spec.Suspend:
		return "", Available
	default:
		return SettingsOf(&repository), Available
	}
}

// IsFetching reports whether a GitRepository has yet to answer its spec, or to offer what its status names.
func (s Sources) IsFetching(ctx context.Context, src snapshot.Source) bool {
	var repository sourcev1.GitRepository
	if !src.IsGit() || s.isGone(ctx, src, &repository) || repository.Spec.Suspend {
		return false
	}
	entry, stored := s.Snapshots.Entry(src), repository.Status.Artifact
	ready := apimeta.FindStatusCondition(repository.Status.Conditions, meta.ReadyCondition)
	switch {
	case ready == nil:
		return stored == nil
	case ready.ObservedGeneration != repository.Generation, ready.Status == metav1.ConditionUnknown:
		return true
	default:
		return entry.Files != nil && entry.Problem == "" && stored != nil && stored.Revision != entry.Revision
	}
}

// OnFetched calls notify when [Sources.IsFetching] may have changed without a new snapshot. notify must not block.
func (s Sources) OnFetched(ctx context.Context, notify func(snapshot.Source)) error {
	revisionOf := func(obj kube.Object) string {
		if repository, isGit := obj.(*sourcev1.GitRepository); isGit && repository.Status.Artifact != nil {
			return repository.Status.Artifact.Revision
		}
		return ""
	}
	differs := func(was, is kube.Object) bool {
		return differsInReadiness(was, is) || revisionOf(was) != revisionOf(is)
	}
	return s.watch(ctx, sourcev1.GitRepositoryKind, &sourcev1.GitRepository{}, differs, notify)
}

// SpecOfCharts identifies what a chart's source is asked to give. It is empty if there is no such source.
func (s Sources) SpecOfCharts(ctx context.Context, src snapshot.Source) string {
	if src.IsGit() {
		return s.Follows(ctx, src)
	}
	settings, _ := s.InputOfCharts(ctx, src)
	return settings
}

// SettingsOf is a digest of what decides the charts that a HelmRepository gives.
func SettingsOf(r *sourcev1.HelmRepository) string {
	const digits = 12
	spec := r.Spec
	spec.Suspend, spec.Interval, spec.Timeout = false, metav1.Duration{}, nil
	encoded, _ := json.Marshal(spec) // It came from JSON.
	return digest.FromBytes(encoded).Encoded()[:digits]
}
