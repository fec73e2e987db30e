package alert

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

// refireInterval is well within Alertmanager's default resolve_timeout of five minutes.
const refireInterval = time.Minute

// A problemState says what has become of the failure that an event told of.
type problemState int

const (
	problemLasts problemState = iota
	problemOver
	// problemUnknown is left to Alertmanager's timeout.
	problemUnknown
)

// A problem is one object's failure, or its held prune, as one Alert tells of it.
type problem struct {
	alert  types.NamespacedName
	object corev1.ObjectReference
	isHold bool
}

func objectOf(e *notify.Event) corev1.ObjectReference {
	ref := e.InvolvedObject
	return corev1.ObjectReference{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

func problemOf(alert types.NamespacedName, e *notify.Event) problem {
	return problem{alert, objectOf(e), e.Reason == v1alpha1.PruneHeldCondition}
}

// firing keeps Alertmanager's alerts alive. Alertmanager takes one that is not sent again
// for resolved, while Lockstep tells of a lasting failure once.
type firing struct {
	stateOf func(context.Context, problem) problemState
	// send must not block.
	send func(context.Context, problem, *notify.Event)

	mu     sync.Mutex
	events map[problem]*notify.Event
	// news has the objects that may have recovered.
	news chan corev1.ObjectReference
}

func newFiring(stateOf func(context.Context, problem) problemState, send func(context.Context, problem, *notify.Event)) *firing {
	return &firing{stateOf: stateOf, send: send, events: map[problem]*notify.Event{}, news: make(chan corev1.ObjectReference, maxWaiting)}
}

// fire sends a failure, now and until it is over. A reminder of one that is firing is dropped.
func (f *firing) fire(ctx context.Context, p problem, e *notify.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.events[p] == nil || !e.IsReminder {
		f.events[p] = e
		f.send(ctx, p, e)
	}
}

// lookAgain has an object's problems checked soon, and does not block.
func (f *firing) lookAgain(object corev1.ObjectReference) {
	select {
	case f.news <- object:
	default: // The next round checks them all.
	}
}

func (f *firing) run(ctx context.Context) {
	rounds := time.NewTicker(refireInterval)
	defer rounds.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-rounds.C:
			for _, p := range f.problems() {
				f.check(ctx, p, true)
			}
		case object := <-f.news:
			for _, p := range f.problems() {
				if p.object == object {
					f.check(ctx, p, false)
				}
			}
		}
	}
}

func (f *firing) problems() []problem {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.events))
}

func (f *firing) check(ctx context.Context, p problem, refire bool) {
	f.mu.Lock()
	e := f.events[p]
	f.mu.Unlock()
	state := f.stateOf(ctx, p)

	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.events[p] != e: // It has failed anew meanwhile.
	case state == problemOver:
		ended := *e
		ended.EndedAt = time.Now()
		delete(f.events, p)
		f.send(ctx, p, &ended)
	case state == problemUnknown:
		delete(f.events, p)
	case refire:
		f.send(ctx, p, e)
	}
}
