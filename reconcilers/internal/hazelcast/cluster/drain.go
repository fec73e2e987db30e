package cluster

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/children"
)

// guardAgainstDrains lets one member be evicted at a time. If even that would lose data it lets
// none, and marks the pods on cordoned nodes, which the roll then moves.
func (p *pass) guardAgainstDrains(ctx context.Context) error {
	selector := p.children.LabelsOf(p.hz)
	budget := children.Budget{Selector: &metav1.LabelSelector{MatchLabels: selector}, PodLabels: labels.Merge(p.hz.Spec.Labels, selector), MaxUnavailable: 1}
	alone := p.hz.Spec.Size() == 1 || p.replicas() == 1
	if loss, err := p.lossByRestart(ctx); loss != "" || err != nil || alone && p.hz.Spec.Persistence == nil {
		budget.MaxUnavailable, budget.CoversUnready = 0, slices.ContainsFunc(p.pods, memberPod.mayHoldData)
	}
	if err := p.children.ApplyBudget(ctx, p.hz, budget); err != nil || budget.MaxUnavailable > 0 {
		return err
	}
	for i, s := range p.pods {
		drain, err := p.children.DrainOf(ctx, s.pod)
		if err != nil {
			return err
		}
		p.pods[i].cordoned, p.unmovable = drain == children.Draining, p.unmovable || drain == children.Unmovable
	}
	return nil
}

// moveLoneMember lets a member leave a cordoned node while the spec cannot be applied, since its
// budget would hold the drain for as long. The pods are made from the template and the file that
// are stored. What is wrong with the spec stays the verdict, so an error here is only logged.
func (p *pass) moveLoneMember(ctx context.Context) {
	// The Platform Operator's StatefulSet is left alone, and a Smart member needs a Service from the spec.
	if p.set == nil || p.set.Spec.Template.Annotations[traitsAnnotation] == "" || p.hz.Spec.ExposeExternally.Smart() {
		return
	}
	now, isMoving := p.rolloutState().moveOnly()
	if !isMoving {
		return
	}
	if _, err := p.takeStep(ctx, now, func(replicas int32) error { return p.scaleSet(ctx, replicas) }); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not move a member from its node")
	}
}

// moveOnly narrows a state to the move of a lone member, and reports whether one is due or under
// way. If the spec asks for more members the second stays, and the budget then lets the first go.
func (s rolloutState) moveOnly() (rolloutState, bool) {
	isDue := s.replicas == 1 && slices.ContainsFunc(s.pods, func(m memberPod) bool { return m.cordoned })
	isUnderWay := s.replicas == 2 && s.wanted == 1
	s.wanted = min(s.wanted, 2)
	s.addressed = s.size()
	return s, !s.persistent && s.wanted > 0 && (isDue || isUnderWay)
}

func (p *pass) scaleSet(ctx context.Context, replicas int32) error {
	patch := client.MergeFromWithOptions(p.set.DeepCopy(), client.MergeFromWithOptimisticLock{})
	p.set.Spec.Replicas = &replicas
	return p.client.Patch(ctx, p.set, patch)
}
