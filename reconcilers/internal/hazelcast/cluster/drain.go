package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/children"
)

// guardAgainstDrains lets one member be evicted at a time. If even that would lose data it lets
// none, and marks the pods on cordoned nodes, which the roll then moves.
func (p *pass) guardAgainstDrains(ctx context.Context) error {
	selector := p.children.LabelsOf(p.hz)
	budget := children.Budget{Selector: &metav1.LabelSelector{MatchLabels: selector}, PodLabels: labels.Merge(p.hz.Spec.Labels, selector), MaxUnavailable: 1}
	alone := p.hz.Spec.Size() == 1 || p.replicas() == 1
	if loss, err := p.lossByRestart(ctx); loss != "" || err != nil || alone && p.hz.Spec.Persistence == nil {
		budget.MaxUnavailable = 0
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
