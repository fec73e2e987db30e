// Package apply brings live objects in line with rendered ones: it makes the dry runs, the
// writes and the deletions. What each object gets is for package decide to say.
package apply

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/fields"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// A Stage is a part of a Set. They are applied in order, so that each object finds what it needs.
type Stage int

// The stages.
const (
	definitionStage Stage = iota // CRDs, Namespaces and ClusterRoles.
	classStage
	customStage
	mainStage
	StageCount
)

// IsFoundation reports whether later stages need this one's objects to be healthy.
func (s Stage) IsFoundation() bool { return s <= classStage }

// Set is a render made ready for applying. It never changes.
type Set struct {
	// Digest identifies the content.
	Digest  string
	Objects *cluster.RefSet
	// Protected are those of them that have a mark against pruning.
	Protected *cluster.RefSet

	stages  [StageCount][]desired
	defines map[schema.GroupKind]bool
	// definitions are those of the CRDs that replace what the cluster has.
	definitions map[schema.GroupKind]*unstructured.Unstructured
	// autoscalers has each of them by its target.
	autoscalers map[scaleTarget]autoscaler
	// publishing are the objects that have published fields.
	publishing []desired
}

// desired is one object as Git wants it.
type desired struct {
	// ref has the namespace as rendered, even if the kind has none.
	ref  cluster.Ref
	file string
	// manifest has no namespace: the request's path gives it.
	manifest []byte
	hash     cluster.Hash
	// rendered is shared with the render, and never edited.
	rendered kustomize.Object
	// unknown are the fields that a built-in kind lacks. Those of others depend on the cluster.
	unknown   []fields.Unknown
	isBuiltIn bool
	// published are the fields with a secret value that Lockstep would show.
	published []string

	ignored      []jsonpointer.Pointer
	prerequisite cluster.Ref
	// invalid is why the object cannot be applied: it has unknown fields, or it is a plan's and
	// its values are not all known.
	invalid error

	handsOff, createOnly, merge, force, spared, disposable, ignoresUnknown bool
}

// NewSet labels, normalises and orders the objects as Flux does. It refuses what no cluster
// would take, and so serves plans too.
func NewSet(a *app.App, objects []kustomize.Object, settings Settings) (*Set, error) {
	ignoreRules, err := parseIgnoreRules(a)
	if err != nil {
		return nil, err
	}
	set := &Set{defines: map[schema.GroupKind]bool{}, definitions: map[schema.GroupKind]*unstructured.Unstructured{}, autoscalers: map[scaleTarget]autoscaler{}}
	var problems []error
	for _, obj := range objects {
		d, err := newDesired(a.Key, obj)
		if d.invalid = err; err != nil && !obj.Incomplete {
			problems = append(problems, fmt.Errorf("%s: %s: %w", d.file, d.ref, err))
			continue
		}
		d.force, d.ignored = d.force || a.Policy.Force, ignoredPaths(ignoreRules, obj.Unstructured)
		d.handsOff = d.handsOff || !a.IsRelease() && settings.For(a).Protection.revives(obj.Unstructured)
		stage := stageOf(obj.Unstructured, settings.CustomStageKinds)
		set.stages[stage] = append(set.stages[stage], d)
		set.noteDefinition(d)
		set.notePublished(a, d)
		if found, target := autoscalerIn(obj.Unstructured); found.exists() && !d.handsOff {
			set.autoscalers[target] = found
		}
	}
	if len(problems) > 0 {
		return nil, joinProblems(problems)
	}

	var refs, ignored, protected []cluster.Ref
	digest := sha256.New()
	for _, stage := range set.stages {
		slices.SortStableFunc(stage, func(a, b desired) int { return cluster.ApplyOrder(a.ref, b.ref) })
		for _, d := range stage {
			digest.Write([]byte(d.ref.Namespace))
			digest.Write(d.hash[:])
			if refs = append(refs, d.ref); d.handsOff {
				ignored = append(ignored, d.ref)
			}
			if d.spared {
				protected = append(protected, d.ref)
			}
		}
	}
	if err := checkRoom(a.Status.Inventory, refs, cmp.Or(settings.InventorySize, DefaultInventorySize)); err != nil {
		return nil, err
	}
	set.Objects, set.Protected = cluster.NewRefSet(refs, ignored...), cluster.NewRefSet(protected)
	set.Digest = fmt.Sprintf("sha256:%x", digest.Sum(nil))
	return set, nil
}

