package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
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
)

// An app's change can affect apps of other sources: through their variables, through their source, or
// through the spec of a child. No commit of theirs is behind that, so the app answers for each until that is
// healthy, or turns out to be asked for the same as before. It can do so only within its own shard.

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
	return slices.DeleteFunc(found, func(a *app.App) bool { return !e.mayAnswerFor(writer, a) })
}

// mayAnswerFor leaves out a preview environment, and an app that its own source has parked.
func (e *engine) mayAnswerFor(writer, a *app.App) bool {
	isParked := a.Suspended && a.Parent != writer.Key && a.Condition(v1alpha1.SuspendedCondition).Reason != v1alpha1.SuspendedByHandReason
	return !writer.Remote && a.Source != writer.Source && e.Shard.Has(a.Object) && !a.IsDeleted() && !a.Policy.Unguarded && !isParked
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
// it had made to objects which are now resumed. A repair brings nothing new, nor does a label or an interval.
func (r result) takingEffect(j job) []apply.Change {
	changes := slices.DeleteFunc(r.changes(), func(change apply.Change) bool { return change.Repair || change.KeepsSpec })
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

// These stand in an app's record for the fingerprint that an affected app had before.
const (
	// mustBeHealthy is for one that was not broken then.
	mustBeHealthy = v1alpha1.UnknownManifest
	// isThrough is for one that has done its part. What becomes of it later is its own affair.
	isThrough v1alpha1.ManifestVersion = "-"
)

func versionOf(text string) v1alpha1.ManifestVersion {
	return v1alpha1.NewManifestVersion(sha256.Sum256([]byte(text)))
}

// withAffected adds to a record the apps that some changes have just affected. A new render answers only for its own.
func (e *engine) withAffected(ctx context.Context, j job, r result, changes []apply.Change, record v1alpha1.Affected) v1alpha1.Affected {
	if r.render.set != nil && record.By != r.renderVersion() {
		record = v1alpha1.Affected{}
	}
	for _, a := range e.affectedBy(ctx, j.app, changes) {
		before, state := mustBeHealthy, app.StateOf(a, app.AsLockstep, e.Clock.Now())
		since := cmp.Or(a.Progress().Since, a.Condition(meta.ReadyCondition).LastTransitionTime.Time)
		if (state.IsFailure() || state.Wait == app.ForDependencies) && since.Before(j.started) && !a.Object.GetCreationTimestamp().After(j.started.Add(-time.Second)) {
			before = versionOf(state.Fingerprint)
		}
		if stored := record.Before.Of(a.Ref().ID()); stored == "" || stored == isThrough {
			record = v1alpha1.Affected{By: r.renderVersion(), Before: record.Before.With(a.Ref().ID(), before)}
		}
	}
	return record
}

// judgeAffected also returns the record, which is zero once all its apps are through.
func (e *engine) judgeAffected(ctx context.Context, j job, r result, record v1alpha1.Affected) (liveness, *v1alpha1.Affected) {
	if record.Before == "" {
		return liveness{}, &record
	}
	all, _ := e.Apps.List(ctx) // The cache fails only when Lockstep stops.
	graph, now := app.GraphOf(all), e.Clock.Now()
	stored := record.Before
	isAwaited := func(key app.Key) bool {
		return stored.Of(key.Ref().ID()) != "" && stored.Of(key.Ref().ID()) != isThrough
	}
	others := map[app.Key]affected{}
	for _, a := range all {
		isNewChild := stored.Of(a.Ref().ID()) == "" && followsParentAmong(a, isAwaited, graph)
		if (isAwaited(a.Key) || isNewChild) && e.mayAnswerFor(j.app, a) {
			others[a.Key] = e.lookAt(ctx, j, r, a, cmp.Or(stored.Of(a.Ref().ID()), mustBeHealthy))
		}
	}

	var unhealthy, suspended []apply.Object
	timeout := j.app.Policy.Timeout
	isOpen := func(key app.Key) bool {
		return others[key].before != "" && others[key].health().State != health.Healthy
	}
	for _, key := range slices.SortedFunc(maps.Keys(others), app.Key.Compare) {
		other, version := others[key], others[key].before
		switch obj := (apply.Object{Ref: key.Ref(), Health: other.health(), Unwatched: true}); {
		case obj.Health.State != health.Healthy && other.waitsForPerson():
			suspended = append(suspended, obj)
		case obj.Health.State != health.Healthy:
			unhealthy, timeout = append(unhealthy, obj), max(timeout, graph(key).Policy.Timeout)
		case r.phase == succeeded && !followsParentAmong(graph(key), isOpen, graph): // Nothing more is coming for it.
			version = isThrough
		}
		record.Before = record.Before.With(key.Ref().ID(), version)
	}
	switch {
	case len(unhealthy)+len(suspended) == 0 && r.phase == succeeded:
		return liveness{}, &v1alpha1.Affected{}
	case len(suspended) > 0:
		record.Since = time.Time{} // The others may depend on those.
	case record.Since.IsZero() || record.Before != stored:
		record.Since = now.UTC().Truncate(time.Second) // Each link of a chain of dependencies has its own time.
	}
	return judgeSuspended(suspended).orGraver(liveness{judge(unhealthy, cmp.Or(record.Since, now), timeout, now), v1alpha1.AffectedAppsReason}), &record
}

// An affected app is one of another source, as its writer sees it.
type affected struct {
	app.State
	// before is what the writer's record has for it.
	before v1alpha1.ManifestVersion
	// hasChange is set once it has had its turn with all that the commit gives it.
	hasChange bool
	// isChild is set if it is one of the writer's objects, and isReady if it counts as a healthy one.
	isChild, isReady bool
	// isExcused is set if it waits for the writer in turn, or its parent is about to delete it.
	isExcused bool
}

func (e *engine) lookAt(ctx context.Context, j job, r result, a *app.App, before v1alpha1.ManifestVersion) affected {
	e.Board.follow(a.Key, j.app.Key)
	inventory := j.inventoryAfter(r)
	turn, hasTurn := e.Board.Of(a)
	other := affected{
		State: app.StateOf(a, app.AsLockstep, e.Clock.Now()), before: before, hasChange: hasTurn,
		isChild: inventory.Has(a.Ref()), isReady: a.Condition(meta.ReadyCondition).Status == metav1.ConditionTrue,
	}
	other.isExcused = turn.Leaving || other.Reason == v1alpha1.AffectedAppsReason && a.Checkpoint().Affected.Before.Of(j.app.Ref().ID()) != ""
	if a.Suspended {
		turn.Revision = a.Status.LastAppliedRevision
		other.hasChange = !slices.ContainsFunc(a.ReferenceIDs(), func(id string) bool { return inventory[id] != cluster.Ref{} })
	}
	if source := app.SourceRef(a.Source); isFetchedSource(source) && inventory.Has(source) {
		revision := e.Sources.RevisionFor(ctx, a.Source, j.applier.Ledger.Generation(source.ID()))
		other.hasChange = other.hasChange && revision != "" && turn.Revision == revision
	}
	if other.IsFailure() && e.mayBeRespecified(ctx, j, a) {
		other.hasChange = false
	}
	return other
}

// mayBeRespecified reports whether another app of the writer's source is above an app, and has yet to apply the commit.
func (e *engine) mayBeRespecified(ctx context.Context, j job, a *app.App) bool {
	graph := e.Apps.Graph(ctx)
	for key := range graph.Walk(a, app.Parents) {
		if above := graph(key); above != nil && above.Source == j.app.Source {
			e.Board.follow(key, j.app.Key)
			// The app is read again, since a parent that is done now may have changed it a moment ago.
			latest := graph(a.Key)
			return key != j.app.Key && !above.Suspended && e.isAboutToApply(ctx, above, j.offer.Revision) || latest == nil || latest.Generation() != a.Generation()
		}
	}
	return false
}

func (a affected) waitsForPerson() bool {
	return a.Phase == app.Suspended || a.hasChange && a.Wait == app.ForResume
}

// health quotes only the reason of an app that is no child, since its message may be another tenant's.
func (a affected) health() health.Verdict {
	isAsBefore := a.before == versionOf(a.Fingerprint)
	switch {
	case a.hasChange && (a.Phase == app.Healthy || a.Phase == app.Suspended || a.isExcused || isAsBefore):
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
