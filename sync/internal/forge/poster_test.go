package forge

import (
	"context"
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

var errNoAnswer = errors.New("no answer")

// oneCommit is a repository that counts requests, and cuts descriptions at 30 characters.
type oneCommit struct {
	statuses     map[string]Status
	reads, posts int
	// postErr is the answer to a post. Unless it is a rate limit, the post arrives.
	postErr error
}

func (*oneCommit) Fit(status Status) Status { return limits{context: 30, description: 30}.fit(status) }

func (c *oneCommit) Statuses(context.Context, string) (map[string]Status, error) {
	c.reads++
	return maps.Clone(c.statuses), nil
}

func (c *oneCommit) Post(_ context.Context, _ string, status Status) error {
	if _, limited := RetryAt(c.postErr); !limited {
		c.posts++
		c.statuses[status.Context] = c.Fit(status)
	}
	return c.postErr
}

func TestPosterSkipsWhatTheForgeShows(t *testing.T) {
	const long = "a description that is too long for this forge"
	status := func(state State, description, headline string) Status {
		return Status{Context: "c", State: state, Description: description, Headline: headline}
	}
	for name, test := range map[string]struct {
		shown, wanted Status
		posts         int
	}{
		"nothing":                    {Status{}, status(Pending, "", ""), 1},
		"the same":                   {status(Success, "2 apps", ""), status(Success, "2 apps", ""), 0},
		"another state":              {status(Failure, "2 apps", ""), status(Success, "2 apps", ""), 1},
		"another description":        {status(Failure, "web: down", ""), status(Failure, "web: gone", ""), 1},
		"a longer description":       {status(Failure, "web: down", ""), status(Failure, "web", ""), 1},
		"pending in other words":     {status(Pending, "1 app", ""), status(Pending, "2 apps", ""), 0},
		"the same, cut by the forge": {status(Failure, long, ""), status(Failure, long, ""), 0},
		"another cause":              {status(Failure, "unhealthy: 0 of 3", ""), status(Failure, "unhealthy: 1 of 3", "unhealthy"), 0},
		"Flux's, without a cause":    {status(Failure, "unhealthy", ""), status(Failure, "unhealthy: 1 of 3", "unhealthy"), 0},
		"another headline":           {status(Failure, "failed on prod-2: x", ""), status(Failure, "failed on prod: x", "failed on prod"), 1},
		"a headline that is cut":     {status(Failure, long+": x", ""), status(Failure, long+": y", long), 0},
	} {
		t.Run(name, func(t *testing.T) {
			commit := &oneCommit{statuses: map[string]Status{}}
			commit.statuses[test.shown.Context] = commit.Fit(test.shown)
			poster := Poster{ReadFirst: true}
			for range 2 {
				require.NoError(t, poster.Post(t.Context(), commit, test.wanted))
			}
			assert.Equal(t, test.posts, commit.posts)
			assert.Equal(t, 1, commit.reads)
		})
	}
}

func TestPosterReadsOnlyWhenInDoubt(t *testing.T) {
	for name, test := range map[string]struct {
		firstErr error
		reads    int
	}{
		"a lost answer": {errNoAnswer, 1},
		"a rate limit":  {Limited(time.Now()), 0},
	} {
		t.Run(name, func(t *testing.T) {
			commit, green := &oneCommit{statuses: map[string]Status{}, postErr: test.firstErr}, Status{Context: "c", State: Success}
			var poster Poster
			require.ErrorIs(t, poster.Post(t.Context(), commit, green), test.firstErr)
			commit.postErr = nil
			require.NoError(t, poster.Post(t.Context(), commit, green))
			assert.Equal(t, 1, commit.posts)
			assert.Equal(t, test.reads, commit.reads)
		})
	}
}

func TestAVerdictCountsAsPostedOnceTheForgeHasAnswered(t *testing.T) {
	commit, v := &oneCommit{statuses: map[string]Status{}, postErr: errNoAnswer}, &v1alpha1.Verdict{State: v1alpha1.Success}
	require.Error(t, PostVerdict(t.Context(), commit, Status{Context: "c"}, v, false))
	assert.Empty(t, v.Posted)
	require.NoError(t, PostVerdict(t.Context(), commit, Status{Context: "c"}, v, true))
	assert.Equal(t, v1alpha1.Success, v.Posted)
	assert.Equal(t, 1, commit.posts)
}

func TestBackoff(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		last time.Duration
		err  error
		want time.Duration
	}{
		"the first failure":    {0, errNoAnswer, kube.FirstRetry},
		"a further one":        {time.Second, errNoAnswer, 2 * time.Second},
		"one of many":          {kube.MaxRetry, errNoAnswer, kube.MaxRetry},
		"a rate limit":         {0, Limited(now.Add(time.Hour)), time.Hour},
		"one that ends soon":   {kube.MaxRetry, Limited(now.Add(time.Second)), time.Second},
		"one that has run out": {0, Limited(now), kube.FirstRetry},
	} {
		assert.Equal(t, test.want, Backoff(kube.Backoff{Pause: test.last}, now, test.err).At.Sub(now), name)
	}
}
