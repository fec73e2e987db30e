package environment

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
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

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

const (
	objectName = "lockstep-preview"
	// reconcileInterval is long: the commit is fixed, and drift is seen by watches.
	reconcileInterval = time.Hour
	retryInterval     = time.Minute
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
		manage("networking.k8s.io", "ingresses"),
		{APIGroups: []string{"networking.k8s.io"}, Resources: []string{"networkpolicies"}, Verbs: []string{"get", "list", "watch"}},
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

// dropPatches spare an app's folder the failure of declaring what an environment is given:
// its namespace and its NetworkPolicy.
func dropPatches() []kustomize.Patch {
	return []kustomize.Patch{{
		Target: &kustomize.Selector{Version: "v1", Kind: "Namespace"},
		Patch:  "{apiVersion: v1, kind: Namespace, metadata: {name: any}, $patch: delete}",
	}, {
		Target: &kustomize.Selector{Group: "networking.k8s.io", Kind: "NetworkPolicy"},
		Patch:  "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: any}, $patch: delete}",
	}}
}

func (d Desired) metaInEnvironment(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: d.name(), Name: name}
}

func (d Desired) metaInPreviewNamespace(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: d.Preview.Namespace, Name: name}
}

func (d Desired) namespace(obj *corev1.Namespace) part {
	obj.Name = d.name()
	return part{obj, func() {
		obj.Labels["pod-security.kubernetes.io/enforce"] = d.Preview.Spec.Environment.PodSecurity
		if obj.UID == "" {
			obj.Annotations = map[string]string{allowancesAnnotation: d.allowances()}
		}
	}}
}

func (d Desired) quota() part {
	obj := &corev1.ResourceQuota{ObjectMeta: d.metaInEnvironment(objectName)}
	return part{obj, func() {
		obj.Spec.Hard = corev1.ResourceList{}
		maps.Copy(obj.Spec.Hard, d.Preview.Spec.Environment.Quota)
		if !d.Preview.Spec.Environment.AllowPaid {
			obj.Spec.Hard[corev1.ResourceServicesLoadBalancers] = resource.MustParse("0")
		}
	}}
}

func (d Desired) secrets(ctx context.Context, author client.Reader) ([]part, error) {
	var parts []part
	for _, name := range d.Preview.Spec.Environment.Secrets {
		var original corev1.Secret
		if err := author.Get(ctx, types.NamespacedName{Namespace: d.Preview.Namespace, Name: name}, &original); err != nil {
			return nil, fmt.Errorf("spec.environment.secrets: %w", err)
		}
		obj := &corev1.Secret{ObjectMeta: d.metaInEnvironment(name)}
		parts = append(parts, part{obj, func() { obj.Type, obj.Data = original.Type, original.Data }})
	}
	return parts, nil
}

func (d Desired) account() part {
	obj := &corev1.ServiceAccount{ObjectMeta: d.metaInPreviewNamespace(d.name())}
	return part{obj, func() { obj.AutomountServiceAccountToken = new(false) }}
}

func (d Desired) role() part {
	obj := &rbacv1.Role{ObjectMeta: d.metaInEnvironment(objectName)}
	return part{obj, func() {
		obj.Rules = slices.Concat(ordinaryKinds, d.Preview.Spec.Environment.ExtraRules)
		if d.Preview.Spec.Environment.AllowPaid {
			obj.Rules = append(obj.Rules, paidKinds...)
		}
		// The answer is decoded into the object, which must share nothing.
		obj.Rules = obj.DeepCopy().Rules
	}}
}

// binding gives a Role to the account of the Kustomization, and to that of the releases.
func (d Desired) binding(role string) part {
	obj := &rbacv1.RoleBinding{ObjectMeta: d.metaInEnvironment(role)}
	return part{obj, func() {
		obj.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role}
		obj.Subjects = []rbacv1.Subject{
			{Kind: rbacv1.ServiceAccountKind, Namespace: d.Preview.Namespace, Name: d.name()},
			{Kind: rbacv1.ServiceAccountKind, Namespace: d.name(), Name: v1alpha1.EnvironmentAccount},
		}
	}}
}

// SourceName is that of the GitRepository. It differs for each commit, so that one edit
// of the Kustomization changes its files and its variables together.
func (d Desired) SourceName() string { return fmt.Sprintf("%s-%.12s", d.name(), d.Commit) }

func (d Desired) source() part {
	obj := &sourcev1.GitRepository{ObjectMeta: d.metaInPreviewNamespace(d.SourceName())}
	return part{obj, func() {
		if delete(obj.Annotations, v1alpha1.ChartDependenciesAnnotation); len(d.Charts.Dependencies) > 0 {
			metav1.SetMetaDataAnnotation(&obj.ObjectMeta, v1alpha1.ChartDependenciesAnnotation, strings.Join(d.Charts.Dependencies, " "))
		}
		obj.Spec = *d.Source.Spec.DeepCopy()
		obj.Spec.Reference = &sourcev1.GitRepositoryRef{Name: d.Ref, Commit: d.Commit}
		obj.Spec.Interval.Duration, obj.Spec.Suspend = reconcileInterval, false
		obj.Spec.RecurseSubmodules = d.Submodules
		if obj.Spec.Verification != nil {
			obj.Spec.Verification.Mode = sourcev1.ModeGitHEAD // A pull request has no tag.
		}
	}}
}

func (d Desired) kustomization() part {
	obj := &kustomizev1.Kustomization{ObjectMeta: d.metaInPreviewNamespace(d.name())}
	return part{obj, func() {
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, v1alpha1.PreviewSourceAnnotation, d.Source.Name)
		obj.Spec = kustomizev1.KustomizationSpec{
			SourceRef:          kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: d.SourceName()},
			Path:               d.Preview.Spec.Environment.Path,
			TargetNamespace:    d.name(),
			ServiceAccountName: d.name(),
			Patches:            dropPatches(),
			PostBuild:          &kustomizev1.PostBuild{Substitute: d.variables()},
			Interval:           metav1.Duration{Duration: reconcileInterval},
			RetryInterval:      &metav1.Duration{Duration: retryInterval},
			Timeout:            new(d.Preview.Spec.Environment.Timeout),
			Prune:              true,
			Wait:               true,
			// Deleting the namespace takes everything, whatever marks it has.
			DeletionPolicy: kustomizev1.DeletionPolicyOrphan,
		}
	}}
}
