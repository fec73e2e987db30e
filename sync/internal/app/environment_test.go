package app

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func TestOnlyAnEnvironmentsOwnReleaseIsUnguardedAndMayUseItsCommit(t *testing.T) {
	for name, c := range map[string]struct {
		isEnvironment, isListed   bool
		namespace, chartNamespace string
		isUnguarded, mayUseChart  bool
	}{
		"its own":              {true, true, "shop-pr-1", "team", true, true},
		"a chart elsewhere":    {true, true, "shop-pr-1", "prod", true, false},
		"only labelled":        {true, false, "shop-pr-1", "team", false, false},
		"in another namespace": {true, true, "prod", "team", false, false},
		"of an ordinary app":   {false, true, "shop-pr-1", "team", false, false},
	} {
		parent := &App{Key: Key{Kind: DefaultKind, Namespace: "team", Name: "shop-pr-1"}, Policy: Policy{Unguarded: c.isEnvironment}}
		chart := types.NamespacedName{Namespace: c.chartNamespace, Name: "chart"}
		release := &App{
			Key: Key{Kind: cluster.ReleaseKind, Namespace: c.namespace, Name: "web"}, Parent: parent.Key,
			Chart: snapshot.Source{Kind: "HelmChart", NamespacedName: chart}, ChartRepository: snapshot.Git(chart),
		}
		if c.isListed {
			parent.Status.Inventory = []cluster.InventoryEntry{{ID: release.Ref().ID(), Version: "v2"}}
		}

		link(release, GraphOf([]*App{parent}))

		assert.Equal(t, c.isUnguarded, release.Policy.Unguarded, name)
		assert.Equal(t, c.mayUseChart, Tenancy{NoCrossNamespaceRefs: true}.CheckSource(release) == nil, name)
	}
}
