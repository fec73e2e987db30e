package kustomization

import (
	"cmp"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func statusOf(stored *kustomizev1.KustomizationStatus) app.Status {
	status := app.Status{
		ObservedGeneration:        stored.ObservedGeneration,
		LastHandledReconcileAt:    stored.LastHandledReconcileAt,
		LastAttemptedRevision:     stored.LastAttemptedRevision,
		LastAppliedRevision:       stored.LastAppliedRevision,
		LastAppliedOriginRevision: stored.LastAppliedOriginRevision,
		Conditions:                v1alpha1.WithoutSuperseded(stored.Conditions),
		History:                   stored.History,
	}
	if stored.Inventory != nil {
		status.Inventory = make([]cluster.InventoryEntry, len(stored.Inventory.Entries))
		for i, entry := range stored.Inventory.Entries {
			status.Inventory[i] = cluster.InventoryEntry(entry)
		}
	}
	return status.WithCommits()
}

// WriteStatus implements app.Kind.
func (Kind) WriteStatus(obj client.Object, status app.Status) {
	stored := kustomizev1.KustomizationStatus{
		ReconcileRequestStatus:    meta.ReconcileRequestStatus{LastHandledReconcileAt: status.LastHandledReconcileAt},
		ObservedGeneration:        status.ObservedGeneration,
		LastAttemptedRevision:     cmp.Or(status.AttemptedArtifact, status.LastAttemptedRevision),
		LastAppliedRevision:       cmp.Or(status.AppliedArtifact, status.LastAppliedRevision),
		LastAppliedOriginRevision: status.LastAppliedOriginRevision,
		Conditions:                status.Conditions,
		History:                   status.History,
	}
	if status.Inventory != nil {
		stored.Inventory = &kustomizev1.ResourceInventory{Entries: make([]kustomizev1.ResourceRef, len(status.Inventory))}
		for i, entry := range status.Inventory {
			stored.Inventory.Entries[i] = kustomizev1.ResourceRef(entry)
		}
	}
	typed(obj).Status = stored
}
