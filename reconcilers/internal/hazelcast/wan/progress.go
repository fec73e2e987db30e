package wan

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
)

// follow brings a Pending sync up to date with what the members have reported.
func (p *syncPass) follow(ctx context.Context, key string) error {
	silence, err := p.silenceTimeout()
	if err != nil {
		return err
	}
	hz, view, err := p.clusterOf(ctx, p.ws.Namespace, key)
	if err != nil {
		return err
	}
	if hz == nil {
		p.fail(key, "its cluster was deleted")
		return nil
	}
	_, mapName := splitKey(key)
	r := reports{view: view, mapName: mapName, claimed: sets.New[string](), silenceTimeout: silence, now: time.Now()}
	if p.ws.Status.Maps[key].SyncID == "" {
		rivals, err := p.competingSyncs(ctx, key)
		if err != nil {
			return err
		}
		for _, rival := range rivals {
			r.claimed.Insert(rival.SyncID)
		}
	}
	p.ws.Status.Maps[key] = r.judge(p.ws.Status.Maps[key])
	return nil
}

// reports is all that decides how a Pending sync stands.
type reports struct {
	view    fleet.View
	mapName string
	// claimed has the ids of other WanSyncs' syncs.
	claimed        sets.Set[string]
	silenceTimeout time.Duration
	now            time.Time
}

func (r reports) judge(sync v1alpha1.MapSync) v1alpha1.MapSync {
	if len(sync.Members) == 0 || sync.LastProgressTime == nil {
		return failed(sync, "it was started by another operator, which kept no record of it")
	}
	if sync.SyncID == "" {
		switch ids := r.unclaimed(sync); len(ids) {
		case 0:
		case 1:
			sync.SyncID = ids[0]
		default:
			return failed(sync, "the answer to the request was lost, and the members report %d new syncs", len(ids))
		}
	}

	before := sync.Members
	sync.Members = slices.Clone(before)
	for i := range sync.Members {
		if problem := r.update(&sync.Members[i], sync.SyncID); problem != "" {
			return failed(sync, "%s", problem)
		}
	}
	total := totalOf(sync.Members)
	if !slices.Equal(before, sync.Members) {
		sync.LastProgressTime = new(metav1.NewTime(r.now))
		sync.Message = fmt.Sprintf("%d partitions and %d records synced", total.PartitionsSynced, total.RecordsSynced)
	}
	// The timeout does not count time in which Lockstep was not running.
	quiet := min(r.now.Sub(sync.LastProgressTime.Time), r.now.Sub(r.view.Since))
	switch {
	case total.Finished:
		sync.Phase = v1alpha1.SyncCompleted
	case quiet > r.silenceTimeout && sync.SyncID == "":
		return failed(sync, "the answer to the request was lost, and no member has reported on it for %s", r.silenceTimeout)
	case quiet > r.silenceTimeout:
		return failed(sync, "no member has reported on it for %s, so its outcome is not known", r.silenceTimeout)
	}
	return sync
}

// unclaimed returns the syncs of this publisher that began after the request.
func (r reports) unclaimed(sync v1alpha1.MapSync) []string {
	ids := sets.New[string]()
	for _, share := range sync.Members {
		member, _ := r.view.Member(share.PodName)
		for _, event := range member.Syncs {
			if event.Publisher == sync.PublisherID && event.Map == r.mapName && event.Began > share.After && !r.claimed.Has(event.ID) {
				ids.Insert(event.ID)
			}
		}
	}
	return sets.List(ids)
}

// update enters a member's latest event, and says if the member cannot finish.
func (r reports) update(share *v1alpha1.MemberSync, id string) (problem string) {
	if share.Finished {
		return ""
	}
	member, running := r.view.Member(share.PodName)
	if !running || member.Client != nil && member.Client.UUID != share.UID {
		return fmt.Sprintf("member %s was lost before it had finished", share.PodName)
	}
	for _, event := range member.Syncs {
		switch {
		case event.ID != id:
		case event.Stage == client.SyncIgnored:
			return fmt.Sprintf("member %s ignored the request: %s", share.PodName, event.Reason)
		default:
			share.PartitionsToSync = max(share.PartitionsToSync, event.PartitionsToSync)
			share.PartitionsSynced = max(share.PartitionsSynced, event.PartitionsSynced)
			share.RecordsSynced = max(share.RecordsSynced, event.RecordsSynced)
			share.Finished = event.Stage == client.SyncFinished
		}
	}
	return ""
}

func totalOf(shares []v1alpha1.MemberSync) v1alpha1.MemberSync {
	total := v1alpha1.MemberSync{Finished: true}
	for _, share := range shares {
		total.PartitionsSynced += share.PartitionsSynced
		total.RecordsSynced += share.RecordsSynced
		total.Finished = total.Finished && share.Finished
	}
	return total
}

func failed(sync v1alpha1.MapSync, format string, args ...any) v1alpha1.MapSync {
	sync.Phase, sync.Message = v1alpha1.SyncFailed, fmt.Sprintf(format, args...)
	return sync
}
