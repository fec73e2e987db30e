package forges_test

import (
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestGiteaPullRequestWithoutABranchIsAFork(t *testing.T) {
	t.Parallel()
	repo := rig.New(t).Repo()
	s, _ := giteaStage(t, repo)
	repo.Git("commit", "--allow-empty", "--message", "Propose")
	repo.Git("push", "origin", "HEAD:refs/for/main/topic")
	pulls := s.do(t, "OpenPullRequests", args{}).Pulls
	require.Len(t, pulls, 1)
	assert.True(t, pulls[0].Fork)
	assert.Equal(t, repo.Git("rev-parse", "HEAD"), pulls[0].HeadCommit)
}

func TestGiteaMergedPullRequestIsClosedAndKeepsItsComments(t *testing.T) {
	t.Parallel()
	repo := rig.New(t).Repo()
	s, _ := giteaStage(t, repo)
	pull := forges.Pull{Title: "Change", HeadBranch: "change"}
	number := s.open(&pull)
	id := s.do(t, "AddComment", args{Number: number, Body: "plan"}).ID
	merge, err := repo.Gitea().MergePull(t.Context(), number)
	require.NoError(t, err)

	merged := s.do(t, "PullRequest", args{Number: number}).Pull
	assert.False(t, merged.Open)
	repo.Git("fetch", "origin", gitea.Branch, merged.HeadRef)
	assert.Equal(t, pull.HeadCommit, repo.Git("rev-parse", merge+"^2"))
	comments, err := repo.Gitea().Comments(t.Context(), number)
	require.NoError(t, err)
	assert.Equal(t, []gitea.Comment{{ID: id, Author: giteaBot, Body: "plan"}}, comments)
}

func TestGiteaCommentThatATriagerEditsIsMarkedAlsoAfterATransfer(t *testing.T) {
	t.Parallel()
	repo := rig.New(t).Repo()
	s, g := giteaStage(t, repo)
	number := s.open(&forges.Pull{Title: "Change", HeadBranch: "change"})
	id := s.do(t, "AddComment", args{Number: number, Body: "plan"}).ID
	admin, err := repo.Server.API(t.Context())
	require.NoError(t, err)
	org := repo.Name[len(repo.Name)-6:]
	_, _, err = admin.CreateOrg(sdk.CreateOrgOption{Name: org})
	require.NoError(t, err)
	_, _, err = admin.TransferRepo(owner, repo.Name, sdk.TransferRepoOption{NewOwner: org})
	require.NoError(t, err)
	triage, _, err := admin.CreateTeam(org, sdk.CreateTeamOption{
		Name: "triage", Permission: sdk.AccessModeRead, IncludesAllRepositories: true,
		UnitsMap: map[string]string{string(sdk.RepoUnitCode): "read", string(sdk.RepoUnitPulls): "write"},
	})
	require.NoError(t, err)
	_, err = admin.AddTeamMember(triage.ID, g.account("triager").User)
	require.NoError(t, err)

	asOrg := repo.Server.Access()
	asOrg.User = org
	transferred := gitea.Repo{Server: gitea.Join(asOrg), Name: repo.Name}
	require.NoError(t, transferred.EditComment(t.Context(), g.account("triager"), id, "approve"))

	assert.False(t, s.do(t, "IsMaintainer", args{User: "triager"}).Yes)
	assert.Equal(t, []comment{{id, giteaBot, "approve", true, true}}, s.do(t, "Comments", args{Number: number}).Comments)
	s.do(t, "EditComment", args{Number: number, ID: id, Body: "plan"})
}

func TestGiteaTeamThatOnlyReadsHoldsNoMaintainer(t *testing.T) {
	t.Parallel()
	repo := rig.New(t).Repo()
	s, g := giteaStage(t, repo)
	admin, err := repo.Server.API(t.Context())
	require.NoError(t, err)
	org := repo.Name[len(repo.Name)-6:]
	_, _, err = admin.CreateOrg(sdk.CreateOrgOption{Name: org})
	require.NoError(t, err)
	_, _, err = admin.CreateOrgRepo(org, sdk.CreateRepoOption{Name: "shop", Private: true})
	require.NoError(t, err)
	s.Address = repo.Server.URL + "/" + org + "/shop"
	team := func(mode sdk.AccessMode, members ...string) {
		created, _, err := admin.CreateTeam(org, sdk.CreateTeamOption{
			Name: string(mode), Permission: mode, IncludesAllRepositories: true, Units: []sdk.RepoUnitType{sdk.RepoUnitCode, sdk.RepoUnitPulls},
		})
		require.NoError(t, err)
		for _, member := range members {
			_, err := admin.AddTeamMember(created.ID, g.account(member).User)
			require.NoError(t, err)
		}
	}
	maintainers := func() (found []string) {
		for _, user := range []string{owner, "writer", "reader"} {
			if s.do(t, "IsMaintainer", args{User: user}).Yes {
				found = append(found, user)
			}
		}
		return found
	}

	team(sdk.AccessModeWrite, giteaBot, "writer")
	assert.Equal(t, []string{owner, "writer"}, maintainers())
	team(sdk.AccessModeRead, "reader")
	assert.Equal(t, []string{"writer"}, maintainers(), "the owners' team is hidden from the token")
	s.Secret = map[string]string{"token": repo.Token}
	assert.Equal(t, []string{owner, "writer"}, maintainers(), "an administrator sees all")
}

func TestGiteaSkippedJobMeetsNoCheck(t *testing.T) {
	t.Parallel()
	s, _ := giteaStage(t, rig.New(t).Repo())
	commit := s.newCommit()
	s.SetCheck(commit, "image", "skipped")
	assert.Equal(t, jobs{"image": forges.Pending}, s.do(t, "Checks", args{Commit: commit}).Checks)
}
