package preview_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/forges"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// openOnFake opens a pull request on a fake forge, whose Git is Gitea's, and previews its plan.
func (s *scene) openOnFake(kind forges.Kind, fork bool, setup forges.Setup) (*forges.Forge, *pull) {
	s.t.Helper()
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	s.app("web")
	fake, pr := s.FakeForge("fake", kind), s.branch(rig.Files{"web/a.yaml": sample.ConfigMap("a", "2")})
	fake.SetUp(setup)
	pr.number = fake.OpenPull(forges.Pull{HeadCommit: pr.head, HeadBranch: pr.branch, Fork: fork})
	s.createPreview(v1alpha1.PreviewSpec{
		Repository: v1alpha1.Repository{ProviderRef: v1alpha1.ProviderRef{Name: "fake"}}, Plan: &v1alpha1.PlanSpec{}, AllowForks: true,
	})
	return fake, pr
}

// awaitPlanBy waits for a user's comment with the plan of the head.
func (s *scene) awaitPlanBy(fake *forges.Forge, pr *pull, user string) {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) {
		comments := slices.DeleteFunc(fake.Comments(pr.number), func(comment forges.Comment) bool { return comment.Author != user })
		require.Len(c, comments, 1)
		assert.Contains(c, comments[0].Body, "lan** for "+pr.head[:7])
	})
}

func TestAForkOnGitLabGetsItsPlanWithoutAStatusAndFromANewBot(t *testing.T) {
	s := prepare(t)
	fake, pr := s.openOnFake(forges.GitLab, true, forges.Setup{})
	fake.Grant("maintainer", true)
	approve := func() {
		fake.AddComment(pr.number, "maintainer", "/lockstep approve "+pr.head)
		s.Reconcile(s.preview)
	}
	approve()
	s.awaitPlanBy(fake, pr, fake.User)
	s.AwaitObject(s.preview, "to tell of the refusal", func() bool { return s.entry(pr).Error != "" })
	assert.Contains(t, s.entry(pr).Error, "posting a status: GitLab answered 404")
	assert.Empty(t, fake.Pipelines(pr.head))

	fake.SetUp(forges.Setup{User: "next-bot"})
	s.lockstep.Restart() // It forgets whose token it has, as it would with a new token.
	s.commitTo(pr, rig.Files{"web/a.yaml": sample.ConfigMap("a", "3")})
	fake.UpdatePull(pr.number, func(p *forges.Pull) { p.HeadCommit = pr.head })
	approve()
	s.awaitPlanBy(fake, pr, "next-bot")
}

func TestATokenThatMayNotPostStatusesStillCommentsAndAMergeQueueGetsPlans(t *testing.T) {
	s := prepare(t)
	fake, pr := s.openOnFake(forges.GitHub, false, forges.Setup{ReadOnly: true})
	s.awaitPlanBy(fake, pr, fake.User)
	assert.True(t, slices.ContainsFunc(fake.Calls(), func(call forges.Call) bool { return call.Code == http.StatusForbidden }))
	fake.SetUp(forges.Setup{})

	enqueue := func(name, manifest string) string {
		entry := s.branch(rig.Files{"web/a.yaml": manifest})
		fake.AddCommits(entry.head)
		s.Repo().Git("push", "origin", entry.head+":refs/heads/gh-readonly-queue/"+name)
		return entry.head
	}
	good, bad := enqueue("main/pr-1-abc", sample.ConfigMap("a", "3")), enqueue("main/pr-2-abc", "kind: [\n")
	elsewhere := enqueue("main/next/pr-3-abc", sample.ConfigMap("a", "4"))
	s.Reconcile(s.preview)
	assert.Equal(t, forges.Success, fake.Statuses(good)[planStatus].State)
	assert.Equal(t, forges.Failure, fake.Statuses(bad)[planStatus].State)
	assert.Empty(t, fake.Statuses(elsewhere))

	s.lockstep.Restart()
	s.Reconcile(s.preview)
	assert.Len(t, fake.History(good), 1)
	assert.Equal(t, forges.Success, fake.Statuses(pr.head)[planStatus].State)
}
