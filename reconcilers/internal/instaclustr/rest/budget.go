package rest

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	// The service allows a user 35 requests a second. This leaves a few for the
	// user's other tools.
	requestsPerSecond = 30

	shortestPause = time.Second
	longestPause  = 5 * time.Minute
	// longestWait is as long as a worker is held for a pause.
	longestWait = 2 * time.Second
)

var errNotSent = errors.New("no request is sent while Instaclustr asks for a pause")

// budgets has one budget for each user, whatever namespaces and kinds share it.
type budgets struct {
	mu     sync.Mutex
	byUser map[string]*budget
}

func (b *budgets) of(user string) *budget {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byUser == nil {
		b.byUser = map[string]*budget{}
	}
	if b.byUser[user] == nil {
		b.byUser[user] = &budget{slots: make(chan struct{}, requestsPerSecond)}
	}
	return b.byUser[user]
}

// A budget has a slot for each request that is under way or was answered in the
// last second. Unlike a token bucket, it holds however the network bunches them.
type budget struct {
	slots chan struct{}

	mu          sync.Mutex
	pausedUntil time.Time
}

// take returns when one request may go. Call answered once it has ended.
func (b *budget) take(ctx context.Context) (answered func(), err error) {
	select {
	case b.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, errNotSent
	}
	free := func() { <-b.slots }
	if !b.outwaitPause(ctx) {
		free()
		return nil, errNotSent
	}
	return func() { time.AfterFunc(time.Second, free) }, nil
}

func (b *budget) outwaitPause(ctx context.Context) bool {
	b.mu.Lock()
	pause := time.Until(b.pausedUntil)
	b.mu.Unlock()
	if pause > longestWait {
		return false
	}
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

// pause follows a 429, for as long as its Retry-After says in seconds or as a date.
func (b *budget) pause(tooMany *http.Response) {
	asked := retryablehttp.DefaultBackoff(shortestPause, longestPause, 0, tooMany)
	b.mu.Lock()
	defer b.mu.Unlock()
	if until := time.Now().Add(min(max(asked, shortestPause), longestPause)); until.After(b.pausedUntil) {
		b.pausedUntil = until
	}
}
