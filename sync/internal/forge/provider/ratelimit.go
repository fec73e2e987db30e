package provider

import (
	"cmp"
	"net/http"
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
	// Verdict is for a Report's status. It may use the quota to the end.
	Verdict Priority = iota
	// Routine is for previews. It leaves the last of the quota, and the first
	// moments after a limit, to verdicts.
	Routine
	// Bulk is Routine for the status of each app. On GitHub its writes are paced too.
	Bulk
)

const (
	// These bound the wait after a refusal that names none.
	firstBackoff = time.Minute
	maxBackoff   = 16 * time.Minute

	// maxYield is the longest that routine requests wait for verdicts after a limit has
	// ended.
	maxYield = 10 * time.Second
	// A verdict takes a read and some posts. It counts as done after verdictGap without a
	// request.
	verdictGap = time.Second

	// GitHub closes an account that makes over 180 writes in a minute, or 80 that create
	// content. It sends no warning, so paced writes stay under both.
	pacedWrites  = 60
	pacingWindow = time.Minute
)

// quota is the state of one account's rate limit.
type quota struct {
	mu            sync.Mutex
	blockedUntil  time.Time
	reservedUntil time.Time
	backoff       kube.Backoff
	// waitingVerdicts has the Providers whose verdict the limit has stopped, and that have
	// not sent since.
	waitingVerdicts    sets.Set[types.NamespacedName]
	verdictActiveUntil time.Time
	// writes counts the paced writes of the window that ends at windowEnds.
	writes     int
	windowEnds time.Time
}

// A rateLimiter shares a quota among callers by their priority. It implements
// forge.RateLimiter.
type rateLimiter struct {
	*quota

	caller   types.NamespacedName
	priority Priority
	paced    bool
	now      func() time.Time
}

func (l rateLimiter) Allow(method string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	if !now.Before(l.blockedUntil.Add(maxYield)) {
		l.waitingVerdicts, l.verdictActiveUntil = nil, time.Time{}
	}
	opens := l.allowedAt(now)
	if l.priority == Verdict && (now.Before(opens) || now.Before(l.verdictActiveUntil)) {
		l.markWaiting() // A verdict that is under way keeps its priority until this request is answered.
	}
	if now.Before(opens) {
		return forge.Limited(opens)
	}
	if l.paced && method != http.MethodGet {
		return l.countWrite(now)
	}
	return nil
}

func (q *quota) countWrite(now time.Time) error {
	if !now.Before(q.windowEnds) {
		q.writes, q.windowEnds = 0, now.Add(pacingWindow)
	}
	if q.writes == pacedWrites {
		return forge.Paced(q.windowEnds)
	}
	q.writes++
	return nil
}

func (l rateLimiter) Observe(reported forge.RateLimit) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	wait := reported.RetryAfter
	if reported.HasRemaining {
		metrics.NoteForgeBudget(l.caller, reported.Remaining, cmp.Or(reported.NearlyExhaustedFor, time.Hour))
	}
	switch {
	case !reported.Refused:
		l.backoff = kube.Backoff{}
	case wait == 0 && !now.Before(l.blockedUntil): // Requests that were under way together count once.
		l.backoff = l.backoff.Next(now, firstBackoff, maxBackoff)
		wait = l.backoff.Pause
	}
	if wait > 0 {
		l.blockedUntil = later(l.blockedUntil, now.Add(wait))
	}
	if reported.NearlyExhaustedFor > 0 {
		l.reservedUntil = now.Add(reported.NearlyExhaustedFor)
	}
	switch {
	case l.priority != Verdict:
	case reported.Refused:
		l.markWaiting()
	case l.waitingVerdicts.Has(l.caller):
		l.waitingVerdicts.Delete(l.caller)
		l.verdictActiveUntil = now.Add(verdictGap)
	}
	return l.allowedAt(now)
}

func (l rateLimiter) markWaiting() { l.waitingVerdicts = l.waitingVerdicts.Union(sets.New(l.caller)) }

// allowedAt returns when the caller may send, or should ask again.
func (l rateLimiter) allowedAt(now time.Time) time.Time {
	if l.priority == Verdict {
		return l.blockedUntil
	}
	yieldUntil := l.verdictActiveUntil
	if len(l.waitingVerdicts) > 0 {
		yieldUntil = later(now, l.blockedUntil).Add(verdictGap)
	}
	if bound := l.blockedUntil.Add(maxYield); yieldUntil.After(bound) {
		yieldUntil = bound
	}
	return later(later(l.blockedUntil, l.reservedUntil), yieldUntil)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
