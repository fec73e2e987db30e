package commitstatus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

var (
	noon  = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	green = forge.Status{Context: "a", State: forge.Success, Description: "reconciliation succeeded"}
	red   = forge.Status{Context: "b", State: forge.Failure, Description: "health check failed: 0 of 3"}
)

// flakyForge knows the commits in its map. It makes the faults that a real
// Gitea cannot be asked for.
type flakyForge struct {
	commits     map[string]map[string]forge.Status
	posts       []string
	loseAnswers bool
}

func forgeWith(commits ...string) *flakyForge {
	f := &flakyForge{commits: map[string]map[string]forge.Status{}}
	for _, commit := range commits {
		f.commits[commit] = map[string]forge.Status{}
	}
	return f
}

func (f *flakyForge) Statuses(_ context.Context, commit string) (map[string]forge.Status, error) {
	if f.commits[commit] == nil {
		return nil, errors.New("unknown commit")
	}
	return maps.Clone(f.commits[commit]), nil
}

func (*flakyForge) Fit(status forge.Status) forge.Status { return status }

func (f *flakyForge) Post(_ context.Context, commit string, status forge.Status) error {
	f.commits[commit][status.Context] = status
	f.posts = append(f.posts, commit+"/"+status.Context)
	if f.loseAnswers {
		return errors.New("timeout")
	}
	return nil
}

func TestNewestCommitAndFailuresGoFirst(t *testing.T) {
	b, f := board{}, forgeWith("old", "new")
	b.want("old", green, noon)
	b.want("new", green, noon.Add(time.Second))
	b.want("new", red, noon.Add(time.Second))
	require.NoError(t, b.settle(t.Context(), f))
	assert.Equal(t, []string{"new/b", "new/a", "old/a"}, f.posts)
}

func TestOnlyANewHeadlineIsPostedAgain(t *testing.T) {
	b, f := board{}, forgeWith("c")
	for _, description := range []string{"health check failed: 0 of 3", "health check failed: 1 of 3", "prune failed: forbidden"} {
		b.want("c", forge.Status{Context: "a", State: forge.Failure, Description: description}, noon)
		require.NoError(t, b.settle(t.Context(), f))
	}
	assert.Len(t, f.posts, 2)
}

func TestLostAnswerIsNotPostedTwice(t *testing.T) {
	b, f := board{}, forgeWith("c")
	b.want("c", green, noon)
	f.loseAnswers = true
	require.ErrorContains(t, b.settle(t.Context(), f), "commit c: timeout")
	require.NoError(t, b.settle(t.Context(), f))
	assert.Len(t, f.posts, 1)
}

func TestUnknownCommitsHoldUpNoOther(t *testing.T) {
	b, f := board{}, forgeWith("known")
	b.want("known", green, noon)
	for i := range maxRefusals {
		b.want(fmt.Sprint("rewritten", i), green, noon.Add(time.Second))
	}
	require.Error(t, b.settle(t.Context(), f))
	require.Error(t, b.settle(t.Context(), f))
	assert.Equal(t, []string{"known/a"}, f.posts)
}

func TestBacklogIsBounded(t *testing.T) {
	b := board{}
	b.want("settled", green, noon)
	require.NoError(t, b.settle(t.Context(), forgeWith("settled")))
	b.tidy(noon)
	assert.Contains(t, b, "settled", "what the round wants stays known")

	for i := range backlogCommits + 10 {
		b.want(fmt.Sprint(i), green, noon.Add(time.Duration(i)*time.Second))
	}
	b.tidy(noon.Add(time.Hour))
	assert.Len(t, b, backlogCommits)
	assert.Contains(t, b, "10")

	b.tidy(noon.Add(time.Hour + backlogAge))
	assert.Empty(t, b)
}
