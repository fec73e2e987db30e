package apply

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// A field that Git has and another controller has overwritten is left out of the apply, until Git
// changes it. A field manager's name does not say whether it is a controller, so it takes one of the
// reasons below. Any other change is drift.

// A LeftReason says how a field is known to be a controller's. It is a clause about that controller.
type LeftReason string

const (
	autoscales LeftReason = "scales the object"
	aggregates LeftReason = "aggregates the role"
	injectsCA  LeftReason = "injects the CA bundle"
	operates   LeftReason = "is the object's operator"
	putsItBack LeftReason = "has put its value back after a repair"
)

// A LeftField is one of a manifest that is left to another controller.
type LeftField struct {
	Ref cluster.Ref
	// Field is its path, with no secret value.
	Field, Manager string
	Reason         LeftReason
	// IsNew is set if it is worth a warning, and the ledger lacked it.
	IsNew bool

	path fieldpath.Path
	// key names the object and the field, and version identifies the value in Git.
	key     string
	version v1alpha1.ManifestVersion
}

// String is a line of a warning.
func (f LeftField) String() string {
	return fmt.Sprintf("%s: %s is left to %s, which %s", f.Ref, f.Field, f.Manager, f.Reason)
}

func (f LeftField) contestKey() string { return f.key + " " + f.Manager }

// An overwrite is a field of the manifest that only another manager has.
type overwrite struct {
	LeftField

	isByScale   bool
	inGit, live any
}

// A contest is a value that a manager gave a field, and that a repair has undone.
type contest struct {
	value    cluster.Hash
	undoneAt time.Time
	// isLost is set once the manager has put it back.
	isLost bool
}

// leaveToControllers takes out of a step's manifest the fields that are other controllers'.
func (a Applier) leaveToControllers(ctx context.Context, s *step) error {
	isForeign := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource != "status" && !a.isTool(entry.Manager)
	}
	if !slices.ContainsFunc(s.live.GetManagedFields(), isForeign) {
		return nil
	}
	manifest, owned := decodeManifest(s.manifest), a.ownersOf(s)
	for _, o := range s.overwrites(manifest, owned) {
		reason, err := a.reasonToLeave(ctx, s, o)
		if err != nil {
			return err
		}
		isPlaceholder := reason == aggregates && isEmpty(o.inGit) || reason == injectsCA && (o.inGit == "" || o.inGit == "Cg==")
		if o.Reason = reason; reason != "" && (isPlaceholder || a.hasReached(s, o.LeftField)) {
			s.left = append(s.left, o.LeftField)
			omit(manifest, o.path, owned.applied)
		}
	}
	if len(s.left) > 0 {
		s.manifest = encode(manifest)
	}
	return nil
}

// omit removes a field, and the maps that this empties unless the app has them. To claim one would be a write.
func omit(manifest map[string]any, path fieldpath.Path, applied *fieldpath.Set) {
	assign(manifest, path, nil)
	parent := path[:len(path)-1]
	if rest, _ := lookup(manifest, parent); len(parent) > 0 && isEmpty(rest) && !applied.Has(parent) {
		omit(manifest, parent, applied)
	}
}

func (s *step) overwrites(manifest map[string]any, o owners) (found []overwrite) {
	for _, m := range o.controllers {
		for _, path := range namedLeaves(m.fields) {
			inGit, isDeclared := lookup(manifest, path)
			isFound := slices.ContainsFunc(found, func(other overwrite) bool { return other.path.Equals(path) })
			if !isDeclared || isFound || o.isOurs(path) || touches(o.byHand, path) || !mayLeave(path) {
				continue
			}
			live, _ := lookup(s.live.Object, path)
			found = append(found, overwrite{LeftField: s.leftField(manifest, path, m.name), isByScale: m.subresource == "scale", inGit: inGit, live: live})
		}
	}
	return found
}

func (s *step) leftField(manifest map[string]any, path fieldpath.Path, to string) LeftField {
	return LeftField{
		Ref: s.ref, Field: redact.Key(spell(path), s.rendered), Manager: to,
		path: path, key: s.id + path.String(), version: versionOf(s, manifest, path),
	}
}

