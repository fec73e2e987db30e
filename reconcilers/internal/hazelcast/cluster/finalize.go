package cluster

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// Finalize implements lifecycle.Finalizer. The garbage collector takes the
// other children afterwards, and the volumes stay.
func (p *pass) Finalize(ctx context.Context) error {
	if slices.Contains(p.hz.Finalizers, metav1.FinalizerOrphanDependents) {
		return nil
	}
	set := &appsv1.StatefulSet{ObjectMeta: p.meta("")}
	err := p.live.Get(ctx, client.ObjectKeyFromObject(set), set)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if err == nil && !metav1.IsControlledBy(set, p.hz) && p.children.Owns(p.hz, set) {
		return nil // It has been orphaned on purpose, and its members keep what they use.
	}

	if err := p.deleteDependents(ctx); err != nil {
		return err
	}
	if err := p.children.DeleteByName(ctx, p.hz, set); err != nil {
		return err
	}
	if err := p.observe(ctx); err != nil {
		return err
	}
	// A new cluster of this name would join them.
	if len(p.pods) > 0 {
		return lifecycle.Wait(reasonStopping, "waiting for the members to stop")
	}
	return p.removeNodeRBAC(ctx)
}

// deleteDependents deletes the cluster's data structures. It skips those created after the
// cluster's deletion began, which happens if Git still has them.
func (p *pass) deleteDependents(ctx context.Context) error {
	for _, contributor := range p.fleet.Contributors {
		if contributor.Dependents == nil {
			continue
		}
		dependents, err := contributor.Dependents(ctx, p.hz)
		if err != nil {
			return err
		}
		for _, dependent := range dependents {
			if dependent.GetCreationTimestamp().Time.Before(p.hz.DeletionTimestamp.Time) {
				if err := p.children.Delete(ctx, dependent); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
