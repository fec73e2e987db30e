// Package crd keeps the deletion of a CustomResourceDefinition from reaching what its
// objects stand for, and has the terms for a kind that is defined and not served.
//
// Kubernetes deletes a CRD's objects with it, and a controller sees the same as if somebody
// had deleted each on purpose. But whoever deletes a CRD means to remove the controller, and
// not the workloads or outside resources. So each controller asks a [Probe] before it cleans
// up, and lets go of such an object with [Orphan].
package crd

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
)

// A Probe tells why an object is being deleted. It asks the API server each time: no cache is
// sure to show a CRD's deletion before that of its objects.
type Probe struct{ cluster cluster.Cluster }

// NewProbe returns a Probe for a manager's cluster.
func NewProbe(c cluster.Cluster) Probe { return Probe{c} }

// GoesWithCRD reports whether a deleted object's CRD has been deleted too.
func (p Probe) GoesWithCRD(ctx context.Context, obj client.Object) (bool, error) {
	kind, err := p.cluster.GetClient().GroupVersionKindFor(obj)
	if err != nil {
		return false, err
	}
	mapping, err := p.cluster.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return false, err
	}
	definition := Named(mapping.Resource.GroupResource().String())
	var deleted bool
	if err = p.cluster.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(definition), definition); err == nil {
		deleted = wasDeleted(definition, obj)
	} else if apierrors.IsForbidden(err) {
		deleted, err = p.refusesCreation(ctx, mapping.Resource)
	}
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("finding out whether the CRD %s is being deleted: %w", definition.Name, err)
	}
	return deleted || apierrors.IsNotFound(err), nil
}

// Named returns the metadata of a CRD, to be read or deleted.
func Named(name string) *metav1.PartialObjectMetadata {
	definition := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}}
	definition.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	return definition
}

// wasDeleted also holds for a CRD that is younger than the object's deletion. If a CRD's
// finalizer is removed by hand, its objects stay in storage, and return with the next CRD.
func wasDeleted(definition, obj metav1.Object) bool {
	return definition.GetDeletionTimestamp() != nil || obj.GetDeletionTimestamp().Before(new(definition.GetCreationTimestamp()))
}

// refusesCreation serves an account that may not read CRDs. Discovery is open to all, and
// drops the verb "create" from a resource whose CRD is terminating.
func (p Probe) refusesCreation(ctx context.Context, resource schema.GroupVersionResource) (bool, error) {
	server, err := discovery.NewDiscoveryClientForConfigAndClient(p.cluster.GetConfig(), p.cluster.GetHTTPClient())
	if err != nil {
		return false, err
	}
	var served metav1.APIResourceList
	err = server.RESTClient().Get().AbsPath("apis", resource.Group, resource.Version).Do(ctx).Into(&served)
	return !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool {
		return r.Name == resource.Resource && slices.Contains(r.Verbs, "create")
	}), err
}

// Orphan is [Orphan] in the probe's cluster.
func (p Probe) Orphan(ctx context.Context, obj client.Object, isOwn func(finalizer string) bool) error {
	return Orphan(ctx, p.cluster.GetAPIReader(), p.cluster.GetClient(), obj, isOwn)
}
