package kustomization

import (
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func TestATouchedAppGoesFirstWithWhatItWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		order, q := newPrecedence(), priorityqueue.New[reconcile.Request](t.Name())
		defer q.ShutDown()
		var apps []kustomizev1.Kustomization
		for _, name := range []string{"other", "root", "base", "touched", "new"} {
			ks := kustomizev1.Kustomization{ObjectMeta: metav1.ObjectMeta{Name: name}}
			switch name {
			case "base", "other":
				ks.Labels = map[string]string{cluster.OwnerNameLabel: "root"}
			case "touched":
				ks.Spec.DependsOn = []meta.DependencyReference{{Name: "base"}}
			}
			apps = append(apps, ks)
			result, err := kustomize.Build(t.Context(), fstest.MapFS{name + "/a.yaml": {}}, name, kustomize.Options{})
			require.NoError(t, err)
			if name != "new" {
				order.passed(client.ObjectKeyFromObject(&ks), result.Inputs)
			}
		}
		// turns gives the delay after which each app is up.
		turns := func(changes []string) map[string]time.Duration {
			order.arrange(apps, changes)
			order.wake(q, apps)
			start, delays := time.Now(), map[string]time.Duration{}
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
