package install

import (
	"bytes"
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
	return slices.ContainsFunc(typed(crd).Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			return false
		}
		initial := version.Schema.OpenAPIV3Schema.Properties["status"].Default
		return initial != nil && bytes.Contains(initial.Raw, []byte(`"observedGeneration":-1`))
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
