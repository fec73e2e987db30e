//go:build e2e

package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	akkav1 "github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/akkanode"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/image"
	"github.com/lockstep-gitops/lockstep/test/internal/node"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const akkaManifest = `
apiVersion: app.lightbend.com/v1alpha1
kind: AkkaCluster
metadata: {name: nodes}
spec:
  replicas: 3
  template:
    metadata: {labels: {release: %q}}
    spec:
      securityContext: {runAsUser: 65534}
      containers:
        - name: main
          image: %s
          workingDir: /opt/%s
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          ports: [{name: management, containerPort: %d}]
`

// akkaSite is a site with one AkkaCluster.
type akkaSite struct {
	*site

	toolkit akkanode.Toolkit
	cluster *akkav1.AkkaCluster
	commit  string
}

func TestAkkaClusterFromItsFirstPushToItsRemoval(t *testing.T) {
	require.True(t, node.Isolated(), "this test partitions the network of the project's own node, so it cannot run with E2E_CONTEXT")
	for _, toolkit := range akkanode.Toolkits() {
		t.Run(toolkit.Title, func(t *testing.T) {
			s := &akkaSite{site: newSite(t), toolkit: toolkit}
			s.cluster = &akkav1.AkkaCluster{ObjectMeta: s.Meta("nodes")}
			defer s.finish()
			for _, step := range []struct {
				title string
				run   func()
			}{
				{"three nodes bootstrap through the Kubernetes API", s.bootstrap},
				{"the leader is killed, and the status follows", s.killLeader},
				{"a rollout keeps the state, and moves the oldest last", s.rollOut},
				{"a partition is reported, and heals", s.partition},
				{"removal leaves nothing", s.remove},
			} {
				began := time.Now()
				step.run()
				t.Logf("%s (%s)", step.title, time.Since(began).Round(time.Second))
			}
		})
	}
}

func (s *akkaSite) finish() {
	if s.t.Failed() {
		s.t.Log(s.TryKubectl("get", "akkaclusters", "-o=yaml"))
		s.t.Log(s.TryKubectl("logs", "--selector=app=nodes", "--prefix", "--tail=60"))
	}
	s.site.finish()
}

func (s *akkaSite) release(name string, meanwhile ...func()) {
	s.commit = s.push(rig.Files{clusterFile: fmt.Sprintf(akkaManifest, name, image.AkkaNodeName, s.toolkit.Name, s.toolkit.ManagementPort)})
	s.awaitGreen(s.commit, meanwhile...)
	// Read straight after the first green, this would show one that came early.
	s.Get(s.cluster)
	s.requireThreeUp()
}

func (s *akkaSite) requireThreeUp() {
	s.t.Helper()
	seen := s.cluster.Status.Cluster
	require.Len(s.t, seen.Members, 3)
	require.Empty(s.t, seen.Unreachable)
	for _, member := range seen.Members {
		require.Equal(s.t, "Up", member.Status)
	}
}

func (s *akkaSite) bootstrap() {
	s.release("one")
	seen := s.cluster.Status.Cluster
	assert.True(s.t, strings.HasPrefix(string(seen.Leader), s.toolkit.Name+"://app@"), seen.Leader)
	assert.Equal(s.t, map[string]akkav1.Address{"dc-default": seen.Oldest}, seen.OldestPerRole)
	assert.Contains(s.t, s.Kubectl("logs", s.podAt(seen.Leader).Name), "Querying for pods with label selector: [app=nodes]")
}

func (s *akkaSite) killLeader() {
	leader := s.cluster.Status.Cluster.Leader
	pod := s.podAt(leader)
	// Its container restarts at once, and would be back before it is missed.
	mend := s.cutOff(pod)
	s.Crash(s.Namespace, pod.Name, "main")
	s.AwaitObject(&pod, "to restart", func() bool { return pod.Status.ContainerStatuses[0].RestartCount > 0 })
	s.AwaitObject(s.cluster, "to miss its leader and have another", func() bool {
		seen := s.cluster.Status.Cluster
		return len(seen.Unreachable) == 1 && seen.Unreachable[0].Node == leader && seen.Leader != leader && seen.Leader != ""
	})

	mend()
	s.AwaitReady(s.cluster)
	s.requireThreeUp()
	assert.NotEqual(s.t, leader, s.cluster.Status.Cluster.Oldest, "it has come back as the youngest")
}

func (s *akkaSite) rollOut() {
	oldest, last := s.podAt(s.cluster.Status.Cluster.Oldest).Name, ""
	first := s.staying(nil)
	s.release("two", func() {
		if old := s.staying(client.MatchingLabels{"release": "one"}); len(old) == 1 {
			last = old[0].Name
		}
	})
	assert.Equal(s.t, oldest, last)
	assert.Empty(s.t, s.staying(client.MatchingLabels{"release": "one"}))
	s.assertRemembered(first)
}

// assertRemembered checks that each member has, in memory, what some earlier pods have written.
func (s *akkaSite) assertRemembered(earlier []corev1.Pod) {
	s.Eventually(func(c *assert.CollectT) {
		for _, pod := range s.staying(nil) {
			log := s.Kubectl("logs", pod.Name)
			for _, writer := range earlier {
				assert.Regexp(c, "Remembers .*"+writer.Name, log)
			}
		}
	})
}

func (s *akkaSite) partition() {
	mend := s.cutOff(s.podAt(s.cluster.Status.Cluster.Leader))
	s.AwaitCondition(s.cluster, akkav1.SplitBrainCondition, metav1.ConditionTrue, "Partitioned")
	assert.Contains(s.t, s.Repo().AwaitStatus(s.commit, s.context, gitea.Failure).Description, "split brain")

	mend()
	s.Repo().AwaitStatus(s.commit, s.context, gitea.Success)
	s.AwaitCondition(s.cluster, akkav1.SplitBrainCondition, metav1.ConditionFalse, "")
	s.requireThreeUp()
}

func (s *akkaSite) remove() {
	left := func() string {
		return s.Kubectl("get", "-o=name", "deployments,replicasets,pods,poddisruptionbudgets,serviceaccounts,roles,rolebindings", "--selector=lockstep.gitops/akka-cluster")
	}
	require.Contains(s.t, left(), "rolebinding")
	s.awaitGreen(s.pushRemoval(clusterFile))
	s.Await("nothing to be left", func() error {
		if names := strings.Fields(left()); len(names) > 0 {
			return fmt.Errorf("there are still %s", names)
		}
		return nil
	})
}

// cutOff parts a pod from its peers, but not from Lockstep.
func (s *akkaSite) cutOff(pod corev1.Pod) (mend func()) {
	var peers []string
	for _, peer := range s.staying(nil) {
		if peer.Name != pod.Name {
			peers = append(peers, peer.Status.PodIP)
		}
	}
	require.NoError(s.t, node.Cut(s.t.Context(), pod.Status.PodIP, peers))
	return func() { require.NoError(s.t, node.Mend(s.t.Context(), pod.Status.PodIP, peers)) }
}

// staying returns the pods that are not being deleted.
func (s *akkaSite) staying(labels client.MatchingLabels) []corev1.Pod {
	var list corev1.PodList
	require.NoError(s.t, s.Client.List(s.t.Context(), &list, client.InNamespace(s.Namespace), labels))
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

func (s *akkaSite) podAt(address akkav1.Address) corev1.Pod {
	pods := s.staying(nil)
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return strings.Contains(string(address), "@"+pod.Status.PodIP+":") })
	require.NotEqual(s.t, -1, i, "no pod is at %s", address)
	return pods[i]
}
