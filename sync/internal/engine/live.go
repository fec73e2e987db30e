package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// liveness is what the condition Live will say. That is apart from Ready, so that no
// mark, suspension or finalizer holds up the apps that depend on this one.
type liveness struct {
	judgement
	reason string
}

// orGraver returns the one of the two that is further from live, and wakes for both.
func (l liveness) orGraver(other liveness) liveness {
	wakeAt := kube.Earliest(l.wakeAt, other.wakeAt)
	gravity := []metav1.ConditionStatus{metav1.ConditionUnknown, metav1.ConditionFalse}
	if slices.Index(gravity, other.status) > slices.Index(gravity, l.status) {
		l = other
	}
	l.wakeAt = wakeAt
	return l
}

// setLive leaves the condition as it is until an apply has got through.
func (c *conditions) setLive(r result) {
	switch live := r.health.live; {
	case r.health.own.status == "":
	case live.status == metav1.ConditionUnknown, live.status == metav1.ConditionFalse:
		c.set(v1alpha1.LiveCondition, live.status, live.reason, r.secrets.Hide(live.message))
	default:
		c.remove(v1alpha1.LiveCondition)
	}
}

// markHistory is what an apply needs to tell a change that a mark keeps out from a manual edit.
func markHistory(j job, set *apply.Set) *apply.MarkHistory {
	status, last := j.app.Status, j.app.Status.History.Latest()
	isApplied := status.LastAppliedRevision == j.offer.Revision && status.ObservedGeneration == j.app.Generation()
	return &apply.MarkHistory{Stored: j.checkpoint.MarkedByHand, IsUnchanged: isApplied || last != nil && last.Digest == set.Digest}
}

// markedAfter returns the checkpoint's MarkedByHand after an apply.
func (a applying) markedAfter(stored v1alpha1.ManifestVersions) v1alpha1.ManifestVersions {
	if !a.isComplete() {
		return stored
	}
	versions := map[string]v1alpha1.ManifestVersion{}
	for _, m := range a.Marked {
		versions[m.Ref.ID()] = m.Reached
	}
	return v1alpha1.NewManifestVersions(versions)
}

// judgeMarks fails at once, since only a person can lift a mark.
func judgeMarks(marked []apply.Marked) liveness {
	var lines []string
	for _, m := range marked {
		if m.MissesChange {
			lines = append(lines, fmt.Sprintf("%s is not changed: it is marked by hand with %s", m.Ref, m.Mark))
		}
	}
	if len(lines) == 0 {
		return liveness{}
	}
	return liveness{judgement{status: metav1.ConditionFalse, message: kube.Enumerate(lines)}, v1alpha1.MarkedByHandReason}
}

// terminatingObjects gives deleted objects as unhealthy ones. Flux does not wait for them.
func terminatingObjects(j job, terminating apply.Terminating) (objects []apply.Object) {
	for _, ref := range slices.SortedFunc(maps.Keys(terminating), cluster.ApplyOrder) {
		verdict := health.Verdict{State: health.Progressing, Message: "deleted, and still there", PassesInFlux: true}
		if finalizers := terminating[ref].Finalizers; finalizers != "" {
			verdict.Message = "deleted, and kept by the finalizer " + finalizers
		}
		_, presence := j.applier.Watches.Lookup(cluster.Owned(ref.GVK), ref)
		objects = append(objects, apply.Object{Ref: ref, Health: verdict, Unwatched: presence == cluster.Unknown})
	}
	return objects
}

// judgeDeletions counts each object's timeout from its deletion, which no restart or commit moves.
func judgeDeletions(objects []apply.Object, terminating apply.Terminating, timeout time.Duration, now time.Time) liveness {
	var first time.Time
	for _, obj := range objects {
		first = kube.Earliest(first, terminating[obj.Ref].Since)
	}
	return liveness{judge(objects, first, timeout, now), v1alpha1.TerminatingReason}
}
