package cluster

import (
	"github.com/fluxcd/cli-utils/pkg/object"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// The labels that tie an object to the Kustomization that applies it.
const (
	OwnerNameLabel      = "kustomize.toolkit.fluxcd.io/name"
	OwnerNamespaceLabel = "kustomize.toolkit.fluxcd.io/namespace"
)

// Owner names a Kustomization.
type Owner = types.NamespacedName

// Ref names an object, and the API version through which to reach it.
type Ref struct {
	GVK       schema.GroupVersionKind
	Namespace string
	Name      string
}

// ID is the object's identity in Flux's inventory format. It has no version:
// changing that makes no new object.
func (r Ref) ID() string {
	return object.ObjMetadata{Namespace: r.Namespace, Name: r.Name, GroupKind: r.GVK.GroupKind()}.String()
}

// String gives Kind/namespace/name, or Kind/name.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.GVK.Kind + "/" + r.Name
	}
	return r.GVK.Kind + "/" + r.Namespace + "/" + r.Name
}

func (r Ref) key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}
