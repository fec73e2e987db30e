package instaclustr_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// readings has both answers to each question that the API's description leaves
// open. Whether an interrupted request took effect is varied by the steps.
var readings = map[string]instaclustr.Behaviour{
	"prompt and lenient": {},
	"lagging and strict": {
		VisibilityLag: 2 * time.Second, DeletionTime: 3 * time.Second,
		RefuseDuplicates: true, RefuseSecondDelete: true, KeepTombstones: true,
		MaskProperties: true, ForbidForeign: true, QuoteNumbers: true,
	},
}

// An interrupter stops each kind at the same request, and there cuts it off.
type interrupter struct {
	*scene
	lockstep *rig.Lockstep
	// crash kills Lockstep. Otherwise the request ends with status, or without
	// an answer.
	crash  bool
	status int
}

// A step is a request at which objects are interrupted.
type step struct {
	call        instaclustr.Call
	afterEffect bool
	objects     []specimen
	// then runs once they have been interrupted.
	then func()
}

// walk calls begin, and interrupts what follows at each step in turn.
func (in interrupter) walk(begin func(), steps ...step) {
	in.t.Helper()
	traps := in.lay(steps[0])
	begin()
	for i, at := range steps {
		for _, trap := range traps {
			in.awaitHit(trap)
		}
		sprung := traps
		if i+1 < len(steps) {
			traps = in.lay(steps[i+1])
		}
		if in.crash {
			in.lockstep.Kill()
			in.lockstep.Restart()
		}
		for _, trap := range sprung {
			trap.Lift()
		}
		if at.then != nil {
			at.then()
		}
	}
}

func (in interrupter) lay(at step) (traps []*instaclustr.Injection) {
	for _, o := range at.objects {
		traps = append(traps, in.account.Inject(instaclustr.Fault{
			Kind: o.kind, Call: at.call, AfterEffect: at.afterEffect, Status: in.status, Pause: true, Times: 1,
		}))
	}
	return traps
}

func TestAnInterruptionAtEveryStepCausesNoDuplicateAndNoLeak(t *testing.T) {
	t.Parallel()
	for reading, behaviour := range readings {
		for how, in := range map[string]interrupter{"crash": {crash: true}, "no answer": {}, "504": {status: http.StatusGatewayTimeout}} {
			t.Run(how+"/"+reading, func(t *testing.T) {
				t.Parallel()
				in.scene = newScene(t, behaviour)
				in.lockstep = in.start()
				all := in.interruptCreation()
				in.interruptUpdate(changeable(all))
				in.interruptDeletion(all, behaviour)
			})
		}
	}
}

func (in interrupter) interruptCreation() (all []specimen) {
	for _, kind := range kinds {
		all = append(all, in.newSpecimen(kind, 0))
	}
	create := func() {
		for _, o := range all {
			in.Create(o.Unstructured)
		}
	}
	outwaitIntents := func() {
		for _, o := range all {
			in.awaitWaiting(o.Unstructured, "CreationUnconfirmed")
			assert.Empty(in.t, in.account.IDs(o.kind))
			in.askAgain(o.Unstructured)
		}
	}
	in.walk(create,
		step{call: instaclustr.List, objects: all},
		step{call: instaclustr.Create, objects: all, then: outwaitIntents},
		step{call: instaclustr.Create, objects: all, afterEffect: true},
		step{call: instaclustr.List, objects: all},
		step{call: instaclustr.Get, objects: all},
	)
	in.awaitOnlyRemote(all)
	assert.Equal(in.t, 2*len(all), in.account.Requests(instaclustr.Create), "one without effect, and one with")
	return all
}

func (in interrupter) interruptUpdate(all []specimen) {
	var checks []func()
	edit := func() {
		for _, o := range all {
			checks = append(checks, in.change(o))
		}
	}
	in.walk(edit,
		step{call: instaclustr.Get, objects: all},
		step{call: instaclustr.Update, objects: all},
		step{call: instaclustr.Update, objects: all, afterEffect: true},
		step{call: instaclustr.Get, objects: all},
	)
	in.awaitOnlyRemote(all)
	for _, check := range checks {
		check()
	}
}

func (in interrupter) interruptDeletion(all []specimen, behaviour instaclustr.Behaviour) {
	// A tombstone needs no second opinion from the list.
	listing := slices.DeleteFunc(slices.Clone(all), func(o specimen) bool { return behaviour.KeepTombstones && o.kind == instaclustr.AWSPeering })
	in.walk(func() { in.deleteAll(all) },
		step{call: instaclustr.Get, objects: all},
		step{call: instaclustr.Delete, objects: all},
		step{call: instaclustr.Delete, objects: all, afterEffect: true},
		step{call: instaclustr.Get, objects: all},
		step{call: instaclustr.List, objects: listing},
	)
	in.awaitNoRemote(all)
	secret := in.secret()
	in.Get(secret)
	assert.Empty(in.t, secret.Finalizers)
}

func TestAnAmbiguousMatchAsksAPersonWhateverTheKind(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	show := s.account.Hold(instaclustr.Visibility)
	s.account.Inject(instaclustr.Fault{Call: instaclustr.Create, AfterEffect: true})
	s.start()
	all := s.createOneOfEachKind()
	for _, o := range all {
		s.awaitWaiting(o.Unstructured, "CreationUnconfirmed")
		s.addRemote(o.kind, 0)
	}

	show()

	for _, o := range all {
		message := s.awaitStalled(o.Unstructured, "AmbiguousMatch")
		assert.Len(t, s.account.IDs(o.kind), 2)
		for _, id := range s.account.IDs(o.kind) {
			assert.Contains(t, message, id)
		}
	}
}

func TestAnotherAccountsKeyMakesNothingGoneWhateverItIsAnswered(t *testing.T) {
	t.Parallel()
	for reading, behaviour := range readings {
		t.Run(reading, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, behaviour)
			other := s.service.NewAccount(behaviour)
			s.start()
			all := s.createOneOfEachKind()
			s.awaitOnlyRemote(all)

			s.setCredentials(other.Username, other.APIKey)
			s.deleteAll(all)
			for _, o := range all {
				s.awaitStalled(o.Unstructured, "")
				assert.Len(t, s.account.IDs(o.kind), 1)
			}
			assert.Zero(t, other.Requests(instaclustr.Create))

			s.finishDeletionWithOwnKey(all)
		})
	}
}
