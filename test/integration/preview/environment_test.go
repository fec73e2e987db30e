package preview_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func (s *scene) inside(pr *pull, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespaceOf(pr).Name, Name: name}
}

// awaitValue waits until the environment's ConfigMap "a" holds a value.
func (s *scene) awaitValue(pr *pull, value string) {
	s.t.Helper()
	live := &corev1.ConfigMap{ObjectMeta: s.inside(pr, "a")}
	s.AwaitObject(live, "to hold "+value, func() bool { return live.Data["value"] == value })
}

func (s *scene) close(pr *pull) {
	s.t.Helper()
	require.NoError(s.t, s.Repo().Gitea().ClosePull(s.t.Context(), pr.number))
	s.Reconcile(s.preview)
}

// assertNothingLeft waits until all that was made for environments is gone.
func (s *scene) assertNothingLeft() {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) {
		assert.Empty(c, s.Kubectl("get", "namespaces,kustomizations,gitrepositories,serviceaccounts", "--output=name", "--selector=lockstep.gitops/preview="+s.preview.Name))
	})
}

func TestAnEnvironmentFollowsItsPullRequestAndGoesWithIt(t *testing.T) {
	s := prepare(t)
	s.Apply(sample.Secret("registry", "pull-me"))
	s.begin(rig.Files{
		"web/a.yaml":  sample.InNamespace("prod", sample.ConfigMap("a", "${TEAM} ${PR_NUMBER} ${PR_COMMIT}")),
		"web/ns.yaml": sample.Namespace("prod") + sample.Namespace("other"), "web/web.yaml": sample.Deployment("web", "web"),
	})
	s.previewEnvironments(envSpec{
		URL: "https://pr-${PR_NUMBER}.example.com", Substitute: map[string]string{"TEAM": "shop"}, Secrets: []string{"registry"},
		Quota: corev1.ResourceList{"pods": resource.MustParse("5")},
	})
	pr := s.open(rig.Files{"web/b.yaml": sample.ConfigMap("b", "1")})
	s.sync(pr)

	s.awaitComment(pr, pr.head[:7]+" is healthy: <https://pr-1.example.com>")
	s.awaitValue(pr, "shop 1 "+pr.head)
	namespace, copied, quota := s.namespaceOf(pr), &corev1.Secret{ObjectMeta: s.inside(pr, "registry")}, &corev1.ResourceQuota{ObjectMeta: s.inside(pr, "lockstep-preview")}
	s.Get(namespace)
	s.Get(copied)
	s.Get(quota)
	assert.Equal(t, "baseline", namespace.Labels["pod-security.kubernetes.io/enforce"])
	assert.Equal(t, "pull-me", string(copied.Data["value"]))
	assert.EqualValues(t, 5, quota.Spec.Hard.Pods().Value())

	writes, mark := s.forgeWrites(), s.Mark()
	s.lockstep.Restart()
	s.Reconcile(s.preview)
	assert.Equal(t, writes, s.forgeWrites())
	assert.Empty(t, s.Requests(mark).On("namespaces", "secrets", "roles", "rolebindings", "resourcequotas", "serviceaccounts").Writes())

	s.Edit(s.preview, func() {
		s.preview.Spec.Environment.Timeout.Duration, s.preview.Spec.Environment.Secrets = 30*time.Second, nil
	})
	s.AwaitGone(copied)
	s.commitTo(pr, rig.Files{"web/web.yaml": sample.Deployment("web", pods.NeverReady)}, "web/b.yaml")
	s.sync(pr)
	assert.Contains(t, s.awaitComment(pr, pr.head[:7]+" has failed"), "ImagePullBackOff")
	s.awaitValue(pr, "shop 1 "+pr.head)
	s.AwaitGone(&corev1.ConfigMap{ObjectMeta: s.inside(pr, "b")})

	s.forge.Break()
	s.close(pr)
	s.AwaitNotReady(s.preview, "ForgeFailed")
	s.Get(namespace)
	assert.Nil(t, namespace.DeletionTimestamp, "an error removes nothing")

	s.lockstep.Kill()
	s.forge.Mend()
	s.lockstep.Restart()
	s.awaitComment(pr, "has been removed")
	s.assertNothingLeft()
	s.AwaitObject(s.preview, "to forget the pull request", func() bool { return len(s.preview.Status.PullRequests) == 0 })
}

func TestFiltersChooseThePullRequests(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	open := func(request gitea.Pull) *pull {
		request.Title = "A change"
		return s.openAs(s.branch(rig.Files{"README.md": "x"}), request)
	}
	open(gitea.Pull{})
	draft, chosen := open(gitea.Pull{Draft: true, Labels: []string{"preview"}}), open(gitea.Pull{Labels: []string{"preview", "other"}})
	s.previewEnvironments(envSpec{Filter: v1alpha1.Filter{Labels: []string{"preview"}, BaseBranch: "release"}})
	assert.Empty(t, s.preview.Status.PullRequests)

	s.Edit(s.preview, func() { s.preview.Spec.Environment.Filter.BaseBranch = "" })
	s.awaitValue(chosen, "1")
	s.Get(s.preview)
	assert.Len(t, s.preview.Status.PullRequests, 1)

	require.NoError(t, s.Repo().Gitea().SetLabels(t.Context(), chosen.number, "other"))
	s.Edit(s.preview, func() { s.preview.Spec.Environment.Filter.Drafts = true })
	s.awaitValue(draft, "1")
	s.AwaitGone(s.namespaceOf(chosen))
	s.AwaitObject(s.preview, "to be done with the first", func() bool { return len(s.preview.Status.PullRequests) == 1 })

	// A Preview that has lost its status still knows what is its own.
	s.lockstep.Kill()
	s.Kubectl("patch", "preview", s.preview.Name, "--subresource=status", "--type=merge", `--patch={"status":{"pullRequests":null}}`)
	s.Delete(s.preview)
	s.lockstep.Restart()
	s.AwaitGone(s.preview)
	s.assertNothingLeft()
}

