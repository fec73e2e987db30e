// Package app says what a Kustomization's spec means, to the controller that
// applies it and to those that report on it and plan for it.
package app

import (
	"cmp"
	"fmt"
	"path"
	"reflect"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Kind is the kind of an app.
var Kind = schema.GroupKind{Group: kustomizev1.GroupVersion.Group, Kind: kustomizev1.KustomizationKind}

// Source names an app's source.
func Source(ks *kustomizev1.Kustomization) snapshot.Source {
	ref := ks.Spec.SourceRef
	return snapshot.Source{Kind: ref.Kind, NamespacedName: types.NamespacedName{Namespace: cmp.Or(ref.Namespace, ks.Namespace), Name: ref.Name}}
}

// Folder is an app's path, as a file system takes it.
func Folder(ks *kustomizev1.Kustomization) string {
	return path.Join(".", path.Clean("/"+ks.Spec.Path))
}

// Ref names an app as an object.
func Ref(ks *kustomizev1.Kustomization) cluster.Ref {
	return cluster.Ref{GVK: kustomizev1.GroupVersion.WithKind(Kind.Kind), Namespace: ks.Namespace, Name: ks.Name}
}

// ShareKubeconfig reports whether two apps name the same kubeconfig, or none.
func ShareKubeconfig(a, b *kustomizev1.Kustomization) bool {
	return reflect.DeepEqual(a.Spec.KubeConfig, b.Spec.KubeConfig) && (a.Spec.KubeConfig == nil || a.Namespace == b.Namespace)
}

// Uses reports whether an app's source is that GitRepository.
func Uses(ks *kustomizev1.Kustomization, source types.NamespacedName) bool {
	return Source(ks) == snapshot.Git(source)
}

// ParentKeys names the app that applies this one, if there is another.
func ParentKeys(ks *kustomizev1.Kustomization) []types.NamespacedName {
	key := types.NamespacedName{Namespace: ks.Labels[cluster.OwnerNamespaceLabel], Name: ks.Labels[cluster.OwnerNameLabel]}
	if key.Name == "" || key == client.ObjectKeyFromObject(ks) {
		return nil
	}
	return []types.NamespacedName{key}
}

// Name is an app's name for readers who think in one namespace.
func Name(key types.NamespacedName, namespace string) string {
	if key.Namespace == namespace {
		return key.Name
	}
	return key.String()
}

// DeletesObjects reports whether deleting an app deletes what it applied.
func DeletesObjects(ks *kustomizev1.Kustomization) bool {
	policy := ks.GetDeletionPolicy()
	return !ks.Spec.Suspend && policy != kustomizev1.DeletionPolicyOrphan && (policy != kustomizev1.DeletionPolicyMirrorPrune || ks.Spec.Prune)
}

// Tenancy is what an operator has decided of tenants' rights.
type Tenancy struct {
	DefaultServiceAccount string
	NoCrossNamespaceRefs  bool
}

// Account returns the service account to impersonate for a spec that names one
// or none. It is empty for Lockstep's own identity.
func (t Tenancy) Account(named string) string { return cmp.Or(named, t.DefaultServiceAccount) }

// User is Account as a user's name.
func (t Tenancy) User(namespace, named string) string {
	if account := t.Account(named); account != "" {
		return fmt.Sprintf("system:serviceaccount:%s:%s", namespace, account)
	}
	return ""
}

// CheckSource returns why an app may not use its source, or nil.
func (t Tenancy) CheckSource(ks *kustomizev1.Kustomization) error {
	if source := Source(ks); t.NoCrossNamespaceRefs && source.Namespace != ks.Namespace {
		return fmt.Errorf("cannot use %s: cross-namespace references are turned off", source)
	}
	return nil
}
