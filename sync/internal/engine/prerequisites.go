package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// parentPatience bounds the wait for a parent or a writer, which may itself be waiting for
// a slow dependency, or even for this app.
const parentPatience = 30 * time.Second

// An unmet dependency keeps an app waiting.
type unmet struct {
	message string
	// underWay is set if the dependency is on its way, and has not failed.
	underWay bool
}

// outcome is zero for nil.
func (u *unmet) outcome() outcome {
	if u == nil {
		return outcome{}
	}
	return outcome{phase: blocked, reason: meta.DependencyNotReadyReason, message: u.message}
}

// unmetDependency returns the gravest thing that keeps an app from a revision, or nil.
func (e *engine) unmetDependency(ctx context.Context, a *app.App, revision string) (gravest *unmet) {
	for _, dependency := range a.DependsOn {
		if found := e.checkDependency(ctx, a, revision, dependency); found != nil && (gravest == nil || gravest.underWay && !found.underWay) {
			gravest = found
		}
	}
	if gravest == nil {
		return nil
	}
	var cycle []string
	for _, key := range e.Apps.Graph(ctx).Cycle(a) {
		cycle = append(cycle, key.String())
	}
	if cycle != nil {
		return &unmet{message: "dependency cycle: " + strings.Join(cycle, " -> ")}
	}
	return gravest
}

func (e *engine) checkDependency(ctx context.Context, a *app.App, revision string, d app.Dependency) *unmet {
	say := func(problem string) string { return fmt.Sprintf("dependency '%s' %s", d.Key, problem) }
	found, err := e.Apps.Get(ctx, d.Key)
	if apierrors.IsNotFound(err) {
		return &unmet{message: say("not found")}
	} else if err != nil {
		return &unmet{message: say("cannot be read: " + err.Error())}
	}
	underWay := found.Condition(meta.ReadyCondition).Status != metav1.ConditionFalse && !found.Suspended
	switch met, err := e.IsMet(ctx, a, revision, d, found); {
	case met && found.IsRelease() && found.Source == a.Source && !e.hasReached(found, revision):
		e.Board.follow(found.Key, a.Key)
		return &unmet{say("revision is not up to date"), true}
	case met:
		return nil
	case err != nil && len(e.tracer(ctx).Spec(a).Fields)+len(e.tracer(ctx).Spec(found).Fields) > 0:
		return &unmet{message: say("is not ready: readyExpr cannot be evaluated" + redact.Withheld)}
	case err != nil:
		return &unmet{message: say("is not ready: readyExpr: " + err.Error())}
	case d.ReadyExpr != "":
		// It never counts as under way, since the expression may want anything.
		return &unmet{message: say("is not ready according to readyExpr")}
	case found.IsReady():
		return &unmet{say("revision is not up to date"), underWay}
	default:
		return &unmet{say("is not ready"), underWay}
	}
}

// isReadyWith reports whether an app is Ready with exactly these objects.
func isReadyWith(a *app.App, set *apply.Set) bool {
	last := a.Status.History.Latest()
	return last != nil && last.Digest == set.Digest && a.Condition(meta.ReadyCondition).Status == metav1.ConditionTrue
}

// awaitsParent lets a parent go first with a new commit, which may change this app's spec or
// variables, or remove it. A verdict reached before that would be false. Parent and child
// share a cache, so once the parent's status shows the commit applied, so does the child's spec.
func (e *engine) awaitsParent(ctx context.Context, j job, snapshotAt time.Time) (deadline time.Time, must bool) {
	revision, deadline := j.offer.Revision, snapshotAt.Add(parentPatience)
	if j.app.Status.LastAttemptedRevision == revision || j.started.After(deadline) {
		return deadline, false
	}
	parent := e.Apps.Graph(ctx)(j.app.Parent)
	if parent != nil && parent.IsRelease() {
		e.Board.follow(parent.Key, j.app.Key) // Its turn may leave its status as it is.
	}
	return deadline, parent != nil && !parent.Suspended && parent.Source == j.app.Source && e.isAboutToApply(ctx, parent, revision)
}

// lateAncestor returns an app above one that has yet to have its turn at an offer, or nil. It may
// be about to remove that app or to change its path, so until then a failed render says nothing.
// This wait needs no deadline: every app of the process gets its turn, and one that is suspended
// or cannot be rendered itself holds up no other.
func (b *Board) lateAncestor(graph app.Graph, shard kube.Shard, a *app.App, offer source.Offer) *app.App {
	if a.Status.LastAttemptedRevision == offer.Revision {
		return nil
	}
	for key := range graph.Walk(a, app.Parents) {
		ancestor, e := graph(key), b.peek(key)
		if ancestor == nil || ancestor.IsDeleted() || ancestor.Source != a.Source || !shard.Has(ancestor.Object) {
			return nil
		}
		if isBroken := e.claim.Snapshot == offer.ID() && e.claim.Error != ""; !isBroken && !ancestor.Suspended && e.published.Revision != offer.Revision {
			return ancestor
		}
	}
	return nil
}

// isAboutToApply is true of an app that has yet to apply a revision, and has not failed at that.
func (e *engine) isAboutToApply(ctx context.Context, a *app.App, revision string) bool {
	switch turn, isKnown := e.Board.Of(a); {
	case isKnown && turn.Revision == revision && turn.hasWritten:
		return false // Its action may be waiting for the health of the app that asks.
	case !e.hasReached(a, revision), a.IsApplying():
		return true
	case a.Condition(meta.ReadyCondition).Reason == meta.DependencyNotReadyReason:
		found := e.unmetDependency(ctx, a, revision)
		return found == nil || found.underWay
	default:
		return false
	}
}

// hasReached reports whether an app has had its turn at a revision. A release's status may not say.
func (e *engine) hasReached(a *app.App, revision string) bool {
	if !a.IsRelease() {
		return a.Status.LastAttemptedRevision == revision
	}
	turn, known := e.Board.Of(a)
	return known && turn.Revision == revision || !e.Shard.Has(a.Object) || a.Suspended
}

// isLeaving reports whether the app's parent is about to delete it. For nearly every app that
// stays, a look at its ancestors' claims says so.
func (e *engine) isLeaving(ctx context.Context, a *app.App) bool {
	graph := e.Apps.Graph(ctx)
	for key, child := range graph.Walk(a, app.Parents) {
		parent, objects := graph(key), e.Board.claimOf(key).Objects
		if parent != nil && (parent.IsDeleted() || objects != nil && !objects.Has(child.Ref())) {
			w, err := e.world(ctx, a)
			return err == nil && decide.IsLeaving(w.World, a)
		}
	}
	return false
}
