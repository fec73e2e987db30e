package uninstall

import (
	"context"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// openBudgets lets one pod be evicted under each orphaned disruption budget that allows none. Such a
// budget counts on Lockstep to move the member, and would block the drain of its node for ever.
func (r Remover) openBudgets(ctx context.Context) error {
	var budgets policyv1.PodDisruptionBudgetList
	if err := r.Client.List(ctx, &budgets); err != nil {
		return fmt.Errorf("listing the disruption budgets: %w", err)
	}
	for _, budget := range budgets.Items {
		isOrphan := metav1.HasAnnotation(budget.ObjectMeta, api.GeneratedAnnotation) && len(budget.OwnerReferences) == 0
		if limit := budget.Spec.MaxUnavailable; !isOrphan || limit == nil || limit.String() != "0" {
			continue
		}
		key := client.ObjectKeyFromObject(&budget)
		if err := r.Client.Patch(ctx, &budget, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"maxUnavailable":1}}`))); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("opening the disruption budget %s: %w", key, err)
		}
		fmt.Fprintf(r.Out, "PodDisruptionBudget/%s now allows an eviction, since nothing will move its member ahead of a drain\n", key)
	}
	return nil
}
