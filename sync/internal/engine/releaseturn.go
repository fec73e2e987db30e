package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A release has a turn at each commit of the source that declares it, like any app. It comes after
// all that the commit changes of its spec, its chart and its values, so one commit makes one upgrade.

const (
	// cachePatience bounds how long one kind's cache is taken to lag behind another's.
	cachePatience = 5 * time.Second
	cachePoll     = 2 * time.Millisecond
)

// isAboutToBeLinked is true of a new release whose parent's inventory has yet to reach the cache.
func isAboutToBeLinked(a *app.App, now time.Time) bool {
	age := now.Sub(a.Object.GetCreationTimestamp().Time)
	return a.IsRelease() && !a.IsLinked() && a.Parent.Kind == app.DefaultKind && age.Abs() < cachePatience
}

// offerToRelease lets a release go on while the source that declares it is failing or gone.
func (e *engine) offerToRelease(ctx context.Context, now source.Moment, a *app.App) source.Offer {
	if !a.IsLinked() {
		return source.Offer{Availability: source.Available}
	}
	offer := now.Offer(ctx, a.Source)
	if offer.Availability != source.Available && offer.Availability != source.Opening {
		return source.Offer{Availability: source.Available, Snapshot: e.Sources.Snapshots.Entry(a.Source).Snapshot}
	}
	return offer
}

// onSnapshotForReleases wakes the releases that a source declares, or has the chart of. A new
// chart voids their last turn, so that no Report takes them for done.
func (e *engine) onSnapshotForReleases(ctx context.Context) func(snapshot.Source) {
	var lastCharts sync.Map
	return func(src snapshot.Source) {
		entry, users := e.Sources.Snapshots.Entry(src), e.indexed(ctx, sourceIndex, src.String())
		chart := entry.ID() + entry.Problem
		if len(users) == 0 {
			lastCharts.Delete(src)
		} else if last, _ := lastCharts.Swap(src, chart); last != chart {
			e.outdate(users, 0)
		}
		if src.Kind != sourcev1.HelmChartKind {
			all, _ := e.Apps.List(ctx) // Their intervals make up for a failure.
			declared := slices.DeleteFunc(all, func(a *app.App) bool { return !a.IsRelease() || a.Source != src && a.ChartRepository != src })
			change := e.Sources.Snapshots.LastChange(src)
			e.Board.prioritize(declared, func(a *app.App) []string {
				if a.ChartRepository == src {
					return nil // Its inputs do not say which files its chart has.
				}
				return change.Paths
			}, e.Clock.Now())
			e.Board.putOff(src, change, declared, e.hearsOfAllChanges, e.Clock.Now())
			users = append(users, declared...)
		}
		e.Board.enqueue(users, e.Clock.Now())
	}
}

// onSourceOfCharts wakes the releases that wait for a source to answer its spec. None waits for its own.
func (e *engine) onSourceOfCharts(ctx context.Context) func(snapshot.Source) {
	return func(src snapshot.Source) {
		readers := e.readersOf(ctx, e.chartIDsOf(ctx, src))
		e.Board.enqueue(slices.DeleteFunc(readers, func(a *app.App) bool { return a.Source == src }), e.Clock.Now())
	}
}

// inputWriters are the apps that apply a release's spec, its values or its chart's source.
func (e *engine) inputWriters(ctx context.Context, a *app.App) (writers []*app.App) {
	graph := e.Apps.Graph(ctx)
	for _, key := range append(app.Parents(a), writersBefore(a, graph, e.writersOf(ctx))...) {
		if writer := graph(key); writer != nil {
			writers = append(writers, writer)
		}
	}
	return writers
}

// isHalfWritten reports whether another app is in the middle of writing what a release is made from.
func (e *engine) isHalfWritten(ctx context.Context, j job) bool {
	return slices.ContainsFunc(e.inputWriters(ctx, j.app), func(writer *app.App) bool {
		if !e.Board.peek(writer.Key).isWriting {
			return false
		}
		e.Board.follow(writer.Key, j.app.Key)
		return e.Board.peek(writer.Key).isWriting
	})
}

func (e *engine) stopWriting(key app.Key) {
	if e.Board.peek(key).isWriting {
		e.Board.edit(key, func(e *entry) { e.isWriting = false })
		e.wakeInTurn(e.Board.takeFollowers(key)...)
	}
}

// awaitCache returns once the manager's cache has the apps, the generators and the sources
// that an app has just written. Whoever then finds that app done finds them new too. It takes a moment at most.
func (e *engine) awaitCache(ctx context.Context, j job, changes []apply.Change) {
	for _, change := range changes {
		ref := change.Ref
		_, isApp := j.app.Child(ref)
		isGenerator := e.Sources.Outputs != nil && !j.app.Remote && ref.GVK == generator.Kind
		if change.Action != apply.Deleted && (isApp || isGenerator || e.isCachedSource(j, ref)) {
			pollCache(ctx, func() bool { return e.isCached(ctx, ref, j.applier.Ledger.Generation(ref.ID())) })
		}
	}
}

// awaitCacheOfDeletions does that for the sources that an app has just deleted.
func (e *engine) awaitCacheOfDeletions(ctx context.Context, j job, changes []apply.Change) {
	for _, change := range changes {
		if e.isCachedSource(j, change.Ref) {
			pollCache(ctx, func() bool { return e.Sources.IsGone(ctx, app.SourceOf(change.Ref)) })
		}
	}
}

func (e *engine) isCachedSource(j job, ref cluster.Ref) bool {
	isCached := ref.GVK.Kind == sourcev1.GitRepositoryKind || e.Sources.Pulled.Has(ref.GVK.Kind)
	return isCached && !j.app.Remote && ref.GVK.Group == sourcev1.GroupVersion.Group && (e.Namespace == "" || e.Namespace == ref.Namespace)
}

// pollCache gives up on a cache that lags for so long that it must have lost its watch, and all else with it.
func pollCache(ctx context.Context, hasCaughtUp func() bool) {
	defer kube.ReleaseWorkerIfSlow(ctx)()
	_ = wait.PollUntilContextTimeout(ctx, cachePoll, cachePatience, true, func(context.Context) (bool, error) { return hasCaughtUp(), nil })
}

// isCached is also true of an object that the cache will never have.
func (e *engine) isCached(ctx context.Context, ref cluster.Ref, generation int64) bool {
	empty, _ := e.scheme.New(ref.GVK)
	obj, isKnown := empty.(client.Object)
	if !isKnown || e.Namespace != "" && e.Namespace != ref.Namespace {
		return true
	}
	err := e.Apps.Reader.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, obj, client.UnsafeDisableDeepCopy)
	return !apierrors.IsNotFound(err) && (err != nil || obj.GetGeneration() >= generation)
}

// revisionToStore is the one that a release's status has already, if nothing else in it would change.
func (e *engine) revisionToStore(wc *workingCopy, j job, r result, c *appCache) string {
	stored := e.saved(wc, j.app)
	same := r
	same.revision, same.staysBehind, same.secrets = stored.Status.LastAttemptedRevision, true, c.secrets
	if r.resetsTimeouts || c.resetsTimeouts || len(r.changes()) > 0 || same.revision == r.revision {
		return r.revision
	}
	status := nextStatus(stored, j, same, e.Clock.Now())
	status.LastHandledReconcileAt = c.schedule.requestedAt
	if e.writeStatus(wc, j.app, status); !equality.Semantic.DeepEqual(wc.Object, wc.Saved()) {
		return r.revision
	}
	return same.revision
}
