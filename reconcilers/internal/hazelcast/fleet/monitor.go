package fleet

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
)

const (
	// pollInterval also keeps members from dropping events, which they do when
	// nobody has asked for 30 s.
	pollInterval = 2 * time.Second
	pollJitter   = 0.1

	rememberedSyncs = 256
)

// monitor follows one start of one member.
type monitor struct {
	fleet   *Fleet
	cluster types.NamespacedName
	stop    context.CancelFunc
	// member is guarded by the fleet's lock. Its slices are replaced, never edited.
	member Member
}

func (f *Fleet) startMonitor(key types.NamespacedName, target Target) *monitor {
	ctx, stop := context.WithCancel(f.ctx)
	m := &monitor{fleet: f, cluster: key, stop: stop, member: Member{Target: target, Problem: "not yet connected"}}
	f.running.Go(func() {
		wait.JitterUntilWithContext(ctx, m.poll, pollInterval, pollJitter, true)
		if last := m.current(); last.Client != nil {
			last.Client.Close()
		}
	})
	return m
}

// canServe reports whether the monitor can go on with a target. It cannot if the container
// has restarted or moved, nor if a member that was not answering has just turned ready: a
// new monitor then tries it at once. The fleet's lock must be held.
func (m *monitor) canServe(target Target) bool {
	hasCome := target.Ready && !m.member.Ready && m.member.Client == nil
	return m.member.StartID == target.StartID && m.member.IP == target.IP && !hasCome
}

func (m *monitor) current() Member {
	m.fleet.mu.Lock()
	defer m.fleet.mu.Unlock()
	return m.member
}

func (m *monitor) poll(ctx context.Context) {
	before := m.current()
	after := before
	err := after.refresh(ctx)
	if err != nil && before.Client != nil && ctx.Err() == nil {
		// A connection that another caller's timeout has closed says nothing about the member.
		before.Client.Close()
		after.Client = nil
		err = after.refresh(ctx)
	}
	if after.Problem, after.NotAuthenticated = "", errors.Is(err, client.ErrNotAuthenticated); err != nil {
		if after.Client != nil {
			after.Client.Close()
		}
		after.Client, after.State, after.Problem = nil, client.State{}, err.Error()
	}

	m.fleet.mu.Lock()
	after.Target, after.Tried = m.member.Target, true
	m.member = after
	m.fleet.mu.Unlock()

	switch {
	case after.Client != before.Client, !before.Tried:
		m.fleet.notify(m.cluster, MembershipChanged)
	case after.Problem != before.Problem, !reflect.DeepEqual(after.State, before.State), !slices.Equal(after.Syncs, before.Syncs),
		!maps.Equal(after.Drops, before.Drops):
		m.fleet.notify(m.cluster, StateChanged)
	}
}

func (m *Member) refresh(ctx context.Context) (err error) {
	if m.Client == nil {
		if m.Client, err = client.Dial(ctx, m.IP, m.ClusterName, m.Security); err != nil {
			return err
		}
	}
	if m.State, err = m.Client.State(ctx); err != nil {
		return err
	}
	events, err := m.Client.WANEvents(ctx)
	if client.IsRefusal(err) {
		return nil // A member that is still loading tells its state, and no more.
	}
	m.Syncs, m.Drops = mergeSyncEvents(m.Syncs, events.Syncs), mergeDrops(m.Drops, events.Drops)
	return err
}

// mergeSyncEvents keeps the latest event of each sync. A new connection replays old events,
// which must not replace newer ones.
func mergeSyncEvents(syncs, events []client.SyncEvent) []client.SyncEvent {
	syncs = slices.Clone(syncs)
	for _, event := range events {
		if i := slices.IndexFunc(syncs, func(s client.SyncEvent) bool { return s.ID == event.ID && s.Map == event.Map }); i >= 0 {
			known := syncs[i]
			if known.Stage != client.SyncRunning || event.Time < known.Time {
				continue
			}
			event.Began, event.PartitionsToSync = known.Began, max(event.PartitionsToSync, known.PartitionsToSync)
			syncs = slices.Delete(syncs, i, i+1)
		}
		syncs = append(syncs, event)
	}
	return syncs[max(0, len(syncs)-rememberedSyncs):]
}

// mergeDrops keeps each publisher's latest time, in the map of the news.
func mergeDrops(known, news map[string]int64) map[string]int64 {
	for publisher, at := range known {
		news[publisher] = max(at, news[publisher])
	}
	return news
}
