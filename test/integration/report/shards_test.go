package report_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const shardKey = "sharding.fluxcd.io/key"

// inEitherShard runs a test with the apps in the Report's shard, and in another. Root
// is made already, waits for its objects, and passes its shard on to its children.
func inEitherShard(t *testing.T, files func(*scene) rig.Files, test func(*testing.T, *scene)) {
	t.Helper()
	t.Parallel()
	for name, shard := range map[string]string{"in the Report's shard": "own", "in another shard": "other"} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t)
			s.Start("--cluster-name=prod", "--watch-label-selector="+shardKey+"!=other")
			if shard == "other" {
				s.Start("--cluster-name=prod", "--watch-label-selector="+shardKey+"=other")
			}
			s.commit = s.Repo().Push(files(s))
			s.AwaitReady(s.Repo().GitRepository(source))
			s.Apply(sample.App(s.Namespace, source, "root", "wait: true", "suspend: true", "commonMetadata: {labels: {"+shardKey+": "+shard+"}}"))
			root := &kustomizev1.Kustomization{ObjectMeta: s.Meta("root")}
			s.Edit(root, func() { root.Labels, root.Spec.Suspend = map[string]string{shardKey: shard}, false })
			test(t, s)
		})
	}
}

func TestAChildThatWasBrokenDoesNotFailItsParentInAnyShardOrCommand(t *testing.T) {
	inEitherShard(t, func(s *scene) rig.Files {
		return rig.Files{"root/a.yaml": sample.ConfigMap("a", "1"), "root/old.yaml": sample.App(s.Namespace, source, "old"), "old/a.yaml": broken}
	}, func(t *testing.T, s *scene) {
		s.AwaitNotReady(&kustomizev1.Kustomization{ObjectMeta: s.Meta("old")}, meta.BuildFailedReason)
		assert.Regexp(t, `^old: old/a.yaml:`, s.reportToGitea(gitea.Failure))

		s.push(rig.Files{"root/a.yaml": sample.ConfigMap("a", "2")})
		assert.Regexp(t, `^Live and healthy \(1 app already broken\): root\b`, s.await(s.commit, gitea.Success))
		s.assertVerdicts(s.commit, gitea.Success)

		waited := s.Run("wait", "--namespace", s.Namespace, "--commit", s.commit)
		assert.Zero(t, waited.ExitCode, waited.Stderr)
		assert.Equal(t, map[string]string{"root": "Healthy", "old": "Failed"}, s.appStates())

		// Without a Report any broken app fails the commit, but only in its own name.
		s.Delete(s.report)
		s.AwaitGone(s.report)
		waited = s.Run("wait", "--namespace", s.Namespace, "--commit", s.commit)
		assert.Equal(t, 2, waited.ExitCode)
		assert.Contains(t, waited.Stderr, "old/a.yaml")
		assert.NotContains(t, waited.Stderr, "root")
	})
}

// appStates returns what `lockstep status` says of a root and its children.
func (s *scene) appStates() map[string]string {
	s.t.Helper()
	type item struct {
		Name, State string
		Children    []item
	}
	var status struct{ Apps []item }
	require.NoError(s.t, json.Unmarshal([]byte(s.Run("status", "--namespace", s.Namespace, "--output=json").Stdout), &status))
	require.Len(s.t, status.Apps, 1)
	states := map[string]string{}
	for _, app := range append(status.Apps[0].Children, status.Apps[0]) {
		states[app.Name] = app.State
	}
	return states
}

func TestAnApplyThatFailsForAMomentIsNoFailureInAnyShard(t *testing.T) {
	// grace is how long an apply may fail before its commit is red.
	const grace = 3 * time.Second
	inEitherShard(t, func(*scene) rig.Files {
		return rig.Files{"root/a.yaml": sample.ConfigMap("a", "1")}
	}, func(_ *testing.T, s *scene) {
		root := &kustomizev1.Kustomization{ObjectMeta: s.Meta("root")}
		s.AwaitReady(root)
		s.reportToGitea(gitea.Success)

		// On a busy machine the moment may last too long, and the commit is rightly red.
		s.Await("a failure that is over within the grace", func() error {
			account := "late-" + s.commit[:7]
			s.commit = s.Repo().Push(rig.Files{"root/pod.yaml": podWithAccount(account)})
			began := time.Now()
			s.Repo().Poll()
			s.AwaitNotReady(root, meta.ReconciliationFailedReason)
			s.Reconcile(s.report)
			s.Apply(sample.ServiceAccount(account))
			s.RequestReconcile(root)
			s.AwaitObject(root, "to get over it", func() bool { return !apimeta.IsStatusConditionFalse(root.Status.Conditions, meta.ReadyCondition) })
			lasted := time.Since(began)
			if s.await(s.commit, gitea.Success); lasted >= grace {
				return fmt.Errorf("it lasted %s", lasted)
			}
			return nil
		})
		s.assertVerdicts(s.commit, gitea.Success)
	})
}

