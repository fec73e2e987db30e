package kube

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// slowAfter is how long a step may keep a worker.
	slowAfter = 2 * time.Second
	// maxDetached keeps a machine that is merely slow from starting every app at once.
	maxDetached = 64
)

type releaseKey struct{}

// ReleaseWorker gives the controller its worker back, before a wait for the network. The
// reconciliation goes on as a task, and is still the only one of its object.
func ReleaseWorker(ctx context.Context) {
	if release, ok := ctx.Value(releaseKey{}).(func()); ok {
		release()
	}
}

// ReleaseWorkerIfSlow is ReleaseWorker for a step that is quick as a rule. Call the
// result when the step is over.
func ReleaseWorkerIfSlow(ctx context.Context) (over func()) {
	return ReleaseWorkerAfter(ctx, slowAfter)
}

// ReleaseWorkerAfter is ReleaseWorkerIfSlow for a step that is known to be slow sooner.
func ReleaseWorkerAfter(ctx context.Context, patience time.Duration) (over func()) {
	timer := time.AfterFunc(min(patience, slowAfter), func() { ReleaseWorker(ctx) })
	return func() { timer.Stop() }
}

// Detached returns a context for a task that a reconciliation starts and does not wait for. It
// keeps the logger, and nothing else.
func Detached(ctx context.Context) context.Context {
	return log.IntoContext(context.Background(), log.FromContext(ctx))
}

// Workers wraps a reconciler, so that it can call [ReleaseWorker]. Its controller must
// also watch it as a source.
type Workers struct {
	Reconciler reconcile.Reconciler
	Tasks      *Tasks

	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
	mu    sync.Mutex
	// requeue has each detached reconciliation, and whether another is due after it.
	requeue map[reconcile.Request]bool
}

type outcome struct {
	result reconcile.Result
	err    error
}

// Start implements source.Source.
func (w *Workers) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.queue, w.requeue = queue, map[reconcile.Request]bool{}
	return nil
}

// Reconcile implements reconcile.Reconciler.
func (w *Workers) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if w.deferIfDetached(req) {
		return reconcile.Result{}, nil
	}
	released, done := make(chan struct{}), make(chan outcome, 1)
	ctx = context.WithValue(ctx, releaseKey{}, sync.OnceFunc(func() { close(released) }))
	if !w.Tasks.Go(ctx, func(ctx context.Context) { done <- w.run(ctx, req) }) {
		return reconcile.Result{}, nil
	}
	select {
	case o := <-done:
		return o.result, o.err
	case <-released:
		if w.detach(req) {
			w.Tasks.Go(ctx, func(ctx context.Context) { w.finish(ctx, req, <-done) })
			return reconcile.Result{}, nil
		}
		o := <-done
		return o.result, o.err
	}
}

func (w *Workers) detach(req reconcile.Request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	hasRoom := len(w.requeue) < maxDetached
	if hasRoom {
		w.requeue[req] = false
	}
	return hasRoom
}

func (w *Workers) deferIfDetached(req reconcile.Request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, detached := w.requeue[req]
	if detached {
		w.requeue[req] = true
	}
	return detached
}

// run recovers, which the controller can do only for its own goroutine.
func (w *Workers) run(ctx context.Context, req reconcile.Request) (o outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			o.err = fmt.Errorf("panic: %v [recovered]\n%s", cause, debug.Stack())
		}
	}()
	o.result, o.err = w.Reconciler.Reconcile(ctx, req)
	return o
}

// finish schedules as the controller would have.
func (w *Workers) finish(ctx context.Context, req reconcile.Request, o outcome) {
	w.mu.Lock()
	requeue := w.requeue[req]
	delete(w.requeue, req)
	w.mu.Unlock()

	if o.err != nil {
		log.FromContext(ctx).Error(o.err, "Reconciler error")
	}
	switch {
	case requeue:
		w.queue.Add(req)
	case o.err != nil:
		w.queue.AddRateLimited(req)
	case o.result.RequeueAfter > 0:
		w.queue.AddAfter(req, o.result.RequeueAfter)
	}
}
