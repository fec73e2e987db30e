package kube

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Earliest ignores zero times, and is zero if all are.
func Earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// RequeueAt asks for another pass at the earliest of the times, if there is one.
func RequeueAt(times ...time.Time) reconcile.Result {
	if at := Earliest(times...); !at.IsZero() {
		return reconcile.Result{RequeueAfter: max(time.Until(at), time.Millisecond)}
	}
	return reconcile.Result{}
}

// Minute gives a time for people in any zone.
func Minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