// podWithAccount is refused until the ServiceAccount of its name exists.
func podWithAccount(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %[1]s}, spec: {serviceAccountName: %[1]s, containers: [{name: main, image: web}]}}", name)
}

func TestAFailureHasTheSameDescriptionInAnyShard(t *testing.T) {
	stays := sample.ConfigMap("a", "1")
	failures := []struct{ manifest, begins string }{
		{broken, "web: web/a.yaml:1: "},
		{sample.Service("a", 99999) + stays, "web: web/a.yaml: Service/NS/a: "},
		{sample.Job("a", pods.Fail) + stays, "web: Job/NS/a: "},
		{"# Nothing is left.\n", "web: Held 2 deletions, as it renders nothing"},
	}
	varying := regexp.MustCompile(`pod a-\w+|\b[0-9a-f]{12,}`)
	results := make(chan []string, 2)
	t.Cleanup(func() {
		if len(results) == cap(results) {
			inOneShard, inTheOther := <-results, <-results
			assert.Equal(t, inOneShard, inTheOther)
		}
	})
	inEitherShard(t, func(s *scene) rig.Files {
		return rig.Files{"root/web.yaml": sample.App(s.Namespace, source, "web", "wait: true"), "web/a.yaml": stays}
	}, func(t *testing.T, s *scene) {
		s.AwaitReady(&kustomizev1.Kustomization{ObjectMeta: s.Meta("root")})
		s.reportToGitea(gitea.Success)

		var descriptions []string
		for _, failure := range failures {
			s.push(rig.Files{"web/a.yaml": failure.manifest})
			description := varying.ReplaceAllString(strings.ReplaceAll(s.await(s.commit, gitea.Failure), s.Namespace, "NS"), "…")
			assert.True(t, strings.HasPrefix(description, failure.begins), description)
			descriptions = append(descriptions, description)
		}
		results <- descriptions
	})
}

func TestACommitAnswersForAnAppOfAnotherSourceInAnotherShard(t *testing.T) {
	s := prepare(t)
	s.Start("--cluster-name=prod", "--watch-label-selector="+shardKey+"=other")
	other := s.NewRepo()
	other.Push(rig.Files{"web/a.yaml": strings.Replace(sample.Service("web", 1), "port: 1", "port: ${value}", 1)})
	other.GitRepository("other")
	port := func(value string) rig.Files { return rig.Files{"vars/a.yaml": sample.ConfigMap("vars", value)} }
	s.begin(port("80"), "--watch-label-selector="+shardKey+"!=other")
	s.AwaitReady(s.app("vars"))
	web := s.App("other", "web", reading("vars"), func(s *spec) { s.Suspend = true })
	s.Edit(web, func() { web.Labels, web.Spec.Suspend = map[string]string{shardKey: "other"}, false })
	s.AwaitReady(web)
	s.reportToGitea(gitea.Success)

	assert.Regexp(t, `^vars: Kustomization/\S+/web: fails with this change`, s.await(s.push(port("99999")), gitea.Failure))
	s.assertVerdicts(s.commit, gitea.Failure)
	s.await(s.push(port("81")), gitea.Success)
	service := &corev1.Service{ObjectMeta: s.Meta("web")}
	s.Get(service)
	assert.EqualValues(t, 81, service.Spec.Ports[0].Port)
	// Its render stays the same, so only the answer to a request can tell that it has read this.
	s.await(s.push(rig.Files{"vars/a.yaml": sample.ConfigMap("vars", "81", "force: enabled")}), gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)
}
