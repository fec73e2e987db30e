package instaclustr_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

// loseAnswer lets the next create take effect, and closes its connection.
var loseAnswer = instaclustr.Fault{Call: instaclustr.Create, AfterEffect: true, Times: 1}

// crashDuringCreate kills Lockstep while its request to create is under way.
func (s *scene) crashDuringCreate(afterEffect bool) (p *peering, restart func(...string)) {
	s.t.Helper()
	pause := s.account.Inject(instaclustr.Fault{Call: instaclustr.Create, AfterEffect: afterEffect, Pause: true, Times: 1})
	lockstep := s.start()
	p = s.createPeering("main")
	s.awaitHit(pause)
	lockstep.Kill()

	s.Get(p)
	require.Contains(s.t, p.Finalizers, api.Finalizer)
	require.NotNil(s.t, p.Status.Intent)
	require.Empty(s.t, p.Status.ID)
	return p, lockstep.Restart
}

func TestACrashAfterTheRequestEndsInAdoption(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	p, restart := s.crashDuringCreate(true)

	restart()
	s.AwaitReady(p)

	assert.Equal(t, []string{p.Status.ID}, s.remoteIDs())
	assert.Equal(t, 1, s.account.Requests(instaclustr.Create))
	assert.Nil(t, p.Status.Intent)
	s.awaitEvents(p, "Normal Adopted", "Normal Active")
}

func TestARequestWithoutEffectIsRepeatedOnlyWhenAPersonAsks(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	p, restart := s.crashDuringCreate(false)

	restart()
	s.awaitWaiting(p, "CreationUnconfirmed")
	s.Reconcile(p)
	assert.Equal(t, 1, s.account.Requests(instaclustr.Create))

	s.askAgain(p)
	s.AwaitReady(p)
	assert.Equal(t, []string{p.Status.ID}, s.remoteIDs())
}

func TestALaggingServiceCausesNoDuplicate(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string][]instaclustr.Fault{
		"answered":     nil,
		"answer lost":  {loseAnswer},
		"answered 504": {{Call: instaclustr.Create, AfterEffect: true, Status: http.StatusGatewayTimeout}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, instaclustr.Behaviour{})
			show := s.account.Hold(instaclustr.Visibility)
			for _, fault := range faults {
				s.account.Inject(fault)
			}
			s.start()
			p := s.createPeering("main")

			s.awaitWaiting(p, "CreationUnconfirmed")
			s.Reconcile(p)
			show()
			s.AwaitReady(p)

			assert.Equal(t, []string{p.Status.ID}, s.remoteIDs())
			assert.Equal(t, 1, s.account.Requests(instaclustr.Create))
		})
	}
}

func TestAnEditDuringTheRequestDoesNotCostTheAnswer(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	pause := s.account.Inject(instaclustr.Fault{Call: instaclustr.Create, Pause: true, Harmless: true})
	s.start()
	p := s.createPeering("main")
	s.awaitHit(pause)

	// With a lookalike about, only the answer tells which peering is ours.
	lookalike := s.account.AddPeering(s.request)
	s.annotate(p, "note", "edited")
	pause.Lift()
	s.AwaitReady(p)

	assert.Equal(t, []string{lookalike, p.Status.ID}, s.remoteIDs())
}

func TestAPersonResolvesAnAmbiguousMatch(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	p, restart := s.crashDuringCreate(true)
	ours := s.awaitRemote(1)[0]
	theirs := s.account.AddPeering(s.request)

	restart()
	message := s.awaitStalled(p, "AmbiguousMatch")
	for _, part := range []string{ours, theirs, api.AdoptAnnotation, api.ForeignAnnotation} {
		assert.Contains(t, message, part)
	}

	s.annotate(p, api.AdoptAnnotation, ours)
	s.AwaitReady(p)
	assert.Equal(t, ours, p.Status.ID)

	s.Delete(p)
	s.AwaitGone(p)
	assert.Equal(t, []string{theirs}, s.remoteIDs())
}

func TestAPersonRulesOutAllMatches(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	p, restart := s.crashDuringCreate(false)
	theirs := []string{s.account.AddPeering(s.request), s.account.AddPeering(s.request)}
	restart()
	s.awaitStalled(p, "AmbiguousMatch")

	s.annotate(p, api.ForeignAnnotation, strings.Join(theirs, ","))
	s.awaitWaiting(p, "CreationUnconfirmed")
	s.askAgain(p)
	s.AwaitReady(p)

	assert.Equal(t, append(theirs, p.Status.ID), s.remoteIDs())
}

