package hazelcast_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/memberhost"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// awaitBudget waits until that many members may be evicted at a time. If none may, nor may one that is not ready.
func (f *fixture) awaitBudget(unavailable int) {
	f.t.Helper()
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: f.Meta("hz-hazelcast")}
	f.AwaitObject(budget, fmt.Sprint("to allow ", unavailable), func() bool {
		coversUnready := *budget.Spec.UnhealthyPodEvictionPolicy == policyv1.IfHealthyBudget
		return budget.Spec.MaxUnavailable.IntValue() == unavailable && coversUnready == (unavailable == 0) && budget.Status.ObservedGeneration == budget.Generation
	})
}

// cordon puts a pod on a node that is about to be drained.
func (f *fixture) cordon(pod *corev1.Pod) {
	f.t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}, Spec: corev1.NodeSpec{Unschedulable: true}}
	require.NoError(f.t, client.IgnoreAlreadyExists(f.Client.Create(f.t.Context(), node)))
	binding := &corev1.Binding{ObjectMeta: f.Meta(pod.Name), Target: corev1.ObjectReference{Name: node.Name}}
	require.NoError(f.t, f.Client.SubResource("binding").Create(f.t.Context(), pod, binding))
}

func (f *fixture) approve(flags ...string) rig.Result {
	f.t.Helper()
	return f.Run(append([]string{"approve", "-n", f.Namespace, "hazelcast/hz"}, flags...)...)
}

const operatorLabels = "{app.kubernetes.io/name: hazelcast, app.kubernetes.io/instance: hz, app.kubernetes.io/managed-by: hazelcast-platform-operator}"

// operatorCluster makes what the Platform Operator would for a cluster of one, given more of
// the members' file, of their container and of the StatefulSet's spec.
func (f *fixture) operatorCluster(file, container, spec string) {
	f.t.Helper()
	f.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: hz, labels: %[1]s}
stringData: {hazelcast.yaml: "hazelcast: {%[2]s}"}`, operatorLabels, file))
	set := &appsv1.StatefulSet{}
	require.NoError(f.t, yaml.UnmarshalStrict(fmt.Appendf(nil, `
