package install

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// typed returns an empty definition for what is no CRD.
func typed(obj *unstructured.Unstructured) (crd apiextensionsv1.CustomResourceDefinition) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &crd)
	return crd
}

// hasDefaultStatus reports whether a CRD gives new objects the default status that
// Lockstep's do, which makes them count as unhealthy until they are reconciled. No other
// operator's CRD does.
func hasDefaultStatus(crd *unstructured.Unstructured) bool {
	field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := field.([]any)
	return slices.ContainsFunc(versions, func(item any) bool {
		version, _ := item.(map[string]any)
		initial, _, _ := unstructured.NestedInt64(version, "schema", "openAPIV3Schema", "properties", "status", "default", "observedGeneration")
		return initial == -1
	})
}

// KindOf returns the kind that a CRD defines, in the version that is stored.
func KindOf(definition *unstructured.Unstructured) schema.GroupVersionKind {
	spec := typed(definition).Spec
	stored := slices.IndexFunc(spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool { return version.Storage })
	return schema.GroupVersionKind{Group: spec.Group, Version: spec.Versions[stored].Name, Kind: spec.Names.Kind}
}

// JudgedKinds returns the kinds of some CRDs whose objects have a health.
func JudgedKinds(definitions []*unstructured.Unstructured) (kinds []schema.GroupVersionKind) {
	for _, definition := range definitions {
		if hasDefaultStatus(definition) {
			kinds = append(kinds, KindOf(definition))
		}
	}
	return kinds
}
