package lifecycle

import (
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// conditions gives Ready's status, and the condition that is True beside it.
func (v Verdict) conditions() (readiness metav1.ConditionStatus, companion string) {
	switch v.state {
	case ready:
		return metav1.ConditionTrue, ""
	case stalled:
		return metav1.ConditionFalse, fluxmeta.StalledCondition
	case unknown:
		return metav1.ConditionUnknown, fluxmeta.ReconcilingCondition
	default:
		return metav1.ConditionFalse, fluxmeta.ReconcilingCondition
	}
}

func (v Verdict) eventType() string {
	if v.state == stalled || v.state == unknown || v.reason == reasonVanished || v.reason == reasonDrifted {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}

// writeTo sets the conditions, and reports whether that was a transition.
func (v Verdict) writeTo(status *api.Status, generation int64, now time.Time) (transition bool) {
	readiness, companion := v.conditions()
	previous := meta.FindStatusCondition(status.Conditions, fluxmeta.ReadyCondition)
	transition = previous == nil || previous.Status != readiness || previous.Reason != v.reason ||
		(companion != "" && !meta.IsStatusConditionTrue(status.Conditions, companion))

	set := func(conditionType string, value metav1.ConditionStatus) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type:               conditionType,
			Status:             value,
			Reason:             v.reason,
			Message:            v.Message(),
			ObservedGeneration: generation,
			LastTransitionTime: metav1.NewTime(now),
		})
	}
	set(fluxmeta.ReadyCondition, readiness)
	for _, conditionType := range []string{fluxmeta.ReconcilingCondition, fluxmeta.StalledCondition} {
		// The companion is set afresh on a transition, so its transition time says since
		// when it has had this reason.
		if transition || conditionType != companion {
			meta.RemoveStatusCondition(&status.Conditions, conditionType)
		}
		if conditionType == companion {
			set(conditionType, metav1.ConditionTrue)
		}
	}
	status.ObservedGeneration = generation
	return transition
}

// notReadyFor returns why an object is not ready, and for how long that has been so.
func notReadyFor(status *api.Status, now time.Time) (reason string, lasted time.Duration) {
	for _, c := range status.Conditions {
		if c.Type == fluxmeta.ReconcilingCondition || c.Type == fluxmeta.StalledCondition {
			return c.Reason, now.Sub(c.LastTransitionTime.Time)
		}
	}
	return "", 0
}