// mayLeave is false of the metadata, except for a label or an annotation that is not Lockstep's.
func mayLeave(path fieldpath.Path) bool {
	names := namesOf(path)
	isKey := len(names) == 3 && names[0] == "metadata" && (names[1] == "labels" || names[1] == "annotations")
	return isContent(path) || isKey && !strings.Contains(names[2], "fluxcd.io/") && !strings.HasPrefix(names[2], "lockstep.gitops/")
}

// reasonToLeave is empty for drift.
func (a Applier) reasonToLeave(ctx context.Context, s *step, o overwrite) (LeftReason, error) {
	isCount := o.isByScale || o.path.Equals(specReplicas)
	if isCount {
		if scales, err := a.isScaledBy(ctx, s, o); scales || err != nil {
			return autoscales, err
		}
	}
	switch {
	case s.ref.GVK.Group == rbacv1.GroupName && spell(o.path) == "rules" && s.rendered.Object["aggregationRule"] != nil:
		return aggregates, nil
	case lastName(o.path) == "caBundle":
		return injectsCA, nil
	case !s.isBuiltIn && isOperator(s.live, o.Manager):
		return operates, nil
	case (isCount || s.mayBeEditedByController(o)) && a.isPutBack(s, o, isCount):
		return putsItBack, nil
	default:
		return "", nil
	}
}

// isOperator reports whether a manager writes an object's status, or has a finalizer on it.
func isOperator(live *unstructured.Unstructured, name string) bool {
	finalizers := fieldpath.MakePathOrDie("metadata", "finalizers")
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == name && (entry.Subresource == "status" || touches(decodeFields(entry.FieldsV1), finalizers))
	})
}

// mayBeEditedByController is true of a custom resource, a webhook configuration, and a list that has
// only gained items. To insist on an image or on a Secret's value gains a manager nothing.
func (s *step) mayBeEditedByController(o overwrite) bool {
	ours, _ := o.inGit.([]any)
	theirs, _ := o.live.([]any)
	isLost := func(item any) bool {
		return !slices.ContainsFunc(theirs, func(other any) bool { return equality.Semantic.DeepDerivative(item, other) })
	}
	isExtended := len(theirs) > len(ours) && !slices.ContainsFunc(ours, isLost) && s.ref.GVK.Group != rbacv1.GroupName
	return isContent(o.path) && (!s.isBuiltIn || s.ref.GVK.Group == admissionv1.GroupName || isExtended)
}

// isPutBack reports whether a manager has given a field the value again that a repair undid a moment
// ago. Otherwise it notes the value, for the repair that is to come.
func (a Applier) isPutBack(s *step, o overwrite, anyValue bool) bool {
	key, now := o.contestKey(), a.Clock.Now()
	next := contest{undoneAt: now}
	if !anyValue {
		next.value = sha256.Sum256(encode(o.live))
	}
	last := a.Ledger[s.id].contests[key]
	next.isLost = last.isLost || a.History.Left.Of(key) != "" || last.value == next.value && now.Sub(last.undoneAt) < calmPeriod
	if s.contests == nil {
		s.contests = map[string]contest{}
	}
	s.contests[key] = next
	return next.isLost
}

// contestsAfter returns those of an object that has been settled. Only a write begins one.
func (a Applier) contestsAfter(s *step) map[string]contest {
	contests := maps.Clone(a.Ledger[s.id].contests)
	for key, c := range s.contests {
		if c.isLost || s.change != "" {
			if contests == nil {
				contests = map[string]contest{}
			}
			contests[key] = c
		}
	}
	return contests
}

// listLeft adds the fields of a settled object that are left to controllers, given its last entry.
func (r *Result) listLeft(s *step, last entry) {
	for _, f := range s.entry.left {
		f.IsNew = f.Reason != suspends && !slices.ContainsFunc(last.left, func(told LeftField) bool { return told.key == f.key })
		r.Left = append(r.Left, f)
	}
}
