package cluster

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

var helmRelease = schema.GroupVersionKind{Group: mark.HelmGroup, Version: "v2", Kind: ReleaseKind}

// ReleaseKind is that of the apps whose objects come from a chart.
const ReleaseKind = "HelmRelease"

// ownerKinds are the kinds of app. Each labels what it applies with <group>/name and
// <group>/namespace.
var ownerKinds = []schema.GroupVersionKind{
	{Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Kind: "Kustomization"},
	helmRelease,
}

// Owner names an app, or whatever else a watch is to wake. The zero Owner is nobody.
type Owner struct{ Kind, Namespace, Name string }

// OwnerOf reads an object's owner labels. One that a Kustomization shares with a release is the Kustomization's.
func OwnerOf(obj metav1.Object) Owner {
	labels := obj.GetLabels()
	for _, kind := range ownerKinds {
		if owner := ownerIn(labels, kind); owner != (Owner{}) {
			return owner
		}
	}
	return Owner{}
}

// ReleaseOf returns the release whose labels an object has, whoever else's it has too.
func ReleaseOf(obj metav1.Object) Owner { return ownerIn(obj.GetLabels(), helmRelease) }

func ownerIn(labels map[string]string, kind schema.GroupVersionKind) Owner {
	if name := labels[kind.Group+"/name"]; name != "" {
		return Owner{Kind: kind.Kind, Namespace: labels[kind.Group+"/namespace"], Name: name}
	}
	return Owner{}
}

// FieldManager is the name under which the app's objects are applied. It is that of Flux's
// controller, so that either program can remove the fields that the other applied.
func (o Owner) FieldManager() string {
	if o.Kind == ReleaseKind {
		return "helm-controller"
	}
	return FieldManager
}

// AsOwner returns the app that an object is, if it is one.
func (r Ref) AsOwner() (Owner, bool) {
	isApp := slices.ContainsFunc(ownerKinds, func(kind schema.GroupVersionKind) bool { return kind.GroupKind() == r.GVK.GroupKind() })
	return Owner{Kind: r.GVK.Kind, Namespace: r.Namespace, Name: r.Name}, isApp
}

// Ref names the app as an object.
func (o Owner) Ref() Ref {
	ref := Ref{GVK: schema.GroupVersionKind{Kind: o.Kind}, Namespace: o.Namespace, Name: o.Name}
	for _, kind := range ownerKinds {
		if kind.Kind == o.Kind {
			ref.GVK = kind
		}
	}
	return ref
}

// Labels are those that tie an object to the app.
func (o Owner) Labels() map[string]string {
	group := o.Ref().GVK.Group
	return map[string]string{group + "/name": o.Name, group + "/namespace": o.Namespace}
}

// ObjectKey leaves out the kind.
func (o Owner) ObjectKey() types.NamespacedName {
	return types.NamespacedName{Namespace: o.Namespace, Name: o.Name}
}

// String gives namespace/name, as Flux's messages do.
func (o Owner) String() string { return o.ObjectKey().String() }

// Compare orders owners by namespace, name and kind.
func (o Owner) Compare(other Owner) int {
	return cmp.Or(cmp.Compare(o.Namespace, other.Namespace), cmp.Compare(o.Name, other.Name), cmp.Compare(o.Kind, other.Kind))
}

// OwnedSelector selects what the apps of a kind have applied: those of one namespace, or
// of all if it is empty.
func OwnedSelector(kind schema.GroupVersionKind, namespace string) string {
	if namespace == "" {
		return kind.Group + "/namespace"
	}
	return kind.Group + "/namespace=" + namespace
}
