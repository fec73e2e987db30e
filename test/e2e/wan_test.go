//go:build e2e

package e2e_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/witness"
)

func TestWanSyncCompletesEvenIfLockstepIsKilledHalfway(t *testing.T) {
	s := newSite(t)
	defer s.finish()
	ctx := t.Context()
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("licence"), StringData: map[string]string{"license-key": member.StandInLicense}})
	s.awaitGreen(s.push(rig.Files{"app/clusters.yaml": cluster("near", 2, "licenseKeySecretName: licence, exposeExternally: {discoveryServiceType: NodePort, memberAccess: NodePortNodeName}") +
		cluster("far", 1, "licenseKeySecretName: licence, clusterName: far") +
		object("Map", "plain", "hazelcastResourceName: near") + object("Map", "held", "hazelcastResourceName: near")}))
	assert.Regexp(t, `^[\w.-]+:3\d{4}$`, s.Kubectl("get", "hazelcastendpoint", "near-1", "-o=jsonpath={.status.address}"))
	s.asClient("near", func(w witness.Witness) {
		require.NoError(t, w.Fill(ctx, "plain", entries))
		require.NoError(t, w.Fill(ctx, "held", entries))
		require.NoError(t, w.Put(ctx, member.WANModes, "held", string(member.Hold)))
	})
	sync := func(name string) rig.Files {
		return rig.Files{"app/" + name + ".yaml": object("WanSync", name, "wanReplicationResourceName: "+name) +
			object("WanReplication", name, fmt.Sprintf("resources: [{name: %s}], targetClusterName: far, endpoints: far.%s.svc", name, s.Namespace))}
	}

	s.awaitGreen(s.push(sync("plain")))
	s.assertSyncedOnce("plain")

	commit := s.push(sync("held"))
	ws := &v1alpha1.WanSync{ObjectMeta: s.Meta("held")}
	s.AwaitObject(ws, "to be halfway", func() bool {
		shares := ws.Status.Maps["near__held"].Members
		return len(shares) == 2 && !slices.ContainsFunc(shares, func(m v1alpha1.MemberSync) bool { return m.RecordsSynced == 0 })
	})
	assert.Empty(t, s.Repo().Statuses(commit))
	s.crashLockstep()
	s.Reconcile(ws)
	assert.Equal(t, v1alpha1.SyncPending, ws.Status.Phase)
	s.asClient("near", func(w witness.Witness) { require.NoError(t, w.Put(ctx, member.WANModes, "held", "")) })
	s.awaitGreen(commit)
	s.assertSyncedOnce("held")

	s.removeAll("app/clusters.yaml", "app/plain.yaml", "app/held.yaml")
}

func (s *site) crashLockstep() {
	name := s.Kubectl("--namespace="+rig.LockstepNamespace, "get", "pods", "--selector=app.kubernetes.io/name=lockstep", "-o=jsonpath={.items[0].metadata.name}")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: rig.LockstepNamespace, Name: strings.TrimSpace(name)}}
	s.Get(pod)
	require.Zero(s.t, pod.Status.ContainerStatuses[0].RestartCount, "it has crashed by itself")
	s.Crash(pod.Namespace, pod.Name, "lockstep")
	s.AwaitObject(pod, "to restart", func() bool { return pod.Status.ContainerStatuses[0].RestartCount == 1 })
}

func (s *site) assertSyncedOnce(name string) {
	t := s.t
	ws := &v1alpha1.WanSync{ObjectMeta: s.Meta(name)}
	s.Get(ws)
	sync := ws.Status.Maps["near__"+name]
	assert.Equal(t, v1alpha1.SyncCompleted, sync.Phase)
	assert.Contains(t, ws.Status.Message, fmt.Sprint("records sent: ", entries))
	s.asClient("far", func(w witness.Witness) { assert.NoError(t, w.Verify(t.Context(), name, entries)) })
	s.asClient("near", func(w witness.Witness) {
		requests, err := w.Entries(t.Context(), member.WANRequests)
		require.NoError(t, err)
		maps.DeleteFunc(requests, func(_, mapName string) bool { return mapName != name })
		assert.Equal(t, map[string]string{sync.SyncID: name}, requests)
	})
}
