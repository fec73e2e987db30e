package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
)

// Left behind by kubectl and by early versions of Flux.
var (
	leftoverAnnotations = []string{"kubectl.kubernetes.io/last-applied-configuration", mark.Prefix + "checksum", "fluxcd.io/sync-checksum"}
	leftoverLabels      = []string{"fluxcd.io/sync-gc-mark"}
)

// formerOwner is the app of another kind from which an object is being taken, or zero. Its labels
// and its fields would stay, as it has another field manager.
func (a Applier) formerOwner(s *step) cluster.Owner {
	isTaken := s.decided.Action == decide.Move || a.isRelease() && s.decided.Action == decide.Apply
	if owner := s.owner(); isTaken && s.live != nil && owner.Kind != a.Owner.Kind {
		return owner
	}
	return cluster.Owner{}
}

func (a Applier) needsCleanup(s *step) bool {
	if a.formerOwner(s) != (cluster.Owner{}) {
		return true
	}
	if s.live == nil || a.isRelease() || s.merge || mark.Merge.On(s.live) {
		return false
	}
	hasDrift := func(entry metav1.ManagedFieldsEntry) bool { return a.overrides(s.live, entry) }
	return slices.ContainsFunc(s.live.GetManagedFields(), hasDrift) || len(removeLeftovers(s.live)) > 0
}

// cleanUp takes over the fields that were set by hand, so that the apply which
// follows removes those that Git lacks.
func (a Applier) cleanUp(ctx context.Context, s *step) error {
	if !a.needsCleanup(s) {
		return nil
	}
	former := a.formerOwner(s)
	takeOver, err := a.takeOver(s.live, former)
	if err != nil {
		return err
	}
	if former != (cluster.Owner{}) {
		takeOver = append(takeOver, ssa.PatchRemoveLabels(s.live, slices.Sorted(maps.Keys(former.Labels())))...)
	}
	patch, err := json.Marshal(append(removeLeftovers(s.live), takeOver...))
	if err != nil {
		return err
	}
	cleaned, err := a.Client.JSONPatch(ctx, s.ref, patch)
	if err != nil {
		return fmt.Errorf("taking over manual edits: %w", err)
	}
	s.live.SetManagedFields(cleaned.GetManagedFields())
	s.live.SetAnnotations(cleaned.GetAnnotations())
	s.live.SetLabels(cleaned.GetLabels())
	return nil
}

func removeLeftovers(live *unstructured.Unstructured) []ssa.JSONPatch {
	return append(ssa.PatchRemoveAnnotations(live, leftoverAnnotations), ssa.PatchRemoveLabels(live, leftoverLabels)...)
}

// takeOver returns the patch that makes all drift ours, and leaves each manager
// what is meant to be set by hand.
func (a Applier) takeOver(live *unstructured.Unstructured, former cluster.Owner) ([]ssa.JSONPatch, error) {
	drifter := ssa.FieldManager{Name: "lockstep-drift", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationUpdate}
	var entries []metav1.ManagedFieldsEntry
	for _, entry := range live.GetManagedFields() {
		if a.takesOver(live, entry, former) {
			drift := entry
			drift.Manager, drift.Operation = drifter.Name, drifter.OperationType
			drift.FieldsV1, entry.FieldsV1 = split(live, entry.FieldsV1)
			entries = append(entries, drift)
		}
		if entry.FieldsV1 != nil {
			entries = append(entries, entry)
		}
	}
	sorted := live.DeepCopy()
	sorted.SetManagedFields(entries)
	return ssa.PatchReplaceFieldsManagers(sorted, []ssa.FieldManager{drifter}, a.Owner.FieldManager())
}

func (a Applier) takesOver(live *unstructured.Unstructured, entry metav1.ManagedFieldsEntry, former cluster.Owner) bool {
	isFormers := former != (cluster.Owner{}) && entry.Manager == former.FieldManager() && entry.Subresource == ""
	return isFormers || !a.isRelease() && a.overrides(live, entry)
}

// overrides reports whether a field manager has made additions that count as drift.
func (a Applier) overrides(live *unstructured.Unstructured, entry metav1.ManagedFieldsEntry) bool {
	named := func(prefix string) bool { return strings.HasPrefix(entry.Manager, prefix) }
	isUpdate := entry.Operation == metav1.ManagedFieldsOperationUpdate
	isOurs := entry.Manager == cluster.FieldManager && !isUpdate
	manual := named("kubectl") || isUpdate && (named("before-first-apply") || named(updater) || named(cluster.FieldManager)) ||
		slices.ContainsFunc(a.OverrideManagers, named)
	if !manual || isOurs || entry.Subresource != "" {
		return false
	}
	drift, _ := split(live, entry.FieldsV1)
	return drift != nil
}

// rival guesses who undoes the owner's applies.
func rival(live *unstructured.Unstructured, owner cluster.Owner) string {
	if live == nil {
		return "whatever deletes it"
	}
	if other := cluster.OwnerOf(live); other != owner && other.Name != "" {
		return other.Kind + " " + other.String()
	}
	newest := metav1.ManagedFieldsEntry{Manager: "unknown", Time: &metav1.Time{}}
	for _, entry := range live.GetManagedFields() {
		switch {
		case entry.Manager == owner.FieldManager() || entry.Subresource == "status":
		case entry.Time == nil:
			return "field manager " + entry.Manager // It has used the scale subresource, which notes no time.
		case !entry.Time.Before(newest.Time):
			newest = entry
		}
	}
	return "field manager " + newest.Manager
}
