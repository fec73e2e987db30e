package commitstatus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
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
	reads       int
	// fault is the answer about a commit that is not in the map; limit, to any post.
	fault, limit error
}

func forgeWith(commits ...string) *flakyForge {
	f := &flakyForge{commits: map[string]map[string]forge.Status{}, fault: forge.ErrNotFound}
	for _, commit := range commits {
		f.commits[commit] = map[string]forge.Status{}
	}
	return f
}

func (f *flakyForge) Statuses(_ context.Context, commit string) (map[string]forge.Status, error) {
	f.reads++
	if f.commits[commit] == nil {
		return nil, f.fault
	}
	return maps.Clone(f.commits[commit]), nil
}

func (*flakyForge) Fit(status forge.Status) forge.Status {
	status.Context = strings.ToLower(status.Context)
	return status
}

func (f *flakyForge) Post(_ context.Context, commit string, status forge.Status) error {
	if f.limit != nil {
		return f.limit
	}
	f.commits[commit][f.Fit(status).Context] = f.Fit(status)
	f.posts = append(f.posts, commit+"/"+status.Context)
	if f.loseAnswers {
		return errors.New("timeout")
	}
	return nil
}

func TestNewestCommitAndFailuresGoFirst(t *testing.T) {
	b, f := backlog{}, forgeWith("old", "new")
	b.add("old", green, noon)
	b.add("new", green, noon.Add(time.Second))
	b.add("new", red, noon.Add(time.Second))
	require.NoError(t, b.post(t.Context(), f, noon))
	assert.Equal(t, []string{"new/b", "new/a", "old/a"}, f.posts)
}

func TestOnlyANewHeadlineIsPostedAgain(t *testing.T) {
	b, f := backlog{}, forgeWith("c")
	for _, words := range [][2]string{{"health check failed", "0 of 3"}, {"health check failed", "1 of 3"}, {"prune failed", "forbidden"}} {
		b.add("c", forge.Status{Context: "a", State: forge.Failure, Headline: words[0], Description: words[0] + ": " + words[1]}, noon)
		require.NoError(t, b.post(t.Context(), f, noon))
	}
	assert.Len(t, f.posts, 2)
}

func TestLostAnswerIsNotPostedTwice(t *testing.T) {
	b, f := backlog{}, forgeWith("c")
	b.add("c", green, noon)
	f.loseAnswers = true
	require.ErrorContains(t, b.post(t.Context(), f, noon), "commit c: timeout")
	require.NoError(t, b.post(t.Context(), f, noon))
	assert.Len(t, f.posts, 1)
}

func TestWhatIsShownIsComparedInTheForgesTerms(t *testing.T) {
	f := forgeWith("c")
	for range 2 {
		restarted := backlog{}
		restarted.add("c", forge.Status{Context: "Prod", State: forge.Success}, noon)
		require.NoError(t, restarted.post(t.Context(), f, noon))
		assert.Empty(t, restarted.due(noon))
	}
	assert.Equal(t, []string{"c/Prod"}, f.posts)
}

func TestRateLimitEndsTheRoundAndKeepsWhatWasRead(t *testing.T) {
	b, f := backlog{}, forgeWith("old", "new")
	b.add("old", green, noon)
	b.add("new", green, noon.Add(time.Second))
	f.limit = forge.Limited(noon.Add(time.Hour))
	until, _ := forge.RetryAt(b.post(t.Context(), f, noon))
	assert.Equal(t, noon.Add(time.Hour), until)
	assert.Equal(t, 1, f.reads)

	f.limit = nil
	require.NoError(t, b.post(t.Context(), f, until))
	assert.Equal(t, []string{"new/a", "old/a"}, f.posts)
	assert.Equal(t, 2, f.reads)
}

func TestUnknownCommitIsAskedForEverLessOften(t *testing.T) {
	b, f := backlog{}, forgeWith()
	b.add("late", green, noon)
	b.add("superseded", green, noon)
	end := noon.Add(time.Hour)
	for now := noon; now.Before(end); now = now.Add(time.Second) {
		b.add("late", green, now)
		require.NoError(t, b.post(t.Context(), f, now))
		b.trim(now)
	}
	assert.Equal(t, 15+maxNotFound, f.reads)
	errs, next := b.notFound()
	require.Len(t, errs, 1)
	assert.ErrorContains(t, errs[0], "commit late")
	assert.WithinRange(t, next, end, end.Add(maxNotFoundPause))

	f.commits["late"] = map[string]forge.Status{}
	require.NoError(t, b.post(t.Context(), f, next))
	assert.Equal(t, []string{"late/a"}, f.posts)
	errs, _ = b.notFound()
	assert.Empty(t, errs)
}

func TestRefusedCommitsHoldUpNoOther(t *testing.T) {
	b, f := backlog{}, forgeWith("known")
	f.fault = errors.New("500")
	b.add("known", green, noon)
	for i := range maxFailures {
		b.add(fmt.Sprint("rewritten", i), green, noon.Add(time.Second))
	}
	require.Error(t, b.post(t.Context(), f, noon))
	require.Error(t, b.post(t.Context(), f, noon))
	assert.Equal(t, []string{"known/a"}, f.posts)
}

func TestBacklogIsBounded(t *testing.T) {
	b := backlog{}
	b.add("settled", green, noon)
	require.NoError(t, b.post(t.Context(), forgeWith("settled"), noon))
	b.trim(noon)
	assert.Contains(t, b, "settled", "what the round wants stays known")

	for i := range backlogCommits + 10 {
		b.add(fmt.Sprint(i), green, noon.Add(time.Duration(i)*time.Second))
	}
	b.trim(noon.Add(time.Hour))
	assert.Len(t, b, backlogCommits)
	assert.Contains(t, b, "10")

	b.trim(noon.Add(time.Hour + backlogAge))
	assert.Empty(t, b)
}
