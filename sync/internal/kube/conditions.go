package kube

import (
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// UnsupportedFieldReason stalls an object that uses a field of Flux's API which
// Lockstep does not implement.
const UnsupportedFieldReason = "UnsupportedField"

// MaxMessageBytes keeps a message within the limit of Flux's schema.
const MaxMessageBytes = 20000

// Set sets a condition for the object's current generation, and reports whether
// that changed anything. The transition time moves only with the status.
func Set(obj Object, conditionType string, status metav1.ConditionStatus, reason, message string) bool {
	conditions := obj.GetConditions()
	changed := apimeta.SetStatusCondition(&conditions, metav1.Condition{
		Type:               conditionType,
		Status:             status,
		Reason:             reason,
		Message:            Shorten(message, MaxMessageBytes),
		ObservedGeneration: obj.GetGeneration(),
	})
	obj.SetConditions(conditions)
	return changed
}

// A Failure is why an object is not ready.
type Failure struct {
	Reason string
	Err    error
	// Stalled is set if only a person can help.
	Stalled bool
}

// SetReadiness sets Ready, Reconciling and Stalled as kstatus reads them. Without a failure
// the object is ready, with the message.
func SetReadiness(obj Object, failure *Failure, message string) {
	if failure == nil {
		Remove(obj, meta.ReconcilingCondition, meta.StalledCondition)
		Set(obj, meta.ReadyCondition, metav1.ConditionTrue, meta.SucceededReason, message)
		return
	}
	is, isNot := meta.ReconcilingCondition, meta.StalledCondition
	if failure.Stalled {
		is, isNot = isNot, is
	}
	Remove(obj, isNot)
	Set(obj, is, metav1.ConditionTrue, failure.Reason, failure.Err.Error())
	Set(obj, meta.ReadyCondition, metav1.ConditionFalse, failure.Reason, failure.Err.Error())
}

// Remove removes conditions.
func Remove(obj Object, conditionTypes ...string) {
	conditions := obj.GetConditions()
	for _, conditionType := range conditionTypes {
		apimeta.RemoveStatusCondition(&conditions, conditionType)
	}
	obj.SetConditions(conditions)
}

// Current returns a condition if it speaks of the object's current generation,
// and otherwise a condition with an empty status.
func Current(obj Object, conditionType string) metav1.Condition {
	c := apimeta.FindStatusCondition(obj.GetConditions(), conditionType)
	if c == nil || c.ObservedGeneration != obj.GetGeneration() {
		return metav1.Condition{Type: conditionType}
	}
	return *c
}

// Shorten cuts text to at most limit bytes of valid UTF-8, marking the cut.
func Shorten(text string, limit int) string {
	const mark = "..."
	if len(text) <= limit {
		return strings.ToValidUTF8(text, "?")
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}

// MaxEnumerated is how many items Enumerate names.
const MaxEnumerated = 10

// Enumerate joins the first items of a list, and counts the rest.
func Enumerate(items []string) string {
	if extra := len(items) - MaxEnumerated; extra > 0 {
		return fmt.Sprintf("%s; and %d more", strings.Join(items[:MaxEnumerated], "; "), extra)
	}
	return strings.Join(items, "; ")
}
