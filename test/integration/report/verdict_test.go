package report_test

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const broken = "kind: [\n"

// playPod reports the one pod whose image leaves it to the test.
func (s *scene) playPod(ready bool) {
	s.t.Helper()
	var list corev1.PodList
	s.Eventually(func(c *assert.CollectT) {
		require.NoError(c, s.Client.List(s.t.Context(), &list, client.InNamespace(s.Namespace), client.MatchingLabels{"app": "played"}))
		require.Len(c, list.Items, 1)
		pod := &list.Items[0]
		if pod.Status = pods.Simulate(pod); !ready {
			for i := range pod.Status.Conditions[2:] {
				pod.Status.Conditions[2+i].Status = corev1.ConditionFalse
			}
			status := &pod.Status.ContainerStatuses[0]
			status.Ready, status.State = false, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
			status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}
		}
		require.NoError(c, s.Client.Status().Update(s.t.Context(), pod))
	})
}

var played = sample.Deployment("played", pods.Elsewhere)

// The app does not wait for health, and the verdict does.
func TestFailuresAtBuildApplyAndHealthAreRedAndTheLastRecovers(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	web := s.app("web", shortTimeout)
	s.AwaitReady(web)
	s.reportToGitea(gitea.Success)

	atBuild := s.push(rig.Files{"web/b.yaml": broken})
	assert.Contains(t, s.await(atBuild, gitea.Failure), "web: web/b.yaml:")
	atApply := s.push(rig.Files{"web/b.yaml": sample.Service("b", 99999)})
	assert.Regexp(t, `^web: web/b.yaml: Service/.*/b: .*99999`, s.await(atApply, gitea.Failure))
	atPull := s.push(rig.Files{"web/b.yaml": sample.Deployment("b", pods.NeverReady)})
	assert.Regexp(t, `^web: Deployment/.*/b: ImagePullBackOff: Back-off pulling image "never-ready", in pod b-`, s.await(atPull, gitea.Failure))
	assert.Contains(t, s.AwaitCondition(web, meta.HealthyCondition, metav1.ConditionFalse, "").Message, "ImagePullBackOff")

	last := s.push(rig.Files{"web/b.yaml": played})
	s.await(last, gitea.Failure)
	s.playPod(true)
	assert.Equal(t, "Live and healthy: web: 1 created, 1 deleted; deleted Deployment/"+s.Namespace+"/b", s.await(last, gitea.Success))

	for _, commit := range []string{atBuild, atApply, atPull} {
		s.assertVerdicts(commit, gitea.Failure)
	}
	s.assertVerdicts(last, gitea.Failure, gitea.Success)
	s.Eventually(func(c *assert.CollectT) {
		assert.Regexp(c, last[:7]+` +success +True .* Live and healthy: web`, s.Kubectl("get", "reports"))
	})
}

func TestAnImageWithoutItsTagIsRedLongBeforeTheTimeout(t *testing.T) {
	s := twoApps(t)
	s.push(rig.Files{"web/b.yaml": sample.Deployment("b", "'web:'")})
	assert.Regexp(t, `^web: Deployment/.*/b: InvalidImageName: `, s.await(s.commit, gitea.Failure))
}

func TestAHoldTurnsNoOtherAppsCommitRed(t *testing.T) {
	s := twoApps(t)
	emptied := s.push(rig.Files{"web/a.yaml": "# Nothing is left.\n"})
	assert.Contains(t, s.await(emptied, gitea.Failure), "web: Held 1 deletion")

	other := s.push(rig.Files{"db/a.yaml": sample.ConfigMap("db", "1")})
	assert.Contains(t, s.await(other, gitea.Success), "Live and healthy (1 app with held deletions): db")
	s.assertVerdicts(other, gitea.Success)

	s.Repo().Git("commit", "--allow-empty", "--message=Empty web", "--trailer="+v1alpha1.ApprovalTrailer)
	s.Repo().Git("push", "origin", "main")
	s.Repo().Poll()
	assert.Equal(t, "Live and healthy: web: ConfigMap/"+s.Namespace+"/web deleted", s.await(s.Repo().Git("rev-parse", "HEAD"), gitea.Success))
}

func TestOnlyTheNewestVerdictFollowsHealthAndSpecs(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": played, "late/a.yaml": sample.Deployment("late", pods.NeverReady)})
	web := s.app("web")
	s.playPod(true)
	s.reportToGitea(gitea.Success)
	s.Edit(web, func() { shortTimeout(&web.Spec) })
	s.AwaitObject(s.report, "to see the new spec", func() bool {
		// A verdict is stored before it is posted, so Posted alone may be the one before.
		verdict := s.report.Status.Commits[0]
		return s.report.Status.Apps[0].Generation == web.Generation && verdict.State == "success" && verdict.Posted == verdict.State
	})
	older := s.commit
	posts := len(s.Repo().StatusHistory(older))
	newest := s.push(rig.Files{"README.md": "two"})
	assert.Equal(t, "Nothing changed in this cluster", s.await(newest, gitea.Success))

	s.playPod(false)
	assert.Contains(t, s.await(newest, gitea.Failure), "CrashLoopBackOff: container main exits with 137 (OOMKilled)")
	s.playPod(true)
	s.await(newest, gitea.Success)

	late := s.app("late")
	s.await(newest, gitea.Pending)
	s.Edit(late, func() { late.Spec.Suspend = true })
	s.awaitStatusSaying(newest, statusName, "Waiting for late: it is suspended")
	s.Edit(late, func() { late.Spec.Suspend = false })
	s.Delete(late)
	s.await(newest, gitea.Success)

	assert.Len(t, s.Repo().StatusHistory(older), posts)
}

