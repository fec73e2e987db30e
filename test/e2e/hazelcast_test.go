//go:build e2e

package e2e_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/witness"
)

const (
	clusterFile = "app/cluster.yaml"
	mapsFile    = "app/maps.yaml"
	rolled      = "properties: {hazelcast.health.monitoring.level: NOISY}"
)

// The map "unbacked" survives only if each member hands it over.
func mapsWith(sessions string) string {
	return object("Map", "data", "hazelcastResourceName: hz") + object("Map", "unbacked", "hazelcastResourceName: hz, backupCount: 0") +
		object("Map", "sessions", "hazelcastResourceName: hz, "+sessions)
}

func TestClusterFromItsFirstPushToItsRemoval(t *testing.T) {
	s := newSite(t)
	defer s.finish()
	for _, step := range []struct {
		title string
		run   func()
	}{
		{"three members form one cluster", s.form},
		{"the entries survive scaling 3 -> 4 -> 2", s.scale},
		{"the entries survive a roll", s.roll},
		{"the entries survive an eviction of every pod at once", s.evictAll},
		{"a killed member shows, and the cluster recovers", s.killMember},
		{"invalid and immutable edits are refused", s.refuseEdits},
		{"an expiry changes live, and outlasts a full restart", s.changeExpiry},
		{"the entries survive a roll of a lone member", s.rollAlone},
		{"removal leaves nothing", func() { s.removeAll(clusterFile, mapsFile) }},
	} {
		began := time.Now()
		step.run()
		t.Logf("%s (%s)", step.title, time.Since(began).Round(time.Second))
	}
}

func (s *site) form() {
	s.awaitGreen(s.push(rig.Files{clusterFile: cluster("hz", 3, ""), mapsFile: mapsWith("timeToLiveSeconds: 600")}))

	// Read straight after the first green, these would show one that came early.
	_, ready := s.pods()
	require.Equal(s.t, 3, ready)
	for _, pod := range []string{"hz-0", "hz-1", "hz-2"} {
		log := s.Kubectl("logs", pod)
		assert.Contains(s.t, log, "Members {size:3")
		assert.Contains(s.t, log, "Kubernetes Discovery activated with mode: KUBERNETES_API")
		assert.NotContains(s.t, log, "Kubernetes API access is forbidden")
	}
	assert.Equal(s.t, "3/3", s.hazelcast("hz").Status.Cluster.ReadyMembers)
	s.fill("data", "unbacked")
}

func (s *site) fill(maps ...string) {
	s.t.Helper()
	s.asClient("hz", func(w witness.Witness) {
		for _, name := range maps {
			require.NoError(s.t, w.Fill(s.t.Context(), name, entries))
		}
	})
	s.verify(maps...)
}

func (s *site) verify(maps ...string) {
	s.t.Helper()
	s.asClient("hz", func(w witness.Witness) {
		for _, name := range maps {
			require.NoError(s.t, w.Verify(s.t.Context(), name, entries))
		}
	})
}

func (s *site) scale() {
	for _, size := range []int{4, 2} {
		s.awaitGreen(s.push(rig.Files{clusterFile: cluster("hz", size, "")}), func() {
			uids, ready := s.pods()
			require.LessOrEqual(s.t, len(uids)-ready, 1, "one member comes or goes at a time")
		})
		assert.Equal(s.t, fmt.Sprintf("%d/%[1]d", size), s.hazelcast("hz").Status.Cluster.ReadyMembers)
		s.verify("data", "unbacked")
	}
}

func (s *site) roll() {
	before, _ := s.pods()
	s.awaitGreen(s.push(rig.Files{clusterFile: cluster("hz", 2, rolled)}), func() {
		_, ready := s.pods()
		require.GreaterOrEqual(s.t, ready, 1)
	})
	after, _ := s.pods()
	for _, uid := range after {
		assert.NotContains(s.t, before, uid)
	}
	s.verify("data", "unbacked")
}

// evict asks for that very pod, and never for its replacement.
func (s *site) evict(pod *corev1.Pod) error {
	return s.Client.SubResource("eviction").Create(s.t.Context(), pod.DeepCopy(), &policyv1.Eviction{
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	})
}

// evictAll does as a drain does: it asks for all pods, and again for each that is refused.
func (s *site) evictAll() {
	var list corev1.PodList
	require.NoError(s.t, s.Client.List(s.t.Context(), &list, client.InNamespace(s.Namespace)))
	before, _ := s.pods()
	left, refusals := list.Items, 0
	s.Await("every pod to be evicted", func() error {
		left = slices.DeleteFunc(left, func(pod corev1.Pod) bool {
			err := s.evict(&pod)
			require.True(s.t, err == nil || apierrors.IsTooManyRequests(err), err)
			return err == nil
		})
		if refusals += len(left); len(left) > 0 {
			return fmt.Errorf("the budget keeps %d", len(left))
		}
		return nil
	})
	assert.Positive(s.t, refusals)
	s.Await("new pods to be ready", func() error {
		if uids, ready := s.pods(); ready != len(before) || slices.ContainsFunc(uids, func(uid string) bool { return slices.Contains(before, uid) }) {
			return fmt.Errorf("%d are ready", ready)
		}
		return nil
	})
	hz := s.hazelcast("hz")
	s.Reconcile(hz)
	s.AwaitReady(hz)
	s.verify("data", "unbacked")
}