func TestEachCommitWaitsForItsChecks(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	s.previewEnvironments(envSpec{RequiredChecks: []string{"image"}})
	pr := s.open(rig.Files{"web/a.yaml": sample.ConfigMap("a", "2")})
	check := func(state gitea.State) {
		require.NoError(t, s.Repo().Gitea().PostStatus(t.Context(), pr.head, gitea.Status{Context: "image", State: state}))
		s.sync(pr)
	}

	check(gitea.Pending)
	s.awaitComment(pr, "waiting for `the check image`")
	assert.False(t, s.Exists(s.namespaceOf(pr)))
	check(gitea.Success)
	s.awaitValue(pr, "2")
	s.awaitComment(pr, "is healthy")

	deployed := pr.head
	s.commitTo(pr, rig.Files{"web/a.yaml": sample.ConfigMap("a", "3")})
	check(gitea.Failure)
	s.awaitComment(pr, deployed[:7]+" is healthy. The newest commit is waiting for `the check image, which has failed`")
	check(gitea.Success)
	s.awaitValue(pr, "3")
}

func TestOverTheLimitNewOnesWaitUntilOneClosesOrExpires(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	early := s.openAs(s.branch(rig.Files{"README.md": "1"}), gitea.Pull{Title: "Labelled late"})
	holder := s.openAs(s.branch(rig.Files{"README.md": "2"}), gitea.Pull{Title: "First in", Labels: []string{"preview"}})
	s.previewEnvironments(envSpec{Limit: 1, Filter: v1alpha1.Filter{Labels: []string{"preview"}}})
	s.awaitComment(holder, "is healthy")

	require.NoError(t, s.Repo().Gitea().SetLabels(t.Context(), early.number, "preview"))
	s.sync(early)
	s.awaitComment(early, "a free place: the limit is 1")
	assert.Equal(t, v1alpha1.Healthy, s.entry(holder).Environment.Phase)

	s.close(holder)
	s.awaitComment(early, "is healthy")
	assert.False(t, s.Exists(s.namespaceOf(holder)))

	s.Edit(s.preview, func() { s.preview.Spec.Environment.Lifetime.Duration = 2 * time.Second })
	s.awaitComment(early, "has expired")
	s.Edit(s.preview, func() { s.preview.Spec.Environment.Lifetime.Duration = time.Hour })
	s.sync(early)
	s.assertNothingLeft()

	s.commitTo(early, rig.Files{"README.md": "3"})
	s.sync(early)
	s.awaitComment(early, "is healthy")
}

func TestANamespaceThatWillNotGoIsNamedAndFreesItsPlace(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [example.com/held]}}"})
	s.previewEnvironments(envSpec{Limit: 1, Timeout: metav1.Duration{Duration: 30 * time.Second}})
	stuck := s.open(rig.Files{"README.md": "1"})
	s.sync(stuck)
	s.awaitComment(stuck, "is healthy")
	s.close(stuck)

	next := s.open(rig.Files{"README.md": "2"})
	s.sync(next)

	s.awaitComment(next, "is healthy")
	s.Get(s.preview)
	assert.Regexp(t, "is stuck terminating: .*example.com/held", s.entry(stuck).Error)
}

func TestANamespaceGoesAsSoonAsItsSlowPodHas(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	s.previewEnvironments(envSpec{Timeout: metav1.Duration{Duration: 30 * time.Second}})
	pr := s.open(rig.Files{"README.md": "1"})
	s.sync(pr)
	s.awaitComment(pr, "is healthy")
	inside := "--namespace=" + s.namespaceOf(pr).Name
	// Without a node, the pod would count as failed at once, and its grace period for nothing.
	s.Kubectl(inside, "run", "slow", "--image=web", `--overrides={"metadata": {"finalizers": ["example.com/held"]},
		"spec": {"nodeName": "none", "terminationGracePeriodSeconds": 7200}}`)
	s.close(pr)
	s.Eventually(func(c *assert.CollectT) {
		s.Get(s.preview)
		assert.Contains(c, s.entry(pr).Error, "is stuck terminating: pod slow has not ended")
	})

	s.Kubectl(inside, "delete", "pod", "slow", "--force", "--wait=false")
	s.Kubectl(inside, "patch", "pod", "slow", `--patch={"metadata": {"finalizers": null}}`)

	s.awaitComment(pr, "has been removed")
}
