package helmrelease

import (
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// ownConditions are those that only a release has. The engine writes the others.
var ownConditions = []string{helmv2.ReleasedCondition, helmv2.TestSuccessCondition, helmv2.RemediatedCondition, helmv2.DriftedCondition}

// statusOf takes the source's revisions from the checkpoint, as Flux's fields have the chart's.
func statusOf(stored *helmv2.HelmReleaseStatus) app.Status {
	status := app.Status{
		ObservedGeneration:     stored.ObservedGeneration,
		LastHandledReconcileAt: stored.LastHandledReconcileAt,
		Conditions:             v1alpha1.WithoutSuperseded(stored.Conditions),
	}
	checkpoint, _ := v1alpha1.ReadCheckpoint(status.Conditions) // One that cannot be read stalls the app.
	status.LastAttemptedRevision, status.LastAppliedRevision = checkpoint.Progress.Revision, checkpoint.Applied
	if stored.Inventory != nil {
		status.Inventory = make([]cluster.InventoryEntry, len(stored.Inventory.Entries))
		for i, entry := range stored.Inventory.Entries {
			status.Inventory[i] = cluster.InventoryEntry(entry)
		}
	}
	return status
}

// WriteStatus implements app.Kind. It leaves the fields that an installation writes as they are.
func (Kind) WriteStatus(obj client.Object, status app.Status) {
	stored := &typed(obj).Status
	stored.ObservedGeneration, stored.LastHandledReconcileAt, stored.Conditions = status.ObservedGeneration, status.LastHandledReconcileAt, slices.Clone(status.Conditions)
	if stored.Inventory = nil; status.Inventory != nil {
		stored.Inventory = &helmv2.ResourceInventory{Entries: make([]helmv2.ResourceRef, len(status.Inventory))}
		for i, entry := range status.Inventory {
			stored.Inventory.Entries[i] = helmv2.ResourceRef(entry)
		}
	}
}

// WriteStatus implements engine.Installation.
func (in *installation) WriteStatus(obj client.Object) {
	stored := &typed(obj).Status
	next := in.Status.DeepCopy()
	next.ObservedGeneration, next.LastHandledReconcileAt, next.Inventory = stored.ObservedGeneration, stored.LastHandledReconcileAt, stored.Inventory
	next.Conditions = stored.Conditions
	for _, conditionType := range ownConditions {
		if condition := in.condition(conditionType); condition == nil {
			apimeta.RemoveStatusCondition(&next.Conditions, conditionType)
		} else {
			apimeta.SetStatusCondition(&next.Conditions, *condition)
		}
	}
	*stored = *next
}

func (in *installation) condition(conditionType string) *metav1.Condition {
	return apimeta.FindStatusCondition(in.Status.Conditions, conditionType)
}

func (in *installation) setCondition(conditionType string, status metav1.ConditionStatus, reason, message string) {
	kube.Set(&in.HelmRelease, conditionType, status, reason, message)
}

func (in *installation) removeConditions(conditionTypes ...string) {
	kube.Remove(&in.HelmRelease, conditionTypes...)
}
