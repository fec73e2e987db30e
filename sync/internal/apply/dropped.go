package apply

import (
	"context"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// The API server accepts an apply that drops some fields, such as clusterIP: None, and keeps their
// values. Whether a value is kept or is just the default shows in what a new object would get.

// droppedYetPresent returns the fields that the app has applied and the manifest lacks, and whose
// values the preview still has although nobody else owns them.
func droppedYetPresent(manifest map[string]any, live, preview *unstructured.Unstructured) []fieldpath.Path {
	owned := fieldpath.NewSet()
	for _, entry := range preview.GetManagedFields() {
		owned = owned.Union(decodeFields(entry.FieldsV1))
	}
	return slices.DeleteFunc(namedLeaves(decodeFields(appliedFields(live))), func(path fieldpath.Path) bool {
		inGit, _ := lookup(manifest, path)
		was, _ := lookup(live.Object, path)
		is, _ := lookup(preview.Object, path)
		return !isContent(path) || inGit != nil || isEmpty(was) || !reflect.DeepEqual(was, is) || touches(owned, path) || isAllocated(path, was)
	})
}

// isAllocated is true of an address or a node port. Git that drops one asks for any, and this one will do.
func isAllocated(path fieldpath.Path, value any) bool {
	if items, isList := value.([]any); isList {
		value = items[0]
	}
	text, _ := value.(string)
	_, err := netip.ParseAddr(text)
	return err == nil || strings.HasSuffix(strings.ToLower(lastName(path)), "nodeport")
}

// findKept returns the dropped fields whose values a new object would not get, and such an object.
func (a Applier) findKept(ctx context.Context, s *step, preview *unstructured.Unstructured) (_ []fieldpath.Path, fresh map[string]any, _ error) {
	if a.isRelease() || reflect.DeepEqual(appliedFields(s.live), appliedFields(preview)) {
		return nil, nil, nil
	}
	dropped := droppedYetPresent(decodeManifest(s.manifest), s.live, preview)
	if len(dropped) == 0 {
		return nil, nil, nil
	}
	twin, err := a.Client.DryRunTwin(ctx, s.ref, s.manifest)
	if isDenial(err) {
		// A quota or a rule about names may forbid a twin. Then only this field is known to be kept.
		return slices.DeleteFunc(dropped, func(path fieldpath.Path) bool { return !s.isBuiltIn || spell(path) != "spec.clusterIP" }), nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	// A default may be made from the name.
	fresh = decodeManifest([]byte(strings.ReplaceAll(string(encode(twin.Object)), twin.GetName(), s.ref.Name)))
	return slices.DeleteFunc(dropped, func(path fieldpath.Path) bool { return jsonAt(fresh, path) == jsonAt(preview.Object, path) }), fresh, nil
}

// checkDropped gives a step an update if only that removes a field which the manifest drops. If
// nothing does, it returns the refusal that the API server did not give.
func (a Applier) checkDropped(ctx context.Context, s *step, preview *unstructured.Unstructured) (refusal, err error) {
	kept, fresh, err := a.findKept(ctx, s, preview)
	if len(kept) == 0 {
		return nil, err
	}
	var causes field.ErrorList
	asNew := contentOf(preview.DeepCopy().Object)
	for _, path := range kept {
		value, _ := lookup(fresh, path)
		assign(asNew, path, value)
		causes = append(causes, field.Forbidden(field.NewPath(redact.Key(spell(path), s.rendered)),
			"the manifest drops this field, but it is immutable and would keep its value; put it back, or recreate the object"))
	}
	refusal = apierrors.NewInvalid(s.ref.GVK.GroupKind(), s.ref.Name, causes)
	search := a.searchFor(ctx, s, refusal, func(updated *unstructured.Unstructured) bool {
		return !slices.ContainsFunc(kept, func(path fieldpath.Path) bool { return jsonAt(updated.Object, path) == jsonAt(s.live.Object, path) })
	})
	// A leftover may bring the value back, as serviceAccount does for serviceAccountName.
	if s.update, err = search.update(); s.update != nil || err != nil {
		return nil, err
	}
	if accepted, err := search.try(asNew); err != nil {
		return nil, err
	} else if accepted {
		s.update = asNew
		return nil, nil
	}
	return refusal, nil
}
