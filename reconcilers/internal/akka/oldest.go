package akka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A ReplicaSet removes its costliest pod last. Pekko's own extension gives the
// oldest the same cost, and counts down in hundreds.
const (
	oldestCost       = "10000"
	oldestOfRoleCost = "9950"
	leavingCost      = "-10000"
)

// markOldest sets the pod deletion cost so that the oldest members, which host the
// singletons, are replaced last. A singleton then moves only once in a rollout.
// The pod that is leaving a drained node goes first, however old it is.
func (p *pass) markOldest(ctx context.Context, nodes nodeList, leaving string) error {
	cluster := p.cluster.Status.Cluster
	oldestOfRoles := slices.Collect(maps.Values(cluster.OldestPerRole))
	var errs []error
	for _, n := range nodes {
		switch cost := n.pod.Annotations[corev1.PodDeletionCost]; {
		case n.isTerminating():
		case n.pod.Name == leaving:
			errs = append(errs, p.setCost(ctx, &n.pod, leavingCost))
		case cluster.Oldest == "" && cost != leavingCost: // The last marks are better than none.
		case n.is(cluster.Oldest):
			errs = append(errs, p.setCost(ctx, &n.pod, oldestCost))
		case slices.ContainsFunc(oldestOfRoles, n.is):
			errs = append(errs, p.setCost(ctx, &n.pod, oldestOfRoleCost))
		case cost == oldestCost, cost == oldestOfRoleCost, cost == leavingCost:
			errs = append(errs, p.setCost(ctx, &n.pod, p.cluster.Spec.Template.Annotations[corev1.PodDeletionCost]))
		}
	}
	return errors.Join(errs...)
}

// setCost removes the annotation if cost is empty.
func (p *pass) setCost(ctx context.Context, pod *corev1.Pod, cost string) error {
	if pod.Annotations[corev1.PodDeletionCost] == cost {
		return nil
	}
	value := "null"
	if cost != "" {
		value = strconv.Quote(cost)
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, corev1.PodDeletionCost, value))
	if err := p.client.Patch(ctx, pod.DeepCopy(), patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("setting the deletion cost of pod %s: %w", pod.Name, err)
	}
	return nil
}
