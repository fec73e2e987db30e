package akka_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

func TestChildrenHaveUpstreamsDefaults(t *testing.T) {
	f := start(t)
	// Many tools write the timestamp so.
	assert.Len(t, f.ready("template: {metadata: {creationTimestamp: null}, spec: {"+containers("1")+"}}"), 1)

	spec := f.deployment.Spec
	assert.Len(t, spec.Template.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution, 1)
	assert.Equal(t, map[string]string{"app": "app"}, spec.Selector.MatchLabels)
	assert.Equal(t, "1 0", fmt.Sprint(spec.Strategy.RollingUpdate.MaxSurge, spec.Strategy.RollingUpdate.MaxUnavailable))
	assert.Equal(t, "app", spec.Template.Spec.ServiceAccountName)
	assert.Equal(t, []corev1.EnvVar{
		{Name: "AKKA_CLUSTER_BOOTSTRAP_SERVICE_NAME", Value: "app"}, {Name: "PEKKO_CLUSTER_BOOTSTRAP_SERVICE_NAME", Value: "app"},
	}, spec.Template.Spec.Containers[0].Env)

	role, binding := &rbacv1.Role{ObjectMeta: f.Meta("app")}, &rbacv1.RoleBinding{ObjectMeta: f.Meta("app")}
	children := []client.Object{f.deployment, role, binding, &corev1.ServiceAccount{ObjectMeta: f.Meta("app")}}
	for _, child := range children {
		f.Get(child)
		assert.True(t, metav1.IsControlledBy(child, f.cluster), "%T", child)
	}
	assert.Equal(t, []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get", "list", "watch"}}}, role.Rules)
	assert.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: f.Namespace, Name: "app"}}, binding.Subjects)
	assert.Equal(t, []string{"lockstep.gitops/finalizer"}, f.cluster.Finalizers)

	f.ready("template: {spec: {serviceAccountName: default, " + containers("1") + "}}")
	for _, child := range children[1:] {
		f.AwaitGone(child)
	}
}

func TestRemovedFieldsAndZeroReplicasTakeEffect(t *testing.T) {
	f := start(t)
	f.ready("strategy: {type: RollingUpdate}, " + template("1"))
	f.ready("replicas: 2, revisionHistoryLimit: 1, strategy: {type: Recreate}, template: {metadata: {labels: {tier: back}}, spec: {hostname: h, " + containers("1") + "}}")
	assert.Equal(t, "back", f.deployment.Spec.Template.Labels["tier"])

	assert.Len(t, f.ready(template("1")), 1)
	spec := f.deployment.Spec
	assert.NotContains(t, spec.Template.Labels, "tier")
	assert.Empty(t, spec.Template.Spec.Hostname)
	assert.EqualValues(t, 10, *spec.RevisionHistoryLimit)
	assert.Equal(t, appsv1.RollingUpdateDeploymentStrategyType, spec.Strategy.Type)

	assert.Empty(t, f.ready("replicas: 0, "+template("1")))
	assert.Zero(t, f.cluster.Status.Cluster)
}

func TestAutoscalersAreNotFought(t *testing.T) {
	f := start(t)
	f.ready(template("1"))
	f.Kubectl("scale", "akkacluster/app", "--replicas=2")
	assert.Len(t, f.ready(template("2")), 2, "a manifest without replicas leaves them")
	assert.Contains(t, f.Kubectl("get", "akkacluster/app", "--subresource=scale", "-o=jsonpath={.status}"), `"replicas":2,"selector":"app=app"`)

	f.Kubectl("scale", "deployment/app", "--replicas=3")
	f.AwaitObject(f.deployment, "to be put back", func() bool { return *f.deployment.Spec.Replicas == 2 })

	f.Kubectl("autoscale", "deployment/app", "--min=3", "--max=5")
	f.AwaitObject(f.deployment, "to follow the autoscaler", func() bool { return *f.deployment.Spec.Replicas == 3 })
	assert.Len(t, f.ready(template("3")), 3)

	assert.Empty(t, f.ready("replicas: 0, "+template("3")))
	assert.Len(t, f.ready("replicas: 3, "+template("3")), 3, "the autoscaler would never leave zero")
}

