package install

import (
	"bytes"
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

// KindOf returns the kind that one of Lockstep's CRDs defines, in the version that is stored.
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

// Foreign names the first of some definitions of Lockstep's that the cluster has in another
// operator's form. It is empty if there is none, or CRDs may not be read.
func Foreign(ctx context.Context, c client.Reader, definitions []*unstructured.Unstructured) (string, error) {
	for _, ours := range definitions {
		var live unstructured.Unstructured
		live.SetGroupVersionKind(ours.GroupVersionKind())
		switch err := c.Get(ctx, client.ObjectKeyFromObject(ours), &live); {
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		case err != nil:
			return "", err
		case hasDefaultStatus(ours) && !hasDefaultStatus(&live):
			return live.GetName(), nil
		}
	}
	return "", nil
}
