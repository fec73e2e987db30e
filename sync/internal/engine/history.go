package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const historyRetry = 10 * time.Second

// A historyRead is a question about a source's history. It may need the network, so it runs as a
// task, and wakes the app when it is done.
type historyRead[T any] struct {
	running atomic.Bool
	// last is nil until the first attempt has ended.
	last atomic.Pointer[historyAnswer[T]]
}

type historyAnswer[T any] struct {
	value T
	err   error
	// These are zero without an error.
	failingSince, retryAt time.Time
}

// answer is nil while there is none, also for a read that has not been made.
func (r *historyRead[T]) answer() *historyAnswer[T] {
	if r == nil {
		return nil
	}
	return r.last.Load()
}

// start makes the first attempt, or the next after a failure, if that is due.
func (r *historyRead[T]) start(ctx context.Context, e *engine, key app.Key, read func(context.Context) (T, error)) {
	last := r.last.Load()
	if isDue := last == nil || last.err != nil && !e.Clock.Now().Before(last.retryAt); !isDue || !r.running.CompareAndSwap(false, true) {
		return
	}
	e.Tasks.Go(kube.Detached(ctx), func(ctx context.Context) {
		var answer historyAnswer[T]
		if answer.value, answer.err = read(ctx); answer.err != nil {
			answer.failingSince, answer.retryAt = e.Clock.Now(), e.Clock.Now().Add(historyRetry)
			if last != nil {
				answer.failingSince = last.failingSince
			}
		}
		r.last.Store(&answer)
		r.running.Store(false)
		e.wake(key)
	})
}

// nextAttempt is zero unless a failed read is waiting for its turn.
func (r *historyRead[T]) nextAttempt() time.Time {
	if last := r.answer(); last != nil && !r.running.Load() {
		return last.retryAt
	}
	return time.Time{}
}
