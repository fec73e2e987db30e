package mark

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// HasBrake is true of Flux's kinds and Lockstep's, whose suspension by hand holds. A CronJob's
// spec.suspend is drift like any other.
func HasBrake(obj *unstructured.Unstructured) bool {
	group := obj.GroupVersionKind().Group
	return strings.HasSuffix(group, ".fluxcd.io") || group == v1alpha1.GroupVersion.Group
}

// Suspended is true only of an object that [HasBrake].
func Suspended(obj *unstructured.Unstructured) bool {
	suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
	return suspended && HasBrake(obj)
}
