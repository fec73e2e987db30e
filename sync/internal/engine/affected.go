package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// An app's change can affect apps of other sources: through their variables, through their source, or
// through the spec of a child. No commit of theirs is behind that, so the app answers for them until all
// are healthy. It can do so only for those of its own shard.

// affectedBy returns the apps of other sources that some of an app's changes affect.
func (e *engine) affectedBy(ctx context.Context, writer *app.App, changes []apply.Change) []*app.App {
	var found []*app.App
	graph, sources, children := e.Apps.Graph(ctx), sets.New[string](), sets.New[app.Key]()
	for _, change := range changes {
		ref := change.Ref
		if isReferable(ref.ID()) {
			found = append(found, e.indexedOfAllKinds(ctx, readerIndex, ref.ID())...)
		}
		if change.Action == apply.Deleted {
			continue // The apps of a source that goes are most likely going too.
		}
		if key, isApp := writer.Child(ref); isApp && key.Kind == app.DefaultKind {
			if child := graph(key); child != nil && child.Source != writer.Source {
				children.Insert(key)
			}
		} else if isFetchedSource(ref) && ref.ID() != app.SourceRef(writer.Source).ID() {
			sources.Insert(ref.ID())
		}
	}
	if len(sources)+len(children) > 0 {
		all, _ := e.Apps.List(ctx) // The cache fails only when Lockstep stops.
		graph = app.GraphOf(all)
		found = append(found, slices.DeleteFunc(all, func(a *app.App) bool {
			return !sources.Has(app.SourceRef(a.Source).ID()) && !children.Has(a.Key) && !followsParentAmong(a, children.Has, graph)
		})...)
	}
	return slices.DeleteFunc(found, func(a *app.App) bool {
		return writer.Remote || a.Source == writer.Source || a.IsDeleted() || !e.Shard.Has(a.Object) || a.Policy.Unguarded
	})
}

func isFetchedSource(ref cluster.Ref) bool {
	return ref.GVK.Group == sourcev1.GroupVersion.Group && (ref.GVK.Kind == sourcev1.GitRepositoryKind || ref.GVK.Kind == sourcev1.OCIRepositoryKind)
}

// followsParentAmong reports whether one of some apps is above another, and has the same source.
func followsParentAmong(a *app.App, isAmong func(app.Key) bool, graph app.Graph) bool {
	for key := range graph.Walk(a, app.Parents) {
		if above := graph(key); above != nil && above.Source == a.Source && isAmong(key) {
			return true
		}
	}
	return false
}

// takingEffect returns the changes that a result has made to objects which are not suspended, and those that
// it had made to objects which are now resumed. A repair brings nothing new.
func (r result) takingEffect(j job) []apply.Change {
	changes := slices.DeleteFunc(r.changes(), func(change apply.Change) bool { return change.Repair })
	if changedBy := j.checkpoint.SuspendedSpecs.ChangedBy; changedBy != "" {
		for _, obj := range r.apply.Objects {
			if changedBy.Of(obj.Ref.ID()) == r.renderVersion() {
				changes = append(changes, apply.Change{Ref: obj.Ref, Action: apply.Configured})
			}
		}
	}
	return slices.DeleteFunc(changes, func(change apply.Change) bool {
		_, isSuspended := j.applier.Ledger.ActiveSpec(change.Ref.ID())
		return isSuspended
	})
}

// awaitedApps adds to the apps that a writer waits for those that some changes have just affected. One that
// was broken before is not its fault.
func (e *engine) awaitedApps(ctx context.Context, j job, r result, changed []apply.Change, unstored sets.Set[app.Key]) sets.Set[app.Key] {
	awaited, graph := unstored.Clone(), e.Apps.Graph(ctx)
	isFailing := func(a *app.App) bool { return app.StateOf(a, app.AsLockstep, e.Clock.Now()).IsFailure() }
	wasAwaited := func(key app.Key) bool { return j.checkpoint.Affected.Has(key.Ref().ID()) }
	if j.checkpoint.Affected != "" {
		// A change that has nothing to do with them ends the wait for those that have failed or are suspended.
		isSameChange := j.app.Progress().Fingerprint == j.app.Fingerprint(r.render.digest)
		since := j.app.Condition(v1alpha1.LiveCondition).LastTransitionTime
		var anyChange []apply.Change
		for _, ref := range j.inventory {
			anyChange = append(anyChange, apply.Change{Ref: ref})
		}
		for _, a := range e.affectedBy(ctx, j.app, anyChange) {
			isNewChild := !since.IsZero() && !a.Object.GetCreationTimestamp().Time.Before(since.Time) && followsParentAmong(a, wasAwaited, graph)
			if (wasAwaited(a.Key) || isNewChild) && (isSameChange || !isFailing(a) && !a.Suspended) {
				awaited.Insert(a.Key)
			}
		}
	}
	for _, a := range e.affectedBy(ctx, j.app, changed) {
		if !isFailing(a) || wasAwaited(a.Key) {
			awaited.Insert(a.Key)
		}
	}
	return awaited
}

