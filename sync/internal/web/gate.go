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

// A Gate holds each caller to the limits, so that one cannot use up another's share.
type Gate struct {
	limits Limits
	now    func() time.Time

	mu      sync.Mutex
	callers *lru.Cache
}

type share struct {
	requests *rate.Limiter
	bodies   chan struct{}
}

// NewGate returns a gate that nobody has passed yet.
func NewGate(limits Limits) *Gate {
	return &Gate{limits: limits.WithDefaults(), now: time.Now, callers: lru.New(maxCallers)}
}

// Admit gives a request's body to handle, or else answers the request.
func (g *Gate) Admit(w http.ResponseWriter, r *http.Request, caller string, handle func(body []byte)) {
	s := g.shareOf(caller)
	if !s.requests.AllowN(g.now(), 1) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, limit.Errorf("--max-request-rate", "there are more than %d requests a second", g.limits.Rate).Error(), http.StatusTooManyRequests)
		return
	}
	// The wait ends, because the server gives each body a minute.
	s.bodies <- struct{}{}
	defer func() { <-s.bodies }()
	body, err := g.read(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, limit.Size{Most: g.limits.BodySize, Flag: "--max-request-size"}.Refuse("the body").Error(), http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "the body cannot be read", http.StatusBadRequest)
	} else {
		handle(body)
	}
}

func (g *Gate) read(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > g.limits.BodySize {
		return nil, &http.MaxBytesError{Limit: g.limits.BodySize}
	}
	return io.ReadAll(http.MaxBytesReader(w, r.Body, g.limits.BodySize))
}

func (g *Gate) shareOf(caller string) share {
	g.mu.Lock()
	defer g.mu.Unlock()
	known, _ := g.callers.Get(caller)
	s, ok := known.(share)
	if !ok {
		s = share{rate.NewLimiter(rate.Limit(g.limits.Rate), g.limits.Rate*burstSeconds), make(chan struct{}, maxBodies)}
		g.callers.Add(caller, s)
	}
	return s
}
