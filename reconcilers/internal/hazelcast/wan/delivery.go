package wan

import (
	"context"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonAwaitingTarget = "AwaitingTarget"
	reasonDropped        = "ChangesDropped"
)

// withDelivery adds what the members say of a publisher. The status keeps it,
// since they forget it when they restart.
func withDelivery(status v1alpha1.PublisherStatus, mapName string, view fleet.View) v1alpha1.PublisherStatus {
	ref := client.PublisherRef{Map: mapName, ID: status.PublisherID}
	for _, m := range view.Members {
		status.Reached = status.Reached || m.State.WAN.IsConnected(ref)
		if at := m.Drops[ref.ID]; at > millisOf(status.LastDropTime) {
			status.LastDropTime = new(metav1.NewMicroTime(time.UnixMilli(at)))
		}
	}
	if members, missing := view.Serving(); missing == nil && lacksChanges(status) {
		if began := lastFullSync(members, ref); began > millisOf(status.LastDropTime) {
			status.LastRepairTime = new(metav1.NewMicroTime(time.UnixMilli(began)))
		}
	}
	return status
}

// lastFullSync returns the start of the latest sync that all members have finished, or 0.
func lastFullSync(members []fleet.Member, ref client.PublisherRef) (began int64) {
	starts := map[string][]int64{}
	for _, m := range members {
		for _, event := range m.Syncs {
			if event.Publisher == ref.ID && event.Map == ref.Map && event.Stage == client.SyncFinished {
				starts[event.ID] = append(starts[event.ID], event.Began)
			}
		}
	}
	for _, times := range starts {
		if len(times) == len(members) {
			began = max(began, slices.Min(times))
		}
	}
	return began
}

func lacksChanges(status v1alpha1.PublisherStatus) bool {
	return millisOf(status.LastDropTime) > millisOf(status.LastRepairTime)
}

func millisOf(t *metav1.MicroTime) int64 {
	if t == nil {
		return 0
	}
	return t.UnixMilli()
}

// checkDelivery says why the target cannot be taken to have a map's changes. A member
// with nothing to send need not connect, so until one has, Lockstep tries in its place.
func (r *replication) checkDelivery(ctx context.Context, hz *v1alpha1.Hazelcast, status *v1alpha1.PublisherStatus) error {
	endpoints := config.PublisherOf(r.wr.Spec).Endpoints
	if lacksChanges(*status) {
		return lifecycle.Stall(reasonDropped, "Map %s: members have dropped changes, because their queue for %s was full; "+
			"see that the target is reachable, and then make a WanSync", status.ResourceName, endpoints)
	}
	if status.Reached {
		return nil
	}
	// Under such a policy Lockstep's own attempt would prove nothing, and would tell the
	// namespace's users about addresses that they are kept from.
	selector, _ := labels.ConvertSelectorToLabelsMap(hz.Status.Selector) // Lockstep wrote it.
	confining, err := r.policies.Selecting(ctx, hz.Namespace, networkingv1.PolicyTypeEgress, labels.Merge(hz.Spec.Labels, selector))
	if err != nil {
		return err
	}
	if status.Reached = len(confining) == 0 && r.prober.anyAccepts(ctx, endpoints); status.Reached {
		return nil
	}
	return lifecycle.Wait(reasonAwaitingTarget, "Map %s: no connection to %s has been made yet; "+
		"if the members can reach it, they will with the map's first change or WanSync", status.ResourceName, endpoints)
}
