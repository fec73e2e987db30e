package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// pinned declares the source "other", which follows a branch of the scene's repository.
func (s *scene) pinned(branch string) rig.Files {
	s.t.Helper()
	return rig.Files{"sources/other.yaml": strings.Replace(s.twinSource("other"), `"branch":"main"`, `"branch":"`+branch+`"`, 1)}
}

func TestACommitAnswersForTheAppsOfASourceThatItMoves(t *testing.T) {
	s := prepare(t)
	stays := sample.ConfigMap("first", "0") + sample.ConfigMap("second", "0")
	branch := func(name string, files rig.Files, remove ...string) {
		s.Repo().Push(files, remove...)
		s.Repo().Git("push", "origin", "main:"+name)
	}
	branch("one", rig.Files{"web/a.yaml": stays + sample.ConfigMap("web", "one")})
	branch("bad", rig.Files{"web/b.yaml": sample.App(s.Namespace, "other", "inner"), "inner/a.yaml": sample.Job("migrate", pods.Fail)})
	branch("two", rig.Files{"web/a.yaml": stays + sample.ConfigMap("web", "two")}, "web/b.yaml")
	s.begin(rig.Files{"apps/web.yaml": sample.App(s.Namespace, "other", "web")})
	s.push(s.pinned("one"))
	s.AwaitReady(s.app("sources"))
	s.app("apps")
	s.reportToGitea(gitea.Success)

	bad := s.push(s.pinned("bad"))
	assert.Regexp(t, `^sources: Kustomization/.*/inner: fails with this change`, s.await(bad, gitea.Failure))
	s.assertVerdicts(bad, gitea.Failure)
	// A commit that gives the apps nothing new is not blamed for them.
	relabelled := s.pinned("bad")
	relabelled["sources/other.yaml"] = strings.Replace(relabelled["sources/other.yaml"], "name: other", "name: other, labels: {team: a}", 1)
	s.await(s.push(relabelled), gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)
	s.await(s.push(s.pinned("two")), gitea.Success)
	assert.Equal(t, "two", s.valueOf("web"))
	s.assertVerdicts(s.commit, gitea.Success)

	s.command(0, "suspend", "web")
	s.push(s.pinned("one"))
	s.awaitDescription("sources: Kustomization/" + s.Namespace + "/web: it is suspended, and gets this change when it is resumed")
	s.command(0, "resume", "web")
	s.await(s.commit, gitea.Success)
	assert.Equal(t, "one", s.valueOf("web"))
}

func TestACommitAnswersForAChildOfAnotherSourceThatItAdds(t *testing.T) {
	s := prepare(t)
	other := s.NewRepo()
	other.Push(rig.Files{"web/a.yaml": sample.Job("migrate", pods.Fail), "parked/a.yaml": sample.ConfigMap("parked", "0")})
	other.GitRepository("other")
	s.family(rig.Files{})

	s.push(rig.Files{"root/parked.yaml": sample.App(s.Namespace, "other", "parked", "suspend: true")})
	s.awaitStatusSaying(s.commit, statusName, "/parked: it is suspended")

	// The child does not wait for its Job, and so is Ready.
	added := s.push(rig.Files{"root/web.yaml": sample.App(s.Namespace, "other", "web")})
	assert.Regexp(t, `^root: Kustomization/.*/web: .*Job/.*/migrate`, s.await(added, gitea.Failure))
	s.assertVerdicts(added, gitea.Failure)

	// A Gate must not take the next commit for proof that the child works.
	assert.Contains(t, s.await(s.push(rig.Files{"root/b.yaml": sample.ConfigMap("three", "0")}), gitea.Success), "(an earlier commit was not green)")
	s.await(s.push(nil, "root/parked.yaml", "root/web.yaml"), gitea.Success)
	assert.NotContains(t, s.await(s.push(rig.Files{"root/b.yaml": sample.ConfigMap("three", "1")}), gitea.Success), "(")
}

