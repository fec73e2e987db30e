package health

import (
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

const sourceGroup = "source.toolkit.fluxcd.io"

// ofCustomResource gives kstatus a status in the usual types, and without the conditions that
// speak of an earlier spec. Those can make an object neither healthy nor failed.
func ofCustomResource(obj *unstructured.Unstructured) Verdict {
	conditions, readable := conditionsOf(obj)
	if obj.Object["status"] == nil || !readable {
		return byKstatus(obj)
	}
	var current []any
	for _, c := range conditions {
		if !c.isStale(obj) {
			current = append(current, map[string]any{"type": c.kind, "status": string(c.status), "reason": c.reason, "message": c.explanation()})
		}
	}
	status := map[string]any{"conditions": current}
	if observed, ok := observedGeneration(obj); ok {
		status["observedGeneration"] = observed
	}
	verdict := byKstatus(withStatus(obj, status))
	ready, isSource := findCondition(obj, meta.ReadyCondition), obj.GroupVersionKind().Group == sourceGroup
	if isSource && verdict.State == Progressing && ready.status == metav1.ConditionFalse && ready.generation == obj.GetGeneration() {
		// A source moves its observed generation only once a new spec works, which would hide the cause.
		verdict.Message = ready.explanation()
	}
	if awaited, found := awaitedCondition(obj, conditions); found && verdict.State == Healthy {
		return waiting(fmt.Sprintf("its controller has yet to see generation %d: the %s from generation %d", obj.GetGeneration(), awaited.subject(), awaited.generation))
	}
	return verdict
}

// ofSuspended judges an object of Flux's or Lockstep's as its controller has left it. To suspend it makes
// a new generation, which no condition will speak of.
func ofSuspended(obj *unstructured.Unstructured) Verdict {
	conditions, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", "conditions")
	if conditions == nil {
		return Verdict{State: Healthy} // It has been suspended from the start.
	}
	return byKstatus(withStatus(obj, map[string]any{"conditions": conditions}))
}

// awaitsGate is true of a source that does as it is told by fetching nothing, for however long.
func awaitsGate(obj *unstructured.Unstructured) bool {
	if obj.GroupVersionKind().GroupKind() != (schema.GroupKind{Group: sourceGroup, Kind: "GitRepository"}) {
		return false
	}
	ready := findCondition(obj, meta.ReadyCondition)
	return ready.reason == v1alpha1.AwaitingGateReason && !ready.isStale(obj)
}

// awaitedCondition returns the stale condition that must be written anew before the object can
// be healthy. That is Ready if there is one. Otherwise one that is up to date is enough, since a
// controller may write others only once.
func awaitedCondition(obj *unstructured.Unstructured, conditions []condition) (condition, bool) {
	if i := slices.IndexFunc(conditions, func(c condition) bool { return c.kind == meta.ReadyCondition }); i >= 0 {
		return conditions[i], conditions[i].isStale(obj)
	}
	observed, _ := observedGeneration(obj)
	i := slices.IndexFunc(conditions, func(c condition) bool { return c.isStale(obj) })
	isSeen := observed == obj.GetGeneration() || slices.ContainsFunc(conditions, func(c condition) bool { return c.generation == obj.GetGeneration() })
	if i < 0 || isSeen {
		return condition{}, false
	}
	return conditions[i], true
}

// subject quotes no text of the object's.
func (c condition) subject() string {
	if c.kind == meta.ReadyCondition {
		return "condition Ready is"
	}
	return "conditions are"
}

// explanation is the condition's message or, without one, all else that it says.
func (c condition) explanation() string {
	switch {
	case c.message != "":
		return c.message
	case c.reason != "":
		return fmt.Sprintf("%s is %s (%s)", c.kind, c.status, c.reason)
	default:
		return fmt.Sprintf("%s is %s", c.kind, c.status)
	}
}
