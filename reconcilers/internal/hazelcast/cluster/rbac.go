package cluster

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (p *pass) account() string { return cmp.Or(p.hz.Spec.ServiceAccountName, p.hz.Name) }

// applyRBAC gives the members what they need to find each other.
func (p *pass) applyRBAC(ctx context.Context) error {
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: p.hz.Namespace, Name: p.account()}}
	role := &rbacv1.Role{ObjectMeta: p.meta(""), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"endpoints", "pods", "services"}, Verbs: []string{"get", "list"}},
		{APIGroups: []string{"discovery.k8s.io"}, Resources: []string{"endpointslices"}, Verbs: []string{"get", "list"}},
	}}
	if p.hz.Spec.Persistence != nil {
		// Members tell a shutdown of the whole cluster from their own by the StatefulSet.
		role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"statefulsets"}, Verbs: []string{"list", "watch"}})
	}
	objects := []client.Object{role, &rbacv1.RoleBinding{ObjectMeta: p.meta(""), Subjects: subjects, RoleRef: roleRef("Role", role.Name)}}

	// An account that is no longer named stays, since running pods still use it.
	if p.hz.Spec.ServiceAccountName == "" {
		objects = append(objects, &corev1.ServiceAccount{ObjectMeta: p.meta("")})
	}
	if !p.NoNodeDiscovery {
		nodes, binding := p.nodeRBAC()
		nodes.Rules = []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"get"}}}
		binding.Subjects, binding.RoleRef = subjects, roleRef("ClusterRole", nodes.Name)
		objects = append(objects, nodes, binding)
	}
	for _, obj := range objects {
		if err := p.children.Apply(ctx, p.hz, obj); err != nil {
			return err
		}
	}
	return nil
}

func roleRef(kind, name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
}

// nodeRBAC names the two children that have no namespace, and so no owner.
func (p *pass) nodeRBAC() (*rbacv1.ClusterRole, *rbacv1.ClusterRoleBinding) {
	hash := fnv.New32a()
	hash.Write([]byte(p.hz.Namespace))
	meta := metav1.ObjectMeta{Name: fmt.Sprint(p.hz.Name, "-", hash.Sum32())}
	return &rbacv1.ClusterRole{ObjectMeta: meta}, &rbacv1.ClusterRoleBinding{ObjectMeta: meta}
}

// removeNodeRBAC also runs with node discovery off, which it may not always have been.
func (p *pass) removeNodeRBAC(ctx context.Context) error {
	role, binding := p.nodeRBAC()
	for _, obj := range []client.Object{binding, role} {
		if err := p.children.DeleteByName(ctx, p.hz, obj); err != nil && (!p.NoNodeDiscovery || !apierrors.IsForbidden(err)) {
			return err
		}
	}
	return nil
}
