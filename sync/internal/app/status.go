package app

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Status is the part of Flux's status that all kinds of app have.
type Status struct {
	ObservedGeneration     int64
	LastHandledReconcileAt string
	// LastAttemptedRevision is empty while there is no source, so that no commit is blamed for that.
	LastAttemptedRevision     string
	LastAppliedRevision       string
	LastAppliedOriginRevision string
	Conditions                []metav1.Condition
	History                   meta.History
	// Inventory is nil until something has been applied.
	Inventory []cluster.InventoryEntry

	// Followed is the source that the revisions above are of, if they came through an artifact. Flux's
	// fields then have the artifact's own, where it has one: see [Status.WithCommits].
	Followed                           snapshot.Source
	AttemptedArtifact, AppliedArtifact string
}

// Condition returns one that speaks of the app's present spec, or else one with no status.
func (a *App) Condition(conditionType string) metav1.Condition {
	if c := apimeta.FindStatusCondition(a.Status.Conditions, conditionType); c != nil && c.ObservedGeneration == a.Generation() {
		return *c
	}
	return metav1.Condition{Type: conditionType}
}

// Has reports whether a condition is true, whichever spec it speaks of.
func (a *App) Has(conditionType string) bool {
	return apimeta.IsStatusConditionTrue(a.Status.Conditions, conditionType)
}

// ReadCheckpoint passes over a checkpoint of another revision: Flux, or an older Lockstep, has
// written the status since.
func (a *App) ReadCheckpoint() (v1alpha1.Checkpoint, error) {
	checkpoint, err := v1alpha1.ReadCheckpoint(a.Status.Conditions)
	if p := checkpoint.Progress; p.Fingerprint == "" || p.Revision == a.Status.LastAttemptedRevision {
		return checkpoint, err
	}
	return v1alpha1.ReadCheckpoint(slices.DeleteFunc(slices.Clone(a.Status.Conditions), func(c metav1.Condition) bool { return c.Type == v1alpha1.CheckpointCondition }))
}

// Checkpoint is zero if the app has none, or one that cannot be read, which stalls the app.
func (a *App) Checkpoint() v1alpha1.Checkpoint {
	checkpoint, _ := a.ReadCheckpoint()
	return checkpoint
}

// Progress returns what Lockstep stored beside the app's present conditions. It is zero for
// an app that is plainly healthy, and for a status that Flux wrote.
func (a *App) Progress() v1alpha1.Progress {
	if p := a.Checkpoint().Progress; p.Generation == a.Generation() {
		return p
	}
	return v1alpha1.Progress{}
}

// Fingerprint identifies what an app is asked to be: its spec, and the digest of its render.
func (a *App) Fingerprint(digest string) string {
	sum := sha256.Sum256(fmt.Appendln(nil, a.Object.GetUID(), a.Generation(), digest))
	return hex.EncodeToString(sum[:8])
}

// IsApplying reports whether the status was written before all objects were applied, with
// no failure so far, or for a spec that has since changed.
func (a *App) IsApplying() bool {
	ready := a.Condition(meta.ReadyCondition).Status
	return ready == "" || ready == metav1.ConditionUnknown && a.Progress().Health == ""
}

// Lists reports whether the app's stored inventory has an object.
func (a *App) Lists(ref cluster.Ref) bool {
	id := ref.ID()
	return slices.ContainsFunc(a.Status.Inventory, func(entry cluster.InventoryEntry) bool { return entry.ID == id })
}

// Objects are those of the stored inventory, in the order of applying.
func (a *App) Objects() []cluster.Ref {
	inventory, _ := cluster.ParseInventory(a.Status.Inventory) // An app that cannot read its own deletes nothing.
	return inventory.Refs()
}
