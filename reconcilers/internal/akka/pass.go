package akka

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// A pass is one reconciliation of one cluster.
type pass struct {
	*controller

	cluster *v1alpha1.AkkaCluster
}

// Converge looks before it applies, so that the oldest member is marked before a
// rollout starts, and the status follows even while the spec is refused.
func (p *pass) Converge(ctx context.Context) (lifecycle.Verdict, error) {
	current, pods, err := p.observe(ctx)
	if err != nil {
		return lifecycle.Verdict{}, err
	}
	if err := p.keepSize(ctx, current); err != nil {
		return lifecycle.Verdict{}, err
	}
	nodes := queryNodes(ctx, pods)
	p.record(nodes.representative())
	split := trackSplit(p.cluster, nodes, time.Now())
	drain, err := p.planDrain(ctx, nodes)
	if err != nil {
		return lifecycle.Verdict{}, err
	}
	// A pod that cannot be marked must not hold up the commit that replaces it.
	markErr := p.markOldest(ctx, nodes, drain.leaving)

	if err := p.reconcileRBAC(ctx, pods); err != nil {
		return lifecycle.Verdict{}, err
	}
	deployment, err := p.applyDeployment(ctx, current, drain)
	if err != nil {
		return lifecycle.Verdict{}, err
	}
	p.cluster.Status.Replicas = deployment.Status.Replicas
	p.cluster.Status.Selector = metav1.FormatLabelSelector(deployment.Spec.Selector)
	if err := p.applyBudget(ctx, deployment, drain, nodes); err != nil {
		return lifecycle.Verdict{}, err
	}

	if split.Status == metav1.ConditionTrue {
		return lifecycle.Stalled(split.Reason, "%s", split.Message), nil
	}
	verdict := judge(deployment, nodes)
	if drain.surge && !verdict.IsReady() && !verdict.IsStalled() {
		verdict = lifecycle.Progressing(reasonMoving, "the node of pod %s is being drained: waiting for a second member to take over", drain.leaving)
	}
	return verdict, markErr
}

// Finalize implements lifecycle.Finalizer, and leaves the children to the garbage collector.
// Without a finalizer, that would take them when the CRD is deleted, too.
func (*pass) Finalize(context.Context) error { return nil }

// observe returns the Deployment, or nil, and its pods.
func (p *pass) observe(ctx context.Context) (*appsv1.Deployment, []corev1.Pod, error) {
	deployment := &appsv1.Deployment{ObjectMeta: p.meta()}
	if found, err := p.children.Get(ctx, p.cluster, deployment); !found {
		return nil, nil, err
	}
	pods, err := p.podsOf(ctx, deployment)
	return deployment, pods, err
}

func (p *pass) record(representative node) {
	status := &p.cluster.Status
	status.ManagementHost, status.ManagementPort = representative.pod.Status.PodIP, representative.port
	if !equality.Semantic.DeepEqual(status.Cluster, representative.Membership) {
		status.Cluster, status.LastUpdate = representative.Membership, metav1.Now()
	}
}

// meta names any of the children.
func (p *pass) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.cluster.Namespace, Name: p.cluster.Name}
}
