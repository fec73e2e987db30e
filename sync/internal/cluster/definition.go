package cluster

import (
	"cmp"
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"

	"github.com/lockstep-gitops/lockstep/sync/internal/fields"
)

// A definition is what is kept of one version of a CRD. It is zero if that cannot be read.
type definition struct {
	schema             *fields.Schema
	declaresConditions bool
	replicasPath       string
}

// DeclaresConditions reports whether a kind's CRD has status.conditions. It is false if
// that cannot be learnt.
func (c *Cluster) DeclaresConditions(ctx context.Context, gvk schema.GroupVersionKind) bool {
	return c.definitionOf(ctx, gvk).declaresConditions
}

// SchemaOf returns the fields that a kind's CRD had when it was last read. It is nil if that
// cannot be learnt.
func (c *Cluster) SchemaOf(ctx context.Context, gvk schema.GroupVersionKind) *fields.Schema {
	return c.definitionOf(ctx, gvk).schema
}

// ReplicasPath is [ReplicasPathIn] for a kind's CRD, as it was last read.
func (c *Cluster) ReplicasPath(ctx context.Context, gvk schema.GroupVersionKind) string {
	return c.definitionOf(ctx, gvk).replicasPath
}

// ReplicasPathIn returns the field that the scale subresource of a CRD's version sets, such as
// .spec.replicas. It is empty if there is none.
func ReplicasPathIn(crd *unstructured.Unstructured, version string) string {
	found, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := found.([]any)
	for _, item := range versions {
		if declared, _ := item.(map[string]any); declared["name"] == version {
			path, _, _ := unstructured.NestedString(declared, "subresources", "scale", "specReplicasPath")
			return path
		}
	}
	return ""
}

// ForgetDefinition has a kind's CRD read again when it is next needed.
func (c *Cluster) ForgetDefinition(gvk schema.GroupVersionKind) { c.definitions.Delete(gvk) }

func (c *Cluster) definitionOf(ctx context.Context, gvk schema.GroupVersionKind) definition {
	stored, _ := c.definitions.Load(gvk)
	if known, ok := stored.(definition); ok || scheme.Scheme.Recognizes(gvk) {
		return known
	}
	mapping, mappingErr := c.mapping(gvk)
	api, err := c.As("")
	if mappingErr != nil || err != nil {
		return definition{}
	}
	var found definition
	crd, err := api.Get(ctx, Ref{GVK: apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), Name: mapping.Resource.GroupResource().String()})
	if err == nil {
		found.schema = fields.OfCRD(crd, gvk.Version)
		found.declaresConditions = found.schema.Declares("status", "conditions")
		found.replicasPath = ReplicasPathIn(crd, gvk.Version)
	}
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		c.definitions.Store(gvk, found)
	}
	return found
}

// DefinedKind returns the kind that a CRD defines. It is empty if that is not served.
func (c *Cluster) DefinedKind(crdName string) string {
	kinds, _ := (*c.mapper.Load()).KindsFor(schema.ParseGroupResource(crdName).WithVersion(""))
	if len(kinds) == 0 {
		return ""
	}
	return kinds[0].Kind
}

// IsDefined reports whether a CRD defines a kind, in which case the cluster keeps its objects
// even while it serves none of its versions.
func (c *Cluster) IsDefined(ctx context.Context, kind schema.GroupKind) (bool, error) {
	names, namesErr := metadata.NewForConfigAndClient(c.config, c.http)
	api, err := c.As("")
	if err := cmp.Or(namesErr, err); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	crds, err := names.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	for _, crd := range crds.Items {
		if schema.ParseGroupResource(crd.Name).Group != kind.Group {
			continue
		}
		live, err := api.Get(ctx, Ref{GVK: apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), Name: crd.Name})
		if err != nil {
			return false, err
		}
		if defined, _, _ := unstructured.NestedString(live.Object, "spec", "names", "kind"); defined == kind.Kind {
			return true, nil
		}
	}
	return false, nil
}
