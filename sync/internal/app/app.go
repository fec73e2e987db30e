// Package app says what a Kustomization's spec means, to the controller that
// applies it and to those that report on it and plan for it.
package app

import (
	"cmp"
	"fmt"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// Kind is the kind of an app.
var Kind = schema.GroupKind{Group: kustomizev1.GroupVersion.Group, Kind: kustomizev1.KustomizationKind}

// SourceKey names an app's source, whatever its kind.
func SourceKey(ks *kustomizev1.Kustomization) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(ks.Spec.SourceRef.Namespace, ks.Namespace), Name: ks.Spec.SourceRef.Name}
}

// Uses reports whether an app's source is that GitRepository.
func Uses(ks *kustomizev1.Kustomization, source types.NamespacedName) bool {
	return ks.Spec.SourceRef.Kind == sourcev1.GitRepositoryKind && SourceKey(ks) == source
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
	if key := SourceKey(ks); t.NoCrossNamespaceRefs && key.Namespace != ks.Namespace {
		return fmt.Errorf("cannot use %s/%s: cross-namespace references are turned off", ks.Spec.SourceRef.Kind, key)
	}
	return nil
}
