package source

import (
	"context"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A SecretUser is a source whose next poll shows whether some Secrets work.
type SecretUser struct {
	snapshot.Source
	// Object is the cache's own.
	Object                 kube.Object
	Secrets                []string
	LastHandledReconcileAt string
}

// SecretUsers returns those of a namespace, or of all, that are not suspended. A HelmRepository of the
// type oci is never polled, so its HelmCharts stand for it.
func (s Sources) SecretUsers(ctx context.Context, namespace string) (users []SecretUser) {
	add := func(kind string, obj kube.Object, isSuspended bool, handled string, refs ...*meta.LocalObjectReference) {
		user := SecretUser{Source: snapshot.Source{Kind: kind, NamespacedName: client.ObjectKeyFromObject(obj)}, Object: obj, LastHandledReconcileAt: handled}
		for _, ref := range refs {
			if ref != nil {
				user.Secrets = append(user.Secrets, ref.Name)
			}
		}
		if len(user.Secrets) > 0 && !isSuspended && obj.GetDeletionTimestamp() == nil {
			users = append(users, user)
		}
	}
	list := func(kind string, into client.ObjectList) {
		if kind == sourcev1.GitRepositoryKind || s.Pulled.Has(kind) {
			_ = s.Cache.List(ctx, into, client.InNamespace(namespace), client.UnsafeDisableDeepCopy) // The cache fails only when Lockstep stops.
		}
	}

	var git sourcev1.GitRepositoryList
	list(sourcev1.GitRepositoryKind, &git)
	for i := range git.Items {
		r := &git.Items[i]
		add(sourcev1.GitRepositoryKind, r, r.Spec.Suspend, r.Status.LastHandledReconcileAt, r.Spec.SecretRef, r.Spec.ProxySecretRef)
	}
	var oci sourcev1.OCIRepositoryList
	list(sourcev1.OCIRepositoryKind, &oci)
	for i := range oci.Items {
		r := &oci.Items[i]
		add(sourcev1.OCIRepositoryKind, r, r.Spec.Suspend, r.Status.LastHandledReconcileAt, r.Spec.SecretRef, r.Spec.CertSecretRef, r.Spec.ProxySecretRef)
	}
	var helm sourcev1.HelmRepositoryList
	list(sourcev1.HelmRepositoryKind, &helm)
	for i := range helm.Items {
		r := &helm.Items[i]
		if r.Spec.Type != sourcev1.HelmRepositoryTypeOCI {
			add(sourcev1.HelmRepositoryKind, r, r.Spec.Suspend, r.Status.LastHandledReconcileAt, r.Spec.SecretRef, r.Spec.CertSecretRef)
			continue
		}
		for _, c := range s.ChartsOf(ctx, snapshot.Source{Kind: sourcev1.HelmRepositoryKind, NamespacedName: client.ObjectKeyFromObject(r)}) {
			add(sourcev1.HelmChartKind, c, c.Spec.Suspend, c.Status.LastHandledReconcileAt, r.Spec.SecretRef, r.Spec.CertSecretRef)
		}
	}
	return users
}
