package children

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// drainTaints are what kubectl, the cluster autoscaler and Karpenter put on a node before they
// evict its pods.
var drainTaints = []string{corev1.TaintNodeUnschedulable, "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"}

// A Drain says whether a pod is about to be evicted.
type Drain int

const (
	// NotDraining is also for a pod that has no node.
	NotDraining Drain = iota
	// Draining is for a pod whose replacement would get another node.
	Draining
	// Unmovable is for a pod that Lockstep cannot move ahead of a drain, so that a budget which allows
	// no eviction would never let that finish. Either its node may not be read, or it tolerates the
	// drain that has begun and its replacement could land on the same node.
	Unmovable
)

// DrainOf reads a pod's node from the API server.
func (c *Client) DrainOf(ctx context.Context, pod *corev1.Pod) (Drain, error) {
	if pod.Spec.NodeName == "" {
		return NotDraining, nil
	}
	var node corev1.Node
	if err := c.live.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node); apierrors.IsForbidden(err) {
		return Unmovable, nil
	} else if client.IgnoreNotFound(err) != nil {
		return NotDraining, fmt.Errorf("reading the node of pod %s: %w", pod.Name, err)
	}
	taints := slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return !slices.Contains(drainTaints, taint.Key) })
	if node.Spec.Unschedulable { // Its taint follows a moment later.
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	repels := func(taint corev1.Taint) bool {
		return !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(log.FromContext(ctx), &taint, false) })
	}
	switch {
	case len(taints) == 0:
		return NotDraining, nil
	case slices.ContainsFunc(taints, repels):
		return Draining, nil
	default:
		return Unmovable, nil
	}
}
