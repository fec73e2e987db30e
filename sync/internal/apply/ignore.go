package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// An ignoreRule leaves some fields of some objects to others, once they exist.
type ignoreRule struct {
	target *jsondiff.SelectorRegex
	paths  []jsonpointer.Pointer
}

func parseIgnoreRules(a *app.App) ([]ignoreRule, error) {
	rules, field := a.Policy.Ignore, "spec.ignore"
	if a.IsRelease() {
		field = "spec.driftDetection.ignore"
	}
	parsed := make([]ignoreRule, len(rules))
	for i, rule := range rules {
		var err error
		t := cmp.Or(rule.Target, &kustomize.Selector{})
		if parsed[i].target, err = jsondiff.NewSelectorRegex(&jsondiff.Selector{
			Group: t.Group, Version: t.Version, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name,
			AnnotationSelector: t.AnnotationSelector, LabelSelector: t.LabelSelector,
		}); err != nil {
			return nil, fmt.Errorf("%s[%d].target: %w", field, i, err)
		}
		for _, path := range rule.Paths {
			pointer, err := jsonpointer.New(path)
			if err != nil || pointer.IsEmpty() && !a.IsRelease() {
				return nil, fmt.Errorf("%s[%d].paths: %q is no JSON pointer to a field, such as /spec/replicas", field, i, path)
			}
			parsed[i].paths = append(parsed[i].paths, pointer)
		}
	}
	return parsed, nil
}

func ignoredPaths(rules []ignoreRule, obj *unstructured.Unstructured) (paths []jsonpointer.Pointer) {
	for _, rule := range rules {
		if rule.target.MatchUnstructured(obj) {
			paths = append(paths, rule.paths...)
		}
	}
	return paths
}

// keepIgnoredFields edits a step's manifest so that applying it keeps the live values of the
// ignored fields. A field that has another owner is left out, so that it stays
// theirs. Any other would be removed by that, and gets its live value.
func (a Applier) keepIgnoredFields(ctx context.Context, s *step) error {
	var desired unstructured.Unstructured
	if err := desired.UnmarshalJSON(s.manifest); err != nil {
		return err
	}
	var drifted []jsonpointer.Pointer
	without := s.manifest
	for _, path := range s.ignored {
		if !sameAt(path, &desired, s.live) {
			drifted, without = append(drifted, path), copyField(path, without, nil)
		}
	}
	if len(drifted) == 0 {
		return nil
	}
	preview, err := a.Client.DryRun(ctx, s.ref, without)
	for _, path := range drifted {
		// What was set by hand is about to become ours.
		if err == nil && !a.needsCleanup(s) && sameAt(path, preview, s.live) {
			s.manifest = copyField(path, s.manifest, nil)
		} else {
			s.manifest = copyField(path, s.manifest, s.live)
		}
	}
	return nil
}

// valueAt returns a field as JSON, or nil.
func valueAt(path jsonpointer.Pointer, obj *unstructured.Unstructured) json.RawMessage {
	if obj == nil {
		return nil
	}
	value, _, err := path.Get(obj.Object)
	if err != nil {
		return nil
	}
	encoded, _ := json.Marshal(value) // What was decoded from JSON always encodes.
	return encoded
}

func sameAt(path jsonpointer.Pointer, a, b *unstructured.Unstructured) bool {
	return reflect.DeepEqual(valueAt(path, a), valueAt(path, b))
}

// copyField gives a manifest the field as an object has it, or lacks it.
func copyField(path jsonpointer.Pointer, manifest []byte, from *unstructured.Unstructured) []byte {
	operations := fmt.Sprintf(`{"op":"remove","path":%q}`, path.String())
	if value := valueAt(path, from); value != nil {
		operations += fmt.Sprintf(`,{"op":"add","path":%q,"value":%s}`, path.String(), value)
	}
	patch, err := jsonpatch.DecodePatch([]byte("[" + operations + "]"))
	if err != nil {
		return manifest
	}
	edited, err := patch.ApplyWithOptions(manifest, &jsonpatch.ApplyOptions{AllowMissingPathOnRemove: true, EnsurePathExistsOnAdd: true})
	if err != nil {
		return manifest // The path does not fit this object.
	}
	return edited
}
