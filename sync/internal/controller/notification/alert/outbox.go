package alert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

const (
	// maxAge is when a message is no longer worth sending.
	maxAge    = 15 * time.Minute
	maxQueued = 1000
)

var (
	errFull  = fmt.Errorf("a message is dropped, because %d are waiting", maxQueued)
	errStale = fmt.Errorf("a message from before a restart is dropped, because it is older than %s", maxAge)
)

// A message is one event on its way to one destination.
type message struct {
	Event eventv1.Event `json:"event"`
	// EndedAt is that of [notify.Event].
	EndedAt time.Time `json:"endedAt,omitzero"`
	// Alert is the name of the one that carries it, if any.
	Alert    string    `json:"alert,omitempty"`
	QueuedAt time.Time `json:"queuedAt"`
}

func newMessage(alert string, e *notify.Event) *message {
	return &message{Event: e.Event, EndedAt: e.EndedAt, Alert: alert, QueuedAt: time.Now()}
}

func (m *message) event() *notify.Event { return &notify.Event{Event: m.Event, EndedAt: m.EndedAt} }

// An outbox has a queue for each destination, so that its messages stay in order and
// one that is down delays no other.
type outbox struct {
	tasks *kube.Tasks
	post  func(ctx context.Context, to types.NamespacedName, m *message) error
	warn  func(ctx context.Context, to types.NamespacedName, m *message, err error)

	mu sync.Mutex
	// queues has a key for as long as a task drains it. A message stays until it is delivered or dropped.
	queues map[types.NamespacedName][]*message
}

// add queues a message in the order of age, and does not block.
func (o *outbox) add(ctx context.Context, to types.NamespacedName, m *message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	queue, draining := o.queues[to]
	if len(queue) >= maxQueued {
		o.warn(ctx, to, m, errFull)
		return
	}
	if o.queues == nil {
		o.queues = map[types.NamespacedName][]*message{}
	}
	older := sort.Search(len(queue), func(i int) bool { return queue[i].QueuedAt.After(m.QueuedAt) })
	if o.queues[to] = slices.Insert(queue, older, m); !draining {
		o.tasks.Go(context.WithoutCancel(ctx), func(ctx context.Context) {
			for m != nil && o.deliver(ctx, to, m) {
				m = o.next(to, m)
			}
		})
	}
}

// next removes a message, and returns the oldest that is left, or nil.
func (o *outbox) next(to types.NamespacedName, done *message) *message {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queues[to] = slices.DeleteFunc(o.queues[to], func(m *message) bool { return m == done }); len(o.queues[to]) > 0 {
		return o.queues[to][0]
	}
	delete(o.queues, to)
	return nil
}

// waiting returns the queues whose oldest message has waited since a time.
func (o *outbox) waiting(since time.Time) map[types.NamespacedName][]*message {
	o.mu.Lock()
	defer o.mu.Unlock()
	found := map[types.NamespacedName][]*message{}
	for to, queue := range o.queues {
		if !queue[0].QueuedAt.After(since) {
			found[to] = slices.Clone(queue)
		}
	}
	return found
}

// deliver tries until the message is accepted, refused or too old. It returns false if ctx ends first.
func (o *outbox) deliver(ctx context.Context, to types.NamespacedName, m *message) (isDone bool) {
	for retry := (kube.Backoff{}); ; {
		err := o.post(ctx, to, m)
		switch {
		case err == nil, ctx.Err() != nil:
			return err == nil
		case errors.Is(err, chat.ErrRefused), time.Since(m.QueuedAt) > maxAge:
			o.warn(ctx, to, m, fmt.Errorf("%w; the message is dropped", err))
			return true
		case retry.At.IsZero():
			o.warn(ctx, to, m, fmt.Errorf("%w; retrying", err))
		}
		retry = retry.Next(time.Now(), kube.FirstRetry, kube.MaxRetry)
		wait := retry.Pause
		if busy, ok := errors.AsType[*chat.BusyError](err); ok {
			wait = min(max(wait, busy.Wait), maxAge)
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(wait):
		}
	}
}
