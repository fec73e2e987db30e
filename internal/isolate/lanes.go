package isolate

import (
	"context"
	"errors"
	"time"
)

const (
	// slowAfter is when a build counts as slow. It is many times what an ordinary child
	// takes.
	slowAfter = 3 * time.Second
	// laneWidth is how many children a lane runs at once. It does not grow with the cores,
	// since a pod's memory does not.
	laneWidth = 2
)

var (
	errRequeued = errors.New("the build must wait among the slow ones")

	shared = newLanes(laneWidth)
)

// lanes bound the children, each of which loads a schema of its own. There are two,
// so that builds that hang cannot keep the quick ones waiting.
type lanes struct {
	quick, slow chan struct{}
}

func newLanes(width int) lanes {
	return lanes{quick: make(chan struct{}, width), slow: make(chan struct{}, width)}
}

// run starts work in the quick lane. If it turns out slow while the other lane is
// full, it is stopped, and starts afresh when it has a place there.
func (l lanes) run(ctx context.Context, work func(context.Context) error) error {
	if err := l.runQuick(ctx, work); !errors.Is(err, errRequeued) {
		return err
	}
	if err := enter(ctx, l.slow); err != nil {
		return err
	}
	defer func() { <-l.slow }()
	return work(ctx)
}

func (l lanes) runQuick(ctx context.Context, work func(context.Context) error) error {
	if err := enter(ctx, l.quick); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	over, left := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(left)
		<-l.occupy(over, stop)
	}()
	defer func() {
		stop(nil)
		close(over)
		<-left
	}()
	return work(ctx)
}

// occupy follows a build until it needs no place, and returns the lane in which it has one.
func (l lanes) occupy(over <-chan struct{}, stop context.CancelCauseFunc) chan struct{} {
	endsSoon := func() bool {
		select {
		case <-over:
			return true
		case <-time.After(slowAfter):
			return false
		}
	}
	if endsSoon() {
		return l.quick
	}
	select {
	case l.slow <- struct{}{}:
		<-l.quick
		<-over
		return l.slow
	default:
		stop(errRequeued)
		endsSoon() // Its process is gone, but it may still be waiting for a remote base.
		return l.quick
	}
}

func enter(ctx context.Context, lane chan<- struct{}) error {
	select {
	case lane <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
