package provider

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

// scene is one allowance, and a clock that stands still.
type scene struct {
	allowance allowance
	now       time.Time
}

func newScene() *scene { return &scene{now: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)} }

func (s *scene) gate(name string, priority Priority) gate {
	return gate{&s.allowance, types.NamespacedName{Name: name}, priority, func() time.Time { return s.now }}
}

// send makes a request that gets a signal, and returns how long the caller has to wait.
func (g gate) send(signal forge.Signal) time.Duration {
	if until, limited := forge.RetryAt(g.Enter()); limited {
		return until.Sub(g.now())
	}
	if until := g.Leave(signal); signal.Refused {
		return until.Sub(g.now())
	}
	return 0
}

var (
	fine    = forge.Signal{}
	refusal = forge.Signal{Refused: true, Wait: time.Minute}
)

func TestRoutineWaitsUntilEveryRefusedVerdictHasHadItsTurn(t *testing.T) {
	s := newScene()
	a, b, routine := s.gate("a", Verdict), s.gate("b", Verdict), s.gate("a", Routine)
	assert.Equal(t, time.Minute, a.send(refusal))
	assert.Equal(t, time.Minute, b.send(fine))
	assert.Equal(t, time.Minute+turnGap, routine.send(fine))

	s.now = s.now.Add(time.Minute)
	assert.Zero(t, a.send(fine))
	s.now = s.now.Add(2 * turnGap)
	assert.Equal(t, turnGap, routine.send(fine), "b is still owed")

	assert.Zero(t, b.send(fine))
	assert.Equal(t, turnGap, routine.send(fine), "b has read, and is about to post")
	require.NoError(t, b.Enter())
	s.now = s.now.Add(2 * turnGap)
	assert.Equal(t, turnGap, routine.send(fine), "b's post is under way")
	b.Leave(fine)
	s.now = s.now.Add(turnGap)
	assert.Zero(t, routine.send(fine))
}

func TestRoutineNeverStarves(t *testing.T) {
	for name, busy := range map[string]bool{"the verdict never comes back": false, "it never stops": true} {
		s := newScene()
		verdict, routine := s.gate("a", Verdict), s.gate("a", Routine)
		s.now = s.now.Add(verdict.send(refusal))
		for end := s.now.Add(maxHold); s.now.Before(end); s.now = s.now.Add(turnGap / 2) {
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
	routine := s.gate("a", Routine)
	assert.Equal(t, time.Minute, routine.send(refusal))
	s.now = s.now.Add(time.Minute)
	assert.Zero(t, s.gate("a", Verdict).send(fine))
	assert.Zero(t, routine.send(fine))
}

func TestScarcityEndsWithItsWindow(t *testing.T) {
	s := newScene()
	routine := s.gate("a", Routine)
	assert.Zero(t, routine.send(forge.Signal{Scarce: time.Hour}))
	assert.Equal(t, time.Hour, routine.send(fine))
	assert.Zero(t, s.gate("a", Verdict).send(fine))
	s.now = s.now.Add(time.Hour)
	assert.Zero(t, routine.send(fine))
}

func TestRefusalsWithoutATimeBackOff(t *testing.T) {
	s := newScene()
	verdict := s.gate("a", Verdict)
	var minutes []float64
	for range 6 {
		wait := verdict.send(forge.Signal{Refused: true})
		minutes, s.now = append(minutes, wait.Minutes()), s.now.Add(wait)
	}
	assert.Equal(t, []float64{1, 2, 4, 8, 16, 16}, minutes)
	assert.Zero(t, verdict.send(fine))
	assert.Equal(t, time.Minute, verdict.send(forge.Signal{Refused: true}))
}
