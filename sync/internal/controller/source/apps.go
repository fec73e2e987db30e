package source

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// watchApps has a controller hear of the sources of each app of its shard that is new, or changes.
func watchApps[Request comparable](b *builder.TypedBuilder[Request], o Options, requests func(context.Context, snapshot.Source) []Request) *builder.TypedBuilder[Request] {
	for _, kind := range o.Apps.Kinds {
		b = b.Watches(kind.New(), handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []Request {
			a := o.Apps.Link(ctx, kind.Describe(obj))
			return append(requests(ctx, a.Source), requests(ctx, a.Chart)...)
		}), builder.WithPredicates(o.Shard.Predicate()))
	}
	return b
}

// isUsedByApp reports whether an app of this shard names a source, and may use it.
func (o Options) isUsedByApp(ctx context.Context, source snapshot.Source) (bool, error) {
	apps, err := o.Apps.List(ctx)
	return slices.ContainsFunc(apps, func(a *app.App) bool {
		return o.Shard.Has(a.Object) && (a.Source == source || a.Chart == source) && o.Tenancy.CheckSource(a) == nil
	}), err
}