// Upstream's sample is like this, and its last CRD dropped the pods' labels.
func TestPodsGetTheLabelsOfTheSelector(t *testing.T) {
	f := start(t)
	assert.Len(t, f.ready("selector: {matchLabels: {app: shop}}, "+template("1")), 1)
	assert.Equal(t, "shop", f.deployment.Spec.Template.Labels["app"])
}

func TestWhatCannotBeAppliedStalls(t *testing.T) {
	f := start(t)
	foreign := &corev1.ServiceAccount{ObjectMeta: f.Meta("app")}
	f.Create(foreign)
	f.Apply(manifest(template("1")))
	f.AwaitNotReady(f.cluster, "NameTaken")
	f.Delete(foreign)
	f.settle()

	f.Apply(manifest("selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {" + containers("1") + "}}"))
	assert.Contains(t, f.AwaitNotReady(f.cluster, "ChildRefused").Message, "immutable")
	assert.Len(t, f.cluster.Status.Cluster.Members, 1)

	f.Apply(manifest("progressDeadlineSeconds: 1, template: {spec: {containers: [{name: main, image: never-ready}]}}"))
	f.AwaitCondition(f.cluster, "Stalled", metav1.ConditionTrue, "RolloutFailed")

	_, err := f.TryApply(strings.Replace(manifest(template("1")), "name: app", "name: "+strings.Repeat("a", 64), 1))
	require.ErrorContains(t, err, "up to 63 characters")
}

func TestUpstreamsChildrenAreTakenOverAtTheirSizeWithTheOldestLast(t *testing.T) {
	f := start(t)
	f.lockstep.Stop()
	owner := f.Apply(manifest(template("1")))[0]
	var originals []*unstructured.Unstructured
	for _, child := range []string{
		"apiVersion: v1, kind: ServiceAccount",
		"apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [''], resources: [pods], verbs: [get, watch, list]}]",
		"apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: app}, subjects: [{kind: ServiceAccount, name: app}]",
		// The hostname has since left the spec, which that operator never acted on.
		`apiVersion: apps/v1, kind: Deployment, spec: {replicas: 3, selector: {matchLabels: {app: app}},
		 template: {metadata: {labels: {app: app}}, spec: {serviceAccountName: app, hostname: h, ` + containers("1") + "}}}",
	} {
		original := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{"+child+"}"), original))
		original.SetNamespace(f.Namespace)
		original.SetName("app")
		original.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
		f.Create(original)
		originals = append(originals, original)
	}
	f.AwaitObject(f.deployment, "to be available", func() bool { return f.deployment.Status.AvailableReplicas == 3 })
	oldest := f.host.Nodes()[2]
	f.host.MakeOldest(oldest)

	f.lockstep.Restart()
	assert.Len(t, f.settle(), 3)
	for _, child := range originals {
		uid := child.GetUID()
		f.Get(child)
		assert.Equal(t, uid, child.GetUID(), child.GetKind())
	}
	assert.Empty(t, f.deployment.Spec.Template.Spec.Hostname)
	require.Len(t, f.host.Removed(), 3)
	assert.Equal(t, oldest.Pod, f.host.Removed()[2])

	assert.Len(t, f.ready("revisionHistoryLimit: 1, "+template("1")), 3, "a manifest without replicas leaves them")

	// As `lockstep uninstall` leaves it.
	f.lockstep.Stop()
	f.Edit(f.cluster, func() { f.cluster.Finalizers = nil })
	f.Kubectl("delete", "akkacluster/app", "--cascade=orphan")
	f.lockstep.Restart()
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	require.NoError(t, os.WriteFile(path, []byte(manifest(template("1"))), 0o600))
	f.Kubectl("apply", "--filename="+path)
	assert.Len(t, f.settle(), 3, "an object that takes its members back keeps them all")
}
