package lifecycle

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Trigger is a source through which any goroutine can wake an object.
type Trigger struct {
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

// Start implements source.Source.
func (t *Trigger) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	t.queue.Store(&queue)
	return nil
}

// Enqueue never blocks. Before the controller has started it does nothing, since
// every object gets a pass then.
func (t *Trigger) Enqueue(key types.NamespacedName) {
	if queue := t.queue.Load(); queue != nil {
		(*queue).Add(reconcile.Request{NamespacedName: key})
	}
}

// EnqueueAfter is Enqueue for an object that has something to do at a certain time.
func (t *Trigger) EnqueueAfter(key types.NamespacedName, delay time.Duration) {
	if queue := t.queue.Load(); queue != nil {
		(*queue).AddAfter(reconcile.Request{NamespacedName: key}, delay)
	}
}
