package cluster

import (
	"context"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/netpolicy"
)

// applyNetworkPolicy confines the members' port, unless another policy governs who reaches
// the members. Policies add up, so beside that one this would open all their other ports.
func (p *pass) applyNetworkPolicy(ctx context.Context) error {
	members := p.children.LabelsOf(p.hz)
	pods := []labels.Set{labels.Merge(p.hz.Spec.Labels, members)}
	for _, s := range p.pods {
		pods = append(pods, s.pod.Labels)
	}
	inForce, err := p.policies.Selecting(ctx, p.hz.Namespace, networkingv1.PolicyTypeIngress, pods...)
	if err != nil {
		return err
	}
	byPlugin, err := p.policies.HasPluginPolicy(ctx, p.hz.Namespace)
	if err != nil {
		return err
	}

	// The suffix keeps the cluster's own name free for a policy of the user's.
	policy := &networkingv1.NetworkPolicy{ObjectMeta: p.meta("member-port"), Spec: netpolicy.SpecOf(&p.hz.Spec, members)}
	ours := slices.IndexFunc(inForce, func(other networkingv1.NetworkPolicy) bool {
		return other.Name == policy.Name && p.children.Owns(p.hz, &other)
	})
	switch governed := byPlugin || len(inForce) > 1 || len(inForce) == 1 && ours < 0; {
	case !governed:
		return p.children.Apply(ctx, p.hz, policy)
	case ours >= 0:
		return p.children.DeleteIfControlled(ctx, p.hz, inForce[ours].DeepCopy())
	default:
		return nil
	}
}
