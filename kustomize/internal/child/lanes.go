package child

import (
	"context"
	"errors"
	"runtime"
	"time"
)

// patience is many times what an ordinary child takes.
const patience = 3 * time.Second

var (
	errOvertaken = errors.New("the build must wait among the slow ones")

	shared = newLanes(runtime.GOMAXPROCS(0))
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
	if err := l.runQuick(ctx, work); !errors.Is(err, errOvertaken) {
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
	ctx, end := context.WithCancelCause(ctx)
	held := make(chan chan struct{})
	go func() { held <- l.changeLane(ctx, end) }()
	defer func() {
		end(nil)
		<-<-held
	}()
	return work(ctx)
}

// changeLane returns the lane in which a build has its place in the end.
func (l lanes) changeLane(ctx context.Context, stop context.CancelCauseFunc) chan struct{} {
	select {
	case <-ctx.Done():
		return l.quick
	case <-time.After(patience):
	}
	select {
	case l.slow <- struct{}{}:
		<-l.quick
		return l.slow
	default:
		stop(errOvertaken)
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
