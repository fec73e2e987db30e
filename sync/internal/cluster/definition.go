package cluster

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// DeclaresConditions reports whether a kind's CRD has status.conditions. It is false if
// that cannot be learnt.
func (c *Cluster) DeclaresConditions(ctx context.Context, gvk schema.GroupVersionKind) bool {
	if known, ok := c.declaring.Load(gvk); ok {
		return known == true
	}
	mapping, mappingErr := c.mapping(gvk)
	api, err := c.As("")
	if mappingErr != nil || err != nil || scheme.Scheme.Recognizes(gvk) {
		return false
	}
	var crd apiextensionsv1.CustomResourceDefinition
	live, err := api.Get(ctx, Ref{GVK: apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), Name: mapping.Resource.GroupResource().String()})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &crd)
	}
	declares := slices.ContainsFunc(crd.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return version.Name == gvk.Version && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil &&
			version.Schema.OpenAPIV3Schema.Properties["status"].Properties["conditions"].Type != ""
	})
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		c.declaring.Store(gvk, declares)
	}
	return declares
}
