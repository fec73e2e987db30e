package apply

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/fluxcd/pkg/ssa"
	"github.com/go-openapi/jsonpointer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// updater is the field manager of an update. It has its fields only until the app takes them over.
const updater = "lockstep-update"

// An operation is one of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// updatePatch gives a step's object a content, and the manifest's labels and annotations. Its
// preconditions are that what it replaces is as it was read. A resource version would also fail for
// a new status.
func (s *step) updatePatch(content map[string]any) (preconditions, edits []operation) {
	live := contentOf(s.live.Object)
	for _, name := range slices.Sorted(maps.Keys(live)) {
		path := "/" + jsonpointer.Escape(name)
		if !reflect.DeepEqual(live[name], content[name]) {
			preconditions = append(preconditions, operation{"test", path, live[name]})
		}
		if _, stays := content[name]; !stays {
			edits = append(edits, operation{Op: "remove", Path: path})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(content)) {
		if !reflect.DeepEqual(live[name], content[name]) {
			edits = append(edits, operation{"add", "/" + jsonpointer.Escape(name), content[name]})
		}
	}
	manifest := decodeManifest(s.manifest)
	for _, name := range []string{"labels", "annotations"} {
		ours, _, _ := unstructured.NestedMap(manifest, "metadata", name)
		if theirs, _, _ := unstructured.NestedMap(s.live.Object, "metadata", name); len(theirs) == 0 && len(ours) > 0 {
			edits = append(edits, operation{"add", "/metadata/" + name, map[string]any{}})
		}
		for _, key := range slices.Sorted(maps.Keys(ours)) {
			edits = append(edits, operation{"add", "/metadata/" + name + "/" + jsonpointer.Escape(key), ours[key]})
		}
	}
	return preconditions, edits
}

// dryRunUpdate sends no preconditions, whose failure would look like a refusal of the content.
func (a Applier) dryRunUpdate(ctx context.Context, s *step, content map[string]any) (*unstructured.Unstructured, error) {
	_, edits := s.updatePatch(content)
	return a.Client.DryRunJSONPatch(ctx, s.ref, encode(edits))
}

// writeUpdate makes a step's update, if it has one, and takes the fields over. An apply follows.
func (a Applier) writeUpdate(ctx context.Context, s *step) error {
	if s.update == nil {
		return nil
	}
	client := *a.Client
	client.FieldManager = updater
	preconditions, edits := s.updatePatch(s.update)
	updated, err := client.JSONPatch(ctx, s.ref, encode(append(preconditions, edits...)))
	if err != nil {
		return fmt.Errorf("removing the fields that are in the manifest's way: %w", err)
	}
	from := ssa.FieldManager{Name: updater, ExactMatch: true, OperationType: metav1.ManagedFieldsOperationUpdate}
	takeOver, err := ssa.PatchReplaceFieldsManagers(updated, []ssa.FieldManager{from}, a.Owner.FieldManager())
	if len(takeOver) > 0 {
		_, err = a.Client.JSONPatch(ctx, s.ref, encode(takeOver))
	}
	return err
}
