package kube

import (
	"time"

	"k8s.io/client-go/util/workqueue"
)

// FirstRetry and MaxRetry are the usual bounds of the pause after a failure.
const (
	FirstRetry = 500 * time.Millisecond
	MaxRetry   = 30 * time.Second
)

// A Backoff spaces out attempts, with a pause that doubles. The zero value is due.
type Backoff struct {
	// At is the time of the next attempt.
	At    time.Time
	Pause time.Duration
}

// Due reports whether to try now.
func (b Backoff) Due(now time.Time) bool { return !now.Before(b.At) }

// Next is the Backoff after one more failure. Its pause is between shortest and longest.
func (b Backoff) Next(now time.Time, shortest, longest time.Duration) Backoff {
	pause := max(shortest, min(2*b.Pause, longest))
	return Backoff{At: now.Add(pause), Pause: pause}
}

// RateLimiter gives the usual pauses to a controller whose reconciler returns an error.
func RateLimiter[Request comparable]() workqueue.TypedRateLimiter[Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[Request](FirstRetry, MaxRetry)
}
