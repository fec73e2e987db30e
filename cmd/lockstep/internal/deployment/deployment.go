// Package deployment looks at the Deployments of controllers, Flux's or Lockstep's.
package deployment

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// HasReplicas is false for a Deployment that is scaled to zero.
func HasReplicas(d *appsv1.Deployment) bool { return ptr.Deref(d.Spec.Replicas, 1) > 0 }

// HasPods also counts those that are terminating, which a Deployment's status does not.
func HasPods(ctx context.Context, c client.Reader, d *appsv1.Deployment) (bool, error) {
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	if err != nil {
		return false, err
	}
	var pods corev1.PodList
	err = c.List(ctx, &pods, client.InNamespace(d.Namespace), client.MatchingLabelsSelector{Selector: selector})
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
	}), err
}
