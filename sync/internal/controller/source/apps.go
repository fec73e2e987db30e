package source

import (
	"context"
	"slices"

	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// watchApps has a controller hear of the sources of each app of its shard that is new, or changes. A
// new or changed generator may bring any source into use.
func watchApps[Request comparable](b *builder.TypedBuilder[Request], o Options, requests func(context.Context, snapshot.Source) []Request) *builder.TypedBuilder[Request] {
	ofAll := func(ctx context.Context, sources sets.Set[snapshot.Source]) (all []Request) {
		for source := range sources {
			all = append(all, requests(ctx, source)...)
		}
		return all
	}
	for _, kind := range o.Apps.Kinds {
		b = b.Watches(kind.New(), handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []Request {
			return ofAll(ctx, o.withInputs(ctx, sourcesOf(o.Apps.Link(ctx, kind.Describe(obj)))))
		}), builder.WithPredicates(o.Shard.Predicate()))
	}
	if o.Sources.Outputs == nil {
		return b
	}
	return b.Watches(&generatorv1.ArtifactGenerator{}, handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []Request {
		inUse, _ := o.sourcesInUse(ctx) // It is the cache that is read.
		if g, isGenerator := obj.(*generatorv1.ArtifactGenerator); isGenerator {
			inUse.Insert(generator.Generator{ArtifactGenerator: g}.Sources()...)
		}
		return ofAll(ctx, inUse)
	}), builder.WithPredicates(o.Shard.Predicate()))
}

func sourcesOf(a *app.App) []snapshot.Source { return []snapshot.Source{a.Source, a.Named()} }

// isInUse reports whether an app or a generator of this shard reads a source, and may do so.
func (o Options) isInUse(ctx context.Context, source snapshot.Source) (bool, error) {
	inUse, err := o.sourcesInUse(ctx)
	return inUse.Has(source), err
}

func (o Options) sourcesInUse(ctx context.Context) (sets.Set[snapshot.Source], error) {
	var named []snapshot.Source
	apps, err := o.Apps.List(ctx)
	for _, a := range apps {
		if o.Shard.Has(a.Object) && o.Tenancy.CheckSource(a) == nil {
			named = append(named, sourcesOf(a)...)
		}
	}
	if catalog := o.Apps.Catalog(ctx); catalog.In != nil {
		for _, g := range catalog.In("") {
			if o.Shard.Has(g) && catalog.CheckSources(g) == nil {
				named = append(named, g.Sources()...)
			}
		}
	}
	return o.withInputs(ctx, named), err
}

// withInputs adds to some sources all that they are generated from.
func (o Options) withInputs(ctx context.Context, sources []snapshot.Source) sets.Set[snapshot.Source] {
	all, catalog := sets.New[snapshot.Source](), o.Apps.Catalog(ctx)
	for pending := slices.Clone(sources); len(pending) > 0; pending = pending[1:] {
		if all.Has(pending[0]) {
			continue
		}
		all.Insert(pending[0])
		for _, g := range catalog.Candidates(pending[0]) {
			if catalog.CheckSources(g) == nil {
				pending = append(pending, g.Sources()...)
			}
		}
	}
	return all
}
