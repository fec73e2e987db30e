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

// rateLimiters has one limiter for each user, whatever namespaces and kinds share it.
type rateLimiters struct {
	mu     sync.Mutex
	byUser map[string]*rateLimiter
}

func (l *rateLimiters) of(user string) *rateLimiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byUser == nil {
		l.byUser = map[string]*rateLimiter{}
	}
	if l.byUser[user] == nil {
		l.byUser[user] = &rateLimiter{slots: make(chan struct{}, requestsPerSecond)}
	}
	return l.byUser[user]
}

// A rateLimiter has a slot for each request that is under way or was answered in the
// last second. Unlike a token bucket, it holds however the network bunches them.
type rateLimiter struct {
	slots chan struct{}

	mu          sync.Mutex
	pausedUntil time.Time
}

// take returns when one request may go. Call answered once it has ended.
func (l *rateLimiter) take(ctx context.Context) (answered func(), err error) {
	select {
	case l.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, errNotSent
	}
	free := func() { <-l.slots }
	if !l.awaitPause(ctx) {
		free()
		return nil, errNotSent
	}
	return func() { time.AfterFunc(time.Second, free) }, nil
}

func (l *rateLimiter) awaitPause(ctx context.Context) bool {
	l.mu.Lock()
	pause := time.Until(l.pausedUntil)
	l.mu.Unlock()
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
func (l *rateLimiter) pause(header http.Header) {
	asked := retryablehttp.DefaultBackoff(shortestPause, longestPause, 0, &http.Response{StatusCode: http.StatusTooManyRequests, Header: header})
	l.mu.Lock()
	defer l.mu.Unlock()
	if until := time.Now().Add(min(max(asked, shortestPause), longestPause)); until.After(l.pausedUntil) {
		l.pausedUntil = until
	}
}