func (s *site) rollAlone() {
	s.fill("data", "unbacked")
	pod := &corev1.Pod{ObjectMeta: s.Meta("hz-0")}
	s.Get(pod)
	require.ErrorContains(s.t, s.evict(pod), "disruption budget")

	s.awaitGreen(s.push(rig.Files{clusterFile: cluster("hz", 1, rolled+", labels: {team: a}")}))
	after, _ := s.pods()
	require.Len(s.t, after, 1)
	assert.NotEqual(s.t, string(pod.UID), after[0])
	s.verify("data", "unbacked")
}

func (s *site) killMember() {
	commit := s.push(rig.Files{"app/README.md": "A member is about to die."})
	s.awaitGreen(commit)
	hz := s.hazelcast("hz")
	former := hz.Status.Members[1].UID
	safety := "http://" + s.Forward("hz-1", 8081) + "/hazelcast/health/cluster-safe"
	s.Await("its entries to have backups", func() error { return process.ProbeHTTP(s.t.Context(), safety) })

	s.Crash(s.Namespace, "hz-1", "hazelcast")
	s.AwaitObject(hz, "to show the loss", func() bool {
		return hz.Status.Phase != v1alpha1.PhaseRunning && hz.Status.Cluster.ReadyMembers == "1/2" && !hz.Status.Members[1].Connected
	})
	assert.Contains(s.t, hz.Status.Message, "hz-1")
	s.AwaitObject(hz, "to recover", func() bool { return hz.Status.Phase == v1alpha1.PhaseRunning })
	assert.EqualValues(s.t, 1, hz.Status.Members[1].RestartCount)
	assert.NotEqual(s.t, former, hz.Status.Members[1].UID)
	s.Repo().AwaitStatus(commit, s.context, gitea.Success)
	s.verify("data")
}

func (s *site) refuseEdits() {
	before, _ := s.pods()
	good := rig.Files{clusterFile: cluster("hz", 2, rolled), mapsFile: mapsWith("timeToLiveSeconds: 600")}
	for field, edit := range map[string]rig.Files{
		"spec.clusterSize":          {clusterFile: cluster("hz", 301, rolled)},
		"spec.highAvailabilityMode": {clusterFile: cluster("hz", 2, rolled+", highAvailabilityMode: NODE")},
		"spec.clusterName":          {clusterFile: cluster("hz", 2, rolled+", clusterName: other")},
		"spec.backupCount":          {mapsFile: mapsWith("timeToLiveSeconds: 600, backupCount: 2")},
	} {
		assert.Contains(s.t, s.Repo().AwaitStatus(s.push(edit), s.context, gitea.Failure).Description, field)
		s.awaitGreen(s.push(good))
	}
	after, _ := s.pods()
	assert.Equal(s.t, before, after)
	s.verify("data")
}

func (s *site) changeExpiry() {
	assertLifetime := func(want time.Duration) {
		s.asClient("hz", func(w witness.Witness) {
			lifetimes, err := w.Lifetimes(s.t.Context(), "sessions")
			require.NoError(s.t, err)
			assert.Equal(s.t, map[time.Duration]bool{want: true}, lifetimes)
		})
	}
	assertLifetime(600 * time.Second)
	before, _ := s.pods()
	s.awaitGreen(s.push(rig.Files{mapsFile: mapsWith("timeToLiveSeconds: 900")}))
	assertLifetime(900 * time.Second)
	after, _ := s.pods()
	assert.Equal(s.t, before, after)

	stop := s.push(rig.Files{clusterFile: cluster("hz", 0, rolled)})
	assert.Contains(s.t, s.Repo().AwaitStatus(stop, s.context, gitea.Failure).Description, "Held the stop")
	s.verify("data")
	approval := s.Run("approve", "-n", s.Namespace, "hazelcast/hz")
	require.Zero(s.t, approval.ExitCode, approval.Stderr)
	s.Repo().AwaitStatus(stop, s.context, gitea.Success)
	stopped, _ := s.pods()
	require.Empty(s.t, stopped)
	assert.Contains(s.t, s.Kubectl("get", "secret", "hz", `-o=go-template={{index .data "hazelcast.yaml" | base64decode}}`), "time-to-live-seconds: 900")
	s.awaitGreen(s.push(rig.Files{clusterFile: cluster("hz", 1, rolled)}))
	assertLifetime(900 * time.Second)
}
