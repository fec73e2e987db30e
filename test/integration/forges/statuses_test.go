package forges_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
)

var green = status{Context: "lockstep/prod", State: forges.Success, Description: "applied"}

// roundTrip posts a status, and checks that it reads back as Fit says.
func roundTrip(t *testing.T, s stage, commit string, posted status) {
	t.Helper()
	fitted := s.do(t, "Fit", args{Status: posted}).Status
	assert.Equal(t, fitted, s.do(t, "Fit", args{Status: fitted}).Status, "Fit is idempotent")
	s.do(t, "Post", args{Commit: commit, Status: posted})
	assert.Equal(t, fitted, s.do(t, "Statuses", args{Commit: commit}).Statuses[fitted.Context])
}

func TestEveryTransitionIsAccepted(t *testing.T) {
	onEach(t, allForges, func(t *testing.T, s stage) {
		commit := s.newCommit()
		assert.Empty(t, s.do(t, "Statuses", args{Commit: commit}).Statuses)
		const p, g, r = forges.Pending, forges.Success, forges.Failure
		for i, state := range []forges.State{p, p, g, g, r, r, p, r, g, p} {
			roundTrip(t, s, commit, status{Context: green.Context, State: state, Description: fmt.Sprint("step ", i), URL: "https://ci.example.com/1"})
			assert.Equal(t, state, s.Statuses(commit)[green.Context].State)
		}
		roundTrip(t, s, commit, status{Context: green.Context, State: g, Description: "done", URL: "https://ci.example.com/2"})
		standing := s.Statuses(commit)[green.Context]
		assert.Equal(t, []string{"done", "https://ci.example.com/2"}, []string{standing.Description, standing.URL})
	})
}

func TestSupersededIsNeitherGreenNorRedAndReadsBack(t *testing.T) {
	onEach(t, allForges, func(t *testing.T, s stage) {
		commit, shown := s.newCommit(), forges.Superseded
		if s.Type == "github" || s.Type == "gitea" {
			shown = forges.Pending
		}
		for _, description := range []string{"Superseded by 1234567", "replaced", "", strings.Repeat("long ", 1000)} {
			roundTrip(t, s, commit, status{Context: green.Context, State: forges.Pending, Description: "Applying"})
			roundTrip(t, s, commit, status{Context: green.Context, State: forges.Superseded, Description: description})
			assert.Equal(t, forges.Superseded, s.do(t, "Statuses", args{Commit: commit}).Statuses[green.Context].State)
			assert.Equal(t, shown, s.Statuses(commit)[green.Context].State)
		}
	})
}

func TestAnyStatusIsMadeToFit(t *testing.T) {
	onEach(t, allForges, func(t *testing.T, s stage) {
		commit, long := s.newCommit(), strings.Repeat("Long/é", 200)
		awkward := []status{
			{Context: long + "a", Description: strings.Repeat("ü ", 3000)},
			{Context: long + "b", URL: "https://ci.example.com/" + strings.Repeat("x", 3000)},
			{Context: "Mixed/Case", Description: "🚀 shipped\x00\n", URL: "https://ci.example.com/?q={job}"},
			{Context: " bare ", URL: "not a URL"},
			{Context: "a:b/c/d/e", Name: "d/e"},
			{},
		}
		for _, posted := range awkward {
			posted.State = forges.Failure
			roundTrip(t, s, commit, posted)
		}
		assert.Len(t, s.Statuses(commit), len(awkward), "contexts stay apart")
	})
}

func TestStatusesComeFromAllPagesOrNotAtAll(t *testing.T) {
	onEach(t, allForges, func(t *testing.T, s stage) {
		commit, count := s.newCommit(), 2*forges.PageSize+1
		if s.Type == "azuredevops" {
			count = 101
		}
		for i := range count {
			s.do(t, "Post", args{Commit: commit, Status: status{Context: fmt.Sprint("ci/", i), State: forges.Success}})
		}
		s.do(t, "Post", args{Commit: commit, Status: status{Context: "ci/0", State: forges.Failure}})
		statuses := s.do(t, "Statuses", args{Commit: commit}).Statuses
		assert.Len(t, statuses, count)
		assert.Equal(t, forges.Failure, statuses["ci/0"].State)

		s.BreakLaterPages()
		broken := s.try(t, "Statuses", args{Commit: commit})
		assert.Contains(t, broken.Error, "502")
		assert.Empty(t, broken.Statuses)
	})
}

func TestACallIsOneRequest(t *testing.T) {
	onEach(t, allForges, func(t *testing.T, s stage) {
		with := args{Commit: s.newCommit(), Status: green}
		s.do(t, "Post", with) // An App gets its token.
		before := s.requests()
		s.do(t, "Post", with)
		s.do(t, "Statuses", with)
		s.do(t, "Fit", with)
		assert.Equal(t, before+2, s.requests())

		s.Break()
		first, second := s.try(t, "Post", with), s.try(t, "Post", with)
		assert.Equal(t, before+4, s.requests(), "nothing retries by itself")
		assert.Regexp(t, `^posting a status: [A-Za-z ]+ answered 502 Bad Gateway$`, first.Error)
		assert.Equal(t, answer{Error: first.Error}, second)
		s.Mend()
		s.do(t, "Post", with)
	})
}

func TestUnknownCommitIsNotFound(t *testing.T) {
	onEach(t, allForges, func(t *testing.T, s stage) {
		with := args{Commit: randomSHA(), Status: green}
		posted, read := s.try(t, "Post", with), s.try(t, "Statuses", with)
		assert.True(t, posted.NotFound, posted.Error)
		assert.True(t, posted.ForGood, posted.Error)
		assert.Empty(t, read.Statuses)
		assert.Equal(t, read.Error != "", read.NotFound, read.Error)
	})
}

func TestHiddenRepositoryRefusesNoCommitForGood(t *testing.T) {
	onEach(t, allForges, func(t *testing.T, s stage) {
		with := args{Commit: s.newCommit(), Status: green}
		s.Address = strings.TrimSuffix(s.Address, ".git") + "-hidden"
		a := s.try(t, "Post", with)
		assert.True(t, a.Refused, a.Error)
		assert.False(t, a.ForGood, a.Error)
	})
}

func TestWrongCredentialIsToldButNotShown(t *testing.T) {
	onEach(t, allForges, func(t *testing.T, s stage) {
		with := args{Commit: s.newCommit(), Status: green}
		right := s.Secret
		s.Secret = maps.Clone(right)
		for _, key := range []string{"token", "githubAppID"} {
			if right[key] != "" {
				s.Secret[key] = right[key] + "0"
			}
		}
		for _, method := range []string{"Post", "Statuses"} {
			a := s.try(t, method, with)
			assert.Contains(t, a.Error, "the token is not valid")
			assert.False(t, a.NotFound)
			assert.False(t, a.Refused, "another token cures it")
			for _, hidden := range append(slices.Collect(maps.Values(right)), "127.0.0.1", "html") {
				assert.NotContains(t, a.Error, hidden)
			}
		}
		require.Empty(t, s.Statuses(with.Commit))

		s.Secret = nil
		assert.Contains(t, s.try(t, "Post", with).Error, "must name a Secret with the key token")
		s.Secret = right
		s.do(t, "Post", with)
	})
}

func TestOnlySomeForgesHavePullRequests(t *testing.T) {
	onEach(t, allForges, func(t *testing.T, s stage) {
		assert.Equal(t, slices.Contains(withPulls, forges.Kind(s.Type)), s.do(t, "HasPullRequests", args{}).Yes)
	})
}
