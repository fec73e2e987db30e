package plan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// diff compares two renders, so it has the change's own effect and no live value.
// It is empty if the earlier render is unknown.
func diff(before, after *item) string {
	var was map[string]any
	if before != nil {
		if before.manifest == nil {
			return ""
		}
		was = before.manifest.Object
	}
	unified := udiff.Unified("", "", asYAML(was, nil), asYAML(after.manifest.Object, was))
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

// asYAML has none of a Secret's values, and tells which differ from those of an earlier manifest.
func asYAML(manifest, earlier map[string]any) string {
	if manifest == nil {
		return ""
	}
	text, _ := yaml.Marshal(redact.Manifest(manifest, earlier)) // What was decoded from JSON always encodes.
	return string(text)
}

// explain quotes a refusal only if nothing in it can be news to a reader of the
// repository. The API server may echo an object's live values, even in part.
func explain(d difference, result apply.Check, liveIsFromGit bool) string {
	_, fromServer := errors.AsType[*apierrors.StatusError](result.Err)
	_, hasUnknown := errors.AsType[*apply.UnknownFieldsError](result.Err)
	_, isUnserved := errors.AsType[*crd.UnservedError](result.Err)
	switch {
	case hasUnknown, isUnserved:
		return result.Err.Error()
	case apimeta.IsNoMatchError(result.Err):
		return fmt.Sprintf("the cluster does not serve %s in %s", d.ref.GVK.Kind, d.ref.GVK.GroupVersion())
	case fromServer && redact.HoldsSecret(d.after.manifest.Object), result.Exists && !liveIsFromGit:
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
	return redact.Outline(refusal, kustomize.Object{})
}
