package forges_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
)

// owner is the account that owns every repository on Gitea.
const owner = "lockstep"

func TestPullRequestsComeFromAllPagesOrNotAtAll(t *testing.T) {
	onEach(t, withPulls, func(t *testing.T, s stage) {
		assert.Empty(t, s.do(t, "OpenPullRequests", args{}).Pulls)
		refs := "refs/pull/%d/head"
		if s.Type == "gitlab" {
			refs = "refs/merge-requests/%d/head"
		}
		var want []pullRequest
		for _, p := range []forges.Pull{
			{Title: "To be closed", Author: owner, HeadBranch: "closed"},
			{Title: "Plain", Author: owner, HeadBranch: "feature/plain"},
			{Title: "WIP: Draft", Author: owner, HeadBranch: "draft", Draft: true},
			{Title: "Labelled", Author: owner, HeadBranch: "labelled", Labels: []string{"preview", "urgent"}},
			{Title: "Forked", Author: "reader", HeadBranch: "forked", Fork: true},
		} {
			number := s.open(&p)
			want = append(want, pullRequest{
				Number: number, Title: p.Title, Author: p.Author, HeadCommit: p.HeadCommit, HeadBranch: p.HeadBranch, BaseBranch: "main",
				HeadRef: fmt.Sprintf(refs, number), Labels: p.Labels, Draft: p.Draft, Fork: p.Fork, Open: true,
			})
		}
		assert.Equal(t, want, s.do(t, "OpenPullRequests", args{}).Pulls)
		assert.Equal(t, want[4], s.do(t, "PullRequest", args{Number: want[4].Number}).Pull)

		s.ClosePull(want[0].Number)
		want[0].Open = false
		assert.Equal(t, want[1:], s.do(t, "OpenPullRequests", args{}).Pulls)
		assert.Equal(t, want[0], s.do(t, "PullRequest", args{Number: want[0].Number}).Pull)
		assert.True(t, s.try(t, "PullRequest", args{Number: 99}).NotFound)

		s.BreakLaterPages()
		broken := s.try(t, "OpenPullRequests", args{})
		assert.Contains(t, broken.Error, "502")
		assert.Empty(t, broken.Pulls)
		s.Break()
		assert.False(t, s.try(t, "PullRequest", args{Number: 99}).NotFound, "an outage is no deletion")
	})
}

func TestCommentsAreWrittenEditedAndToldApart(t *testing.T) {
	onEach(t, withPulls, func(t *testing.T, s stage) {
		number := s.open(&forges.Pull{Title: "Change", HeadBranch: "change", Labels: []string{"noted-by-the-forge"}})
		assert.Empty(t, s.do(t, "Comments", args{Number: number}).Comments)
		mine := s.do(t, "AddComment", args{Number: number, Body: "plan"}).ID
		want := []comment{{mine, s.self, "plan", true, false}}
		s.Grant("reader", false)
		for range forges.PageSize + 1 {
			want = append(want, comment{s.AddComment(number, "reader", "plan"), "reader", "plan", false, false})
		}
		assert.Equal(t, want, s.do(t, "Comments", args{Number: number}).Comments)

		limit, rockets := s.do(t, "CommentLimit", args{}).Limit, strings.Repeat("🚀", 10_000)
		want[0].Body = rockets + strings.Repeat("x", limit-len(rockets))
		s.do(t, "EditComment", args{Number: number, ID: mine, Body: want[0].Body})
		edited := s.do(t, "Comments", args{Number: number}).Comments
		edited[0].Edited = false // Gitea cannot tell within the comment's first second.
		assert.Equal(t, want, edited)

		s.DeleteComment(mine)
		for method, with := range map[string]args{
			"EditComment": {Number: number, ID: mine, Body: "again"},
			"AddComment":  {Number: 99, Body: "lost"},
			"Comments":    {Number: 99},
		} {
			a := s.try(t, method, with)
			assert.True(t, a.NotFound, "%s: %s", method, a.Error)
		}
	})
}

func TestACommentThatAnotherHasEditedIsMarked(t *testing.T) {
	onEach(t, []forges.Kind{realGitea, forges.GitHub}, func(t *testing.T, s stage) {
		number := s.open(&forges.Pull{Title: "Change", HeadBranch: "change"})
		s.Grant("writer", true)
		edited, kept := s.AddComment(number, "writer", "no"), s.AddComment(number, "writer", "no")
		s.EditComment(edited, "yes")
		want := []comment{{edited, "writer", "yes", false, true}, {kept, "writer", "no", false, false}}
		assert.Equal(t, want, s.do(t, "Comments", args{Number: number}).Comments)
	})
}

func TestARenamedRepositoryIsWrittenUnderItsOldAddress(t *testing.T) {
	onEach(t, withPulls, func(t *testing.T, s stage) {
		pull := forges.Pull{Title: "Change", HeadBranch: "change"}
		number := s.open(&pull)
		s.rename()
		roundTrip(t, s, pull.HeadCommit, green)
		id := s.do(t, "AddComment", args{Number: number, Body: "plan"}).ID
		s.do(t, "EditComment", args{Number: number, ID: id, Body: "new plan é"})
		comments := s.do(t, "Comments", args{Number: number}).Comments
		require.Len(t, comments, 1)
		assert.Equal(t, "new plan é", comments[0].Body)
	})
}

func TestMaintainersAreThoseWhoMayPush(t *testing.T) {
	onEach(t, withPulls, func(t *testing.T, s stage) {
		s.Grant("writer", true)
		s.Grant("reader", false)
		for user, want := range map[string]bool{"writer": true, "reader": false, "write": false, "stranger": false, "": false} {
			assert.Equal(t, want, s.do(t, "IsMaintainer", args{User: user}).Yes, user)
		}
		s.Break()
		broken := s.try(t, "IsMaintainer", args{User: "writer"})
		assert.Contains(t, broken.Error, "502")
		assert.False(t, broken.Yes)
	})
}

func TestChecksHoldStatusesAndJobs(t *testing.T) {
	onEach(t, withPulls, func(t *testing.T, s stage) {
		commit := s.newCommit()
		want := map[string]forges.State{"Build": forges.Success, "lint": forges.Failure, "test": forges.Pending, "scan": forges.Success}
		for name, state := range want {
			s.SetCheck(commit, name, state)
		}
		s.do(t, "Post", args{Commit: commit, Status: status{Context: "CI/Image", State: forges.Success}})
		want["CI/Image"] = forges.Success
		assert.Equal(t, want, s.do(t, "Checks", args{Commit: commit}).Checks)
	})
}
