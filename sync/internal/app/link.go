package app

import (
	"context"
	"slices"
	"sync"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Link gives a release that has just been described the source whose commits declare it, which is
// that of the first Kustomization above it. Any other release is its own source. One in a preview
// environment is as unguarded as that. An app of a generated artifact gets the source behind it,
// and a release whose chartRef names a HelmChart the source of that.
func (l Lister) Link(ctx context.Context, a *App) *App {
	catalog := sync.OnceValue(func() generator.Catalog { return l.Catalog(ctx) })
	l.linkChart(ctx, a)
	return link(l.follow(a, catalog), func(key Key) *App { return l.getFollowing(ctx, key, catalog) })
}

// getFollowing returns nil for an app that cannot be read.
func (l Lister) getFollowing(ctx context.Context, key Key, catalog func() generator.Catalog) *App {
	found, err := l.getUnlinked(ctx, key)
	if err != nil {
		return nil
	}
	return l.follow(found, catalog)
}

// linkAll reads each parent once, and none that is among the apps.
func (l Lister) linkAll(ctx context.Context, apps []*App) {
	catalog := sync.OnceValue(func() generator.Catalog { return l.Catalog(ctx) })
	for _, a := range apps {
		l.follow(a, catalog)
		l.linkChart(ctx, a)
	}
	if !slices.ContainsFunc(apps, (*App).IsRelease) {
		return
	}
	known := make(map[Key]*App, len(apps))
	for _, a := range apps {
		known[a.Key] = a
	}
	for _, a := range apps {
		link(a, func(key Key) *App {
			if _, isKnown := known[key]; !isKnown {
				known[key] = l.getFollowing(ctx, key, catalog)
			}
			return known[key]
		})
	}
}

func (l Lister) linkChart(ctx context.Context, a *App) {
	if l.Charts == nil || !a.HasChartRef || a.Chart.Kind != sourcev1.HelmChartKind {
		return
	}
	var chart sourcev1.HelmChart
	if l.Charts.Get(ctx, a.Chart.NamespacedName, &chart, client.UnsafeDisableDeepCopy) == nil {
		a.SetChartSource(chart.Spec.SourceRef.Kind, chart.Spec.SourceRef.Name, chart.Spec.Chart, chart.Spec.ValuesFiles)
	}
}

// SetChartSource takes the fields of the spec of a new App's HelmChart.
func (a *App) SetChartSource(kind, name, chart string, valuesFiles []string) {
	a.ChartSource = snapshot.Source{Kind: kind, NamespacedName: types.NamespacedName{Namespace: a.Chart.Namespace, Name: name}}
	if a.ChartSource.IsGit() {
		a.ChartRepository, a.ChartPaths = a.ChartSource, append([]string{chart}, valuesFiles...)
	}
}

func link(a *App, graph Graph) *App {
	if !a.IsRelease() {
		return a
	}
	a.Source = snapshot.Source{Kind: a.Kind, NamespacedName: a.ObjectKey()}
	for key, child := range graph.Walk(a, Parents) {
		// A label alone would let a tenant join the apps of any source.
		parent := graph(key)
		if parent == nil || parent.Remote || !parent.Lists(child.Ref()) {
			break
		}
		if !parent.IsRelease() {
			// An environment's Kustomization has the name of its namespace.
			a.Source, a.Policy.Unguarded = parent.Source, parent.Policy.Unguarded && a.Namespace == parent.Name && !a.Remote
			break
		}
		a.Source = snapshot.Source{Kind: parent.Kind, NamespacedName: parent.ObjectKey()}
	}
	return a
}

// IsLinked is false of a release that no Kustomization declares.
func (a *App) IsLinked() bool { return a.Source.Kind != a.Kind }

// RevisionOf returns the revision that an app's stored status speaks of. A release's may name an
// older one, so its spec counts as that of the revision which the Kustomization above it has applied.
func (g Graph) RevisionOf(a *App) string {
	if a.IsRelease() && a.IsLinked() {
		for key := range g.Walk(a, Parents) {
			if above := g(key); above == nil || above.IsApplying() {
				break
			} else if !above.IsRelease() {
				return above.Status.LastAttemptedRevision
			}
		}
	}
	return a.Status.LastAttemptedRevision
}
