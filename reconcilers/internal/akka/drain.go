package akka

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/children"
)

// joinTimeout is how long evictions wait for a pod whose readiness says nothing of its node.
const joinTimeout = 10 * time.Minute

// A drainPlan says how the cluster's state outlasts the drain of a node. Members are evicted one at
// a time. A lone one has nobody to hand over to, so it is not evicted, but moved by way of a second.
type drainPlan struct {
	// protectsLone is set if a lone member can be moved.
	protectsLone bool
	// leaving names the pod that is being moved, if any.
	leaving string
	// surge is set until the second member can take over.
	surge bool
}

// planDrain looks at the Kubernetes nodes only for a cluster of one.
func (p *pass) planDrain(ctx context.Context, nodes nodeList) (drainPlan, error) {
	if *p.cluster.Spec.Replicas != 1 || !allowsSecondPod(&p.cluster.Spec) {
		return drainPlan{}, nil
	}
	drains := map[string]children.Drain{}
	for _, n := range nodes.staying() {
		var err error
		if drains[n.pod.Name], err = p.children.DrainOf(ctx, &n.pod); err != nil {
			return drainPlan{}, err
		}
	}
	return planMove(nodes.staying(), drains), nil
}

// planMove is for a cluster of one, which has two pods during a move or a rollout.
func planMove(staying nodeList, drains map[string]children.Drain) drainPlan {
	plan, hasHeir := drainPlan{protectsLone: true}, false
	for _, n := range staying {
		switch drains[n.pod.Name] {
		case children.Unmovable:
			return drainPlan{}
		case children.Draining:
			if plan.leaving == "" && n.isReady() {
				plan.leaving = n.pod.Name
			}
		case children.NotDraining:
			// If no node answers, the pod's readiness is all that there is to go by.
			hasHeir = hasHeir || n.isReady() && (staying.hasUp(n) || len(staying.joined()) == 0)
		}
	}
	plan.surge = plan.leaving != "" && !hasHeir
	return plan
}

// allowsSecondPod is false if two pods must not, or cannot, run on different nodes at once.
func allowsSecondPod(spec *v1alpha1.AkkaClusterSpec) bool {
	strategy, pod := *spec.Strategy.DeepCopy(), &spec.Template.Spec
	if completeStrategy(&strategy); strategy.Type != appsv1.RollingUpdateDeploymentStrategyType {
		return false
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxSurge, 1, true) // What is invalid allows none.
	hasClaim := slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
	return surge > 0 && !hasClaim && pod.NodeName == "" && pod.NodeSelector[corev1.LabelHostname] == ""
}

// maxUnavailable is how many pods of a Deployment may be evicted.
func (plan drainPlan) maxUnavailable(replicas int32, nodes nodeList, now time.Time) int32 {
	// A pod without the probe is ready too early, and would free the budget for the next eviction.
	isJoining := func(n node) bool {
		return !probesManagement(&n.pod.Spec) && !nodes.hasUp(n) && now.Sub(n.pod.CreationTimestamp.Time) < joinTimeout
	}
	// Until the second pod of a move exists, Kubernetes may still work out the budget for one.
	isAlone := replicas == 1 || plan.surge && len(nodes.staying()) == 1
	if plan.protectsLone && isAlone || len(nodes.joined()) > 0 && slices.ContainsFunc(nodes.staying(), isJoining) {
		return 0
	}
	return 1
}

func (p *pass) applyBudget(ctx context.Context, deployment *appsv1.Deployment, plan drainPlan, nodes nodeList) error {
	return p.children.ApplyBudget(ctx, p.cluster, children.Budget{
		Selector: p.podSelector(), PodLabels: deployment.Spec.Template.Labels,
		MaxUnavailable: plan.maxUnavailable(*deployment.Spec.Replicas, nodes, time.Now()),
	})
}

func (p *pass) podSelector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: p.children.LabelsOf(p.cluster)}
}
