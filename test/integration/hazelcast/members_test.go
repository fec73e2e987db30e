package hazelcast_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

func TestExecutorsAreAddedLiveAndChangedByARoll(t *testing.T) {
	const entries = 1000
	f := start(t)
	hz := f.running(2, "")
	assert.Equal(t, v1alpha1.PhaseRunning, hz.Status.Phase)
	assert.Equal(t, "2/2", hz.Status.Cluster.ReadyMembers)
	require.NoError(t, f.witness(hz).Fill(t.Context(), "data", entries))
	f.AwaitObject(hz, "to show who owns the partitions", func() bool {
		return hz.Status.Members[0].OwnedPartitions+hz.Status.Members[1].OwnedPartitions == 271
	})
	first, second := hz.Status.Members[0], hz.Status.Members[1]
	assert.NotEqual(t, first.Master, second.Master)
	assert.Equal(t, "ACTIVE 5.7.0 true", fmt.Sprint(first.State, " ", first.Version, " ", first.Connected))

	before := f.podUIDs()
	const others = "durableExecutorServices: [{name: d, durability: 0}], scheduledExecutorServices: [{name: s, capacityPolicy: PER_PARTITION}], "
	f.running(2, others+"executorServices: [{name: e, poolSize: 3}]")
	assert.Equal(t, before, f.podUIDs())
	assert.Contains(t, f.file(), "pool-size: 3")

	hz = f.running(2, others+"executorServices: [{name: e, poolSize: 4}]")
	for pod, uid := range f.podUIDs() {
		assert.NotEqual(t, before[pod], uid, pod)
	}
	assert.NoError(t, f.witness(hz).Verify(t.Context(), "data", entries))
}

func TestLoneMemberKeepsItsDataUntilItsStopIsApproved(t *testing.T) {
	const entries = 1000
	f := start(t)
	f.secret("options", map[string]string{"partitions": "31"})
	const option = `env: [{name: COUNT, valueFrom: {secretKeyRef: {name: options, key: partitions}}}], jvm: {args: ["-Dhazelcast.partition.count=$(COUNT)"]}, `
	hz := f.running(1, option)
	require.NoError(t, f.witness(hz).Fill(t.Context(), "data", entries))
	f.AwaitObject(hz, "to have the option from the Secret", func() bool { return hz.Status.Members[0].OwnedPartitions == 31 })

	// A drain cannot evict the member, and finishes because Lockstep moves it.
	f.awaitBudget(0)
	pod := &corev1.Pod{ObjectMeta: f.Meta("hz-0")}
	assert.ErrorContains(t, f.Client.SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{}), "disruption budget")
	f.cordon(pod)
	f.AwaitNotReady(hz, "Moving")
	f.AwaitObject(pod, "to have left the node", func() bool { return pod.Spec.NodeName == "" })
	f.AwaitReady(hz)
	f.Get(pod)
	require.NoError(t, f.witness(hz).Verify(t.Context(), "data", entries))
	before, file := f.podUIDs(), f.file()

	// A restart of Lockstep is no news about the cluster.
	events := len(f.Events(hz))
	f.lockstep.Restart()
	f.Reconcile(hz)
	assert.Equal(t, v1alpha1.PhaseRunning, hz.Status.Phase)
	assert.LessOrEqual(t, len(f.Events(hz)), events+1, "only the first Running may have been on its way")

	f.cluster(onJVM + option + "clusterSize: 1, clusterName: other")
	assert.Contains(t, f.awaitStalled(hz, "FullRestartNeeded"), "spec.clusterName")
	assert.Equal(t, before, f.podUIDs())
	assert.Equal(t, file, f.file())
	assert.True(t, hz.Status.Members[0].Connected)

	// Nor does a drain wait for a spec that cannot be applied.
	f.cordon(pod)
	f.AwaitObject(pod, "to be replaced", func() bool { return pod.UID != before[pod.Name] })
	f.AwaitGone(&corev1.Pod{ObjectMeta: f.Meta("hz-1")})
	f.Get(pod)

	assert.Contains(t, f.approve().Stderr, "it holds no stop")
	f.cluster(onJVM + option + "clusterSize: 0, clusterName: other")
	assert.Contains(t, f.awaitStalled(hz, "CarriesData"), "would lose all data. Approve with `lockstep approve -n "+f.Namespace+" hazelcast/hz`")
	assert.Equal(t, file, f.file())
	require.NoError(t, f.witnessAt(pod.Status.PodIP, "dev").Verify(t.Context(), "data", entries))
	require.Zero(t, f.approve("--set", hz.Status.HeldSet).ExitCode)
	assert.Equal(t, "Stopped", f.AwaitReady(hz).Reason)

	// The approval is spent.
	hz = f.running(1, "clusterName: other")
	require.NoError(t, f.witness(hz).Put(t.Context(), "data", "a", "b"))
	f.cluster(onJVM + "clusterSize: 0, clusterName: other")
	f.awaitStalled(hz, "CarriesData")
	f.running(1, "clusterName: other")
}

