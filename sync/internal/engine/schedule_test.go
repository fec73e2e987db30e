package engine

import (
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func everyTenMinutes(a *app.App) { a.Policy.Interval = 10 * time.Minute }

func offerOf(revision string) source.Offer {
	return source.Offer{Availability: source.Available, Snapshot: snapshot.Snapshot{Revision: revision}}
}

func TestRetriesBackOffUpToTheRetryInterval(t *testing.T) {
	const retryInterval = 3 * time.Second
	a, failing, now := apptest.New("a", everyTenMinutes), outcome{phase: failed, retry: true}, noon
	s, _ := schedule{}.woken(a, offerOf("r1"), now)

	var delays []time.Duration
	for range 5 {
		s = s.after(failing, retryInterval, now)
		assert.Equal(t, s, s.after(failing, retryInterval, now), "a reconciliation that a watch caused moves nothing")
		delays, now = append(delays, s.next().Sub(now)), s.next()
	}
	assert.Equal(t, []time.Duration{kube.FirstRetry, time.Second, 2 * time.Second, retryInterval, retryInterval}, delays)

	s, _ = s.woken(a, offerOf("r2"), now)
	assert.Equal(t, now.Add(kube.FirstRetry), s.after(failing, retryInterval, now).next(), "a commit starts over")
	assert.WithinRange(t, s.after(outcome{phase: succeeded}, retryInterval, now).next(), noon.Add(10*time.Minute), noon.Add(11*time.Minute))
}

func TestReferencesAreReadAgainOnlyWhenInDoubt(t *testing.T) {
	requested := func(a *app.App) { a.Object.SetAnnotations(map[string]string{meta.ReconcileRequestAnnotation: "now"}) }
	cases := map[string]struct {
		change   apptest.Option
		revision string
		after    time.Duration
		stale    bool
	}{
		"a watch":      {everyTenMinutes, "r1", time.Minute, false},
		"a commit":     {everyTenMinutes, "r2", time.Minute, true},
		"a new spec":   {func(a *app.App) { a.Object.SetGeneration(2) }, "r1", time.Minute, true},
		"a request":    {requested, "r1", time.Minute, true},
		"the interval": {everyTenMinutes, "r1", 11 * time.Minute, true},
	}
	for name, c := range cases {
		s, _ := schedule{}.woken(apptest.New("a", everyTenMinutes), offerOf("r1"), noon)
		a := apptest.New("a", everyTenMinutes, c.change)
		_, news := s.woken(a, offerOf(c.revision), noon.Add(c.after))
		var cached appCache
		cached.invalidate(a, news)
		assert.Equal(t, c.stale, cached.references.isStale, name)
	}
}
