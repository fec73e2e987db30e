package alert

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

const (
	// maxAge is when a message is no longer worth sending.
	maxAge    = 15 * time.Minute
	maxQueued = 1000
)

var errFull = fmt.Errorf("a message is dropped, because %d are waiting", maxQueued)

// A message is one event on its way to one destination.
type message struct {
	post     func(context.Context) error
	warn     func(error)
	queuedAt time.Time
}

// An outbox has a queue for each destination, so that its messages stay in order and
// one that is down delays no other.
type outbox struct {
	tasks *kube.Tasks

	mu sync.Mutex
	// queues has a key for as long as a task drains it.
	queues map[types.NamespacedName][]message
}

func newOutbox(tasks *kube.Tasks) *outbox {
	return &outbox{tasks: tasks, queues: map[types.NamespacedName][]message{}}
}

// add queues a message, and does not block.
func (o *outbox) add(to types.NamespacedName, m message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	queue, draining := o.queues[to]
	if len(queue) >= maxQueued {
		m.warn(errFull)
		return
	}
	m.queuedAt = time.Now()
	if o.queues[to] = append(queue, m); !draining {
		o.tasks.Go(context.Background(), func(ctx context.Context) {
			for m, ok := o.next(to); ok && ctx.Err() == nil; m, ok = o.next(to) {
				m.deliver(ctx)
			}
		})
	}
}

func (o *outbox) next(to types.NamespacedName) (message, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	queue := o.queues[to]
	if len(queue) == 0 {
		delete(o.queues, to)
		return message{}, false
	}
	o.queues[to] = queue[1:]
	return queue[0], true
}

// deliver tries until the message is accepted, refused or too old.
func (m message) deliver(ctx context.Context) {
	for retry := (kube.Backoff{}); ; {
		err := m.post(ctx)
		switch {
		case err == nil, ctx.Err() != nil:
			return
		case errors.Is(err, chat.ErrRefused), time.Since(m.queuedAt) > maxAge:
			m.warn(fmt.Errorf("%w; the message is dropped", err))
			return
		case retry.At.IsZero():
			m.warn(fmt.Errorf("%w; retrying", err))
		}
		retry = retry.Next(time.Now(), kube.FirstRetry, kube.MaxRetry)
		wait := retry.Pause
		if busy, ok := errors.AsType[*chat.BusyError](err); ok {
			wait = min(max(wait, busy.Wait), maxAge)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}
