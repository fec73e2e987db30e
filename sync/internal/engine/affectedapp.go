package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// An affected app is one of another source, as its writer sees it.
type affected struct {
	app.State
	source cluster.Ref
	// before is what the writer's record has for it.
	before v1alpha1.ManifestVersion
	// timeout is its own, unless it has failed.
	timeout time.Duration
	// hasChange is set once it has had its turn with all that the commit gives it.
	hasChange bool
	// isChild is set if it is one of the writer's objects.
	isChild bool
	// isExcused is set if it waits for the writer in turn, or its parent is about to delete it.
	isExcused bool
	// isBeyondHope is set if it is not healthy, and only a commit or a person can change that.
	isBeyondHope bool
	// lacksFiles is set if its source has none, and hasLostSource if the change has deleted that.
	lacksFiles, hasLostSource bool
}

func (a affected) waitsForPerson() bool {
	return a.Phase == app.Suspended || a.hasChange && a.Wait == app.ForResume
}

// health quotes only the reason of an app that is no child, since its message may be another tenant's.
func (a affected) health() health.Verdict {
	isAsBefore := a.before == versionOf(a.Fingerprint)
	switch {
	case a.hasChange && a.hasLostSource && !a.isExcused:
		return health.Verdict{State: health.Failed, Message: "it still uses " + a.source.String() + ", which is deleted"}
	case a.hasChange && (a.Phase == app.Healthy || a.Phase == app.Suspended || a.isExcused || isAsBefore):
		return health.Verdict{State: health.Healthy}
	case a.Phase == app.Suspended:
		return health.Verdict{Message: "it is suspended, and gets this change when it is resumed"}
	case a.waitsForPerson():
		return health.Verdict{Message: "it waits for something that is suspended"}
	case a.hasChange && a.isBeyondHope && a.isChild:
		return health.Verdict{State: health.Failed, Message: a.Message}
	case a.hasChange && a.isBeyondHope:
		return health.Verdict{State: health.Failed, Message: "fails with this change (" + a.Reason + ")"}
	case a.hasChange && a.isChild && (a.IsFailure() || a.Wait == app.ForDependencies):
		return health.Verdict{Message: a.Message}
	default:
		return health.Verdict{Message: "not yet healthy with this change"}
	}
}

// A lookout looks at the apps of a writer's record.
type lookout struct {
	*engine

	writer job
	record v1alpha1.Affected
	all    []*app.App
	// scene is made once for all of them, and only if one is in trouble.
	scene func() (scene, error)
}

// A scene is the world with what follows from it.
type scene struct {
	world
	leaving sets.Set[app.Key]
}

func (e *engine) newLookout(ctx context.Context, writer job, record v1alpha1.Affected, all []*app.App) lookout {
	return lookout{e, writer, record, all, sync.OnceValues(func() (scene, error) {
		w, err := e.world(ctx, writer.app)
		w.World = w.Indexed()
		return scene{w, decide.Leaving(w.World)}, err
	})}
}

func (l lookout) at(ctx context.Context, a *app.App) affected {
	writer := l.writer.app
	l.Board.follow(a.Key, writer.Key)
	turn, hasTurn := l.lastTurn(ctx, a, l.record.WrittenAt)
	other := affected{
		State: app.StateOf(a, app.AsLockstep, l.Clock.Now()), source: app.SourceRef(a.Source), before: cmp.Or(l.record.Before.Of(a.Ref().ID()), mustBeHealthy),
		hasChange: hasTurn, isChild: a.Parent == writer.Key, lacksFiles: l.Sources.Offer(ctx, a.Source).Availability != source.Available,
	}
	other.isExcused = turn.Leaving || other.Reason == v1alpha1.AffectedAppsReason && a.Checkpoint().Affected.Before.Of(writer.Ref().ID()) != ""
	hasOtherSource := l.record.Before.Of(other.source.ID()) != ""
	if a.Suspended {
		turn.Revision, other.hasChange = a.Status.LastAppliedRevision, other.before == wasSuspended && !l.mayLackReference(ctx, a, hasOtherSource)
	} else if l.awaitsSuspendedDependency(ctx, a) {
		other.Wait = app.ForResume
	}
	if hasOtherSource {
		other = l.withChangedSource(ctx, a, other, turn)
	}
	if !other.IsFailure() {
		other.timeout = a.Policy.Timeout
	}
	if other.hasChange && (other.IsFailure() || other.Wait == app.ForDependencies || other.hasLostSource) && other.health().State != health.Healthy {
		other = l.inTrouble(ctx, a, other, turn)
	}
	return other
}

// withChangedSource is for an app whose source the writer has changed or deleted.
func (l lookout) withChangedSource(ctx context.Context, a *app.App, other affected, turn Turn) affected {
	switch {
	case !l.Sources.IsGone(ctx, a.Source):
		revision := l.Sources.RevisionFor(ctx, a.Source, l.writer.applier.Ledger.Generation(other.source.ID()))
		other.hasChange = other.hasChange && revision != "" && turn.Revision == revision
	case a.IsRelease():
		other.hasChange, other.isExcused = true, true // It goes on without the source that declares it.
	default:
		other.hasChange, other.hasLostSource = !a.Suspended, true
	}
	return other
}

