//go:build e2e

// Package e2e_test runs Lockstep as a pod, beside real Hazelcast members. Each
// step starts from a push and ends in a commit status. `make e2e` runs it.
package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/image"
	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/witness"
)

func TestMain(m *testing.M) { rig.MainWithPods(m) }

const entries = 10_000

// connection applies the folder "app" into the test's namespace, and reports on it.
const connection = `
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app}
spec: {sourceRef: {kind: GitRepository, name: repo}, path: ./app, targetNamespace: %s, interval: 10m, prune: true, wait: true}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata: {name: forge}
spec: {type: gitea, address: %q, secretRef: {name: %s}}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: forge}
spec: {providerRef: {name: forge}, eventSources: [{kind: Kustomization, name: app}]}
`

func object(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: hazelcast.com/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

func cluster(name string, size int, spec string) string {
	return object("Hazelcast", name, fmt.Sprintf("repository: %s, version: %s, clusterSize: %d, %s", image.MemberRepository, member.Version, size, spec))
}

// site is a namespace that a repository fills.
type site struct {
	*rig.Rig

	t *testing.T
	// context is that of the commit statuses.
	context string
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{Rig: rig.New(t), t: t}
	repo := s.Repo()
	repo.Push(rig.Files{"app/README.md": "The test's objects."})
	repo.GitRepository("repo")
	provider := s.Apply(fmt.Sprintf(connection, s.Namespace, repo.URL, repo.Secret))[1]
	s.context = fmt.Sprintf("kustomization/app/%.8s", provider.GetUID())
	return s
}

// finish must be deferred: the test's context has ended by the time of a cleanup.
func (s *site) finish() {
	if s.t.Failed() {
		s.t.Log(s.TryKubectl("get", "hazelcasts,maps,wanreplications,wansyncs,kustomizations,pods,events"))
		s.t.Log(s.TryKubectl("logs", "--selector=app.kubernetes.io/name=hazelcast", "--prefix", "--tail=60"))
		s.t.Log(s.TryKubectl("--namespace="+rig.LockstepNamespace, "logs", "deployment/lockstep", "--tail=80"))
	}
	s.Delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}})
}

func (s *site) push(files rig.Files) (commit string) {
	s.t.Helper()
	commit = s.Repo().Push(files)
	s.Repo().Poll()
	return commit
}

// pushRemoval empties the app, which the prune guard would hold without the trailer.
func (s *site) pushRemoval(files ...string) (commit string) {
	s.t.Helper()
	commit = s.Repo().PushMessage("Remove it all\n\nLockstep-Prune: allow", nil, files...)
	s.Repo().Poll()
	return commit
}

// awaitGreen calls each of meanwhile again and again until the commit is green.
// It must never have been anything else.
func (s *site) awaitGreen(commit string, meanwhile ...func()) {
	s.t.Helper()
	s.Await("the commit to be green", func() error {
		history := s.Repo().StatusHistory(commit)
		for _, check := range meanwhile {
			check()
		}
		if len(history) == 0 {
			return fmt.Errorf("it has no status: %s", s.Kubectl("get", "hazelcasts,kustomizations"))
		}
		require.Equal(s.t, gitea.Success, history[0].State, history[0].Description)
		return nil
	})
}

func (s *site) hazelcast(name string) *v1alpha1.Hazelcast {
	s.t.Helper()
	hz := &v1alpha1.Hazelcast{ObjectMeta: s.Meta(name)}
	s.Get(hz)
	return hz
}

// asClient connects the official client to a cluster's first member.
func (s *site) asClient(name string, work func(witness.Witness)) {
	s.t.Helper()
	w, err := witness.Connect(s.t.Context(), s.Forward(name+"-0", 5701), s.hazelcast(name).Spec.ClusterName)
	require.NoError(s.t, err)
	defer w.Close()
	work(w)
}

// pods returns the UID of each pod, and how many are ready and staying.
func (s *site) pods() (uids []string, ready int) {
	s.t.Helper()
	var list corev1.PodList
	require.NoError(s.t, s.Client.List(s.t.Context(), &list, client.InNamespace(s.Namespace)))
	for _, pod := range list.Items {
		uids = append(uids, string(pod.UID))
		if containers := pod.Status.ContainerStatuses; pod.DeletionTimestamp == nil && len(containers) > 0 && containers[0].Ready {
			ready++
		}
	}
	return uids, ready
}

// removeAll empties the folder, and checks that nothing of it is left.
func (s *site) removeAll(files ...string) {
	s.t.Helper()
	const ours = "--selector=app.kubernetes.io/name=hazelcast"
	left := func() string {
		return s.Kubectl("get", "-o=name", "hazelcasts,hazelcastendpoints,maps,wanreplications,wansyncs,pods,statefulsets,controllerrevisions") +
			s.Kubectl("get", "-o=name", "services,secrets,serviceaccounts,roles,rolebindings", ours) +
			s.Kubectl("get", "-o=name", "clusterroles,clusterrolebindings", ours+",lockstep.gitops/namespace="+s.Namespace)
	}
	require.Contains(s.t, left(), "clusterrole.rbac")
	s.awaitGreen(s.pushRemoval(files...))
	s.Await("nothing to be left", func() error {
		if names := strings.Fields(left()); len(names) > 0 {
			return fmt.Errorf("there are still %s", names)
		}
		return nil
	})
}
