package engine

import (
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
)

func TestATouchedAppGoesFirstWithWhatItWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var board Board
		q := priorityqueue.New[reconcile.Request](t.Name())
		defer q.ShutDown()
		apps := []*app.App{
			apptest.New("other", apptest.ChildOf("root")), apptest.New("root"), apptest.New("base", apptest.ChildOf("root")),
			apptest.New("touched", apptest.DependingOn("base")),
		}
		for _, a := range apps {
			built, err := kustomize.Build(t.Context(), fstest.MapFS{a.Name + "/a.yaml": {}}, a.Name, kustomize.Options{})
			require.NoError(t, err)
			board.publish(a, "", Turn{}, built.Inputs)
		}
		apps = append(apps, apptest.New("new"))
		board.start(apps[0].Kind, started{queue: q})

		// turns gives the delay after which each app is up.
		turns := func(changes []string) map[string]time.Duration {
			start, delays := time.Now(), map[string]time.Duration{}
			board.prioritize(apps, func(*app.App) []string { return changes }, start)
			board.enqueue(apps, start)
			for range apps {
				request, _ := q.Get()
				delays[request.Name] = time.Since(start)
				q.Done(request)
			}
			return delays
		}
		assert.Equal(t, map[string]time.Duration{"other": headStart, "root": 0, "base": 0, "touched": 0, "new": 0}, turns([]string{"README", "touched/b.yaml"}))
		assert.Zero(t, turns(nil)["other"])
	})
}
