package hazelcast_test

import (
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// nodeRole is named as by the Platform Operator.
func (f *fixture) nodeRole() metav1.ObjectMeta {
	hash := fnv.New32a()
	hash.Write([]byte(f.Namespace))
	return metav1.ObjectMeta{Name: fmt.Sprint("hz-", hash.Sum32())}
}

func (f *fixture) statefulSet(replicas int32) *appsv1.StatefulSet {
	f.t.Helper()
	set := &appsv1.StatefulSet{ObjectMeta: f.Meta("hz")}
	f.AwaitObject(set, "to have its pods", func() bool { return *set.Spec.Replicas == replicas && set.Status.Replicas == replicas })
	return set
}

func (f *fixture) awaitNames(resource string, want ...string) {
	f.t.Helper()
	f.Eventually(func(c *assert.CollectT) {
		assert.ElementsMatch(c, want, strings.Fields(f.Kubectl("get", resource, "-o=jsonpath={.items[*].metadata.name}")))
	})
}

func TestChildrenComeAreRepairedAndGo(t *testing.T) {
	f := startWithoutJava(t)
	f.Kubectl("label", "namespace", f.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	f.Apply(structure("Queue", "jobs", ""))
	hz := f.cluster("highAvailabilityMode: ZONE, labels: {team: a}, jvm: {memory: {maxRAMPercentage: '60.0'}, gc: {collector: G1}, args: [-Dx=y]}")

	pod := f.statefulSet(3).Spec.Template
	assert.Equal(t, "docker.io/hazelcast/hazelcast:5.7.0", pod.Spec.Containers[0].Image)
	assert.Equal(t, "a", pod.Labels["team"])
	assert.Equal(t, corev1.LabelTopologyZone, pod.Spec.TopologySpreadConstraints[0].TopologyKey)
	assert.Contains(t, pod.Spec.Containers[0].Env[0].Value, "-XX:MaxRAMPercentage=60.0 -XX:+UseG1GC -Dx=y")
	assert.Equal(t, "1Gi", pod.Spec.Containers[0].Resources.Limits.Memory().String())
	assert.Equal(t, corev1.LabelHostname, pod.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].PodAffinityTerm.TopologyKey)
	f.awaitBudget(1)
	assert.Contains(t, f.file(), "group-type: ZONE_AWARE")
	account := "--as=system:serviceaccount:" + f.Namespace + ":hz"
	for resource, allowed := range map[string]bool{"endpointslices": true, "pods": true, "nodes": true, "secrets": false} {
		assert.Equal(t, allowed, f.TryKubectl("auth", "can-i", "get", resource, account).ExitCode == 0, resource)
	}

	service := &corev1.Service{ObjectMeta: f.Meta("hz")}
	f.Get(service)
	assert.Equal(t, corev1.ClusterIPNone, service.Spec.ClusterIP)
	before := service.UID
	f.Delete(service)
	f.AwaitObject(service, "to be made again", func() bool { return service.UID != before })

	f.Kubectl("scale", "hazelcast", "hz", "--replicas=4")
	f.statefulSet(4)
	f.AwaitObject(hz, "to count its pods", func() bool { return hz.Status.ClusterSize == 4 })
	assert.Equal(t, v1alpha1.PhasePending, hz.Status.Phase, "ready pods without a member are no cluster")
	assert.Len(t, strings.Fields(f.Kubectl("get", "pods", "-o=name", "-l", hz.Status.Selector)), 4)

	queue := &v1alpha1.Queue{ObjectMeta: f.Meta("jobs")}
	f.Get(queue)
	f.Await("a second to pass", func() error {
		if !queue.CreationTimestamp.Time.Before(metav1.Now().Rfc3339Copy().Time) {
			return errors.New("the Queue would seem to have come after the deletion")
		}
		return nil
	})
	f.Delete(hz)
	f.AwaitGone(hz)
	assert.Empty(t, f.podUIDs())
	for _, child := range []client.Object{
		queue, service, &corev1.Secret{ObjectMeta: f.Meta("hz")}, &corev1.ServiceAccount{ObjectMeta: f.Meta("hz")},
		&rbacv1.Role{ObjectMeta: f.Meta("hz")}, &rbacv1.ClusterRole{ObjectMeta: f.nodeRole()}, &rbacv1.ClusterRoleBinding{ObjectMeta: f.nodeRole()},
	} {
		f.AwaitGone(child)
	}
}

func TestUnchangedClusterCostsNoRequestOnItsChildren(t *testing.T) {
	f := startWithoutJava(t)
	hz := f.cluster("clusterSize: 0, exposeExternally: {}")
	f.AwaitReady(hz)
	f.Reconcile(hz)

	mark := f.Mark()
	f.Reconcile(hz)
	assert.Empty(t, f.Requests(mark).Where(func(r rig.Request) bool {
		return r.Resource != "hazelcasts" && r.Resource != "events" && r.Verb != "watch"
	}))
}

func TestExposureComesAndGoes(t *testing.T) {
	f := startWithoutJava(t)
	const wan = "advancedNetwork: {wan: [{name: tokyo, port: 5710, portCount: 2}, {name: inner, port: 5720, serviceType: ClusterIP}]}"
	hz := f.cluster("clusterSize: 2, exposeExternally: {memberAccess: LoadBalancer}, " + wan)
	f.awaitNames("services", "hz", "hz-0", "hz-1", "hz-tokyo", "hz-inner")
	f.awaitNames("hazelcastendpoints", "hz", "hz-0", "hz-1", "hz-tokyo-0", "hz-tokyo-1")
	f.AwaitNotReady(hz, "AwaitingLoadBalancer")
	assert.Empty(t, f.podUIDs())
	assert.Equal(t, "5701", f.Kubectl("get", "service", "hz", "-o=jsonpath={.spec.ports[*].port}"), "REST stays inside")

	for i, name := range []string{"hz-0", "hz-1", "hz-tokyo"} {
		f.Kubectl("patch", "service", name, "--subresource=status", "--type=merge", fmt.Sprintf(`-p={"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.%d"}]}}}`, i))
	}
	f.statefulSet(2)
	for name, want := range map[string]string{"hz-1": "Member 192.0.2.1:5701", "hz-tokyo-1": "WAN 192.0.2.2:5711", "hz": "Discovery "} {
		endpoint := &v1alpha1.HazelcastEndpoint{ObjectMeta: f.Meta(name)}
		f.AwaitObject(endpoint, "to be "+want, func() bool { return string(endpoint.Spec.Type)+" "+endpoint.Status.Address == want })
	}

	f.cluster("clusterSize: 2, exposeExternally: {type: Unisocket, discoveryServiceType: NodePort}")
	f.awaitNames("services", "hz")
	f.awaitNames("hazelcastendpoints", "hz")
	assert.NotContains(t, f.file(), "5710", "open source has no use for a WAN port")
	f.license()
	target := f.Apply(manifest("target", licensed+"clusterSize: 0, exposeExternally: {}"))[0]
	f.awaitNames("hazelcastendpoints", "hz", "target", "target-wan")
	f.Delete(target)
	f.cluster("clusterSize: 2")
	f.awaitNames("hazelcastendpoints")
	service := &corev1.Service{ObjectMeta: f.Meta("hz")}
	f.AwaitObject(service, "to be headless", func() bool { return service.Spec.ClusterIP == corev1.ClusterIPNone })
}

func TestNodeDiscoveryCanBeTurnedOff(t *testing.T) {
	f := startWithoutJava(t, "--hazelcast-node-discovery=false")
	f.AwaitReady(f.cluster("clusterSize: 0, serviceAccountName: default"))
	assert.False(t, f.Exists(&rbacv1.ClusterRole{ObjectMeta: f.nodeRole()}))
	f.awaitNames("serviceaccounts", "default")

	assert.Contains(t, f.awaitStalled(f.cluster("clusterSize: 0, exposeExternally: {}"), "UnsupportedField"), "spec.exposeExternally.memberAccess")
}

func TestNothingOfAnothersIsTakenAndNothingInvalidDeletes(t *testing.T) {
	f := startWithoutJava(t)
	theirs := f.secret("hz", map[string]string{"password": "theirs"})
	hz := f.cluster("clusterSize: 1")
	assert.Contains(t, f.awaitStalled(hz, "NameTaken"), "Secret hz")
	f.Get(theirs)
	assert.Equal(t, map[string][]byte{"password": []byte("theirs")}, theirs.Data)

	f.Delete(theirs)
	f.RequestReconcile(hz)
	set, before := f.statefulSet(1), f.podUIDs()
	f.cluster("clusterSize: 1, scheduling: {tolerations: [{operator: Sometimes}]}")
	assert.Contains(t, f.awaitStalled(hz, "ChildRefused"), "tolerations[0].operator")
	assert.Equal(t, v1alpha1.PhaseFailed, hz.Status.Phase)
	assert.Equal(t, set.UID, f.statefulSet(1).UID)
	assert.Equal(t, before, f.podUIDs())
}

func TestFieldsOfTheAgentAndMissingReferencesAreNamed(t *testing.T) {
	f := startWithoutJava(t)
	f.Apply(manifest("agent", licensed+"userCodeDeployment: {bucketConfig: {bucketURI: 's3://jars'}}, persistence: {restore: {hotBackupResourceName: b}, "+claim+"}"))
	assert.Contains(t, f.awaitStalled(&v1alpha1.Hazelcast{ObjectMeta: f.Meta("agent")}, "UnsupportedField"), "spec.persistence.restore, spec.userCodeDeployment.bucketConfig")
	f.AwaitNotReady(f.Apply(manifest("agent", persistent))[0], "AwaitingReference")

	hz := f.cluster(licensed + "clusterSize: 0, customConfigCmName: own")
	assert.Contains(t, f.AwaitNotReady(hz, "AwaitingReference").Message, "spec.licenseKeySecretName")
	f.license()
	custom := &corev1.ConfigMap{ObjectMeta: f.Meta("own"), Data: map[string]string{"hazelcast": "map:\n  a: b: c\n"}}
	f.Create(custom)
	assert.Contains(t, f.awaitStalled(hz, "InvalidReference"), "ConfigMap own, key hazelcast: line 2")

	f.Edit(custom, func() { custom.Data["hazelcast"] = "cluster-name: other\nlist: {todo: {max-size: 5}}\n" })
	assert.Contains(t, f.AwaitReady(hz).Message, "customConfigCmName: cluster-name")
	assert.Contains(t, f.file(), "todo:")
	assert.Equal(t, "docker.io/hazelcast/hazelcast-enterprise:5.7.0", f.statefulSet(0).Spec.Template.Spec.Containers[0].Image)
}

func TestBudgetGivesWayToTheUsersOwn(t *testing.T) {
	f := startWithoutJava(t)
	hz := f.cluster("clusterSize: 2, labels: {team: a}")
	f.awaitBudget(1)
	own := f.Apply("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: hz}, spec: {minAvailable: 1, selector: {matchLabels: {team: a}}}}")[0]
	f.RequestReconcile(hz)
	f.awaitNames("poddisruptionbudgets", "hz")
	f.Delete(own)
	f.RequestReconcile(hz)
	f.awaitBudget(1)
}

func TestPodThatIsRefusedStallsWithTheCause(t *testing.T) {
	f := startWithoutJava(t)
	f.Apply("{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, max: {memory: 512Mi}}]}}")
	hz := f.cluster("clusterSize: 1")
	assert.Contains(t, f.awaitStalled(hz, "PodRefused"), "maximum memory usage per Container is 512Mi")
	f.cluster("clusterSize: 1, resources: {limits: {memory: 512Mi}}")
	f.AwaitNotReady(hz, "Forming")
}

func TestImageThatCannotBePulledFailsAndItsFixGoesThrough(t *testing.T) {
	f := startWithoutJava(t)
	hz := f.cluster("clusterSize: 2, version: " + pods.NeverReady)
	assert.Contains(t, f.awaitStalled(hz, "MemberFailing"), "hz-0: ImagePullBackOff")
	assert.Equal(t, "ImagePullBackOff", hz.Status.Members[0].Reason)

	f.cluster("clusterSize: 2, version: 5.7.0")
	set := &appsv1.StatefulSet{ObjectMeta: f.Meta("hz")}
	f.AwaitObject(set, "to have new pods", func() bool { return set.Status.ReadyReplicas == 2 })
}

func TestPlatformOperatorsStatefulSetIsAdopted(t *testing.T) {
	f := startWithoutJava(t)
	labels := map[string]string{
		"app.kubernetes.io/name": "hazelcast", "app.kubernetes.io/instance": "hz", "app.kubernetes.io/managed-by": "hazelcast-platform-operator",
	}
	theirs := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "hz", Labels: labels}, Spec: appsv1.StatefulSetSpec{
		ServiceName: "hz", PodManagementPolicy: appsv1.ParallelPodManagement, Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "hazelcast", Image: "hazelcast"}, {Name: "sidecar-agent", Image: "agent"}},
		}},
	}}
	f.Create(theirs)
	f.AwaitObject(theirs, "to be ready", func() bool { return theirs.Status.ReadyReplicas == 1 })
	before := f.podUIDs()
	hz := &v1alpha1.Hazelcast{ObjectMeta: f.Meta("hz"), Spec: v1alpha1.HazelcastSpec{ClusterSize: new(int32(1))}}
	hz.Finalizers = []string{"hazelcast.com/finalizer"}
	f.Create(hz)

	f.AwaitNotReady(hz, "Rolling")
	set := f.statefulSet(1)
	assert.Equal(t, theirs.UID, set.UID)
	require.Len(t, set.Spec.Template.Spec.Containers, 1)
	assert.Equal(t, []string{"lockstep.gitops/finalizer"}, hz.Finalizers)
	assert.Equal(t, before, f.podUIDs(), "a member that cannot be asked is not restarted")
}