metadata: {name: hz, labels: %[1]s}
spec: {serviceName: hz, podManagementPolicy: Parallel, selector: {matchLabels: %[1]s}, %[3]s
  template: {metadata: {labels: %[1]s}, spec: {containers: [{name: hazelcast, %[2]s}, {name: sidecar-agent, image: agent}]}}}`, operatorLabels, container, spec), set))
	f.Create(set)
	f.AwaitObject(set, "to be ready", func() bool { return set.Status.ReadyReplicas == 1 })
}

// The operator's members stop without handing anything over, and this map has no backups.
func TestTakingOverALoneMemberLosesNothing(t *testing.T) {
	const entries = 1000
	f := start(t)
	f.operatorCluster(`jet: {enabled: false}, map: {data: {backup-count: 0}}, advanced-network: {enabled: true,
  member-server-socket-endpoint-config: {port: {port: 5702}}, client-server-socket-endpoint-config: {port: {port: 5701}},
  rest-server-socket-endpoint-config: {port: {port: 8081}, endpoint-groups: {HEALTH_CHECK: {enabled: true}}}}`,
		"image: "+memberhost.Repository+", env: [{name: JAVA_OPTS, value: -Dhazelcast.config=/data/hazelcast/hazelcast.yaml}]", "")
	theirs := &corev1.Pod{ObjectMeta: f.Meta("hz-0")}
	f.Get(theirs)
	require.NoError(t, f.witnessAt(theirs.Status.PodIP, "dev").Fill(t.Context(), "data", entries))

	mark := f.Mark()
	f.AwaitNotReady(f.Apply(structure("Map", "data", "backupCount: 0"))[0], "AwaitingCluster")
	hz := f.cluster(onJVM + "clusterSize: 1, exposeExternally: {memberAccess: NodePortNodeName, discoveryServiceType: NodePort}")
	ours := &corev1.Pod{ObjectMeta: f.Meta("hz-0")}
	f.AwaitObject(ours, "to be replaced", func() bool { return ours.UID != theirs.UID })
	f.AwaitReady(hz)
	assert.NoError(t, f.witness(hz).Verify(t.Context(), "data", entries))

	assert.NotEmpty(t, f.Requests(mark).On("services").Writes().Where(func(r rig.Request) bool { return r.Name == "hz-1" }), "the second member had an address")
	f.awaitNames("services", "hz", "hz-0")
	set := f.statefulSet(1)
	assert.Empty(t, set.Spec.Template.Spec.Containers[0].Resources, "its data may not fit into the default")
}

func TestOldOperatorsVolumeKeepsItsNameAndFolder(t *testing.T) {
	f := startWithoutJava(t)
	f.license()
	const mount = "{name: hot-restart-persistence, mountPath: /data/hot-restart}"
	f.operatorCluster("persistence: {base-dir: /data/hot-restart/}", "image: hazelcast, volumeMounts: ["+mount+"]",
		"volumeClaimTemplates: [{metadata: {name: hot-restart-persistence}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],")
	hz := f.cluster(persistent + "clusterSize: 1")
	f.AwaitNotReady(hz, "Rolling")

	// From now on nothing of the operator's is left to tell where the data is.
	f.Delete(&corev1.Secret{ObjectMeta: f.Meta("hz")})
	assert.Contains(t, f.file(), "base-dir: /data/hot-restart\n")
	assert.Contains(t, f.file(), "backup-dir: /data/hot-restart/hot-backup\n")
	containers := f.statefulSet(1).Spec.Template.Spec.Containers
	require.Len(t, containers, 1)
	assert.Contains(t, containers[0].VolumeMounts, corev1.VolumeMount{Name: "hot-restart-persistence", MountPath: "/data/hot-restart"})
}

func TestWhatWouldLoseDataIsHeldWhileTheRestGoesOn(t *testing.T) {
	f := startWithoutJava(t)
	hz := f.cluster("clusterSize: 2, version: 5.4.0")
	f.AwaitObject(hz, "to have ready pods", func() bool { return len(hz.Status.Members) == 2 && hz.Status.Members[0].Reason == "Unreachable" })

	f.Apply(manifest("hz", "clusterSize: 3, version: 5.7.0") + structure("Queue", "later", ""))
	assert.Contains(t, f.awaitStalled(hz, "FullRestartNeeded"), "spec.version")
	assert.Equal(t, "docker.io/hazelcast/hazelcast:5.4.0", f.statefulSet(3).Spec.Template.Spec.Containers[0].Image)
	f.Eventually(func(c *assert.CollectT) { assert.Contains(c, f.file(), "later:") })

	f.cluster("clusterSize: 0, version: 5.7.0")
	assert.Contains(t, f.awaitStalled(hz, "CarriesData"), "whatever hz-0 holds")
	f.statefulSet(3)
	f.Edit(hz, func() { hz.Annotations = map[string]string{v1alpha1.DisposableAnnotation: "true"} })
	assert.Equal(t, "Stopped", f.AwaitReady(hz).Reason)
}

func TestRenamingAClusterInGitDeletesNothingUnasked(t *testing.T) {
	f := startWithoutJava(t)
	const others = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}\n"
	f.Repo().Push(rig.Files{"app/all.yaml": manifest("hz", "clusterSize: 0") + others})
	f.Repo().GitRepository("repo")
	app := f.App("repo", "app")
	f.AwaitReady(app)

	f.Repo().Push(rig.Files{"app/all.yaml": manifest("renamed", "clusterSize: 0") + others})
	f.Repo().Poll()
	assert.Contains(t, f.AwaitCondition(app, "PruneHeld", metav1.ConditionTrue, "CarriesData").Message, "Hazelcast/"+f.Namespace+"/hz")
	hz := &v1alpha1.Hazelcast{ObjectMeta: f.Meta("hz")}
	f.Get(hz)
	assert.Nil(t, hz.DeletionTimestamp)
}
