package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
	s.await(s.push(rig.Files{"root/b.yaml": sample.ConfigMap("three", "0")}), gitea.Success)
}
