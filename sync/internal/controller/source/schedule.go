package source

import (
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

const (
	jitter = 0.05
	// The bounds of the backoff are Flux's.
	firstRetry   = 750 * time.Millisecond
	longestRetry = 15 * time.Minute
	// busyRetry is how soon a source looks again for a slot at its server.
	busyRetry = 100 * time.Millisecond
)

// schedule decides when a source is polled next. Zero means never.
type schedule struct {
	mu      sync.Mutex
	failing map[types.NamespacedName]kube.Backoff
}

func newSchedule() *schedule { return &schedule{failing: map[types.NamespacedName]kube.Backoff{}} }

func (s *schedule) after(outcome error, source types.NamespacedName, interval time.Duration) time.Duration {
	switch {
	case isRetryLater(outcome):
		return busyRetry
	case outcome == nil:
		s.forget(source)
		return jittered(interval)
	case classify(outcome).stalls:
		s.forget(source)
		return 0
	case interval <= 0:
		return s.backOff(source)
	}
	// A source that fails must not notice the cure later than one that polls.
	return min(s.backOff(source), interval)
}

func (s *schedule) backOff(source types.NamespacedName) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failing[source] = s.failing[source].Next(time.Now(), firstRetry, longestRetry)
	return s.failing[source].Pause
}

func (s *schedule) forget(source types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.failing, source)
}

// jittered spreads the polls of sources that were created together.
func jittered(interval time.Duration) time.Duration {
	shortest := time.Duration(float64(interval) * (1 - jitter))
	return wait.Jitter(shortest, 2*jitter/(1-jitter))
}

var errHostBusy = errors.New("the server has no free slot")

// isRetryLater reports whether an error is no failure, but only asks for another try in a
// moment.
func isRetryLater(err error) bool {
	return errors.Is(err, errHostBusy) || errors.Is(err, gitrepo.ErrIncludeLoading)
}

// hostSlots limits the conversations with each server, so that one that hangs
// cannot occupy every worker. Nobody waits for a slot, for the same reason.
type hostSlots struct {
	limit int

	mu   sync.Mutex
	used map[string]int
}

func newHostSlots(limit int) *hostSlots {
	return &hostSlots{limit: limit, used: map[string]int{}}
}

func (h *hostSlots) take(host string) (release func(), err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.used[host] >= h.limit {
		return nil, errHostBusy
	}
	h.used[host]++
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.used[host]--; h.used[host] == 0 {
			delete(h.used, host)
		}
	}, nil
}