// FileOf returns the file that declares an object of an inventory. It is empty if the set, which
// may be nil, lacks the object.
func (s *Set) FileOf(ref cluster.Ref) string {
	if s == nil {
		return ""
	}
	for _, stage := range s.stages {
		if i := slices.IndexFunc(stage, func(d desired) bool { return d.ref.IsRenderOf(ref) }); i >= 0 {
			return stage[i].file
		}
	}
	return ""
}

func (s *Set) noteDefinition(d desired) {
	if crd := d.rendered.Unstructured; ssautils.IsCRD(crd) && !d.handsOff {
		if s.defines[DefinedKind(crd)] = true; !d.createOnly {
			s.definitions[DefinedKind(crd)] = crd
		}
	}
}

// notePublished leaves out what is never applied, and what is for another cluster's controllers.
func (s *Set) notePublished(a *app.App, d desired) {
	if d.published = publishedSecrets(d.rendered); len(d.published) > 0 && !d.handsOff && !a.Remote {
		s.publishing = append(s.publishing, d)
	}
}

// RefsOf names the objects of a render that is not to be applied.
func RefsOf(objects []kustomize.Object) *cluster.RefSet {
	refs := make([]cluster.Ref, len(objects))
	for i, obj := range objects {
		refs[i] = cluster.RefOf(obj.Unstructured)
	}
	return cluster.NewRefSet(refs)
}

func newDesired(owner cluster.Owner, rendered kustomize.Object) (desired, error) {
	obj := rendered.DeepCopy()
	d := desired{
		ref:        cluster.RefOf(obj),
		file:       rendered.File,
		handsOff:   mark.HandsOff(obj),
		createOnly: mark.IfNotPresent.On(obj),
		merge:      mark.Merge.On(obj),
		force:      mark.ForceEnabled.On(obj),
		spared:     mark.Spared(obj),
		disposable: mark.Disposable(obj),

		rendered:       rendered,
		ignoresUnknown: mark.IgnoresUnknownFields(obj),
		prerequisite:   prerequisiteOf(obj),
	}
	if owner.Kind == cluster.ReleaseKind {
		// Helm heeds none of these.
		d.handsOff, d.createOnly, d.merge, d.force = false, false, false, false
	} else if _, encrypted := obj.Object["sops"]; encrypted && ssautils.IsSecret(obj) && !d.handsOff && !mark.DecryptDisabled.On(obj) {
		return d, errors.New("is encrypted with SOPS, and the Kustomization has no spec.decryption; its ciphertext is not applied")
	}
	// The labels are set field by field: a round trip through GetLabels would
	// drop them all over one value that is no string, and hide the mistake.
	if labels, found, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "labels"); found && labels == nil {
		obj.SetLabels(nil)
	}
	for label, value := range owner.Labels() {
		if unstructured.SetNestedField(obj.Object, value, "metadata", "labels", label) != nil {
			return d, errors.New("metadata.labels is not a map")
		}
	}
	// What an export from a cluster carries would make the apply conditional or invalid.
	for _, field := range []string{"namespace", "resourceVersion", "uid", "managedFields", "generation", "selfLink"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	if err := normalize.UnstructuredList([]*unstructured.Unstructured{obj}); err != nil {
		if len(rendered.SecretFields) > 0 || ssautils.IsSecret(obj) {
			err = errors.New("a field has the wrong type" + redact.Withheld)
		}
		return d, err
	}
	if ssautils.IsCRD(obj) {
		ssautils.RemoveCABundleFromCRD(obj)
	}
	var err error
	if d.manifest, err = json.Marshal(obj.Object); err != nil {
		return d, err
	}
	builtIn := fields.OfBuiltIn(d.ref.GVK)
	d.isBuiltIn, d.unknown = builtIn != nil, builtIn.Unknown(rendered.Unstructured)
	d.hash = d.hashWith(d.mistakes(d.unknown))
	return d, nil
}

func stageOf(obj *unstructured.Unstructured, customKinds map[schema.GroupKind]struct{}) Stage {
	switch {
	case ssautils.IsClusterDefinition(obj):
		return definitionStage
	case ssautils.IsClassDefinition(obj):
		return classStage
	case ssautils.IsCustomStage(obj, customKinds):
		return customStage
	default:
		return mainStage
	}
}

// DefinedKind is the kind that a CRD defines.
func DefinedKind(crd *unstructured.Unstructured) schema.GroupKind {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}
