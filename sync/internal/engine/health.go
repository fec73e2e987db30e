package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const (
	// pollInterval applies only to unhealthy objects that no watch covers.
	pollInterval = 5 * time.Second
	// firstStatusPatience is how long a new object's controller has to write a status. Some never do.
	firstStatusPatience = 30 * time.Second
)

// An assessment is the health of an app's objects, in three groups. A judgement that has no
// status was not made.
type assessment struct {
	// awaited are those that the spec says to wait for. They decide Ready.
	awaited judgement
	// all decide Healthy.
	all judgement
	// own lack the child apps that are judged by themselves. They decide the commit's verdict.
	own      judgement
	ownSince time.Time
	// live is what the change lacks besides the health of the applied objects.
	live liveness
	// withoutStatus names the objects that pass for healthy though no controller has looked at them.
	withoutStatus []string
	// tolerated is nil if it is as it was, and toleratedNames lists its objects.
	tolerated      *v1alpha1.ObjectSet
	toleratedNames []string
	// suspendedSpecs is nil if nothing was assessed.
	suspendedSpecs *v1alpha1.SuspendedSpecs
	wakeAt         time.Time
}

// A judgement is the health of a group of objects.
type judgement struct {
	status  metav1.ConditionStatus
	message string
	// causes lists the objects that make it False, and culprit is the first of them.
	causes, culprit string
	// wakeAt is when the judgement can change without a watch saying so.
	wakeAt time.Time
}

// assess judges an app whose objects are all applied.
func (e *engine) assess(ctx context.Context, j job, r result, cached healthCache) (h assessment) {
	in := inspector{job: j, cache: cached, now: e.Clock.Now()}
	for _, change := range r.apply.Changes {
		delete(cached.byRule, change.Ref) // The watch may not have heard of it yet.
	}
	all := in.refine(ctx, r.inventory, withoutSelf(j.app, r.apply.Objects))
	all, childrenChangeAt := e.explainChildren(ctx, j, all)
	awaited := all
	if !j.app.Policy.Wait {
		awaited = in.refine(ctx, r.inventory, withoutSelf(j.app, in.healthChecks(ctx, all)))
		all = slices.Concat(all, slices.DeleteFunc(slices.Clone(awaited), func(obj apply.Object) bool { return slices.Contains(all, obj) }))
	}
	t := tolerance{stored: j.checkpoint.Tolerated, isTakeOver: j.inheritedDigest == r.render.digest, written: r.changes(), ledger: j.applier.Ledger}
	deleted := slices.DeleteFunc(terminatingObjects(j, r.prune.terminating), func(obj apply.Object) bool { return e.isDeletingItself(ctx, j.app, obj.Ref) })
	tolerated, names := t.among(slices.Concat(all, deleted))
	h.tolerated, h.toleratedNames = &tolerated, names
	all, h.withoutStatus, h.wakeAt = in.awaitFirstStatus(ctx, excusing(all, t.covers))
	sparesReady := func(obj apply.Object) bool { return obj.Health.SparesReady }
	awaited = excusing(excusing(awaited, t.covers), sparesReady)

	h.awaited = in.judge(ctx, awaited, waitStart(j.app, meta.HealthCheckFailedReason, r.resetsTimeouts, in.now))
	if h.all = h.awaited; !j.app.Policy.Wait || !h.wakeAt.IsZero() || slices.ContainsFunc(all, sparesReady) {
		h.all = in.judge(ctx, all, unhealthySince(j.app, r.resetsTimeouts, in.now))
	}
	var suspended []apply.Object
	suspended, h.suspendedSpecs = e.awaitingResume(ctx, j, r)
	own := slices.DeleteFunc(slices.Clone(all), func(obj apply.Object) bool {
		awaitsResume := slices.ContainsFunc(suspended, func(other apply.Object) bool { return other.Ref == obj.Ref })
		return obj.Health.State == health.Healthy || awaitsResume || e.isJudgedApart(ctx, j.app, obj)
	})
	if len(own) > 0 {
		h.ownSince = ownUnhealthySince(j, r, in.now)
	}
	h.own = in.judge(ctx, own, h.ownSince)
	h.live = judgeMarks(r.apply.Marked).orGraver(e.judgeTerminating(ctx, j, slices.DeleteFunc(deleted, t.covers), r.prune.terminating))
	h.live = h.live.orGraver(judgeSuspended(suspended))
	h.wakeAt = kube.Earliest(h.wakeAt, h.awaited.wakeAt, h.all.wakeAt, h.own.wakeAt, childrenChangeAt)
	return h
}

