// Package apply brings live objects in line with rendered ones: it plans,
// applies on the server side, keeps the inventory and prunes.
package apply

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// Objects are applied in stages, so that each finds what it needs.
const (
	definitionStage = iota // CRDs, Namespaces and ClusterRoles.
	classStage
	customStage
	mainStage
	stageCount
)

// Set is a render made ready for applying. It never changes.
type Set struct {
	// Digest identifies the content.
	Digest string

	stages  [stageCount][]desired
	defines map[schema.GroupKind]bool
	index   index
}

// desired is one object as Git wants it.
type desired struct {
	// ref has the namespace as rendered, even if the kind has none.
	ref  cluster.Ref
	file string
	// manifest has no namespace: the request's path gives it.
	manifest []byte
	hash     cluster.Hash

	ignored      []jsonpointer.Pointer
	prerequisite cluster.Ref

	handsOff, createOnly, merge, force, spared bool
}

// Policy is what a Kustomization and the operator say of how to apply.
type Policy struct {
	Force            bool
	Ignore           []kustomizev1.IgnoreRule
	CustomStageKinds map[schema.GroupKind]struct{}
	Guard            *Guard
}

// NewSet labels, normalises and orders the objects as Flux does.
func NewSet(owner cluster.Owner, objects []kustomize.Object, policy Policy) (*Set, error) {
	ignoreRules, err := parseIgnoreRules(policy.Ignore)
	if err != nil {
		return nil, err
	}
	set := &Set{defines: map[schema.GroupKind]bool{}}
	var problems []error
	for _, obj := range objects {
		d, err := newDesired(owner, obj)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %s: %w", d.file, d.ref, err))
			continue
		}
		d.submit(policy, ignoreRules, obj.Unstructured)
		stage := stageOf(obj.Unstructured, policy.CustomStageKinds)
		set.stages[stage] = append(set.stages[stage], d)
		if ssautils.IsCRD(obj.Unstructured) && !d.handsOff {
			set.defines[definedKind(obj.Unstructured)] = true
		}
	}
	if len(problems) > 0 {
		return nil, joinProblems(problems)
	}

	digest := sha256.New()
	for _, stage := range set.stages {
		slices.SortStableFunc(stage, func(a, b desired) int { return applyOrder(a.ref, b.ref) })
		for _, d := range stage {
			digest.Write([]byte(d.ref.Namespace))
			digest.Write(d.hash[:])
		}
	}
	set.index = newIndex(set.stages[:])
	set.Digest = fmt.Sprintf("sha256:%x", digest.Sum(nil))
	return set, nil
}

func newDesired(owner cluster.Owner, rendered kustomize.Object) (desired, error) {
	obj := rendered.DeepCopy()
	d := desired{
		ref:        cluster.Ref{GVK: obj.GroupVersionKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()},
		file:       rendered.File,
		handsOff:   mark.HandsOff(obj),
		createOnly: mark.IfNotPresent.On(obj),
		merge:      mark.Merge.On(obj),
		force:      mark.ForceEnabled.On(obj),
		spared:     mark.PruneDisabled.On(obj),

		prerequisite: prerequisiteOf(obj),
	}
	if _, encrypted := obj.Object["sops"]; encrypted && ssautils.IsSecret(obj) && !d.handsOff && !mark.DecryptDisabled.On(obj) {
		return d, errors.New("is encrypted with SOPS, and the Kustomization has no spec.decryption; its ciphertext is not applied")
	}
	// The labels are set field by field: a round trip through GetLabels would
	// drop them all over one value that is no string, and hide the mistake.
	if labels, found, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "labels"); found && labels == nil {
		obj.SetLabels(nil)
	}
	err := errors.Join(
		unstructured.SetNestedField(obj.Object, owner.Name, "metadata", "labels", cluster.OwnerNameLabel),
		unstructured.SetNestedField(obj.Object, owner.Namespace, "metadata", "labels", cluster.OwnerNamespaceLabel),
	)
	if err != nil {
		return d, errors.New("metadata.labels is not a map")
	}
	// What an export from a cluster carries would make the apply conditional or invalid.
	for _, field := range []string{"namespace", "resourceVersion", "uid", "managedFields", "generation", "selfLink"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	if err := normalize.UnstructuredList([]*unstructured.Unstructured{obj}); err != nil {
		return d, err
	}
	if ssautils.IsCRD(obj) {
		ssautils.RemoveCABundleFromCRD(obj)
	}
	if d.manifest, err = json.Marshal(obj.Object); err != nil {
		return d, err
	}
	d.hash = sha256.Sum256(d.manifest)
	return d, nil
}

func (d *desired) submit(policy Policy, rules []ignoreRule, obj *unstructured.Unstructured) {
	d.force, d.handsOff, d.ignored = d.force || policy.Force, d.handsOff || policy.Guard.revives(obj), ignoredPaths(rules, obj)
}

func stageOf(obj *unstructured.Unstructured, customKinds map[schema.GroupKind]struct{}) int {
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

func definedKind(crd *unstructured.Unstructured) schema.GroupKind {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

func applyOrder(a, b cluster.Ref) int {
	switch aKind, bKind := a.GVK.GroupKind(), b.GVK.GroupKind(); {
	case aKind == bKind:
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	case ssa.IsLessThan(aKind, bKind):
		return -1
	default:
		return 1
	}
}