func TestACommitAnswersForAnAppThatItHadAffectedJustBeforeACrash(t *testing.T) {
	s := prepare(t)
	d := s.beginBehindDam([]string{"vars"})
	other := s.NewRepo()
	other.Push(rig.Files{"web/a.yaml": strings.Replace(sample.Service("web", 1), "port: 1", "port: ${value}", 1)})
	other.GitRepository("other")
	s.AwaitReady(s.App("other", "web", reading("vars")))

	// The Service is written after the ConfigMap.
	d.part.Store(new("/services/last"))
	s.push(rig.Files{"vars/a.yaml": sample.ConfigMap("vars", "99999") + sample.Service("last", 80)})
	s.Eventually(func(c *assert.CollectT) { assert.Positive(c, d.held.Load()) })
	s.lockstep.Kill()
	d.open()
	s.lockstep.Restart()
	assert.Regexp(t, `^vars: Kustomization/\S+/web: fails with this change`, s.await(s.commit, gitea.Failure))
	s.assertVerdicts(s.commit, gitea.Failure)
}

func TestATenantsOwnTroubleFailsNoCommitOfItsParent(t *testing.T) {
	s := prepare(t)
	other := s.NewRepo()
	other.Push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "0"), "api/a.yaml": sample.ConfigMap("api", "0")})
	other.GitRepository("other")
	api := func(more ...string) rig.Files {
		return rig.Files{"root/api.yaml": sample.App(s.Namespace, "other", "api", append(more, "dependsOn: [{name: web}]")...)}
	}
	files := api()
	files["root/web.yaml"] = sample.App(s.Namespace, "other", "web")
	s.family(files)
	first := s.commit

	other.Push(rig.Files{"web/a.yaml": broken})
	other.Poll()
	s.AwaitNotReady(s.kustomization("web"), meta.BuildFailedReason)
	s.await(s.push(rig.Files{"root/b.yaml": sample.ConfigMap("three", "0")}), gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)
	s.assertVerdicts(first, gitea.Success)
	s.await(s.push(rig.Files{"root/web.yaml": strings.Replace(files["root/web.yaml"], "name: web", "name: web\n  labels: {team: a}", 1)}), gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)
	assert.Regexp(t, `^root: Kustomization/.*/web: web/a.yaml:`, s.await(s.push(rig.Files{"root/web.yaml": sample.App(s.Namespace, "other", "web", "force: true")}), gitea.Failure))

	s.command(0, "suspend", "web")
	other.Push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "1")})
	other.Poll()
	s.awaitStatusSaying(s.push(api("force: true")), statusName, "/api: it waits for something that is suspended")
	s.command(0, "resume", "web")
	s.await(s.commit, gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)
}

func TestAChangeToTheRefOfASourceWaitsForItsGate(t *testing.T) {
	s := prepare(t)
	for _, branch := range []string{"one", "two"} {
		s.Repo().Push(rig.Files{"web/a.yaml": sample.ConfigMap("web", branch)})
		s.Repo().Git("push", "origin", "main:"+branch)
	}
	s.begin(rig.Files{"apps/web.yaml": sample.App(s.Namespace, "other", "web")})
	s.push(s.pinned("one"))
	s.AwaitReady(s.app("sources"))
	s.app("apps")
	s.reportToGitea(gitea.Success)
	gated := func(rules string) {
		s.Apply(strings.Replace(gateWith(rules), "name: "+source, "name: other", 1))
	}
	gated("manual: true")
	s.AwaitReady(&v1alpha1.Gate{ObjectMeta: s.Meta("gate")})

	const waits = "/other: its Gate gate has yet to admit a commit of its branch"
	s.awaitStatusSaying(s.push(s.pinned("two")), statusName, waits)
	s.await(s.push(s.pinned("one")), gitea.Success)

	tagged := s.pinned("one")
	tagged["sources/other.yaml"] = strings.Replace(tagged["sources/other.yaml"], `"branch":"one"`, `"semver":"*"`, 1)
	assert.Contains(t, s.await(s.push(tagged), gitea.Failure), "it follows no branch, so its Gate gate keeps it at its commit")

	s.awaitStatusSaying(s.push(s.pinned("two")), statusName, waits)
	assert.Equal(t, "one", s.valueOf("web"))
	gated("manual: false")
	s.await(s.commit, gitea.Success)
	assert.Equal(t, "two", s.valueOf("web"))
	s.assertVerdicts(s.commit, gitea.Success)
}

