package wan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
)

func TestJudge(t *testing.T) {
	const requestedAt = 100
	now := time.Now()
	finished := func(id string, at int64) client.SyncEvent {
		return client.SyncEvent{ID: id, Time: 200, Began: at, Stage: client.SyncFinished, Map: "m", Publisher: "p"}
	}
	member := func(pod, uid string, events ...client.SyncEvent) fleet.Member {
		return fleet.Member{Target: fleet.Target{Pod: pod}, Client: &client.Client{UUID: uid}, Syncs: events}
	}
	both := func(events ...client.SyncEvent) []fleet.Member {
		return []fleet.Member{member("a", "1", events...), member("b", "2", events...)}
	}
	for name, c := range map[string]struct {
		id               string
		members          []fleet.Member
		quiet, listening time.Duration
		want             v1alpha1.SyncPhase
		wantID           string
	}{
		"all have finished":           {id: "x", members: both(finished("x", 101)), want: v1alpha1.SyncCompleted, wantID: "x"},
		"one has":                     {id: "x", members: []fleet.Member{member("a", "1", finished("x", 101)), member("b", "2")}, want: v1alpha1.SyncPending, wantID: "x"},
		"another sync has":            {id: "x", members: both(finished("y", 101)), want: v1alpha1.SyncPending, wantID: "x"},
		"a member has restarted":      {id: "x", members: []fleet.Member{member("a", "1"), member("b", "3")}, want: v1alpha1.SyncFailed, wantID: "x"},
		"a member does not answer":    {id: "x", members: []fleet.Member{member("a", "1"), {Target: fleet.Target{Pod: "b"}}}, want: v1alpha1.SyncPending, wantID: "x"},
		"silence":                     {id: "x", members: both(), quiet: time.Hour, listening: time.Hour, want: v1alpha1.SyncFailed, wantID: "x"},
		"silence that nobody heard":   {id: "x", members: both(), quiet: time.Hour, want: v1alpha1.SyncPending, wantID: "x"},
		"a lost answer is traced":     {members: both(finished("old", 100), finished("x", 101)), want: v1alpha1.SyncCompleted, wantID: "x"},
		"but not to an earlier sync":  {members: both(finished("old", 100)), want: v1alpha1.SyncPending},
		"nor to another's":            {members: both(finished("theirs", 101)), want: v1alpha1.SyncPending},
		"nor to one of two that came": {members: both(finished("x", 101), finished("y", 102)), want: v1alpha1.SyncFailed},
	} {
		r := reports{view: fleet.View{Since: now.Add(-c.listening), Members: c.members}, mapName: "m", claimed: sets.New("theirs"), silenceTimeout: time.Minute, now: now}
		got := r.judge(v1alpha1.MapSync{
			Phase: v1alpha1.SyncPending, PublisherID: "p", SyncID: c.id, LastProgressTime: new(metav1.NewTime(now.Add(-c.quiet))),
			Members: []v1alpha1.MemberSync{{PodName: "a", UID: "1", After: requestedAt}, {PodName: "b", UID: "2", After: requestedAt}},
		})
		assert.Equal(t, c.want, got.Phase, name)
		assert.Equal(t, c.wantID, got.SyncID, name)
	}
}

func TestSyncThatAnotherOperatorStartedIsNotTakenForComplete(t *testing.T) {
	assert.Equal(t, v1alpha1.SyncFailed, reports{}.judge(v1alpha1.MapSync{Phase: v1alpha1.SyncPending}).Phase)
}