// assessInventory keeps Healthy true to what runs while the newest commit cannot be applied.
func (e *engine) assessInventory(ctx context.Context, j job, r result, cached healthCache) assessment {
	inventory := j.inventoryAfter(r)
	in := inspector{job: j, cache: cached, now: e.Clock.Now()}
	objects, unaccounted, watched := j.applier.Survey(ctx, inventory)
	objects = in.refine(ctx, inventory, withoutSelf(j.app, objects))
	if mayTolerate := j.inheritedDigest != "" || j.checkpoint.Tolerated != ""; mayTolerate && j.app.Condition(meta.HealthyCondition).Status == metav1.ConditionTrue {
		// Without a render it is unknown which of these are tolerated.
		objects = excusing(objects, func(obj apply.Object) bool { return obj.Health.PassesInFlux })
	}
	// What is missing may be why the last process found the app unhealthy.
	looksHealthy := !slices.ContainsFunc(objects, func(obj apply.Object) bool { return obj.Health.State != health.Healthy })
	if !watched || len(objects) == 0 || unaccounted && looksHealthy {
		return assessment{}
	}
	all := in.judge(ctx, objects, unhealthySince(j.app, r.resetsTimeouts, in.now))
	return assessment{all: all, wakeAt: all.wakeAt}
}

// isJudgedApart is true of a child of the same source, which has a state of its own, and of one of another
// source, which counts only for a change that affects it. It is also true of Lockstep's own kinds unless they
// are stalled: a forge's outage is no commit's fault.
func (e *engine) isJudgedApart(ctx context.Context, a *app.App, obj apply.Object) bool {
	if key, isApp := a.Child(obj.Ref); isApp {
		child, err := e.Apps.Get(ctx, key)
		return err == nil && (e.Uses(child, a.Source) || !child.IsRelease() && mayAnswerFor(a, child))
	}
	return !a.Remote && obj.Ref.GVK.Group == v1alpha1.GroupVersion.Group && obj.Health.State == health.Progressing
}

// withoutSelf keeps an app that applies itself from waiting for itself.
func withoutSelf(a *app.App, objects []apply.Object) []apply.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(obj apply.Object) bool {
		key, isApp := a.Child(obj.Ref)
		return isApp && key == a.Key
	})
}

// judge fails at the first object that has failed, and otherwise at the timeout.
func judge(objects []apply.Object, start time.Time, timeout time.Duration, now time.Time) judgement {
	var j judgement
	var broken, pending []apply.Object
	for _, obj := range objects {
		switch obj.Health.State {
		case health.Healthy:
			continue
		case health.Failed:
			broken = append(broken, obj)
		case health.Progressing:
			pending = append(pending, obj)
		}
		if obj.Unwatched {
			j.wakeAt = now.Add(pollInterval)
		}
	}
	switch deadline := start.Add(timeout); {
	case len(broken) > 0:
		j.causes, j.culprit = describeHealth(broken), broken[0].Ref.String()
		j.status, j.message = metav1.ConditionFalse, j.causes
	case len(pending) == 0:
		j.status, j.message = metav1.ConditionTrue, "Health check passed"
	case now.Before(deadline):
		j.status, j.message = metav1.ConditionUnknown, "waiting for "+describeHealth(pending)
		j.wakeAt = kube.Earliest(j.wakeAt, deadline)
	default:
		j.causes, j.culprit = describeHealth(pending), pending[0].Ref.String()
		j.status, j.message = metav1.ConditionFalse, fmt.Sprintf("timeout after %s waiting for %s", timeout, j.causes)
	}
	return j
}

func describeHealth(objects []apply.Object) string {
	lines := make([]string, len(objects))
	for i, obj := range objects {
		lines[i] = obj.Ref.String() + ": " + obj.Health.Message
	}
	return kube.Enumerate(lines)
}

// The functions below say when a wait began. Each reads that from the status, so that a
// restart moves no deadline.

// waitStart is for Ready. A wait that has failed with timeoutReason stays failed until it is over.
func waitStart(a *app.App, timeoutReason string, restarts bool, now time.Time) time.Time {
	reconciling, ready := a.Condition(meta.ReconcilingCondition), a.Condition(meta.ReadyCondition)
	if restarts || reconciling.Status == "" || ready.Status == metav1.ConditionFalse && ready.Reason != timeoutReason {
		return now
	}
	return reconciling.LastTransitionTime.Time
}

// unhealthySince is for Healthy.
func unhealthySince(a *app.App, restarts bool, now time.Time) time.Time {
	switch condition := a.Condition(meta.HealthyCondition); {
	case restarts:
		return now
	case condition.Status == metav1.ConditionUnknown:
		return condition.LastTransitionTime.Time
	case condition.Status == metav1.ConditionFalse:
		return now.Add(-a.Policy.Timeout)
	default:
		return now
	}
}

// ownUnhealthySince is for the app's own objects.
func ownUnhealthySince(j job, r result, now time.Time) time.Time {
	switch stored := j.app.Progress(); {
	case stored.Fingerprint == "":
		// Nothing is stored for an app that was healthy, nor by Flux.
		return unhealthySince(j.app, r.resetsTimeouts, now)
	case r.resetsTimeouts, stored.Health == "", stored.Fingerprint != j.app.Fingerprint(r.render.digest):
		return now
	default:
		return cmp.Or(stored.Since, now)
	}
}
