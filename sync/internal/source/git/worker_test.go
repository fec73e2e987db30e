package git

import (
	"context"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
)

func TestHistoryReleasesTheWorkerOnlyIfItMustBeFetched(t *testing.T) {
	for commits, keepsWorker := range map[int]bool{1: true, 3: false} {
		repo, _, c := served(t, gittest.Files{"a": "0"})
		last := c.poll().Revision.Commit
		for i := range commits {
			repo.Commit("main", apps(i+1))
		}
		tip, reader := c.poll().Revision.Commit, c.history()

		workerIsBack, done := make(chan struct{}), make(chan error, 1)
		workers := &kube.Workers{Tasks: kube.NewTasks(), Reconciler: reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			_, err := reader.Since(ctx, tip, func(hash plumbing.Hash) bool { return hash == last }, 5)
			if done <- err; !keepsWorker {
				<-workerIsBack
			}
			return reconcile.Result{RequeueAfter: time.Hour}, nil
		})}
		queue := workqueue.NewTypedRateLimitingQueue(kube.RateLimiter[reconcile.Request]())
		t.Cleanup(queue.ShutDown)
		require.NoError(t, workers.Start(t.Context(), queue))

		result, err := workers.Reconcile(t.Context(), reconcile.Request{})
		close(workerIsBack)
		require.NoError(t, err)
		require.NoError(t, <-done)
		assert.Equal(t, keepsWorker, !result.IsZero(), "only a worker that waited has the result")
	}
}