func TestAShortRelapseIsNoFailure(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": played})
	web := s.app("web", waiting)
	s.playPod(true)
	s.reportToGitea(gitea.Success)
	posts := len(s.Repo().StatusHistory(s.commit))

	s.playPod(false)
	s.AwaitCondition(web, meta.HealthyCondition, metav1.ConditionUnknown, "")
	s.Reconcile(s.report)
	assert.Len(t, s.Repo().StatusHistory(s.commit), posts)

	// Nor does it hold up a commit that has nothing to do with it.
	s.await(s.push(rig.Files{"README.md": "two"}), gitea.Success)
}

func TestAnAppThatWasBrokenIsCountedUntilACommitTouchesIt(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1"), "old/a.yaml": broken})
	s.AwaitReady(s.app("web"))
	s.app("old")
	s.reportToGitea(gitea.Failure)

	s.push(rig.Files{"web/a.yaml": sample.ConfigMap("a", "2")})
	assert.Equal(t, "Live and healthy (1 app already broken): web: ConfigMap/"+s.Namespace+"/a configured", s.await(s.commit, gitea.Success))

	// The error stays the same, but this commit is about that app.
	s.await(s.push(rig.Files{"old/a.yaml": broken + "# a try\n"}), gitea.Failure)
	s.lockstep.Restart()
	assert.Equal(t, "Nothing changed in this cluster (1 app already broken)", s.await(s.push(rig.Files{"README.md": "x"}), gitea.Success))
}

func TestNestedAppsCountAndABrokenSiblingDoesNotTaintTheirParent(t *testing.T) {
	s := prepare(t)
	child := func(name string, spec ...string) string { return sample.App(s.Namespace, source, name, spec...) }
	s.begin(rig.Files{"root/old.yaml": child("old"), "old/a.yaml": broken})
	s.app("root", waiting)
	assert.True(t, strings.HasPrefix(s.reportToGitea(gitea.Failure), "old: "))

	s.push(rig.Files{"root/mid.yaml": child("mid"), "mid/leaf.yaml": child("leaf"), "leaf/a.yaml": played})
	s.AwaitCondition(s.Object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "leaf"), meta.ReadyCondition, metav1.ConditionTrue, "")
	s.Reconcile(s.report)
	s.await(s.commit, gitea.Pending)
	s.assertVerdicts(s.commit)

	s.playPod(true)
	assert.Equal(t, "Live and healthy (1 app already broken): leaf, mid, root", s.await(s.commit, gitea.Success))
	s.assertVerdicts(s.commit, gitea.Success)
}

func TestAnAppBehindItsDependenciesIsPendingUntilTheyFail(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"a/x.yaml": sample.ConfigMap("a", "1"), "b/x.yaml": sample.ConfigMap("b", "1"), "c/x.yaml": sample.ConfigMap("c", "1")})
	s.app("a", waiting)
	s.app("b", dependsOn("a"))
	c := s.app("c", dependsOn("b"))
	s.reportToGitea(gitea.Success)

	s.push(rig.Files{"a/y.yaml": played, "b/x.yaml": sample.ConfigMap("b", "2"), "c/x.yaml": sample.ConfigMap("c", "2")})
	s.AwaitNotReady(c, meta.DependencyNotReadyReason)
	s.Reconcile(s.report)
	s.playPod(true)
	s.await(s.commit, gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)

	assert.True(t, strings.HasPrefix(s.await(s.push(rig.Files{"a/z.yaml": broken}), gitea.Failure), "a: "), "b and c are as Git wants them")
	s.AwaitNotReady(c, meta.DependencyNotReadyReason)
	s.push(rig.Files{"c/x.yaml": sample.ConfigMap("c", "3")})
	assert.Equal(t, "c: dependency '"+s.Namespace+"/b' is not ready", s.await(s.commit, gitea.Failure))

	// The fix also brings what was held up.
	s.push(nil, "a/z.yaml")
	s.awaitDescription("Live and healthy: a, c")
	s.assertVerdicts(s.commit, gitea.Success)
}

func TestAChildThatCannotDeleteItsObjectsTurnsTheCommitRed(t *testing.T) {
	s := prepare(t)
	s.Apply(sample.ServiceAccount("tenant"))
	s.Kubectl("create", "role", "tenant", "--resource=configmaps", "--verb=get,create,patch")
	s.Kubectl("create", "rolebinding", "tenant", "--role=tenant", "--serviceaccount="+s.Namespace+":tenant")
	s.begin(rig.Files{
		"root/a.yaml": sample.ConfigMap("a", "1"), "root/child.yaml": sample.App(s.Namespace, source, "child", "serviceAccountName: tenant"),
		"child/b.yaml": sample.ConfigMap("b", "1"),
	})
	s.app("root")
	s.reportToGitea(gitea.Success)

	assert.Contains(t, s.await(s.push(nil, "root/child.yaml"), gitea.Failure), "child: deleting ConfigMap/")
	s.assertVerdicts(s.commit, gitea.Failure)

	s.Kubectl("patch", "role", "tenant", "--type=json", `--patch=[{"op":"add","path":"/rules/0/verbs/-","value":"delete"}]`)
	s.await(s.commit, gitea.Success)
}
