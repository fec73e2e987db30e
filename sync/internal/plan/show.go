package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
)

// diff compares two renders, so it has the change's own effect and no live value.
// It is empty if the earlier render is unknown.
func diff(before, after *item) string {
	var was, is *unstructured.Unstructured
	if is = after.manifest.Unstructured; before != nil {
		if before.manifest == nil {
			return ""
		}
		was = before.manifest.Unstructured
	}
	if is.GetKind() == secretKind {
		was, is = masked(was, was), masked(is, was)
	}
	unified := udiff.Unified("", "", asYAML(was), asYAML(is))
	_, hunks, differs := strings.Cut(unified, "\n@@")
	if !differs {
		return ""
	}
	if was == nil {
		_, lines, _ := strings.Cut(hunks, "\n")
		return lines
	}
	return "@@" + hunks
}

func asYAML(obj *unstructured.Unstructured) string {
	if obj == nil {
		return ""
	}
	text, _ := yaml.Marshal(obj.Object) // What was decoded from JSON always encodes.
	return string(text)
}

// masked returns a Secret that tells only which values differ from those of another.
func masked(secret, other *unstructured.Unstructured) *unstructured.Unstructured {
	if secret == nil {
		return nil
	}
	shown := secret.DeepCopy()
	other = cmp.Or(other, secret)
	// kubectl leaves a copy of the values in an annotation.
	for _, path := range [][]string{{"data"}, {"stringData"}, {"metadata", "annotations"}} {
		if _, present, _ := unstructured.NestedFieldNoCopy(secret.Object, path...); !present {
			continue
		}
		values, _, _ := unstructured.NestedMap(secret.Object, path...)
		others, _, _ := unstructured.NestedMap(other.Object, path...)
		masks := map[string]string{}
		for key := range maps.Keys(values) {
			masks[key] = "(hidden)"
			if earlier, existed := others[key]; existed && !reflect.DeepEqual(earlier, values[key]) {
				masks[key] = "(hidden, changed)"
			}
		}
		_ = unstructured.SetNestedStringMap(shown.Object, masks, path...) // The path was just read.
	}
	return shown
}

// explain quotes a refusal only if nothing in it can be news to a reader of the
// repository. The API server may echo an object's live values, even in part.
func explain(d difference, result apply.Check, liveIsFromGit bool) string {
	_, fromServer := errors.AsType[*apierrors.StatusError](result.Err)
	_, hasUnknown := errors.AsType[*apply.UnknownFieldsError](result.Err)
	switch {
	case hasUnknown:
		return result.Err.Error()
	case apimeta.IsNoMatchError(result.Err):
		return fmt.Sprintf("the cluster does not serve %s in %s", d.ref.GVK.Kind, d.ref.GVK.GroupVersion())
	case fromServer && d.ref.GVK.Kind == secretKind, result.Exists && !liveIsFromGit:
		return outline(result.Err) + "; the server's own words are withheld, as they may quote a value that is not for this page"
	default:
		return result.Err.Error()
	}
}

// outline gives the sort of a refusal and the fields at fault, and no value.
func outline(err error) string {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return "no answer"
	}
	parts := []string{cmp.Or(string(refusal.ErrStatus.Reason), "Refused")}
	if details := refusal.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			if cause.Field != "" {
				parts = append(parts, fmt.Sprintf("%s (%s)", cause.Field, cause.Type))
			}
		}
	}
	return strings.Join(parts, ", ")
}
