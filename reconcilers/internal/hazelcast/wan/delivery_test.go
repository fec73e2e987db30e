package wan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
)

func TestDroppedChangesCountUntilALaterSyncHasFinishedEverywhere(t *testing.T) {
	sync := func(began int64, stage client.SyncStage) []client.SyncEvent {
		return []client.SyncEvent{{ID: "sync", Map: "m", Publisher: "p", Began: began, Stage: stage}}
	}
	view := func(drops map[string]int64, first, second []client.SyncEvent) fleet.View {
		ready := fleet.Target{Ready: true}
		return fleet.View{Members: []fleet.Member{
			{Target: ready, Client: &client.Client{}, Syncs: first, Drops: drops},
			{Target: ready, Client: &client.Client{}, Syncs: second},
		}}
	}
	dropped, later := map[string]int64{"p": 100}, sync(101, client.SyncFinished)
	unreachable := view(dropped, later, nil)
	unreachable.Members[1].Client = nil
	for name, c := range map[string]struct {
		views []fleet.View
		lacks bool
	}{
		"another publisher's":         {[]fleet.View{view(map[string]int64{"q": 100}, nil, nil)}, false},
		"the member has restarted":    {[]fleet.View{view(dropped, nil, nil), view(nil, nil, nil)}, true},
		"a sync began before":         {[]fleet.View{view(dropped, later, sync(99, client.SyncFinished))}, true},
		"one member is still syncing": {[]fleet.View{view(dropped, later, sync(101, client.SyncRunning))}, true},
		"one member does not answer":  {[]fleet.View{unreachable}, true},
		"synced":                      {[]fleet.View{view(dropped, later, later)}, false},
		"the old event comes again":   {[]fleet.View{view(dropped, later, later), view(dropped, nil, nil)}, false},
		"dropped again":               {[]fleet.View{view(dropped, later, later), view(map[string]int64{"p": 200}, later, later)}, true},
	} {
		status := v1alpha1.PublisherStatus{PublisherID: "p"}
		for _, v := range c.views {
			status = withDelivery(status, "m", v)
		}
		assert.Equal(t, c.lacks, lacksChanges(status), name)
	}
}

func TestLinkLocalAddressesAreNotProbed(t *testing.T) {
	for address, allowed := range map[string]bool{"192.0.2.1:5710": true, "169.254.0.1:5710": false, "[::ffff:169.254.0.1]:5710": false, "[fe80::1]:5710": false} {
		assert.Equal(t, allowed, refuseLinkLocal("tcp", address, nil) == nil, address)
	}
}
