package akka

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (p *pass) namedAccount() string {
	pod := &p.cluster.Spec.Template.Spec
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount)
}

// reconcileRBAC gives the pods a ServiceAccount that may list their peers. If the user names
// another account, ours stays until no pod runs as it.
func (p *pass) reconcileRBAC(ctx context.Context, pods []corev1.Pod) error {
	name := p.cluster.Name
	switch account := p.namedAccount(); {
	case account == "":
		return p.applyRBAC(ctx)
	case account == name, slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.ServiceAccountName == name }):
		return nil
	default:
		return p.deleteRBAC(ctx)
	}
}

func (p *pass) applyRBAC(ctx context.Context) error {
	for _, child := range []client.Object{
		&corev1.ServiceAccount{ObjectMeta: p.meta()},
		&rbacv1.Role{ObjectMeta: p.meta(), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get", "list", "watch"}},
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: p.meta(),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: p.cluster.Name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: p.cluster.Namespace, Name: p.cluster.Name}},
		},
	} {
		if err := p.children.Apply(ctx, p.cluster, child); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) deleteRBAC(ctx context.Context) error {
	discard := func(child runtime.Object) error {
		return p.children.DeleteIfControlled(ctx, p.cluster, child.(client.Object))
	}
	for _, list := range []client.ObjectList{&rbacv1.RoleBindingList{}, &rbacv1.RoleList{}, &corev1.ServiceAccountList{}} {
		if err := p.children.List(ctx, p.cluster, list); err != nil {
			return err
		}
		if err := meta.EachListItem(list, discard); err != nil {
			return err
		}
	}
	return nil
}
