package provider

import (
	"cmp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube/metrics"
)

// Priority says who goes first under a rate limit.
type Priority int

const (
	// Verdict is for a Report's status. It may use the allowance to the end.
	Verdict Priority = iota
	// Routine is for all else. It leaves the last of the allowance, and the first
	// moments after a limit, to verdicts.
	Routine
)

const (
	// These bound the wait after a refusal that names none.
	firstBackoff = time.Minute
	maxBackoff   = 16 * time.Minute

	// maxHold is the longest that routine requests stand back after a limit has ended.
	maxHold = 10 * time.Second
	// turnGap is the silence that ends a verdict's turn, which is a read and some posts.
	turnGap = time.Second
)

// allowance is the state of one account's rate limit.
type allowance struct {
	mu          sync.Mutex
	closedUntil time.Time
	scarceUntil time.Time
	backoff     kube.Backoff
	// owed holds the Providers whose verdict met the limit and has not had its turn.
	owed     sets.Set[types.NamespacedName]
	turnEnds time.Time
}

// gate is one caller's way to an allowance. It implements forge.Gate.
type gate struct {
	*allowance

	caller   types.NamespacedName
	priority Priority
	now      func() time.Time
}

func (g gate) Enter() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.now()
	if !now.Before(g.closedUntil.Add(maxHold)) {
		g.owed, g.turnEnds = nil, time.Time{}
	}
	opens := g.opens(now)
	if g.priority == Verdict && (now.Before(opens) || now.Before(g.turnEnds)) {
		g.owe() // A turn that goes on lasts until this request's answer.
	}
	if now.Before(opens) {
		return forge.Limited(opens)
	}
	return nil
}

func (g gate) Leave(signal forge.Signal) time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.now()
	wait := signal.Wait
	if signal.Counted {
		metrics.NoteForgeBudget(g.caller, signal.Remaining, cmp.Or(signal.Scarce, time.Hour))
	}
	switch {
	case !signal.Refused:
		g.backoff = kube.Backoff{}
	case wait == 0 && !now.Before(g.closedUntil): // Requests that were under way together count once.
		g.backoff = g.backoff.Next(now, firstBackoff, maxBackoff)
		wait = g.backoff.Pause
	}
	if wait > 0 {
		g.closedUntil = later(g.closedUntil, now.Add(wait))
	}
	if signal.Scarce > 0 {
		g.scarceUntil = now.Add(signal.Scarce)
	}
	switch {
	case g.priority != Verdict:
	case signal.Refused:
		g.owe()
	case g.owed.Has(g.caller):
		g.owed.Delete(g.caller)
		g.turnEnds = now.Add(turnGap)
	}
	return g.opens(now)
}

func (g gate) owe() { g.owed = g.owed.Union(sets.New(g.caller)) }

// opens returns when the caller may send, or should ask again.
func (g gate) opens(now time.Time) time.Time {
	if g.priority == Verdict {
		return g.closedUntil
	}
	held := g.turnEnds
	if len(g.owed) > 0 {
		held = later(now, g.closedUntil).Add(turnGap)
	}
	if bound := g.closedUntil.Add(maxHold); held.After(bound) {
		held = bound
	}
	return later(later(g.closedUntil, g.scarceUntil), held)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
