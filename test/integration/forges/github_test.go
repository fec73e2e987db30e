package forges_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
)

func TestUnchangedPullRequestsAreFree(t *testing.T) {
	onFakes(t, []forges.Kind{forges.GitHub, forges.GitHubApp}, func(t *testing.T, f *forges.Forge, c, _ connection) {
		for range forges.PageSize + 1 {
			f.OpenPull(forges.Pull{HeadCommit: randomSHA()})
		}
		want, before := c.do(t, "OpenPullRequests", args{}).Pulls, len(f.Calls())
		assert.Equal(t, want, c.do(t, "OpenPullRequests", args{}).Pulls)
		free := forges.Call{Method: http.MethodGet, Path: "/api/v3/repos/acme/shop/pulls", Code: http.StatusNotModified}
		assert.Equal(t, []forges.Call{free, free}, f.Calls()[before:])

		want[0].HeadCommit = randomSHA()
		f.UpdatePull(1, func(p *forges.Pull) { p.HeadCommit = want[0].HeadCommit })
		assert.Equal(t, want, c.do(t, "OpenPullRequests", args{}).Pulls, "a change on the second page")
	})
}

func TestAppTokenIsKeptUntilItIsRefused(t *testing.T) {
	onFakes(t, []forges.Kind{forges.GitHubApp}, func(t *testing.T, f *forges.Forge, c, _ connection) {
		exchanges := func() (n int) {
			for _, call := range f.Calls() {
				if strings.HasSuffix(call.Path, "/access_tokens") {
					n++
				}
			}
			return n
		}
		delete(c.Secret, "githubAppInstallationID")
		c.Secret["githubAppInstallationOwner"] = "acme"
		c.Secret["githubAppBaseURL"] = strings.TrimSuffix(f.Address, "acme/shop") + "api/v3"
		c.do(t, "Post", greenCommit)
		c.do(t, "Post", greenCommit)
		assert.Equal(t, 1, exchanges())

		f.RevokeAppTokens()
		assert.Contains(t, c.try(t, "Post", greenCommit).Error, "401")
		c.do(t, "Post", greenCommit)
		assert.Equal(t, 2, exchanges())

		c.Secret["githubAppInstallationID"] = "1"
		uninstalled := c.try(t, "PullRequest", args{Number: 1})
		assert.Contains(t, uninstalled.Error, "signing in as the GitHub App: GitHub answered 404")
		assert.False(t, uninstalled.NotFound, "it says nothing of the pull request")
	})
}

func TestTheWorstOfNamesakeChecksCounts(t *testing.T) {
	onFakes(t, []forges.Kind{forges.GitHub}, func(t *testing.T, f *forges.Forge, c, _ connection) {
		for name, states := range map[string][2]forges.State{"a": {forges.Failure, forges.Success}, "b": {forges.Success, forges.Pending}} {
			c.do(t, "Post", args{Commit: greenCommit.Commit, Status: status{Context: name, State: states[0]}})
			f.SetCheck(greenCommit.Commit, name, states[1])
		}
		assert.Equal(t, map[string]forges.State{"a": forges.Failure, "b": forges.Pending}, c.do(t, "Checks", greenCommit).Checks)
	})
}

func TestTheNewestRunOfACheckCountsAndASkippedOneIsNoSuccess(t *testing.T) {
	onFakes(t, []forges.Kind{forges.GitHub}, func(t *testing.T, f *forges.Forge, c, _ connection) {
		want := jobs{}
		for conclusions, state := range map[string]forges.State{
			"cancelled,success": forges.Success, "success,failure": forges.Failure, "failure,": forges.Pending,
			"skipped": forges.Pending, "success,skipped": forges.Success, "failure,skipped": forges.Failure, "neutral": forges.Success,
		} {
			for conclusion := range strings.SplitSeq(conclusions, ",") {
				f.AddCheckSuite(greenCommit.Commit, forges.CheckRun{Name: conclusions, Conclusion: conclusion})
			}
			want[conclusions] = state
		}
		f.AddCheckSuite(greenCommit.Commit, forges.CheckRun{Name: "two apps", Conclusion: "failure", App: "other"})
		f.AddCheckSuite(greenCommit.Commit, forges.CheckRun{Name: "two apps", Conclusion: "success"})
		want["two apps"] = forges.Failure
		assert.Equal(t, want, c.do(t, "Checks", greenCommit).Checks)
	})
}

func TestAFineGrainedTokenSeesTheChecksThatAreStatuses(t *testing.T) {
	onFakes(t, []forges.Kind{forges.GitHub}, func(t *testing.T, f *forges.Forge, c, _ connection) {
		f.SetUp(forges.Setup{FineGrainedToken: true})
		c.do(t, "Post", greenCommit)
		with := args{Commit: greenCommit.Commit, Required: []string{green.Context}}
		assert.Equal(t, jobs{green.Context: forges.Success}, c.do(t, "Checks", with).Checks)
		with.Required = append(with.Required, "build")
		assert.Contains(t, c.try(t, "Checks", with).Error, "takes a GitHub App with read access to checks, or a classic token")
	})
}

func TestAnInstallationsTokenKnowsItsOwnComments(t *testing.T) {
	onFakes(t, []forges.Kind{forges.GitHub}, func(t *testing.T, f *forges.Forge, c, _ connection) {
		f.SetUp(forges.Setup{InstallationToken: true, User: "rotated[bot]"})
		number := f.OpenPull(forges.Pull{HeadCommit: randomSHA()})
		theirs, mine := f.AddComment(number, "other[bot]", "plan"), c.do(t, "AddComment", args{Number: number, Body: "plan"}).ID
		want := []comment{{theirs, "other[bot]", "plan", false, false}, {mine, "rotated[bot]", "plan", true, false}}
		assert.Equal(t, want, c.do(t, "Comments", args{Number: number}).Comments)
	})
}

func TestDeletedForkIsStillAFork(t *testing.T) {
	onFakes(t, forges.KindsWithPulls, func(t *testing.T, f *forges.Forge, c, _ connection) {
		assert.True(t, c.do(t, "PullRequest", args{Number: f.OpenPull(forges.Pull{SourceGone: true})}).Pull.Fork)
	})
}
