package engine

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// world is what a decision is made from, with what the engine needs to act on one.
type world struct {
	decide.World
	graph app.Graph
	// waivers are those of the app that asked.
	waivers []decide.Waiver
	// watchesOf returns those that cover an app's objects in this cluster, or nil.
	watchesOf func(app.Key) *cluster.Watches
}

// world looks at all apps on behalf of one, which is woken at the next news of any.
func (e *engine) world(ctx context.Context, self *app.App) (world, error) {
	w := e.Board.read(self, e.wake)
	w.watchesOf = func(key app.Key) *cluster.Watches { return e.Board.controllerOf(key).watches }
	var err error
	if w.Apps, err = e.Apps.List(ctx); err != nil {
		return w, err
	}
	w.graph, w.Guard, w.Now, w.Tenancy = app.GraphOf(w.Apps), e.PruneGuard, e.Clock.Now(), e.Tenancy
	w.Elsewhere, w.Sources = sets.New[app.Key](), map[snapshot.Source]decide.Source{}
	all, now := append([]*app.App{self}, w.Apps...), e.Sources.Now(ctx)
	w.Artifacts = describeArtifacts(ctx, now, all)
	for _, a := range all {
		if !e.Shard.Has(a.Object) || e.CheckSource(a) != nil {
			w.Elsewhere.Insert(a.Key)
		}
		if _, known := w.Sources[a.Source]; !known {
			w.Sources[a.Source] = e.describeSource(ctx, now, a.Source)
		}
	}
	return w, nil
}

func (e *engine) describeSource(ctx context.Context, now source.Moment, src snapshot.Source) decide.Source {
	described := decide.Source{Follows: e.Sources.Follows(ctx, src)}
	if now.IsGenerated(src) {
		offer := now.Offer(ctx, src)
		described.Snapshot, described.Revisions = offer.ID(), []string{offer.Revision}
	} else if entry := e.Sources.Snapshots.Entry(src); entry.Files != nil {
		described.Snapshot, described.Revisions = entry.ID(), e.Sources.Snapshots.Revisions(src)
	}
	return described
}

// hideFor returns a function that masks the secret names of the other apps' objects, of which
// one app may speak.
func (w world) hideFor(self *app.App) func(string) string {
	names := sync.OnceValue(func() (names redact.Names) {
		for _, a := range w.Apps {
			if a.Source == self.Source || w.graph.DescendsFrom(a, self.Key) {
				names = append(names, a.SecretNames()...)
			}
		}
		return names
	})
	return func(text string) string { return names().Hide(text) }
}