func TestReplacementThatStaysApartIsReplacedByItsFix(t *testing.T) {
	const entries = 1000
	f := start(t)
	apart := &corev1.ConfigMap{ObjectMeta: f.Meta("apart"), Data: map[string]string{"hazelcast": "cluster-name: other"}}
	apart.Annotations = map[string]string{"hazelcast.com/custom-config-overwrite": "true"}
	f.Create(apart)
	hz := f.running(2, "")
	require.NoError(t, f.witness(hz).Fill(t.Context(), "data", entries))
	first := f.podUIDs()["hz-0"]

	f.cluster(onJVM + "clusterSize: 2, customConfigCmName: apart")
	f.AwaitObject(hz, "to halt its roll", func() bool {
		return strings.Contains(hz.Status.Message, "1 of 2 members are yet to restart; hz-1: the member is not of")
	})
	hz = f.running(2, "")
	assert.Equal(t, first, f.podUIDs()["hz-0"])
	assert.NoError(t, f.witness(hz).Verify(t.Context(), "data", entries))
}

// More clusters than there are workers accept connections and never answer.
func TestSilentClustersDelayNoOther(t *testing.T) {
	const silent = 10
	f := start(t)
	claim, err := process.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(claim.Release)
	address := fmt.Sprintf("127.%d.%d.1", claim.Number>>8, claim.Number&0xff)
	open := blackHole(t, address+":5701")

	var all strings.Builder
	for i := range silent {
		all.WriteString(manifest(fmt.Sprint("silent-", i), "clusterSize: 1, repository: "+pods.Elsewhere))
	}
	f.Apply(all.String())
	for i := range silent {
		pod := &corev1.Pod{ObjectMeta: f.Meta(fmt.Sprintf("silent-%d-0", i))}
		f.AwaitExists(pod)
		pod.Status = corev1.PodStatus{
			Phase: corev1.PodRunning, PodIP: address, QOSClass: pod.Status.QOSClass,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{
				Name: "hazelcast", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
			}},
		}
		require.NoError(t, f.Client.Status().Update(t.Context(), pod))
	}
	// Were a worker to wait for each, there could never be more calls than workers.
	f.Eventually(func(c *assert.CollectT) { assert.EqualValues(c, silent, open.Load()) })
	f.AwaitReady(f.cluster("clusterSize: 0"))

	one := &v1alpha1.Hazelcast{ObjectMeta: f.Meta("silent-0")}
	f.AwaitObject(one, "to say why", func() bool { return strings.Contains(one.Status.Message, "did not answer in time") })
	assert.Equal(t, "0/1", one.Status.Cluster.ReadyMembers)
}

// blackHole returns the number of connections that are waiting for an answer.
func blackHole(t *testing.T, address string) *atomic.Int32 {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	open := &atomic.Int32{}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				open.Add(1)
				_, _ = io.Copy(io.Discard, conn)
				open.Add(-1)
				_ = conn.Close()
			}()
		}
	}()
	return open
}
