package wan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// start asks for the sync of one map. The request is not idempotent, so the
// phase Pending is stored before it, and nothing sends it from that phase.
func (p *syncPass) start(ctx context.Context, key string) error {
	members, err := p.readyMembers(ctx, key)
	if err != nil || len(members) == 0 {
		return err
	}
	unstarted := p.ws.Status.Maps[key]
	if err := p.claimPublisher(ctx, key, members); err != nil {
		return err
	}

	sync := p.ws.Status.Maps[key]
	_, mapName := splitKey(key)
	id, err := members[0].Client.StartSync(ctx, client.PublisherRef{Map: mapName, ID: sync.PublisherID})
	switch {
	case err == nil:
		sync.SyncID = id
	case errors.Is(err, wire.ErrNotSent):
		p.ws.Status.Maps[key] = unstarted
		return lifecycle.Wait(fleet.ReasonUnreachable, "member %s: %v", members[0].Pod, err)
	case wire.HasCode(err, wire.CodeUnsupportedOperation):
		sync = failed(sync, "WAN replication needs Hazelcast Enterprise, and the members answer: %v", err)
	case client.IsRefusal(err):
		sync = failed(sync, "the request was refused: %v", err)
	default:
		// It may have arrived all the same, and then the members' events will tell.
	}
	p.ws.Status.Maps[key] = sync
	return nil
}

// readyMembers returns all members of a whole cluster, or none if it has failed the map.
func (p *syncPass) readyMembers(ctx context.Context, key string) ([]fleet.Member, error) {
	if _, err := p.silenceTimeout(); err != nil {
		return nil, err
	}
	sync := p.ws.Status.Maps[key]
	wr, err := p.replication(ctx)
	if err != nil {
		return nil, err
	}
	hz, view, err := p.clusterOf(ctx, p.ws.Namespace, key)
	if err != nil {
		return nil, err
	}
	if hz == nil || wr == nil || !isAdded(wr.Status.Maps[key]) || wr.Status.Maps[key].PublisherID != sync.PublisherID {
		p.fail(key, "its publisher was removed before its turn")
		return nil, nil
	}

	var m v1alpha1.Map
	if err := p.cache.Get(ctx, types.NamespacedName{Namespace: p.ws.Namespace, Name: sync.ResourceName}, &m); kube.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if !isSuccess(&m, m.Status.Status, m.Status.State) {
		return nil, lifecycle.Wait(reasonAwaitingMap, "Map %s is not ready", sync.ResourceName)
	}
	// A member that comes or goes in a roll would take partitions out of the sync.
	members, err := view.Serving()
	isWhole := func(m fleet.Member) bool { return len(m.State.Peers) == len(members) }
	if err == nil && (hz.Status.Phase != v1alpha1.PhaseRunning || hz.Status.ObservedGeneration != hz.Generation || !isWhole(members[0])) {
		err = lifecycle.Wait(fleet.ReasonAwaitingCluster, "Hazelcast %s is not running in full", hz.Name)
	}
	if err != nil {
		return nil, err
	}
	return members, nil
}

// claimPublisher stores the intent, unless another WanSync is using the publisher.
// Members run one sync for each, and a lost answer could not be traced among two.
func (p *syncPass) claimPublisher(ctx context.Context, key string, members []fleet.Member) error {
	p.publisherLock.Lock()
	defer p.publisherLock.Unlock()
	sync := p.ws.Status.Maps[key]
	others, err := p.competingSyncs(ctx, key)
	if err != nil {
		return err
	}
	for name, other := range others {
		if other.Phase == v1alpha1.SyncPending {
			return lifecycle.Wait(reasonAwaitingTurn, "WanSync %s is syncing Map %s", name, sync.ResourceName)
		}
	}

	sync.Phase, sync.Message, sync.LastProgressTime = v1alpha1.SyncPending, "requested", new(metav1.Now())
	for _, m := range members {
		share := v1alpha1.MemberSync{PodName: m.Pod, UID: m.Client.UUID}
		if len(m.Syncs) > 0 {
			share.After = slices.MaxFunc(m.Syncs, func(a, b client.SyncEvent) int { return cmp.Compare(a.Time, b.Time) }).Time
		}
		sync.Members = append(sync.Members, share)
	}
	p.ws.Status.Maps[key] = sync
	return p.save(ctx)
}

// competingSyncs reads from the API server, by name, the other WanSyncs' syncs through
// the same publisher.
func (p *syncPass) competingSyncs(ctx context.Context, key string) (map[string]v1alpha1.MapSync, error) {
	var all v1alpha1.WanSyncList
	err := p.live.List(ctx, &all, kube.InNamespace(p.ws.Namespace))
	rivals := map[string]v1alpha1.MapSync{}
	for _, other := range all.Items {
		if sync := other.Status.Maps[key]; other.Name != p.ws.Name && sync.PublisherID == p.ws.Status.Maps[key].PublisherID {
			rivals[other.Name] = sync
		}
	}
	return rivals, err
}
