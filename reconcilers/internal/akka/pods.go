package akka

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podsOf returns the Deployment's pods that have not ended, by name.
func (p *pass) podsOf(ctx context.Context, deployment *appsv1.Deployment) ([]corev1.Pod, error) {
	pods, err := controlledPods(deployment, func(list client.ObjectList) error { return p.children.List(ctx, p.cluster, list) })
	if err != nil || len(pods) >= int(deployment.Status.Replicas) {
		return pods, err
	}
	// Pods from another operator's time lack the labels that the watch selects.
	selector, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector)
	if err != nil {
		return nil, err
	}
	return controlledPods(deployment, func(list client.ObjectList) error {
		return p.live.List(ctx, list, client.InNamespace(deployment.Namespace), client.MatchingLabelsSelector{Selector: selector})
	})
}

// controlledPods follows owner references, since any pod may carry the labels.
func controlledPods(deployment *appsv1.Deployment, list func(client.ObjectList) error) ([]corev1.Pod, error) {
	var sets appsv1.ReplicaSetList
	if err := list(&sets); err != nil {
		return nil, fmt.Errorf("listing ReplicaSets: %w", err)
	}
	var all corev1.PodList
	if err := list(&all); err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	pods := slices.DeleteFunc(all.Items, func(pod corev1.Pod) bool {
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		return ended || !slices.ContainsFunc(sets.Items, func(set appsv1.ReplicaSet) bool {
			return metav1.IsControlledBy(&pod, &set) && metav1.IsControlledBy(&set, deployment)
		})
	})
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods, nil
}
