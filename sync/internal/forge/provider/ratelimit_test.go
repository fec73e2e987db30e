package provider

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

// scene is one quota, and a clock that stands still.
type scene struct {
	quota quota
	now   time.Time
}

func newScene() *scene { return &scene{now: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)} }

func (s *scene) limiter(name string, priority Priority) rateLimiter {
	return rateLimiter{&s.quota, types.NamespacedName{Name: name}, priority, false, func() time.Time { return s.now }}
}

// send makes a request that gets a reported, and returns how long the caller has to wait.
func (l rateLimiter) send(reported forge.RateLimit) time.Duration {
	if until, limited := forge.RetryAt(l.Allow(http.MethodPost)); limited {
		return until.Sub(l.now())
	}
	if until := l.Observe(reported); reported.Refused {
		return until.Sub(l.now())
	}
	return 0
}

var (
	fine    = forge.RateLimit{}
	refusal = forge.RateLimit{Refused: true, RetryAfter: time.Minute}
)

func TestRoutineWaitsUntilEveryRefusedVerdictHasHadItsTurn(t *testing.T) {
	s := newScene()
	a, b, routine := s.limiter("a", Verdict), s.limiter("b", Verdict), s.limiter("a", Routine)
	assert.Equal(t, time.Minute, a.send(refusal))
	assert.Equal(t, time.Minute, b.send(fine))
	assert.Equal(t, time.Minute+verdictGap, routine.send(fine))

	s.now = s.now.Add(time.Minute)
	assert.Zero(t, a.send(fine))
	s.now = s.now.Add(2 * verdictGap)
	assert.Equal(t, verdictGap, routine.send(fine), "b is still owed")

	assert.Zero(t, b.send(fine))
	assert.Equal(t, verdictGap, routine.send(fine), "b has read, and is about to post")
	require.NoError(t, b.Allow(http.MethodPost))
	s.now = s.now.Add(2 * verdictGap)
	assert.Equal(t, verdictGap, routine.send(fine), "b's post is under way")
	b.Observe(fine)
	s.now = s.now.Add(verdictGap)
	assert.Zero(t, routine.send(fine))
}

func TestRoutineNeverStarves(t *testing.T) {
	for name, busy := range map[string]bool{"the verdict never comes back": false, "it never stops": true} {
		s := newScene()
		verdict, routine := s.limiter("a", Verdict), s.limiter("a", Routine)
		s.now = s.now.Add(verdict.send(refusal))
		for end := s.now.Add(maxYield); s.now.Before(end); s.now = s.now.Add(verdictGap / 2) {
			if busy {
				assert.Zero(t, verdict.send(fine), name)
			}
			assert.Positive(t, routine.send(fine), name)
		}
		assert.Zero(t, routine.send(fine), name)
	}
}

func TestRoutineIsNotHeldIfNoVerdictWasRefused(t *testing.T) {
	s := newScene()
	routine := s.limiter("a", Routine)
	assert.Equal(t, time.Minute, routine.send(refusal))
	s.now = s.now.Add(time.Minute)
	assert.Zero(t, s.limiter("a", Verdict).send(fine))
	assert.Zero(t, routine.send(fine))
}

func TestScarcityEndsWithItsWindow(t *testing.T) {
	s := newScene()
	routine := s.limiter("a", Routine)
	assert.Zero(t, routine.send(forge.RateLimit{NearlyExhaustedFor: time.Hour}))
	assert.Equal(t, time.Hour, routine.send(fine))
	assert.Zero(t, s.limiter("a", Verdict).send(fine))
	s.now = s.now.Add(time.Hour)
	assert.Zero(t, routine.send(fine))
}

func TestRefusalsWithoutATimeBackOff(t *testing.T) {
	s := newScene()
	verdict := s.limiter("a", Verdict)
	var minutes []float64
	for range 6 {
		wait := verdict.send(forge.RateLimit{Refused: true})
		minutes, s.now = append(minutes, wait.Minutes()), s.now.Add(wait)
	}
	assert.Equal(t, []float64{1, 2, 4, 8, 16, 16}, minutes)
	assert.Zero(t, verdict.send(fine))
	assert.Equal(t, time.Minute, verdict.send(forge.RateLimit{Refused: true}))
}

func TestPacedWritesGoOnInTheNextMinute(t *testing.T) {
	s := newScene()
	bulk := s.limiter("a", Bulk)
	bulk.paced = true
	for range 3 {
		for range pacedWrites {
			require.Zero(t, bulk.send(fine))
		}
		require.ErrorIs(t, bulk.Allow(http.MethodPost), forge.ErrPaced)
		require.NoError(t, bulk.Allow(http.MethodGet))
		wait := bulk.send(fine)
		assert.Equal(t, time.Minute, wait)
		s.now = s.now.Add(wait)
	}
}
