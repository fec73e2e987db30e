package app

import (
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// IsPruning reports whether an app has deletions that wait for something under way.
func IsPruning(ks *kustomizev1.Kustomization) bool {
	pending := kube.Current(ks, v1alpha1.PrunePendingCondition)
	return pending.Status == metav1.ConditionTrue && pending.Reason != v1alpha1.HandOverReason
}

// Shortfall returns the condition that says why an app, even if Ready, is not as its commit
// asks, or nil.
func Shortfall(ks *kustomizev1.Kustomization) *metav1.Condition {
	if held := kube.Current(ks, v1alpha1.PruneHeldCondition); held.Status == metav1.ConditionTrue {
		return &held
	}
	if clash := kube.Current(ks, v1alpha1.ClashCondition); clash.Reason == v1alpha1.OtherValuesReason {
		return &clash
	}
	return nil
}
