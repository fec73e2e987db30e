package environment

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/kustomize"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	insideName = "lockstep-preview"
	// restInterval is long: the commit is fixed, and drift is seen by watches.
	restInterval  = time.Hour
	retryInterval = time.Minute
)

// The kinds are listed, because the built-in role edit grows with what is installed.
// A Kustomization among them would let a pull request act as Lockstep.
var (
	ordinaryKinds = []rbacv1.PolicyRule{
		manage("", "configmaps", "secrets", "services", "serviceaccounts", "pods", "persistentvolumeclaims", "events"),
		manage("apps", "deployments", "statefulsets", "replicasets"),
		manage("batch", "jobs", "cronjobs"),
		manage("autoscaling", "horizontalpodautoscalers"),
		manage("policy", "poddisruptionbudgets"),
		manage("networking.k8s.io", "ingresses", "networkpolicies"),
		manage("coordination.k8s.io", "leases"),
		manage(rbacv1.GroupName, "roles", "rolebindings"),
		manage("hazelcast.com", rbacv1.ResourceAll),
		manage("app.lightbend.com", rbacv1.ResourceAll),
	}
	paidKinds = []rbacv1.PolicyRule{
		manage("clusterresources.instaclustr.com", rbacv1.ResourceAll),
		manage("kafkamanagement.instaclustr.com", rbacv1.ResourceAll),
	}
)

func manage(group string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: []string{"get", "list", "watch", "create", "update", "patch", "delete"}}
}

// dropNamespaces spares an app's folder the failure of declaring its own namespace.
var dropNamespaces = kustomize.Patch{
	Target: &kustomize.Selector{Version: "v1", Kind: "Namespace"},
	Patch:  "{apiVersion: v1, kind: Namespace, metadata: {name: any}, $patch: delete}",
}

func (w Wish) inside(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.name(), Name: name}
}

func (w Wish) beside(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.Preview.Namespace, Name: name}
}

func (w Wish) namespace() part {
	obj := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.name()}}
	return part{obj, func() { obj.Labels["pod-security.kubernetes.io/enforce"] = w.Preview.Spec.Environment.PodSecurity }}
}

func (w Wish) quota() part {
	obj := &corev1.ResourceQuota{ObjectMeta: w.inside(insideName)}
	return part{obj, func() {
		obj.Spec.Hard = corev1.ResourceList{}
		maps.Copy(obj.Spec.Hard, w.Preview.Spec.Environment.Quota)
		if !w.Preview.Spec.Environment.AllowPaid {
			obj.Spec.Hard[corev1.ResourceServicesLoadBalancers] = resource.MustParse("0")
		}
	}}
}

func (w Wish) secrets(ctx context.Context, author client.Reader) ([]part, error) {
	var parts []part
	for _, name := range w.Preview.Spec.Environment.Secrets {
		var original corev1.Secret
		if err := author.Get(ctx, types.NamespacedName{Namespace: w.Preview.Namespace, Name: name}, &original); err != nil {
			return nil, fmt.Errorf("spec.environment.secrets: %w", err)
		}
		obj := &corev1.Secret{ObjectMeta: w.inside(name)}
		parts = append(parts, part{obj, func() { obj.Type, obj.Data = original.Type, original.Data }})
	}
	return parts, nil
}

func (w Wish) account() part {
	obj := &corev1.ServiceAccount{ObjectMeta: w.beside(w.name())}
	return part{obj, func() { obj.AutomountServiceAccountToken = new(false) }}
}

func (w Wish) role() part {
	obj := &rbacv1.Role{ObjectMeta: w.inside(insideName)}
	return part{obj, func() {
		obj.Rules = slices.Concat(ordinaryKinds, w.Preview.Spec.Environment.ExtraRules)
		if w.Preview.Spec.Environment.AllowPaid {
			obj.Rules = append(obj.Rules, paidKinds...)
		}
		// The answer is decoded into the object, which must share nothing.
		obj.Rules = obj.DeepCopy().Rules
	}}
}

func (w Wish) binding() part {
	obj := &rbacv1.RoleBinding{ObjectMeta: w.inside(insideName)}
	return part{obj, func() {
		obj.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: insideName}
		obj.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: w.Preview.Namespace, Name: w.name()}}
	}}
}

// sourceName differs for each commit, so that one edit of the Kustomization
// changes its files and its variables together.
func (w Wish) sourceName() string { return fmt.Sprintf("%s-%.12s", w.name(), w.Commit) }

func (w Wish) source() part {
	obj := &sourcev1.GitRepository{ObjectMeta: w.beside(w.sourceName())}
	return part{obj, func() {
		obj.Spec = *w.Source.Spec.DeepCopy()
		obj.Spec.Reference = &sourcev1.GitRepositoryRef{Name: w.Ref, Commit: w.Commit}
		obj.Spec.Interval.Duration, obj.Spec.Suspend = restInterval, false
		if obj.Spec.Verification != nil {
			obj.Spec.Verification.Mode = sourcev1.ModeGitHEAD // A pull request has no tag.
		}
	}}
}

func (w Wish) kustomization() part {
	obj := &kustomizev1.Kustomization{ObjectMeta: w.beside(w.name())}
	return part{obj, func() {
		obj.Spec = kustomizev1.KustomizationSpec{
			SourceRef:          kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: w.sourceName()},
			Path:               w.Preview.Spec.Environment.Path,
			TargetNamespace:    w.name(),
			ServiceAccountName: w.name(),
			Patches:            []kustomize.Patch{*dropNamespaces.DeepCopy()},
			PostBuild:          &kustomizev1.PostBuild{Substitute: w.variables()},
			Interval:           metav1.Duration{Duration: restInterval},
			RetryInterval:      &metav1.Duration{Duration: retryInterval},
			Timeout:            new(w.Preview.Spec.Environment.Timeout),
			Prune:              true,
			Wait:               true,
			// Deleting the namespace takes everything, whatever marks it has.
			DeletionPolicy: kustomizev1.DeletionPolicyOrphan,
		}
	}}
}
