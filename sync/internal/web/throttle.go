package web

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

const (
	// burstSeconds is how many seconds' worth of requests may come at once.
	burstSeconds = 10
	// maxBodies is how many bodies of one caller are in memory at a time.
	maxBodies  = 8
	maxCallers = 4096
)

// Limits bound what a caller may post. A field that is zero has its default.
type Limits struct {
	// BodySize is in bytes.
	BodySize int64
	// Rate is in requests a second.
	Rate int
}

// WithDefaults returns the limits that are in force. That of a body is Flux's.
func (l Limits) WithDefaults() Limits {
	return Limits{BodySize: cmp.Or(l.BodySize, 3<<20), Rate: cmp.Or(l.Rate, 100)}
}

// A Throttle limits each caller's requests separately, so that one cannot use up another's
// share.
type Throttle struct {
	limits Limits
	now    func() time.Time

	mu      sync.Mutex
	callers *lru.Cache
}

type callerLimits struct {
	requests *rate.Limiter
	bodies   chan struct{}
}

// NewThrottle returns a Throttle with these limits for each caller.
func NewThrottle(limits Limits) *Throttle {
	return &Throttle{limits: limits.WithDefaults(), now: time.Now, callers: lru.New(maxCallers)}
}

// Admit gives a request's body to handle, or else answers the request.
func (t *Throttle) Admit(w http.ResponseWriter, r *http.Request, caller string, handle func(body []byte)) {
	s := t.limitsOf(caller)
	if !s.requests.AllowN(t.now(), 1) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, limit.Errorf("--max-request-rate", "there are more than %d requests a second", t.limits.Rate).Error(), http.StatusTooManyRequests)
		return
	}
	// The wait ends, because the server gives each body a minute.
	s.bodies <- struct{}{}
	defer func() { <-s.bodies }()
	body, err := t.read(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, limit.Size{Most: t.limits.BodySize, Flag: "--max-request-size"}.Refuse("the body").Error(), http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "the body cannot be read", http.StatusBadRequest)
	} else {
		handle(body)
	}
}

func (t *Throttle) read(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > t.limits.BodySize {
		return nil, &http.MaxBytesError{Limit: t.limits.BodySize}
	}
	return io.ReadAll(http.MaxBytesReader(w, r.Body, t.limits.BodySize))
}

func (t *Throttle) limitsOf(caller string) callerLimits {
	t.mu.Lock()
	defer t.mu.Unlock()
	known, _ := t.callers.Get(caller)
	s, ok := known.(callerLimits)
	if !ok {
		s = callerLimits{rate.NewLimiter(rate.Limit(t.limits.Rate), t.limits.Rate*burstSeconds), make(chan struct{}, maxBodies)}
		t.callers.Add(caller, s)
	}
	return s
}
