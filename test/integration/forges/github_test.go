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

func TestDeletedForkIsStillAFork(t *testing.T) {
	onFakes(t, forges.KindsWithPulls, func(t *testing.T, f *forges.Forge, c, _ connection) {
		assert.True(t, c.do(t, "PullRequest", args{Number: f.OpenPull(forges.Pull{SourceGone: true})}).Pull.Fork)
	})
}