func TestDeletionWithAnOpenIntentLeaksNothing(t *testing.T) {
	t.Parallel()
	for name, tookEffect := range map[string]bool{"with effect": true, "without effect": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, instaclustr.Behaviour{})
			show := s.account.Hold(instaclustr.Visibility)
			p, restart := s.crashDuringCreate(tookEffect)

			s.Delete(p)
			restart()
			s.awaitWaiting(p, "CreationUnconfirmed")
			if tookEffect {
				show()
			} else {
				s.expireIntent(p)
				s.awaitStalled(p, "OutcomeUnknown")
				s.annotate(p, api.KeepAnnotation, "true")
			}
			s.AwaitGone(p)

			assert.Empty(t, s.remoteIDs())
			assert.Equal(t, 1, s.account.Requests(instaclustr.Create))
		})
	}
}

func TestACrashDuringDeletionLeaksNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	pause := s.account.Inject(instaclustr.Fault{Call: instaclustr.Delete, Pause: true, Times: 1})
	lockstep := s.start()
	p := s.readyPeering("main")

	s.Delete(p)
	s.awaitHit(pause)
	lockstep.Kill()
	lockstep.Restart()
	s.AwaitGone(p)

	assert.Empty(t, s.remoteIDs())
}

func TestTwinsTakeTurns(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	show := s.account.Hold(instaclustr.Visibility)
	s.account.Inject(loseAnswer)
	s.start()
	first := s.createPeering("first")
	s.awaitWaiting(first, "CreationUnconfirmed")

	second := s.createPeering("second")
	assert.Contains(t, s.awaitWaiting(second, "AwaitingTwin"), s.Namespace+"/first")
	show()
	s.AwaitReady(first)
	s.awaitWaiting(second, "AwaitingHandover")
	s.annotate(second, api.ForeignAnnotation, first.Status.ID)
	s.AwaitReady(second)

	assert.Equal(t, []string{first.Status.ID, second.Status.ID}, s.remoteIDs())
}

func TestTwinsThatLoseEveryAnswerMakeOnePeering(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.account.Inject(instaclustr.Fault{Call: instaclustr.Create, AfterEffect: true})
	var twins []*peering
	for i := range 4 {
		twins = append(twins, s.createPeering(fmt.Sprint("twin-", i)))
	}

	s.start()
	var ids []string
	for _, twin := range twins {
		s.AwaitObject(twin, "to be ready, or to wait for the one that is", func() bool {
			ready := meta.FindStatusCondition(twin.Status.Conditions, "Ready")
			return ready != nil && (ready.Reason == "Active" || ready.Reason == "AwaitingHandover")
		})
		ids = append(ids, twin.Status.ID)
	}

	assert.ElementsMatch(t, append(s.remoteIDs(), "", "", ""), ids)
}

func TestATwinThatIsRefusedTakesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{RefuseDuplicates: true})
	s.start()
	first := s.readyPeering("first")

	second := s.createPeering("second")
	s.annotate(second, api.ForeignAnnotation, first.Status.ID)
	assert.Contains(t, s.awaitStalled(second, "Refused"), "409")
	s.annotate(second, api.AdoptAnnotation, first.Status.ID)
	assert.Contains(t, s.awaitWaiting(second, "AwaitingHandover"), "from "+s.Namespace+"/first")

	s.Delete(second)
	s.AwaitGone(second)
	assert.Equal(t, []string{first.Status.ID}, s.remoteIDs())
}

func TestAnObjectRestoredWithoutStatusAsksBeforeItCreates(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	existing := s.account.AddPeering(s.request)
	s.start()
	p := s.createPeering("main")

	assert.Contains(t, s.awaitStalled(p, "AlreadyExists"), existing)
	s.annotate(p, api.AdoptAnnotation, existing)
	s.AwaitReady(p)
	assert.Equal(t, existing, p.Status.ID)
	assert.Zero(t, s.account.Requests(instaclustr.Create))

	// The annotation stays, and must not keep a vanished peering from being made again.
	s.account.Remove(existing)
	s.Reconcile(p)
	s.AwaitReady(p)
	assert.Equal(t, []string{p.Status.ID}, s.remoteIDs())
}

func TestWhatExistedBeforeTheRequestIsNotAdopted(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	theirs := s.account.AddPeering(s.request)
	show := s.account.Hold(instaclustr.Visibility)
	s.account.Inject(loseAnswer)
	p := s.newPeering("main")
	p.Annotations = map[string]string{api.ForeignAnnotation: theirs}
	s.Create(p)
	s.start()
	s.awaitWaiting(p, "CreationUnconfirmed")
	assert.Equal(t, []string{theirs}, p.Status.Intent.Preexisting)

	s.annotate(p, api.ForeignAnnotation, "")
	s.Reconcile(p)
	show()
	s.AwaitReady(p)

	assert.Equal(t, []string{theirs, p.Status.ID}, s.remoteIDs())
}
