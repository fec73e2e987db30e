package source

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	if src.IsGit() {
		var repository sourcev1.GitRepository
		if s.isGone(ctx, src, &repository) {
			return "", NotFound
		}
		ready := apimeta.FindStatusCondition(repository.Status.Conditions, meta.ReadyCondition)
		if !repository.Spec.Suspend && ready != nil && (ready.ObservedGeneration != repository.Generation || ready.Status == metav1.ConditionUnknown) {
			return "", Fetching
		}
		entry, stored := s.Snapshots.Entry(src), repository.Status.Artifact
		if entry.Files != nil && entry.Problem == "" && stored != nil && !slices.Contains(s.Snapshots.Revisions(src), stored.Revision) {
			return "", Fetching // The status comes before the snapshot.
		}
		return entry.Revision, Available
	}
	var repository sourcev1.HelmRepository
	switch {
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

// SettingsOf is a digest of what decides the charts that a HelmRepository gives.
func SettingsOf(r *sourcev1.HelmRepository) string {
	const digits = 12
	spec := r.Spec
	spec.Suspend, spec.Interval, spec.Timeout = false, metav1.Duration{}, nil
	encoded, _ := json.Marshal(spec) // It came from JSON.
	return digest.FromBytes(encoded).Encoded()[:digits]
}
