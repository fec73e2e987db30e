package jet

import (
	"context"
	"sync"
)

// background runs the goroutines that outlive a pass. It must be added to the manager.
type background struct {
	ctx  context.Context
	stop context.CancelFunc

	mu      sync.Mutex // Orders run before the wait in Start.
	running sync.WaitGroup
}

func newBackground() *background {
	ctx, stop := context.WithCancel(context.Background())
	return &background{ctx: ctx, stop: stop}
}

// run does nothing once the manager has stopped.
func (b *background) run(task func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() == nil {
		b.running.Go(task)
	}
}

// Start implements manager.Runnable. It ends all tasks when ctx ends.
func (b *background) Start(ctx context.Context) error {
	<-ctx.Done()
	b.mu.Lock()
	b.stop()
	b.mu.Unlock()
	b.running.Wait()
	return nil
}
