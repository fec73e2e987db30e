package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func TestAFailedRenderWaitsForTheAppsAboveIt(t *testing.T) {
	offer := source.Offer{Snapshot: snapshot.Snapshot{Revision: "r2"}}
	for name, c := range map[string]struct {
		parent       []apptest.Option
		done, broken []string
		shard        kube.Shard
		want         string
	}{
		"the parent is late":           {want: "parent"},
		"all have had their turn":      {done: []string{"parent", "root"}},
		"its parent is":                {broken: []string{"parent"}, want: "root"},
		"two are each other's parents": {parent: []apptest.Option{apptest.ChildOf("child")}, broken: []string{"parent", "child"}},
		"the parent is suspended":      {parent: []apptest.Option{apptest.Suspended}, done: []string{"root"}},
		"root may be about to drop it": {parent: []apptest.Option{apptest.Suspended}, want: "root"},
		"it has another source":        {parent: []apptest.Option{apptest.Of("other")}},
		"it is in another shard":       {shard: kube.Shard{Selector: labels.Nothing()}},
	} {
		t.Run(name, func(t *testing.T) {
			child := apptest.New("child", apptest.ChildOf("parent"), apptest.ReadyAt("r1", "1"))
			parent := apptest.New("parent", append([]apptest.Option{apptest.ChildOf("root")}, c.parent...)...)
			graph := app.GraphOf([]*app.App{apptest.New("root"), parent, child})
			var board Board
			for _, name := range c.done {
				board.publish(graph(apptest.Key(name)), "1", Turn{Revision: offer.Revision}, kustomize.Inputs{})
			}
			for _, name := range c.broken {
				board.claim(apptest.Key(name), decide.Claim{Snapshot: offer.ID(), Error: "path not found"})
			}

			var got string
			if late := board.lateAncestor(graph, c.shard, child, offer); late != nil {
				got = late.Name
			}
			assert.Equal(t, c.want, got)
		})
	}
}
