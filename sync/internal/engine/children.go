package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// failsWithNewSpec is true of an app that has not been Ready since its spec changed, and says
// why. By the rules of kstatus it is only in progress, for its observed generation lags.
func failsWithNewSpec(a *app.App) bool {
	return a.Status.ObservedGeneration != a.Generation() && a.Condition(meta.ReadyCondition).Status == metav1.ConditionFalse
}

// explainChildren gives each child of another source that fails with its new spec its own
// cause, and fails it if waiting is in vain. It also returns when that may change with no news.
func (e *engine) explainChildren(ctx context.Context, j job, objects []apply.Object) (_ []apply.Object, wakeAt time.Time) {
	objects = slices.Clone(objects)
	for i, obj := range objects {
		key, isApp := j.app.Child(obj.Ref)
		if !isApp || obj.Health.State != health.Progressing || j.rules.Cover(obj.Ref.GVK.GroupKind()) {
			continue
		}
		if child, err := e.Apps.Get(ctx, key); err != nil || child.Source == j.app.Source || !failsWithNewSpec(child) {
			continue
		}
		w, err := e.world(ctx, j.app)
		if err != nil {
			break
		}
		child := w.graph(key)
		if child == nil || !failsWithNewSpec(child) || !decide.HasPresentChildren(w.World, j.app) {
			continue
		}
		state := app.StateOf(child, app.AsLockstep, w.Now)
		objects[i].Health, wakeAt = health.Verdict{State: health.Progressing, Message: state.Message}, kube.Earliest(wakeAt, state.ChangesAt)
		if isHopeless(w, j.app, child, e.Sources.Offer(ctx, child.Source)) {
			objects[i].Health.State = health.Failed
		}
	}
	return objects, wakeAt
}

// isHopeless reports whether only a commit or a person can mend a child that is not Ready. The
// offer is that of the child's source.
func isHopeless(w world, parent, child *app.App, offer source.Offer) bool {
	state := app.StateOf(child, app.AsLockstep, w.Now)
	neverAppears := func(ref cluster.Ref) bool { return !decide.MayYetAppear(w.World, parent, ref) }
	switch ofParent, ofChild := w.Sources[parent.Source], w.Sources[child.Source]; {
	case offer.Availability == source.NotFound:
		// A controller makes an ExternalArtifact, so no app renders one.
		return child.Source.Kind != sourcev1.ExternalArtifactKind && neverAppears(app.SourceRef(child.Source))
	case offer.Availability != source.Available, offer.Revision != state.Revision:
		return false
	case ofChild.Follows != "" && ofChild.Follows == ofParent.Follows && ofParent.Revision() != offer.Revision:
		return false // Its source has yet to fetch the same commit.
	case state.Wait == app.ForDependencies:
		isMissing := func(key app.Key) bool { return w.graph(key) == nil && neverAppears(key.Ref()) }
		return w.graph.Cycle(child) != nil || slices.ContainsFunc(app.Dependencies(child), isMissing)
	default:
		return state.Phase == app.Failed
	}
}

func (e *engine) isChildOfSameSource(ctx context.Context, a *app.App, ref cluster.Ref) bool {
	key, isApp := a.Child(ref)
	if !isApp {
		return false
	}
	child, err := e.Apps.Get(ctx, key)
	return err == nil && e.Uses(child, a.Source)
}

// isDeletingItself is true of a terminating child of the same source that has yet to delete its
// objects. It has a state of its own until then.
func (e *engine) isDeletingItself(ctx context.Context, a *app.App, ref cluster.Ref) bool {
	key, isApp := a.Child(ref)
	if !isApp {
		return false
	}
	if key.Kind != a.Kind {
		e.Board.follow(key, a.Key)
	}
	// A Report must find it deleted before it finds its parent done, and another kind's cache may lag.
	child, err := e.Apps.Get(ctx, key)
	return err == nil && e.Uses(child, a.Source) && child.HasFinalizer() && (key.Kind == a.Kind || child.IsDeleted()) && !child.IsDeletionSuspended()
}

// judgeTerminating is judgeDeletions, but a child's time stands still while it is suspended, and starts over then.
func (e *engine) judgeTerminating(ctx context.Context, j job, objects []apply.Object, terminating apply.Terminating) liveness {
	var running, suspended []apply.Object
	for _, obj := range objects {
		switch child, _ := e.deletedChild(ctx, j.app, obj.Ref); {
		case child == nil || !child.HasFinalizer() || !child.IsDeletionSuspended():
			running = append(running, obj)
		case child.Suspended:
			obj.Health.Message = deletionSuspendedMessage
			suspended = append(suspended, obj)
		default:
			obj.Health.Message = "deleted, and waits for a suspended app"
			suspended = append(suspended, obj)
		}
	}
	return judgeSuspended(suspended).orGraver(judgeDeletions(running, e.withChildrensClocks(ctx, j.app, terminating), j.app.Policy.Timeout, e.Clock.Now()))
}

// withChildrensClocks counts the time of a terminating child from when it last went on with its deletions.
func (e *engine) withChildrensClocks(ctx context.Context, parent *app.App, terminating apply.Terminating) apply.Terminating {
	terminating = maps.Clone(terminating)
	for ref, termination := range terminating {
		switch child, isChild := e.deletedChild(ctx, parent, ref); {
		case !isChild:
		case child == nil, child.HasFinalizer() && child.IsDeletionSuspended():
			termination.Since = e.Clock.Now() // The parent's watch may have yet to see it go.
		case child.Condition(meta.ReconcilingCondition).LastTransitionTime.After(termination.Since):
			termination.Since = child.Condition(meta.ReconcilingCondition).LastTransitionTime.Time
		}
		terminating[ref] = termination
	}
	return terminating
}

// deletedChild returns nil for a child that is gone, and has the parent woken at the news of any other.
func (e *engine) deletedChild(ctx context.Context, parent *app.App, ref cluster.Ref) (_ *app.App, isChild bool) {
	key, isApp := parent.Child(ref)
	if !isApp || e.Namespace != "" && e.Namespace != key.Namespace {
		return nil, false
	}
	e.Board.follow(key, parent.Key)
	return e.Apps.Graph(ctx)(key), true
}
