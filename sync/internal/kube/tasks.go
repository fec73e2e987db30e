package kube

import (
	"context"
	"sync"
)

// Tasks runs the goroutines that outlive a reconciliation. It is a manager's Runnable:
// stopping the manager ends their contexts and waits for them.
type Tasks struct {
	stopping context.Context //nolint:containedctx // It ends the tasks' own contexts.
	stop     context.CancelFunc

	mu      sync.Mutex // Orders Go before the wait in Start.
	running sync.WaitGroup
}

// NewTasks returns Tasks that take work at once. Add them to a manager.
func NewTasks() *Tasks {
	stopping, stop := context.WithCancel(context.Background())
	return &Tasks{stopping: stopping, stop: stop}
}

// Go runs a task until it returns. Its context ends with ctx or with the manager. Once the
// manager has stopped, Go runs nothing and returns false.
func (t *Tasks) Go(ctx context.Context, task func(context.Context)) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopping.Err() != nil {
		return false
	}
	t.running.Go(func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(t.stopping, cancel)()
		task(ctx)
	})
	return true
}

// NeedLeaderElection is false because a replica that does not lead sends events too.
func (*Tasks) NeedLeaderElection() bool { return false }

// Start implements manager.Runnable.
func (t *Tasks) Start(ctx context.Context) error {
	<-ctx.Done()
	t.mu.Lock()
	t.stop()
	t.mu.Unlock()
	t.running.Wait()
	return nil
}
