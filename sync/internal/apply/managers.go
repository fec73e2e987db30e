package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// restartManager sets the annotation of `kubectl rollout restart`. Removing that
// within the second would turn the restart back.
const restartManager = "kubectl-rollout"

// Left behind by kubectl and by early versions of Flux.
var (
	leftoverAnnotations = []string{"kubectl.kubernetes.io/last-applied-configuration", markPrefix + "checksum", "fluxcd.io/sync-checksum"}
	leftoverLabels      = []string{"fluxcd.io/sync-gc-mark"}
)

func (p *Pass) needsCleanup(s *step) bool {
	if s.live == nil || s.merge || ssaMerge.on(s.live) {
		return false
	}
	return len(p.overridden(s.live)) > 0 || len(removeLeftovers(s.live)) > 0
}

// cleanUp takes over the fields that were set by hand, so that the apply which
// follows removes those that Git lacks.
func (p *Pass) cleanUp(ctx context.Context, s *step) error {
	if !p.needsCleanup(s) {
		return nil
	}
	takeOver, err := ssa.PatchReplaceFieldsManagers(s.live, p.overridden(s.live), cluster.FieldManager)
	if err != nil {
		return err
	}
	patch, err := json.Marshal(append(removeLeftovers(s.live), takeOver...))
	if err != nil {
		return err
	}
	if _, err := p.Client.JSONPatch(ctx, s.ref, patch); err != nil {
		return fmt.Errorf("taking over manual edits: %w", err)
	}
	return nil
}

func removeLeftovers(live *unstructured.Unstructured) []ssa.JSONPatch {
	return append(ssa.PatchRemoveAnnotations(live, leftoverAnnotations), ssa.PatchRemoveLabels(live, leftoverLabels)...)
}

// overridden lists the object's field managers whose additions count as drift.
func (p *Pass) overridden(live *unstructured.Unstructured) []ssa.FieldManager {
	var managers []ssa.FieldManager
	for _, entry := range live.GetManagedFields() {
		named := func(prefix string) bool { return strings.HasPrefix(entry.Manager, prefix) }
		isUpdate := entry.Operation == metav1.ManagedFieldsOperationUpdate
		isOurs := entry.Manager == cluster.FieldManager && !isUpdate
		manual := named("kubectl") && entry.Manager != restartManager ||
			isUpdate && (named("before-first-apply") || named(cluster.FieldManager)) ||
			slices.ContainsFunc(p.OverrideManagers, named)
		if manual && !isOurs && entry.Subresource == "" {
			managers = append(managers, ssa.FieldManager{Name: entry.Manager, ExactMatch: true, OperationType: entry.Operation})
		}
	}
	return managers
}

// rival guesses who undoes the owner's applies.
func rival(live *unstructured.Unstructured, owner cluster.Owner) string {
	if live == nil {
		return "whatever deletes it"
	}
	if other := cluster.Observe(live).Owner; other != owner && other.Name != "" {
		return "Kustomization " + other.String()
	}
	newest := metav1.ManagedFieldsEntry{Manager: "unknown", Time: &metav1.Time{}}
	for _, entry := range live.GetManagedFields() {
		if entry.Manager != cluster.FieldManager && entry.Subresource != "status" && newest.Time.Before(entry.Time) {
			newest = entry
		}
	}
	return "field manager " + newest.Manager
}