// inTrouble finds out what is to come for an app that fails, or waits for its dependencies.
func (l lookout) inTrouble(ctx context.Context, a *app.App, other affected, turn Turn) affected {
	w, err := l.scene()
	if other.hasChange = err == nil && !l.mayBeRespecified(ctx, a); !other.hasChange {
		return other
	}
	switch other.isExcused = w.leaving.Has(a.Key); {
	case a.Condition(meta.StalledCondition).Status == metav1.ConditionTrue && !a.IsRelease():
		other.isBeyondHope = true
	case isFetchedSource(other.source) && !other.lacksFiles && l.Sources.RevisionFor(ctx, a.Source, 0) != turn.Revision:
		// Its source may be about to bring something else.
	case !other.isChild || a.Condition(meta.ReadyCondition).Status == metav1.ConditionTrue:
		other.isBeyondHope = other.IsFailure()
	default:
		other.isBeyondHope = decide.HasPresentChildren(w.World, l.writer.app) && isHopeless(w.world, l.writer.app, a, l.Sources.Offer(ctx, a.Source))
	}
	return other
}

// mayLackReference reports whether a suspended app reads one of the writer's objects, or has read a deleted one.
func (l lookout) mayLackReference(ctx context.Context, a *app.App, hasOtherSource bool) bool {
	if !hasOtherSource && !l.Apps.Graph(ctx).DescendsFrom(a, l.writer.app.Key) {
		return true // Nothing else can have brought it into the record.
	}
	written := l.referencesAmong(ctx, l.writer.inventory.Refs())
	return slices.ContainsFunc(a.ReferenceIDs(), func(id string) bool { return slices.Contains(written, id) })
}

// mayBeRespecified reports whether another app has something to apply, and is above an app or, if it is of the
// writer's source, has the app's source.
func (l lookout) mayBeRespecified(ctx context.Context, a *app.App) bool {
	graph, writer := l.Apps.Graph(ctx), l.writer.app
	above := maps.Collect(graph.Walk(a, app.Parents))
	for _, other := range l.all {
		if _, isAbove := above[other.Key]; other.Key == writer.Key || !isAbove && (other.Source != writer.Source || !other.Lists(app.SourceRef(a.Source))) {
			continue
		}
		l.Board.follow(other.Key, writer.Key)
		if other = graph(other.Key); other != nil && !other.Suspended && !other.IsDeleted() && l.hasSomethingToApply(ctx, other) {
			return true
		}
	}
	// The app is read again, since a parent that is done now may have changed it a moment ago.
	latest := graph(a.Key)
	return latest == nil || latest.Generation() != a.Generation()
}

func (l lookout) hasSomethingToApply(ctx context.Context, a *app.App) bool {
	switch offer := l.Sources.Offer(ctx, a.Source); {
	case a.Source == l.writer.app.Source:
		return l.isAboutToApply(ctx, a, l.writer.offer.Revision)
	case offer.Availability == source.Available:
		return l.Sources.IsFetching(ctx, a.Source) || l.isAboutToApply(ctx, a, offer.Revision)
	default:
		return offer.Availability == source.Fetching || offer.Availability == source.Opening
	}
}

// lastTurn is [Board.Of] for an app of any shard. All that a writer has for it was written before some time.
func (e *engine) lastTurn(ctx context.Context, a *app.App, writtenAt time.Time) (Turn, bool) {
	if e.Shard.Has(a.Object) {
		return e.Board.Of(a)
	}
	hasRead := !e.readsElsewhere(a) || !writtenAt.IsZero() && e.requestReconcile(ctx, a.Object, a.Status.LastHandledReconcileAt, writtenAt)
	return Turn{Revision: e.Apps.Graph(ctx).RevisionOf(a)}, hasRead && a.Condition(meta.ReadyCondition).Status != ""
}

// readsElsewhere is true of an app of another shard whose status cannot tell which version of its references it has.
func (e *engine) readsElsewhere(a *app.App) bool {
	return !e.Shard.Has(a.Object) && !a.Suspended && len(a.ReferenceIDs()) > 0
}

// awaitsSuspendedDependency follows the dependencies that are not met, to any depth.
func (e *engine) awaitsSuspendedDependency(ctx context.Context, a *app.App) bool {
	unmet := func(a *app.App) (keys []app.Key) {
		for _, d := range a.DependsOn {
			if a.Condition(meta.ReadyCondition).Reason == meta.DependencyNotReadyReason && e.checkDependency(ctx, a, a.Status.LastAttemptedRevision, d) != nil {
				keys = append(keys, d.Key)
			}
		}
		return keys
	}
	graph := e.Apps.Graph(ctx)
	for key := range graph.Walk(a, unmet) {
		if dependency := graph(key); dependency != nil && dependency.Suspended {
			return true
		}
	}
	return false
}
