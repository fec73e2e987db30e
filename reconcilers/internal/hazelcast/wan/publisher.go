package wan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// reconcilePublisher takes one map's publisher a step further, and notes how it stands.
func (r *replication) reconcilePublisher(ctx context.Context, key string, m *v1alpha1.Map) error {
	status := r.wr.Status.Maps[key]
	status.ResourceName = m.Name
	err := r.advance(ctx, key, m, &status)
	if errors.Is(err, lifecycle.ErrNotKnownYet) {
		return err
	}
	if status.Message = ""; err != nil {
		status.Message = err.Error()
	}
	switch {
	case isAdded(status):
	case lifecycle.IsStall(err):
		status.State = v1alpha1.StateFailed
	default:
		status.State = v1alpha1.StatePending
	}
	r.note(key, status)
	return err
}

func (r *replication) advance(ctx context.Context, key string, m *v1alpha1.Map, status *v1alpha1.PublisherStatus) error {
	hz, view, err := r.clusterOf(ctx, r.wr.Namespace, key)
	switch {
	case err != nil:
		return err
	case hz == nil:
		*status = v1alpha1.PublisherStatus{ResourceName: m.Name}
		return lifecycle.Wait(fleet.ReasonAwaitingCluster, "Hazelcast %s does not exist, or is being deleted", m.Spec.HazelcastResourceName)
	case hz.Spec.LicenseSecret() == "":
		*status = v1alpha1.PublisherStatus{ResourceName: m.Name}
		return lifecycle.Stall(fleet.ReasonNeedsEnterprise, "WAN replication needs Hazelcast Enterprise, and Hazelcast %s has no licenseKeySecretName", hz.Name)
	case r.wr.Spec.SyncConsistencyCheckStrategy == config.MerkleTrees && m.Spec.MerkleTree == nil:
		return lifecycle.Stall(reasonNoMerkle, "spec.syncConsistencyCheckStrategy needs spec.merkleTree on Map %s", m.Name)
	}

	if !isAdded(*status) {
		if err := r.add(ctx, key, m, view, status); err != nil {
			return err
		}
	}
	_, mapName := splitKey(key)
	if view.Stored.Schemes[config.SchemeOf(mapName)].Publishers[status.PublisherID].InitialState != config.Replicating {
		status.State = v1alpha1.StatePersisting
		return lifecycle.Wait(fleet.ReasonPersisting, "waiting for Hazelcast %s to store the publisher in its configuration", hz.Name)
	}
	status.State = v1alpha1.StateSuccess
	*status = withDelivery(*status, mapName, view)
	return r.checkDelivery(ctx, hz, status)
}

// publisherRefs returns the usual name of a map's publisher, and the one for when
// that is taken. Members keep a publisher's first settings until all restart, so
// a WanReplication made again with other endpoints cannot reuse its old name.
func (r *replication) publisherRefs(key string) (usual, spare client.PublisherRef) {
	_, mapName := splitKey(key)
	id := r.wr.Name + "-" + key
	settings := sha256.Sum256(config.Marshal(config.PublisherOf(r.wr.Spec)))
	return client.PublisherRef{Map: mapName, ID: id}, client.PublisherRef{Map: mapName, ID: fmt.Sprintf("%s-%.4x", id, settings)}
}

func (r *replication) add(ctx context.Context, key string, m *v1alpha1.Map, view fleet.View, status *v1alpha1.PublisherStatus) error {
	if !isSuccess(m, m.Status.Status, m.Status.State) {
		return lifecycle.Wait(reasonAwaitingMap, "Map %s is not ready", m.Name)
	}
	members, err := view.Serving()
	if err != nil {
		return err
	}
	ref, spare := r.publisherRefs(key)
	// Stored first, so that whatever happens next, deletion stops the publisher. It
	// also keeps a stale pass from taking the last one's publisher for a leftover.
	status.PublisherID, status.State = ref.ID, cmp.Or(status.State, v1alpha1.StatePending)
	r.note(key, *status)
	if err := r.save(ctx); err != nil {
		return err
	}

	publisher := config.PublisherOf(r.wr.Spec)
	added, err := members[0].Client.AddPublisher(ctx, ref, publisher)
	if err == nil && !added {
		if err = stop(ctx, members, ref); err == nil {
			ref = spare
			_, err = members[0].Client.AddPublisher(ctx, ref, publisher)
		}
	}
	for _, member := range members {
		if err == nil {
			err = cmp.Or(member.Client.SetPublisherState(ctx, ref, config.Replicating), member.Client.UpdateMap(ctx, ref.Map, config.RetentionOf(m.Spec)))
		}
	}
	switch {
	case err == nil:
		status.PublisherID, status.State = ref.ID, v1alpha1.StatePersisting
		return nil
	case wire.HasCode(err, wire.CodeUnsupportedOperation):
		return lifecycle.Stall(fleet.ReasonNeedsEnterprise, "WAN replication needs Hazelcast Enterprise, and the members answer: %v", err)
	case wire.HasCode(err, wire.CodeInvalidConfiguration), wire.HasCode(err, wire.CodeIllegalArgument):
		return lifecycle.Stall(reasonRefused, "Map %s: %v", m.Name, err)
	default:
		return fmt.Errorf("adding the publisher of Map %s: %w", m.Name, err)
	}
}

// removePublisher stops a map's publisher, and forgets it once no member would start it again.
func (r *replication) removePublisher(ctx context.Context, key string) error {
	status := r.wr.Status.Maps[key]
	hz, view, err := r.clusterOf(ctx, r.wr.Namespace, key)
	if err != nil {
		return err
	}
	if status.PublisherID != "" && hz != nil {
		status.State, status.Message = v1alpha1.StateTerminating, ""
		r.note(key, status)
		if err := r.save(ctx); err != nil {
			return err
		}
		if err := r.stopPublisher(ctx, key, status.PublisherID, view); err != nil {
			return err
		}
	}
	delete(r.wr.Status.Maps, key)
	return nil
}

func (r *replication) stopPublisher(ctx context.Context, key, id string, view fleet.View) error {
	usual, spare := r.publisherRefs(key)
	// Unready members are included: one may be about to join with the old file.
	var reachable []fleet.Member
	var missing error
	for _, m := range view.Members {
		if m.Client != nil {
			reachable = append(reachable, m)
		} else {
			missing = lifecycle.Wait(fleet.ReasonUnreachable, "member %s, whose publisher must stop: %s", m.Pod, m.Problem)
		}
	}
	if err := cmp.Or(stop(ctx, reachable, usual), stop(ctx, reachable, spare), missing); err != nil {
		return err
	}
	if view.Stored.Schemes[config.SchemeOf(usual.Map)].Publishers[id].InitialState == config.Replicating {
		return lifecycle.Wait(fleet.ReasonPersisting, "waiting for the publisher %s to be stopped in the cluster's configuration", id)
	}
	return nil
}

// stop passes over members that have no such publisher, or no WAN at all.
func stop(ctx context.Context, members []fleet.Member, ref client.PublisherRef) error {
	for _, m := range members {
		err := cmp.Or(m.Client.SetPublisherState(ctx, ref, config.Stopped), m.Client.ClearQueues(ctx, ref))
		if err != nil && !wire.HasCode(err, wire.CodeInvalidConfiguration) && !wire.HasCode(err, wire.CodeUnsupportedOperation) {
			return fmt.Errorf("stopping the publisher %s on %s: %w", ref.ID, m.Pod, err)
		}
	}
	return nil
}
