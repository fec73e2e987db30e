package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
)

// maxOwnerDepth bounds a chain of ownerReferences.
const maxOwnerDepth = 5

// storageResources are those whose objects hold data, or are all that ties pods to it.
var storageResources = []schema.GroupVersionResource{
	{Version: "v1", Resource: "persistentvolumeclaims"},
	{Group: "apps", Version: "v1", Resource: "statefulsets"},
}

// StorageOwners are the objects whose deletion would take a volume claim or a StatefulSet with it.
type StorageOwners struct {
	IDs sets.Set[string]
	// IsIncomplete is set if there may be more, because a list was forbidden or an owner unreadable.
	IsIncomplete bool
}

// FindStorageOwners looks in the namespace of each of some objects, or in all if one of them may
// own things anywhere. It reads as Lockstep itself.
func (c *Cluster) FindStorageOwners(ctx context.Context, around []Ref) (StorageOwners, error) {
	found := StorageOwners{IDs: sets.New[string]()}
	api, err := metadata.NewForConfigAndClient(c.config, c.http)
	if err != nil {
		return found, err
	}
	namespaces := sets.New[string]()
	for _, ref := range around {
		if namespaces.Insert(ref.Namespace); ref.Namespace == "" || ref.GVK.GroupKind() == helmRelease.GroupKind() {
			namespaces = sets.New(metav1.NamespaceAll)
			break
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var level []metav1.PartialObjectMetadata
	for namespace := range namespaces {
		for _, resource := range storageResources {
			list, err := api.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
			switch {
			case err == nil:
				level = append(level, list.Items...)
			case apierrors.IsForbidden(err):
				found.IsIncomplete = true
			default:
				return found, fmt.Errorf("listing %s, to learn what owns data: %w", resource.Resource, err)
			}
		}
	}
	for depth := 0; len(level) > 0 && depth < maxOwnerDepth; depth++ {
		level = c.readOwners(ctx, api, level, &found)
	}
	return found, c.addRemoteReleases(ctx, around, found.IDs)
}

// addRemoteReleases adds the HelmReleases that install into another cluster, or may. What they own
// there is unknown.
func (c *Cluster) addRemoteReleases(ctx context.Context, refs []Ref, owners sets.Set[string]) error {
	self, err := c.As("")
	if err != nil {
		return err
	}
	for _, ref := range refs {
		if ref.GVK.GroupKind() != helmRelease.GroupKind() || owners.Has(ref.ID()) {
			continue
		}
		switch release, err := self.GetAnyVersion(ctx, ref); {
		case err == nil:
			if kubeConfig, _, _ := unstructured.NestedFieldNoCopy(release.Object, "spec", "kubeConfig"); kubeConfig != nil {
				owners.Insert(ref.ID())
			}
		case apierrors.IsForbidden(err):
			owners.Insert(ref.ID())
		case !apierrors.IsNotFound(err) && !apimeta.IsNoMatchError(err):
			return fmt.Errorf("reading a HelmRelease, to learn which cluster has its data: %w", err)
		}
	}
	return nil
}

// readOwners adds the owners of some objects to those found, and reads the new ones.
func (c *Cluster) readOwners(ctx context.Context, api metadata.Interface, owned []metav1.PartialObjectMetadata, found *StorageOwners) (owners []metav1.PartialObjectMetadata) {
	for i := range owned {
		for _, ref := range ownersOf(&owned[i]) {
			mapping, err := c.Mapper().RESTMapping(ref.GVK.GroupKind())
			if err == nil && mapping.Scope.Name() != apimeta.RESTScopeNameNamespace {
				ref.Namespace = ""
			}
			if found.IDs.Has(ref.ID()) {
				continue
			}
			if found.IDs.Insert(ref.ID()); err != nil || ref.GVK.Kind == "StatefulSet" {
				continue // An owner of an unknown kind ends the chain, and StatefulSets are all listed.
			}
			owner, err := api.Resource(mapping.Resource).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
			if err == nil {
				owners = append(owners, *owner)
			} else if !apierrors.IsNotFound(err) {
				found.IsIncomplete = true
			}
		}
	}
	return owners
}

// ownersOf also knows helm-controller's labels, since a release sets no ownerReference. It leaves
// out pods: a claim that one owns is scratch space.
func ownersOf(obj metav1.Object) (owners []Ref) {
	for _, owner := range obj.GetOwnerReferences() {
		if owner.APIVersion != "v1" || owner.Kind != "Pod" {
			owners = append(owners, Ref{schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind), obj.GetNamespace(), owner.Name})
		}
	}
	if release := ReleaseOf(obj); release != (Owner{}) {
		owners = append(owners, release.Ref())
	}
	return owners
}
