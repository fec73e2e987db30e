package report_test

import (
	"fmt"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func (s *scene) configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: s.Meta(name)}
}

func (s *scene) valueOf(name string) string {
	s.t.Helper()
	live := s.configMap(name)
	s.Get(live)
	return live.Data["value"]
}

func (s *scene) kustomization(name string) *kustomizev1.Kustomization {
	return &kustomizev1.Kustomization{ObjectMeta: s.Meta(name)}
}

func reading(name string) func(*spec) {
	return func(s *spec) {
		s.PostBuild = &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "ConfigMap", Name: name}}}
	}
}

func readsFrom(name string) string {
	return "postBuild: {substituteFrom: [{kind: ConfigMap, name: " + name + "}]}"
}

// twinSource is a GitRepository of the scene's repository, under another name.
func (s *scene) twinSource(name string) string {
	s.t.Helper()
	spec := s.Kubectl("get", "gitrepository", source, "--output=jsonpath={.spec}")
	return fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: %s}, spec: %s}", name, spec)
}

func TestAChangeThatAMarkKeepsOutIsRedUntilItIsLiveOrReverted(t *testing.T) {
	const mark = "kustomize.toolkit.fluxcd.io/reconcile"
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "one"), "web/b.yaml": sample.ConfigMap("b", "one")})
	web, marked := s.app("web"), s.configMap("a")
	s.reportToGitea(gitea.Success)

	// To Lockstep this is as at an upgrade: it finds the mark, and has no note of it.
	s.lockstep.Stop()
	s.Edit(marked, func() { marked.Annotations, marked.Data["value"] = map[string]string{mark: "disabled"}, "by hand" })
	s.lockstep.Restart()
	s.Reconcile(web)
	s.assertVerdicts(s.commit, gitea.Success)
	s.lockstep.Stop()
	s.commit = s.Repo().Push(rig.Files{"web/b.yaml": sample.ConfigMap("b", "two")})
	s.lockstep.Restart()
	s.Repo().Poll()
	s.await(s.commit, gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)

	s.push(rig.Files{"web/a.yaml": sample.ConfigMap("a", "two")})
	assert.Equal(t, "web: ConfigMap/"+s.Namespace+"/a is not changed: it is marked by hand with "+mark+": disabled", s.await(s.commit, gitea.Failure))
	s.lockstep.Restart()
	s.Reconcile(web)
	assert.Equal(t, map[string]string{"web": "Failed"}, s.appStates())
	s.assertVerdicts(s.commit, gitea.Failure)

	s.await(s.push(rig.Files{"web/a.yaml": sample.ConfigMap("a", "one")}), gitea.Success)
	assert.Equal(t, "by hand", s.valueOf("a"))

	s.await(s.push(rig.Files{"web/a.yaml": sample.ConfigMap("a", "three")}), gitea.Failure)
	s.Edit(marked, func() { marked.Annotations = nil })
	s.await(s.commit, gitea.Success)
	assert.Equal(t, "three", s.valueOf("a"))
}

func TestACommitIsGreenOnlyOnceItsVariablesAreLiveAlongAChain(t *testing.T) {
	inEitherShard(t, func(s *scene) rig.Files {
		child := func(name string, spec ...string) string { return sample.App(s.Namespace, source, name, spec...) }
		return rig.Files{
			"root/apps.yaml":  child("last", readsFrom("derived")) + child("middle", readsFrom("settings")) + child("settings"),
			"settings/a.yaml": sample.ConfigMap("settings", "good"),
			"middle/a.yaml":   sample.ConfigMap("derived", "${value}"),
			"last/a.yaml":     sample.Deployment("played", "${value}"),
		}
	}, func(t *testing.T, s *scene) {
		s.AwaitReady(s.kustomization("root"))
		s.reportToGitea(gitea.Success)
		for _, name := range []string{"middle", "last"} {
			for _, event := range s.Events(s.kustomization(name)) {
				assert.NotEqual(t, meta.BuildFailedReason, event.Reason, "the same commit brings the variables")
			}
		}

		since := s.Mark()
		s.await(s.push(rig.Files{"README.md": "x"}), gitea.Success)
		assert.Len(t, s.Requests(since).On("configmaps").Named("settings", "derived"), 2, "each is read once for a commit")

		s.push(rig.Files{"settings/a.yaml": sample.ConfigMap("settings", pods.Elsewhere)})
		s.AwaitCondition(s.kustomization("last"), meta.HealthyCondition, metav1.ConditionUnknown, "")
		s.Reconcile(s.report)
		s.assertVerdicts(s.commit)

		s.push(rig.Files{"settings/a.yaml": sample.ConfigMap("settings", "better")})
		assert.Regexp(t, "last, middle, settings$", s.await(s.commit, gitea.Success))
		assert.Equal(t, "better", s.Kubectl("get", "deployment", "played", "--output=jsonpath={.spec.template.spec.containers[0].image}"))
	})
}

