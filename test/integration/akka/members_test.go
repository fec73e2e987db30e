package akka_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/akkahost"
)

func TestStatusFollowsTheNodesAndAnUnchangedPollIsFree(t *testing.T) {
	f := start(t)
	nodes := f.three()
	oldest := nodes[0].Address()
	want := v1alpha1.Membership{Leader: oldest, Oldest: oldest, OldestPerRole: map[string]v1alpha1.Address{akkahost.Role: oldest}}
	for _, n := range nodes {
		want.Members = append(want.Members, v1alpha1.Member{Node: n.Address(), Status: "Up", Roles: []string{akkahost.Role}})
	}
	status := f.cluster.Status
	assert.Equal(t, want, status.Cluster)
	assert.Equal(t, nodes[0].IP+":8600", fmt.Sprint(status.ManagementHost, ":", status.ManagementPort))
	assert.NotZero(t, status.LastUpdate)

	f.Reconcile(f.cluster)
	mark, asked := f.Mark(), nodes[2].Asked.Load()
	f.Eventually(func(c *assert.CollectT) { assert.Greater(c, nodes[2].Asked.Load(), asked+1) })
	assert.Empty(t, f.Requests(mark).On("akkaclusters", "deployments", "replicasets", "pods", "roles", "horizontalpodautoscalers"))

	nodes[1].Set(akkahost.Fault{Status: "WeaklyUp"})
	assert.Contains(t, f.AwaitNotReady(f.cluster, "Forming").Message, "is WeaklyUp")
}

func TestPekkosPortNeedsNoName(t *testing.T) {
	f := start(t)
	f.ready("template: {spec: {containers: [{name: main, image: " + akkahost.Image + "}]}}")
	assert.EqualValues(t, 7626, f.cluster.Status.ManagementPort)
}

func TestOneBadPodBlocksNothingAndNoStrangerIsAsked(t *testing.T) {
	f := start(t)
	nodes := f.three()
	// It has every label but the one by which the ReplicaSet would adopt it.
	lookalike := &corev1.Pod{ObjectMeta: f.Meta("lookalike"), Spec: f.deployment.Spec.Template.Spec}
	lookalike.Labels = f.deployment.Spec.Template.Labels
	f.Create(lookalike)
	f.Eventually(func(c *assert.CollectT) { assert.Len(c, f.host.Nodes(), 4) })
	stranger := f.host.Nodes()[3]
	f.host.MakeOldest(stranger)

	for fault, handler := range map[string]http.HandlerFunc{
		"hangs":     func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"fails":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"babbles":   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
		"redirects": http.RedirectHandler("http://"+stranger.IP+":8600/cluster/members", http.StatusFound).ServeHTTP,
	} {
		nodes[0].Set(akkahost.Fault{Handler: handler})
		f.Reconcile(f.cluster)
		assert.Equal(t, stranger.Address(), f.cluster.Status.Cluster.Leader, fault)
		assert.NotEqual(t, nodes[0].IP, f.cluster.Status.ManagementHost, fault)
		f.AwaitReady(f.cluster)
	}
	assert.Zero(t, stranger.Asked.Load())
	f.Get(lookalike)
	assert.Empty(t, lookalike.Annotations)

	for _, n := range nodes {
		n.Set(akkahost.Fault{Handler: http.NotFound})
	}
	f.Reconcile(f.cluster)
	assert.Contains(t, f.AwaitNotReady(f.cluster, "Forming").Message, "status 404")
	assert.Zero(t, f.cluster.Status.Cluster)
}

func TestOldestGoesLast(t *testing.T) {
	f := start(t)
	nodes := f.ready("replicas: 4, " + template("1"))
	cost := func(n *akkahost.Node) string {
		pod := &corev1.Pod{ObjectMeta: f.Meta(n.Pod)}
		f.Get(pod)
		return pod.Annotations[corev1.PodDeletionCost]
	}
	assert.Equal(t, "10000", cost(nodes[0]))

	oldest := nodes[3]
	f.host.MakeOldest(oldest)
	assert.Contains(t, f.three(), oldest)
	for _, n := range f.host.Nodes()[1:] {
		assert.Empty(t, cost(n))
	}

	nodes = f.ready("replicas: 3, " + template("2"))
	require.Len(t, f.host.Removed(), 4)
	assert.Equal(t, oldest.Pod, f.host.Removed()[3])

	f.host.MakeOldest(nodes[2])
	nodes[1].Set(akkahost.Fault{Role: "billing"})
	assert.ElementsMatch(t, nodes[1:], f.ready("replicas: 2, "+template("2")), "the oldest of a role is next to last")
	assert.Equal(t, "9950", cost(nodes[1]))
	assert.Equal(t, nodes[2:], f.ready("replicas: 1, "+template("2")))
}
