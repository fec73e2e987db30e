package akka_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/akkahost"
)

var joining = akkahost.Fault{Status: "Joining"}

// awaitBudget waits until Kubernetes has counted that many ready pods, and allows that many evictions.
func (f *fixture) awaitBudget(ready, allowed int32) {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: f.Meta("app-akkacluster")}
	f.AwaitObject(budget, "to have counted the pods", func() bool {
		status := budget.Status
		return status.ObservedGeneration == budget.Generation && status.CurrentHealthy == ready && status.DisruptionsAllowed == allowed
	})
}

// evict reports false if the budget refuses.
func (f *fixture) evict(t *testing.T, n *akkahost.Node) bool {
	t.Helper()
	err := f.Client.SubResource("eviction").Create(t.Context(), &corev1.Pod{ObjectMeta: f.Meta(n.Pod)}, &policyv1.Eviction{})
	require.True(t, err == nil || apierrors.IsTooManyRequests(err), err)
	return err == nil
}

// awaitNewcomer returns the youngest of that many nodes, once Lockstep has seen it as a member.
func (f *fixture) awaitNewcomer(count int, not ...*akkahost.Node) (newcomer *akkahost.Node) {
	f.Eventually(func(c *assert.CollectT) {
		nodes := f.host.Nodes()
		require.Len(c, nodes, count)
		newcomer = nodes[count-1]
		require.NotContains(c, not, newcomer)
		assert.NotZero(c, newcomer.Asked.Load())
	})
	f.Reconcile(f.cluster)
	return newcomer
}

func TestARolloutAndADrainWaitForEachNewMember(t *testing.T) {
	f := start(t)
	old := f.ready("replicas: 2, " + template("1"))
	f.host.StartNodesWith(joining)

	f.Apply(manifest("replicas: 2, " + template("2")))
	first := f.awaitNewcomer(3)
	assert.Empty(t, f.host.Removed())
	first.Set(akkahost.Fault{})
	second := f.awaitNewcomer(3, first)
	assert.Equal(t, []string{old[1].Pod}, f.host.Removed())
	second.Set(akkahost.Fault{})
	f.settle()

	f.awaitBudget(2, 1)
	require.True(t, f.evict(t, first))
	assert.False(t, f.evict(t, second))
	third := f.awaitNewcomer(2, second)
	assert.False(t, f.evict(t, second))

	// A drain needs no Lockstep to finish.
	f.lockstep.Stop()
	third.Set(akkahost.Fault{})
	f.awaitBudget(2, 1)
	assert.True(t, f.evict(t, second))
}

func TestALoneMemberIsMovedOffACordonedNode(t *testing.T) {
	f := start(t)
	lone := f.ready(template("1"))[0]
	f.awaitBudget(1, 0)
	require.False(t, f.evict(t, lone))

	f.host.StartNodesWith(joining)
	schedule := func(n *akkahost.Node, spec corev1.NodeSpec) *corev1.Pod {
		pod, node := &corev1.Pod{ObjectMeta: f.Meta(n.Pod)}, &corev1.Node{ObjectMeta: metav1.ObjectMeta{GenerateName: f.Namespace}, Spec: spec}
		require.NoError(t, f.Client.Create(t.Context(), node))
		binding := &corev1.Binding{ObjectMeta: pod.ObjectMeta, Target: corev1.ObjectReference{Name: node.Name}}
		require.NoError(t, f.Client.SubResource("binding").Create(t.Context(), pod, binding))
		return pod
	}
	pod := schedule(lone, corev1.NodeSpec{Unschedulable: true})
	heir := f.awaitNewcomer(2)
	schedule(heir, corev1.NodeSpec{})
	f.AwaitNotReady(f.cluster, "Moving")
	assert.False(t, f.evict(t, lone))

	heir.Set(akkahost.Fault{})
	f.AwaitObject(pod, "to be deleted", func() bool { return pod.DeletionTimestamp != nil })
	require.NoError(t, f.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)), "its node has no kubelet")
	assert.Equal(t, []*akkahost.Node{heir}, f.settle())
}