func TestVariablesReachAReaderThatWentFirstOrHasAnotherSource(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{
		"root/a.yaml":     sample.ConfigMap("used", "${value:=none}") + sample.App(s.Namespace, source, "settings"),
		"settings/a.yaml": sample.ConfigMap("settings", "one"), "far/a.yaml": sample.Service("far", 80) + sample.ConfigMap("far-${value}", "x"),
	})
	s.app("root", reading("settings"), func(s *spec) { s.PostBuild.SubstituteFrom[0].Optional = true })
	s.reportToGitea(gitea.Success)
	assert.Equal(t, "one", s.valueOf("used"))
	s.Repo().Git("push", "origin", "main:frozen")
	s.Apply(s.twinSource("frozen"))
	s.Kubectl("patch", "gitrepository", "frozen", "--type=merge", `--patch={"spec": {"ref": {"branch": "frozen"}}}`)
	s.AwaitReady(s.Object("source.toolkit.fluxcd.io/v1", "GitRepository", "frozen"))
	s.AwaitReady(s.App("frozen", "far", reading("settings")))

	s.await(s.push(rig.Files{"settings/a.yaml": sample.ConfigMap("settings", "two")}), gitea.Success)
	assert.Equal(t, "two", s.valueOf("used"))
	assert.True(t, s.Exists(s.configMap("far-two")))

	s.push(rig.Files{"settings/a.yaml": sample.ConfigMap("settings", "No_Name")})
	assert.Regexp(t, `^settings: Kustomization/.*/far: fails with this change`, s.await(s.commit, gitea.Failure))
	s.assertVerdicts(s.commit, gitea.Failure)
	s.await(s.push(rig.Files{"settings/a.yaml": sample.ConfigMap("settings", "three")}), gitea.Success)
	assert.True(t, s.Exists(s.configMap("far-three")))
}

func TestAVariableThatFeedsItselfComesToRest(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("loop", "${value}x")})
	s.Apply(sample.ConfigMap("loop", "x"))
	s.app("web", reading("loop"))
	s.lockstep.AwaitLog("VariableLoop")
	assert.Less(t, len(s.valueOf("loop")), 50)
}

func TestADeletionCountsWhenTheObjectIsGone(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{
		"web/stays.yaml": sample.ConfigMap("stays", "x"), "web/a.yaml": sample.ConfigMap("a", "x"),
		"web/child.yaml": sample.App(s.Namespace, source, "child", "timeout: 30s"), "child/b.yaml": sample.ConfigMap("b", "x"),
	})
	web, child := s.app("web", shortTimeout), s.kustomization("child")
	s.reportToGitea(gitea.Success)
	own, ofChild := s.configMap("a"), s.configMap("b")
	for _, stuck := range []*corev1.ConfigMap{own, ofChild} {
		s.Edit(stuck, func() { stuck.Finalizers = []string{"example.com/hold"} })
	}

	first := s.push(nil, "web/a.yaml")
	assert.Contains(t, s.AwaitCondition(web, v1alpha1.LiveCondition, metav1.ConditionUnknown, v1alpha1.TerminatingReason).Message, "example.com/hold")
	s.await(first, gitea.Pending)
	s.push(nil, "web/child.yaml", "child")
	s.AwaitProgress(child, "example.com/hold")
	s.lockstep.Restart()
	assert.Regexp(t, `timeout after 30s waiting for ConfigMap/.*example.com/hold`, s.await(s.commit, gitea.Failure))
	assert.Contains(t, s.AwaitNotReady(child, meta.PruneFailedReason).Message, "example.com/hold")
	for _, status := range s.Repo().StatusHistory(s.commit) {
		assert.NotEqual(t, gitea.Success, status.State)
	}

	for _, stuck := range []*corev1.ConfigMap{own, ofChild} {
		s.Edit(stuck, func() { stuck.Finalizers = nil })
	}
	s.await(s.commit, gitea.Success)
	assert.False(t, s.Exists(own) || s.Exists(ofChild))
}

func TestACommitThatRemovesAChildListsItsObjects(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "x"), "web/child.yaml": sample.App(s.Namespace, source, "child"), "child/b.yaml": sample.ConfigMap("b", "x")})
	s.app("web")
	s.AwaitReady(s.kustomization("child"))
	s.reportToGitea(gitea.Success)
	s.await(s.push(nil, "web/child.yaml", "child"), gitea.Success)
	s.Get(s.report)
	assert.Contains(t, fmt.Sprint(s.report.Status.Commits[0].Outcomes), "ConfigMap/"+s.Namespace+"/b deleted")
}

func TestAChildsSourceThatNamesNothingIsRedAtOnceUnlessTheCommitBringsIt(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{
		"root/a.yaml": sample.ConfigMap("a", "1"), "sources/b.yaml": sample.ConfigMap("b", "1"),
		"child/c.yaml": sample.ConfigMap("c", "1"), "first/d.yaml": sample.ConfigMap("d", "1"),
	})
	s.app("root")
	s.app("first", waiting)
	s.app("sources", dependsOn("first"))
	s.reportToGitea(gitea.Success)

	s.push(rig.Files{"root/child.yaml": sample.App(s.Namespace, "tpyo", "child")})
	assert.Regexp(t, `^root: Kustomization/.*/child: source GitRepository/.*/tpyo not found`, s.await(s.commit, gitea.Failure))

	// The source comes only once a pod is ready.
	late := sample.App(s.Namespace, "late", "child")
	s.push(rig.Files{"root/child.yaml": late, "sources/late.yaml": s.twinSource("late"), "first/pod.yaml": played})
	s.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, s.Kubectl("get", "kustomization", "root", "--output=jsonpath={.status.conditions[*].message}"), "late not found")
	})
	s.Reconcile(s.report)
	s.playPod(true)
	s.await(s.commit, gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)

	s.push(rig.Files{"root/other.yaml": sample.App(s.Namespace, "late", "nowhere")})
	s.RequestReconcile(s.Object("source.toolkit.fluxcd.io/v1", "GitRepository", "late"))
	assert.Contains(t, s.await(s.commit, gitea.Failure), "nowhere")
}
