package kube

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestAStepThatHangsFreesItsWorkerAndLosesNothing(t *testing.T) {
	stuck := reconcile.Request{NamespacedName: types.NamespacedName{Name: "stuck"}}
	for name, test := range map[string]struct {
		requeue bool
		end     func() (reconcile.Result, error)
	}{
		"it is woken meanwhile": {true, func() (reconcile.Result, error) { return reconcile.Result{}, nil }},
		"it asks to come again": {false, func() (reconcile.Result, error) { return reconcile.Result{RequeueAfter: time.Hour}, nil }},
		"it fails":              {false, func() (reconcile.Result, error) { return reconcile.Result{}, errors.New("failure") }},
		"it panics":             {false, func() (reconcile.Result, error) { panic("bug") }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[reconcile.Request]())
				defer queue.ShutDown()
				release, started := make(chan struct{}), make(chan struct{}, 2)
				w := &Workers{Tasks: NewTasks(), Reconciler: reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
					defer ReleaseWorkerIfSlow(ctx)()
					if req != stuck {
						return reconcile.Result{RequeueAfter: time.Minute}, nil
					}
					started <- struct{}{}
					<-release
					return test.end()
				})}
				require.NoError(t, w.Start(t.Context(), queue))
				work := func(req reconcile.Request) time.Duration {
					result, err := w.Reconcile(t.Context(), req)
					require.NoError(t, err)
					return result.RequeueAfter
				}

				work(stuck)
				assert.Equal(t, time.Minute, work(reconcile.Request{}))
				if test.requeue {
					work(stuck)
				}
				assert.Len(t, started, 1, "an object has one reconciliation at a time")
				assert.Zero(t, queue.Len())

				close(release)
				next, _ := queue.Get()
				assert.Equal(t, stuck, next)
			})
		})
	}
}
