package apply

import (
	"context"
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// A broken webhook fails the dry run of every object that it guards. One that no commit has changed
// must not stop the others, since they may be what mends the webhook.

// excuse takes a step whose read or dry run has failed. It settles an object that needs no write, and
// sets one aside that needs only a repair. Otherwise it returns the error.
func (a Applier) excuse(ctx context.Context, s *step, err error) error {
	code := statusCode(err)
	if !isDenial(err) && code < http.StatusInternalServerError {
		return err
	}
	age := a.noveltyOf(s)
	if age != changed && s.live != nil && a.isInPlace(s, age) && (code != http.StatusForbidden || a.Client.MayPatch(ctx, s.ref)) {
		a.settle(s, s.live)
		s.excused = err
		return nil
	}
	// After a restart, what gets no verdict is given the benefit of the doubt, unless it is new.
	isUnjudged := s.live != nil && isOutage(err) || s.isUnreadable && code >= http.StatusInternalServerError
	s.isSetAside = age == unchanged || age == perhapsChanged && isUnjudged
	// What this process has never read may be another app's.
	s.isUnchanged = age == unchanged && (!s.isUnreadable || a.Ledger[s.id].manifest != nil)
	return err
}

// isOutage is true if the API server could not reach a verdict, as when a webhook does not answer.
func isOutage(err error) bool {
	return apierrors.ReasonForError(err) == metav1.StatusReasonInternalError
}

// isInPlace tells without a dry run that an object needs no write. Whoever changes a field takes it
// from the app, so an object whose fields the app all has cannot have drifted.
func (a Applier) isInPlace(s *step, age novelty) bool {
	applied, manifest := a.ownersOf(s).applied, decodeManifest(s.manifest)
	if s.owner() != a.Owner || a.needsCleanup(s) || !covers(applied, managedPart(manifest)) {
		return false
	}
	isSame := true
	if age != unchanged {
		applied.Leaves().Iterate(func(path fieldpath.Path) { isSame = isSame && s.hasValueOf(manifest, path) })
	}
	return isSame
}

// managedPart leaves out of a manifest what no field manager has.
func managedPart(manifest map[string]any) map[string]any {
	part := contentOf(manifest)
	delete(part, "apiVersion")
	delete(part, "kind")
	metadata, _ := manifest["metadata"].(map[string]any)
	part["metadata"] = map[string]any{
		"labels": metadata["labels"], "annotations": metadata["annotations"], "finalizers": metadata["finalizers"], "ownerReferences": metadata["ownerReferences"],
	}
	return part
}

// covers reports whether a set has every field of a map, or every item of a list.
func covers(set *fieldpath.Set, content any) bool {
	has := func(element fieldpath.PathElement, value any) bool {
		if below := set.WithPrefix(element); !below.Empty() {
			return covers(below, value)
		}
		return isEmpty(value) || set.Members.Has(element)
	}
	fields, _ := content.(map[string]any)
	for name, value := range fields {
		if !has(fieldpath.FieldNameElement(name), value) {
			return false
		}
	}
	items, _ := content.([]any)
	return !slices.ContainsFunc(items, func(item any) bool {
		return !slices.ContainsFunc(elementsOf(set), func(element fieldpath.PathElement) bool { return selects(element, item) && has(element, item) })
	})
}

// hasValueOf reports whether the live object has the manifest's value of a field.
func (s *step) hasValueOf(manifest map[string]any, path fieldpath.Path) bool {
	inGit, isDeclared := lookup(manifest, path)
	return isDeclared && (s.isBuiltIn && isUnset(path, inGit) || jsonAt(manifest, path) == jsonAt(s.live.Object, path))
}

// Unrepaired is why the objects that were set aside are not as their manifests say, as an
// [*ObjectError] or a [*NotYetError]. It is nil if there is none.
func (r Result) Unrepaired() error {
	var problems []error
	for _, s := range r.setAside {
		if isOutage(s.err) {
			problems = append(problems, &NotYetError{"the cluster to take " + s.explain()})
		} else {
			problems = append(problems, &ObjectError{s.ref, s.explain()})
		}
	}
	// A refusal is not waited for.
	waits := func(err error) bool { _, is := errors.AsType[*NotYetError](err); return is }
	if refusals := slices.DeleteFunc(slices.Clone(problems), waits); len(refusals) > 0 {
		problems = refusals
	}
	return joinProblems(problems)
}

// MayLackChange reports whether an object that was set aside may have been changed by a commit.
func (r Result) MayLackChange() bool {
	return slices.ContainsFunc(r.setAside, func(s *step) bool { return !s.isUnchanged })
}

// setAside enters an object that has failed without stopping the others. The ledger learns that its
// manifest is an old one, which the app's status will no longer tell.
func (a Applier) setAside(s *step, r *Result) {
	r.setAside = append(r.setAside, s)
	if _, isKnown := a.Ledger[s.id]; s.isUnchanged && !isKnown {
		a.Ledger[s.id] = entry{user: a.Client.User, manifest: s.inGit}
	}
}
