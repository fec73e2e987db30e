package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// ErrReplaced ends the wait of an action whose chart or values have been replaced.
var ErrReplaced = errors.New("a newer chart or newer values have come")

// assessRelease judges a release's objects. Only between actions does that count for the commit:
// until then hooks and tests may still fail.
func (e *engine) assessRelease(ctx context.Context, j job, r result, c *appCache) result {
	switch {
	case r.phase == deferred:
	case r.phase == succeeded:
		if j.inheritedDigest == inheritedRelease {
			j.inheritedDigest = r.render.digest
		}
		r.health = e.assess(ctx, j, r, c.health)
		if r.prune.blocker == nil {
			c.release.passed = j.offer.Revision
		}
	case r.release.progress.pause == forHealth && r.release.Action != nil:
		r = e.superviseWait(ctx, j, r, c)
	case !c.release.isActing():
		r.health = e.assessInventory(ctx, j, r, c.health)
	}
	if c.release.isActing() {
		c.inheritedDigest = ""
	}
	return r
}

// superviseWait resumes an action once its objects are healthy, or will not be.
func (e *engine) superviseWait(ctx context.Context, j job, r result, c *appCache) result {
	action, running := r.release.Action, c.release.action
	if running.deadline.IsZero() {
		running.deadline = e.Clock.Now().Add(action.Timeout)
	}
	isLate := !e.Clock.Now().Before(running.deadline)
	r.wakeAt = kube.Earliest(r.wakeAt, running.deadline)
	switch {
	case r.release.IsOutdated:
		running.resume(ErrReplaced)
		return r
	case !r.apply.isComplete():
		if isLate {
			running.resume(errors.New(r.message))
		}
		return r
	case r.waitsBriefly() && !isLate:
		return r // Helm deletes before it waits, and before the hooks that follow.
	}

	j.app = new(*j.app)
	j.app.Policy.Timeout = action.Timeout
	in := inspector{job: j, cache: c.health, now: e.Clock.Now()}
	for _, change := range r.apply.Changes {
		delete(c.health.byRule, change.Ref)
	}
	awaited := slices.DeleteFunc(slices.Clone(r.apply.Objects), func(obj apply.Object) bool { return action.Awaits == nil || !action.Awaits(obj.Ref) })
	awaited = excusing(in.refine(ctx, r.inventory, awaited), func(obj apply.Object) bool { return obj.Health.SparesReady })
	switch verdict := in.judge(ctx, awaited, running.deadline.Add(-action.Timeout)); verdict.status {
	case metav1.ConditionTrue:
		running.resume(nil)
	case metav1.ConditionFalse:
		running.resume(errors.New(r.secrets.Hide(verdict.message)))
	default:
		if r.wakeAt = kube.Earliest(r.wakeAt, verdict.wakeAt); r.reason == meta.ProgressingReason {
			r.message += ": " + verdict.message
		}
	}
	return r
}
