package instaclustr

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
)

// A Fault spoils the requests for one operation.
type Fault struct {
	Call Call
	// Kind, if set, spares the other kinds.
	Kind Kind
	// Status replaces the answer. Zero closes the connection without one.
	Status int
	// AfterEffect carries the request out first, so that only its answer is lost.
	AfterEffect bool
	// Pause keeps the client waiting until the fault is lifted.
	Pause bool
	// Harmless gives the true answer after the pause.
	Harmless bool
	// Times is how many requests are spoilt. Zero means all, until it is lifted.
	Times int
}

// An Injection is a Fault in force.
type Injection struct {
	fault  Fault
	hits   atomic.Int64
	lifted chan struct{}
	once   sync.Once
}

// Inject puts a fault in force. Of several that apply, the oldest is used.
func (a *Account) Inject(fault Fault) *Injection {
	injection := &Injection{fault: fault, lifted: make(chan struct{})}
	defer a.lock()()
	a.faults = append(a.faults, injection)
	return injection
}

// Hits counts the requests that met the fault.
func (i *Injection) Hits() int { return int(i.hits.Load()) }

// Lift ends the fault, and lets paused requests go on.
func (i *Injection) Lift() { i.once.Do(func() { close(i.lifted) }) }

// receive counts a request and returns the fault that it meets, if any.
func (a *Account) receive(kind Kind, call Call) *Injection {
	defer a.lock()()
	a.requests[call]++
	for _, injection := range a.faults {
		if injection.fault.Call == call && cmp.Or(injection.fault.Kind, kind) == kind && injection.inForce() {
			injection.hits.Add(1)
			return injection
		}
	}
	return nil
}

func (i *Injection) inForce() bool {
	select {
	case <-i.lifted:
		return false
	default:
		return i.fault.Times == 0 || i.Hits() < i.fault.Times
	}
}

// respond gives the answer to a request that met the fault, or that met none.
func (i *Injection) respond(ctx context.Context, effect func() answer) answer {
	if i == nil {
		return effect()
	}
	effect = sync.OnceValue(effect)
	if i.fault.AfterEffect {
		effect()
	}
	if i.fault.Pause {
		select {
		case <-i.lifted:
		case <-ctx.Done():
			return answer{}
		}
	}
	switch {
	case i.fault.Status != 0:
		return failure(i.fault.Status, "simulated fault")
	case i.fault.Harmless:
		return effect()
	default:
		return answer{}
	}
}
