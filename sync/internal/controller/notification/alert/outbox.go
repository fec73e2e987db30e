package alert

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

const (
	firstRetry = 500 * time.Millisecond
	maxRetry   = 30 * time.Second
	// maxAge is when a message is no longer worth sending.
	maxAge     = 15 * time.Minute
	maxLetters = 1000
)

var errFull = fmt.Errorf("a message is dropped, because %d are waiting", maxLetters)

// A letter is one message on its way.
type letter struct {
	post     func(context.Context) error
	complain func(error)
	written  time.Time
}

// outboxes keep the letters for each destination in order, and one that is down from
// delaying another. The zero value is ready for use.
type outboxes struct {
	mu sync.Mutex
	// waiting has a key for as long as a goroutine serves it.
	waiting map[types.NamespacedName][]letter
}

func (o *outboxes) put(ctx context.Context, to types.NamespacedName, l letter) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting == nil {
		o.waiting = map[types.NamespacedName][]letter{}
	}
	queue, served := o.waiting[to]
	if len(queue) >= maxLetters {
		l.complain(errFull)
		return
	}
	l.written = time.Now()
	if o.waiting[to] = append(queue, l); !served {
		go func() {
			for l, ok := o.take(to); ok && ctx.Err() == nil; l, ok = o.take(to) {
				l.deliver(ctx)
			}
		}()
	}
}

func (o *outboxes) take(to types.NamespacedName) (letter, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	queue := o.waiting[to]
	if len(queue) == 0 {
		delete(o.waiting, to)
		return letter{}, false
	}
	o.waiting[to] = queue[1:]
	return queue[0], true
}

func (l letter) deliver(ctx context.Context) {
	for pause := firstRetry; ; pause = min(2*pause, maxRetry) {
		err := l.post(ctx)
		switch {
		case err == nil, ctx.Err() != nil:
			return
		case errors.Is(err, chat.ErrRefused), time.Since(l.written) > maxAge:
			l.complain(fmt.Errorf("%w; the message is dropped", err))
			return
		case pause == firstRetry:
			l.complain(fmt.Errorf("%w; retrying", err))
		}
		wait := pause
		if busy, ok := errors.AsType[*chat.BusyError](err); ok {
			wait = min(max(wait, busy.Wait), maxAge)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}