// judgeAffected also returns the apps that are still awaited. Until all are healthy, one may yet change another.
func (e *engine) judgeAffected(ctx context.Context, j job, r result, awaited sets.Set[app.Key]) (liveness, *v1alpha1.ObjectSet) {
	var unhealthy, suspended []apply.Object
	var ids []string
	var wakeAt time.Time
	now, timeout := e.Clock.Now(), j.app.Policy.Timeout
	for _, key := range slices.SortedFunc(maps.Keys(awaited), app.Key.Compare) {
		e.Board.follow(key, j.app.Key)
		a, err := e.Apps.Get(ctx, key)
		if err != nil || a.IsDeleted() || !e.Shard.Has(a.Object) {
			continue
		}
		ids, timeout = append(ids, key.Ref().ID()), max(timeout, a.Policy.Timeout)
		other := e.lookAt(ctx, j, r, a)
		if wakeAt = kube.Earliest(wakeAt, other.ChangesAt); other.awaitsSource {
			wakeAt = kube.Earliest(wakeAt, now.Add(pollInterval))
		}
		switch obj := (apply.Object{Ref: key.Ref(), Health: other.health()}); {
		case obj.Health.State == health.Healthy:
		case other.waitsForPerson():
			suspended = append(suspended, obj)
		default:
			unhealthy = append(unhealthy, obj)
		}
	}
	was := j.app.Condition(v1alpha1.LiveCondition)
	since := unsettledSince(j.app, v1alpha1.LiveCondition, r.resetsTimeouts || was.Reason == v1alpha1.AwaitingResumeReason, now)
	if was.Status == metav1.ConditionFalse && !r.resetsTimeouts {
		since = now.Add(-timeout)
	}
	live := liveness{judge(unhealthy, since, timeout, now), v1alpha1.AffectedAppsReason}.orGraver(judgeSuspended(suspended))
	if live.wakeAt = kube.Earliest(live.wakeAt, wakeAt); len(unhealthy)+len(suspended) == 0 && r.phase == succeeded {
		ids = nil
	}
	return live, new(v1alpha1.NewObjectSet(ids...))
}

// An affected app is one of another source, as its writer sees it.
type affected struct {
	app.State
	// hasChange is set once it has had its turn with all that the writer has given it. awaitsSource is set
	// while its source has yet to act on that.
	hasChange, awaitsSource bool
	// isChild is set if it is one of the writer's objects, and isReady if it counts as a healthy one.
	isChild, isReady bool
	// isExcused is set if it waits for the writer in turn, or its parent is about to delete it.
	isExcused bool
}

func (e *engine) lookAt(ctx context.Context, j job, r result, a *app.App) affected {
	inventory := j.inventoryAfter(r)
	turn, hasTurn := e.Board.Of(a)
	other := affected{
		State: app.StateOf(a, app.AsLockstep, e.Clock.Now()), hasChange: hasTurn,
		isChild: inventory.Has(a.Ref()), isReady: a.Condition(meta.ReadyCondition).Status == metav1.ConditionTrue,
	}
	other.isExcused = turn.Leaving || other.Reason == v1alpha1.AffectedAppsReason && a.Checkpoint().Affected.Has(j.app.Ref().ID())
	if a.Suspended {
		turn.Revision = a.Status.LastAppliedRevision
		other.hasChange = !slices.ContainsFunc(a.ReferenceIDs(), func(id string) bool { return inventory[id] != cluster.Ref{} })
	}
	if source := app.SourceRef(a.Source); isFetchedSource(source) && inventory.Has(source) {
		revision := e.Sources.RevisionFor(ctx, a.Source, j.applier.Ledger.Generation(source.ID()))
		other.awaitsSource, other.hasChange = revision == "", other.hasChange && revision != "" && turn.Revision == revision
	}
	return other
}

func (a affected) waitsForPerson() bool {
	return a.Phase == app.Suspended || a.hasChange && a.Wait == app.ForResume
}

// health quotes only the reason of an app that is no child, since its message may be another tenant's.
func (a affected) health() health.Verdict {
	switch {
	case a.hasChange && (a.Phase == app.Healthy || a.Phase == app.Suspended || a.isExcused):
		return health.Verdict{State: health.Healthy}
	case a.Phase == app.Suspended:
		return health.Verdict{Message: "it is suspended, and gets this change when it is resumed"}
	case a.waitsForPerson():
		return health.Verdict{Message: "it waits for something that is suspended"}
	case !a.hasChange, !a.IsFailure(), a.isChild && !a.isReady: // The writer's own health says whether to wait for such a child.
		return health.Verdict{Message: "not yet healthy with this change"}
	case a.isChild:
		return health.Verdict{State: health.Failed, Message: a.Message}
	default:
		return health.Verdict{State: health.Failed, Message: "fails with this change (" + a.Reason + ")"}
	}
}
