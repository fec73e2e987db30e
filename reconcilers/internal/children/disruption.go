package children

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// Budget says how many of an owner's pods may be evicted at a time.
type Budget struct {
	// Selector selects the pods, and PodLabels are all the labels that they have.
	Selector       *metav1.LabelSelector
	PodLabels      labels.Set
	MaxUnavailable int32
	// CoversUnready is set while a pod that is not ready may have the only copy of some data.
	// Otherwise such a pod may always go, so that one which never gets ready blocks no drain.
	CoversUnready bool
}

// ApplyBudget keeps a PodDisruptionBudget for an owner's pods. It gives way to one of the
// user's that selects the same pods, because a pod with two budgets can never be evicted.
// The user's is likely to have the owner's name, so this one has the owner's kind appended.
func (c *Client) ApplyBudget(ctx context.Context, owner client.Object, budget Budget) error {
	var all policyv1.PodDisruptionBudgetList
	if _, err := c.watchKind(ctx, &all); err != nil {
		return err
	}
	if err := c.cache.List(ctx, &all, client.InNamespace(owner.GetNamespace())); err != nil {
		return err
	}
	isOurs := func(b policyv1.PodDisruptionBudget) bool { return metav1.IsControlledBy(&b, owner) }
	if slices.ContainsFunc(all.Items, func(b policyv1.PodDisruptionBudget) bool { return !isOurs(b) && budget.givesWayTo(&b) }) {
		if i := slices.IndexFunc(all.Items, isOurs); i >= 0 {
			return c.DeleteIfControlled(ctx, owner, &all.Items[i])
		}
		return nil
	}
	kind, err := c.client.GroupVersionKindFor(owner)
	if err != nil {
		return err
	}
	policy := policyv1.AlwaysAllow
	if budget.CoversUnready {
		policy = policyv1.IfHealthyBudget
	}
	name := owner.GetName() + "-" + strings.ToLower(kind.Kind)
	return c.Apply(ctx, owner, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: name, Annotations: map[string]string{api.GeneratedAnnotation: "true"}},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   budget.Selector,
			MaxUnavailable:             new(intstr.FromInt32(budget.MaxUnavailable)),
			UnhealthyPodEvictionPolicy: &policy,
		},
	})
}

func (b Budget) givesWayTo(other *policyv1.PodDisruptionBudget) bool {
	selector, err := metav1.LabelSelectorAsSelector(other.Spec.Selector)
	return err == nil && selector.Matches(b.PodLabels) && !metav1.HasAnnotation(other.ObjectMeta, api.GeneratedAnnotation)
}

// SpreadOverHosts returns a pod's affinity with a preference for nodes that have none of the
// selected pods, unless the pod has a rule of its own about hosts. It is no spread constraint,
// because one of those turns off the scheduler's default spread over zones.
func SpreadOverHosts(pod *corev1.PodSpec, selector *metav1.LabelSelector) *corev1.Affinity {
	affinity := pod.Affinity.DeepCopy()
	if affinity == nil {
		affinity = &corev1.Affinity{}
	}
	overHosts := func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == corev1.LabelHostname }
	if affinity.PodAntiAffinity != nil || slices.ContainsFunc(pod.TopologySpreadConstraints, overHosts) {
		return pod.Affinity
	}
	affinity.PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
		{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: selector}},
	}}
	return affinity
}
