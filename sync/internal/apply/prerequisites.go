package apply

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// prerequisiteOf names the object without which another cannot pass a dry run. It is
// zero for most kinds.
func prerequisiteOf(obj *unstructured.Unstructured) cluster.Ref {
	field := func(path ...string) string {
		value, _, _ := unstructured.NestedString(obj.Object, path...)
		return value
	}
	switch obj.GroupVersionKind() {
	case rbacv1.SchemeGroupVersion.WithKind("RoleBinding"):
		return cluster.Ref{GVK: rbacv1.SchemeGroupVersion.WithKind(field("roleRef", "kind")), Namespace: obj.GetNamespace(), Name: field("roleRef", "name")}
	case corev1.SchemeGroupVersion.WithKind("Pod"):
		return cluster.Ref{GVK: corev1.SchemeGroupVersion.WithKind("ServiceAccount"), Namespace: obj.GetNamespace(), Name: field("spec", "serviceAccountName")}
	default:
		return cluster.Ref{}
	}
}

// allowMissingPrerequisites lets an object be written that was refused for want of another, if the
// stage creates that one. The order of kinds puts it first.
func allowMissingPrerequisites(steps []*step) {
	coming := sets.New[cluster.Ref]()
	for _, s := range pick(steps, write) {
		if s.live == nil {
			coming.Insert(s.ref)
		}
	}
	for _, s := range steps {
		lacks := apierrors.IsNotFound(s.err) || apierrors.IsForbidden(s.err) && strings.Contains(s.err.Error(), "not found")
		if lacks && coming.Has(s.prerequisite) {
			s.action, s.err, s.isSetAside = write, nil, false
		}
	}
}