func TestTheDeletionOfASourceIsRedIfAnAppStillUsesIt(t *testing.T) {
	s := prepare(t)
	s.family(rig.Files{"web/a.yaml": sample.ConfigMap("web", "0"), "sources/stays.yaml": sample.ConfigMap("stays", "0")})
	s.Repo().Git("push", "origin", "main:one")
	tenant := s.pinned("one")
	tenant["root/sources.yaml"] = sample.App(s.Namespace, source, "sources")
	tenant["root/web.yaml"] = sample.App(s.Namespace, "other", "web")
	s.await(s.push(tenant), gitea.Success)

	for _, removed := range []string{"sources/other.yaml", "root/sources.yaml"} {
		assert.Regexp(t, `/web: it still uses GitRepository/\S+/other, which is deleted`, s.await(s.push(nil, removed), gitea.Failure))
		s.assertVerdicts(s.commit, gitea.Failure)
		s.await(s.push(tenant), gitea.Success)
		s.AwaitReady(s.kustomization("web"))
	}
	s.await(s.push(nil, "sources/other.yaml", "root/web.yaml"), gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)
}

func TestToRenameATenantsSourceFailsNoneOfTheAppsThatTheTenantMovesAlong(t *testing.T) {
	s := prepare(t)
	s.family(rig.Files{"web/a.yaml": sample.ConfigMap("web", "0"), "inner/a.yaml": sample.ConfigMap("inner", "0")})
	for _, name := range []string{"old", "new"} {
		s.await(s.push(rig.Files{"web/inner.yaml": sample.App(s.Namespace, name, "inner")}), gitea.Success)
		s.Repo().Git("push", "origin", "main:"+name)
		declared := strings.Replace(s.pinned(name)["sources/other.yaml"], "name: other", "name: "+name, 1)
		s.await(s.push(rig.Files{"root/web.yaml": declared + "\n" + sample.App(s.Namespace, name, "web")}), gitea.Success)
		s.assertVerdicts(s.commit, gitea.Success)
	}
}

func TestACommitAnswersForMoreAppsThanItsCheckpointCanName(t *testing.T) {
	s := prepare(t)
	s.family(rig.Files{"db/vars.yaml": sample.ConfigMap("vars", "0")})
	other := s.NewRepo()
	other.Push(rig.Files{"tenant/README.md": "It has no objects, which keeps the test quick."})
	other.GitRepository("other")

	idOf := func(name string) string {
		return s.Namespace + "_" + name + "_kustomize.toolkit.fluxcd.io_Kustomization"
	}
	var names []string
	versions := map[string]v1alpha1.ManifestVersion{}
	for i := range 601 {
		name := fmt.Sprint("tenant-", i)
		s.App("other", name, reading("vars"), func(s *spec) { s.Path = "./tenant" })
		names, versions[idOf(name)] = append(names, name), v1alpha1.UnknownManifest
	}
	named := v1alpha1.NewManifestVersions(versions)
	unnamed := names[slices.IndexFunc(names, func(name string) bool { return named.Of(idOf(name)) == "" })]
	s.AwaitReady(s.kustomization(unnamed))
	s.command(0, "suspend", unnamed)

	waits := "/" + unnamed + ": it is suspended"
	s.awaitStatusSaying(s.push(rig.Files{"db/vars.yaml": sample.ConfigMap("vars", "1")}), statusName, waits)
	s.lockstep.Restart()
	db := s.kustomization("db")
	s.Reconcile(db)
	assert.Contains(t, s.AwaitCondition(db, v1alpha1.LiveCondition, metav1.ConditionUnknown, v1alpha1.AwaitingResumeReason).Message, waits)
	s.assertVerdicts(s.commit)

	s.command(0, "resume", unnamed)
	s.await(s.commit, gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)
}
