package hazelcast_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/witness"
)

const entriesPerMap = 300

// link is a cluster "hz" whose members have the test WAN service, and a target.
type link struct {
	*fixture

	hz             *v1alpha1.Hazelcast
	source, target witness.Witness
	endpoint       string
}

func newLink(t *testing.T, size int) *link {
	t.Helper()
	l := &link{fixture: start(t)}
	l.license()
	target := &v1alpha1.Hazelcast{ObjectMeta: l.Meta("target")}
	l.Apply(manifest(target.Name, onJVM+licensed+"clusterSize: 1, clusterName: far"))
	l.hz = l.running(size, licensed)
	l.AwaitReady(target)
	l.source, l.target, l.endpoint = l.witness(l.hz), l.witness(target), target.Status.Members[0].IP
	return l
}

func replication(name, endpoints string, resources ...string) string {
	return object("WanReplication", name, fmt.Sprintf("targetClusterName: far, endpoints: %q, resources: [%s]", endpoints, strings.Join(resources, ", ")))
}

// replicated makes a full Map, and a WanReplication of the same name for it alone.
func (l *link) replicated(name string, mode member.WANMode) {
	l.t.Helper()
	l.AwaitReady(l.Apply(structure("Map", name, "") + replication(name, l.endpoint, "{name: "+name+"}"))[1])
	require.NoError(l.t, l.source.Fill(l.t.Context(), name, entriesPerMap))
	l.steer(name, mode)
}

func (l *link) steer(mapName string, mode member.WANMode) {
	l.t.Helper()
	require.NoError(l.t, l.source.Put(l.t.Context(), member.WANModes, mapName, string(mode)))
}

func (l *link) sync(name, replication, silence string) *v1alpha1.WanSync {
	l.t.Helper()
	ws := &v1alpha1.WanSync{ObjectMeta: l.Meta(name), Spec: v1alpha1.WanSyncSpec{WanReplicationResourceName: replication}}
	if silence != "" {
		ws.Annotations = map[string]string{v1alpha1.SilenceAnnotation: silence}
	}
	l.Create(ws)
	return ws
}

// requests returns the ids of all syncs that the members were asked for.
func (l *link) requests(mapName string) []string {
	l.t.Helper()
	all, err := l.source.Entries(l.t.Context(), member.WANRequests)
	require.NoError(l.t, err)
	maps.DeleteFunc(all, func(_, name string) bool { return name != mapName })
	return slices.Collect(maps.Keys(all))
}

// awaitHalfway waits until every member has reported the half that member.Hold allows.
func (l *link) awaitHalfway(ws *v1alpha1.WanSync, mapName string) {
	l.t.Helper()
	l.AwaitObject(ws, "to be halfway", func() bool {
		shares := ws.Status.Maps["hz__"+mapName].Members
		return len(shares) > 0 && !slices.ContainsFunc(shares, func(s v1alpha1.MemberSync) bool {
			return s.PartitionsToSync == 0 || s.PartitionsSynced != s.PartitionsToSync/2
		})
	})
}

func (l *link) assertCompletedOnce(ws *v1alpha1.WanSync, mapName string) {
	l.t.Helper()
	l.AwaitReady(ws)
	sync := ws.Status.Maps["hz__"+mapName]
	assert.Equal(l.t, v1alpha1.SyncCompleted, sync.Phase)
	assert.Equal(l.t, []string{sync.SyncID}, l.requests(mapName))
	assert.NoError(l.t, l.target.Verify(l.t.Context(), mapName, entriesPerMap))
}

func TestWanSyncWaitsForItsPartsInAnyOrderAndPublishersFollowTheMaps(t *testing.T) {
	l := newLink(t, 1)
	ws := l.sync("all", "all", "")
	assert.Contains(t, l.AwaitNotReady(ws, "AwaitingReplication").Message, "does not exist")
	wr := &v1alpha1.WanReplication{ObjectMeta: l.Meta("all")}
	l.Apply(replication("all", l.endpoint, "{name: a}", "{name: b}"))
	l.AwaitNotReady(wr, "AwaitingMap")
	for _, name := range []string{"a", "b"} {
		require.NoError(t, l.source.Fill(t.Context(), name, entriesPerMap))
		l.Apply(structure("Map", name, ""))
	}
	l.assertCompletedOnce(ws, "a")
	l.assertCompletedOnce(ws, "b")
	assert.Contains(t, ws.Status.Message, fmt.Sprint("records sent: ", 2*entriesPerMap))
	assert.Equal(t, "all-hz__a", ws.Status.Maps["hz__a"].PublisherID)
	assert.Contains(t, l.file(), "target-endpoints: "+l.endpoint+":5710")

	l.Apply(replication("all", l.endpoint, "{name: hz, kind: Hazelcast}") + structure("Map", "c", ""))
	l.Kubectl("delete", "map", "a")
	l.AwaitObject(wr, "to follow the Maps", func() bool {
		return wr.Status.State == v1alpha1.StateSuccess && slices.Equal(slices.Sorted(maps.Keys(wr.Status.Maps)), []string{"hz__b", "hz__c"})
	})
	assert.Contains(t, l.host.Log("hz-0"), "Cleared the queues of all-hz__a")
	assert.Equal(t, 1, strings.Count(l.file(), "initial-publisher-state: STOPPED"), "a newcomer must not start it again")

	// Made again with other endpoints, it must not wake the old publisher.
	l.Delete(wr)
	l.AwaitGone(wr)
	assert.NotContains(t, l.file(), "REPLICATING")
	l.Apply(replication("all", l.endpoint+":5701", "{name: b}"))
	l.AwaitReady(wr)
	assert.Regexp(t, "^all-hz__b-[0-9a-f]{8}$", wr.Status.Maps["hz__b"].PublisherID)

	// A member starts from a file with publishers, and a finished sync stays so.
	l.running(1, licensed+"annotations: {restart: once}")
	l.lockstep.Restart()
	l.Reconcile(ws)
	assert.Equal(t, v1alpha1.SyncCompleted, ws.Status.Phase)
}

func (l *link) assertReadyOnlyWithDelivery() {
	t := l.t
	// Nothing listens on this port of the target, and a sync goes to its client port.
	closed := &v1alpha1.WanReplication{ObjectMeta: l.Meta("closed")}
	l.Apply(structure("Map", "closed", "") +
		object("WanReplication", "closed", "targetClusterName: far, resources: [{name: closed}], queue: {capacity: 5}, endpoints: "+l.endpoint+":5711"))
	assert.Contains(t, l.AwaitNotReady(closed, "AwaitingTarget").Message, l.endpoint+":5711")
	require.NoError(t, l.source.Fill(t.Context(), "closed", entriesPerMap))
	assert.Contains(t, l.awaitStalled(closed, "ChangesDropped"), "Map closed")
	l.assertCompletedOnce(l.sync("repair", "closed", ""), "closed")
	l.AwaitNotReady(closed, "AwaitingTarget")
	assert.NotNil(t, closed.Status.Maps["hz__closed"].LastRepairTime)

	// Where a policy may confine the members, only their own connection counts.
	l.Apply("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: out}, spec: {podSelector: {}, policyTypes: [Egress], egress: [{}]}}")
	l.AwaitReady(l.Apply(structure("Map", "idle", ""))[0])
	idle := l.Apply(replication("idle", l.endpoint, "{name: idle}"))[0]
	l.AwaitNotReady(idle, "AwaitingTarget")
	require.NoError(t, l.source.Put(t.Context(), "idle", "first", "change"))
	l.AwaitReady(idle)
}

func TestWanSyncThatCannotSucceedFailsClearly(t *testing.T) {
	l := newLink(t, 2)
	syncs := map[member.WANMode]*v1alpha1.WanSync{}
	for mode, silence := range map[member.WANMode]string{member.Refuse: "", member.Ignore: "", member.Silent: "3s", member.Hold: ""} {
		l.replicated(string(mode), mode)
		syncs[mode] = l.sync(string(mode), string(mode), silence)
	}
	for mode, want := range map[member.WANMode]string{
		member.Refuse: "the request was refused", member.Ignore: "ignored the request: The test ignores", member.Silent: "no member has reported on it for 3s",
	} {
		assert.Contains(t, l.awaitStalled(syncs[mode], "SyncFailed"), want)
		assert.Equal(t, v1alpha1.SyncFailed, syncs[mode].Status.Phase)
		l.Reconcile(syncs[mode])
		assert.Len(t, l.requests(string(mode)), 1, mode)
	}

	l.awaitHalfway(syncs[member.Hold], "hold")
	l.host.Crash("hz-1")
	assert.Contains(t, l.awaitStalled(syncs[member.Hold], "SyncFailed"), "member hz-1 was lost")
}

func TestTwoWanSyncsNeverMixResultsAndReadyMeansDelivered(t *testing.T) {
	l := newLink(t, 1)
	l.replicated("held", member.Hold)
	l.replicated("free", "")
	first := l.sync("first", "held", "")
	l.awaitHalfway(first, "held")

	second := l.sync("second", "held", "")
	l.assertCompletedOnce(l.sync("beside", "free", ""), "free")
	l.AwaitNotReady(second, "AwaitingTurn")
	l.Reconcile(first)
	assert.Equal(t, v1alpha1.SyncPending, first.Status.Phase)

	l.steer("held", "")
	l.AwaitReady(first)
	l.AwaitReady(second)
	assert.ElementsMatch(t, l.requests("held"), []string{first.Status.Maps["hz__held"].SyncID, second.Status.Maps["hz__held"].SyncID})

	l.assertReadyOnlyWithDelivery()
}

func TestWanSyncIsNotStartedTwiceWhenLockstepDiesOverTheRequest(t *testing.T) {
	l := newLink(t, 1)
	crashOver := func(name string, mode member.WANMode, silence string) *v1alpha1.WanSync {
		l.replicated(name, mode)
		ws := l.sync(name, name, silence)
		l.Eventually(func(c *assert.CollectT) { assert.NotEmpty(c, l.requests(name)) })
		l.lockstep.Kill()
		l.Get(ws)
		require.Empty(t, ws.Status.Maps["hz__"+name].SyncID)
		l.lockstep.Restart()
		return ws
	}
	l.assertCompletedOnce(crashOver("unanswered", member.WithholdAnswer, ""), "unanswered")
	l.steer("unanswered", "")

	assert.Contains(t, l.awaitStalled(crashOver("swallowed", member.Swallow, "3s"), "SyncFailed"), "the answer to the request was lost")
	assert.Len(t, l.requests("swallowed"), 1)
}

// Among many, some passes work from a cache that is behind.
func TestManyReplicationsKeepTheirPublishers(t *testing.T) {
	const count = 30
	f := start(t)
	f.license()
	itself := f.running(1, licensed).Status.Members[0].IP
	var all strings.Builder
	for i := range count {
		name := fmt.Sprint("m", i)
		all.WriteString(structure("Map", name, "") + replication(name, itself, "{name: "+name+"}"))
	}
	for _, obj := range f.Apply(all.String()) {
		f.AwaitReady(obj)
	}
	assert.NotContains(t, f.host.Log("hz-0"), "Cleared the queues")
}

func TestOpenSourceMembersNeedEnterpriseForWAN(t *testing.T) {
	f := start(t)
	// The licence means nothing to them, so it is their own answer that counts.
	f.secret("licence", map[string]string{"license-key": "not for this image"})
	hz := f.running(1, licensed)
	f.Apply(manifest("unlicensed", "clusterSize: 0") + object("Map", "b", "hazelcastResourceName: unlicensed") + structure("Map", "a", ""))

	for name, want := range map[string]string{"a": "Adding new WAN config is not supported", "b": "has no licenseKeySecretName"} {
		for _, obj := range f.Apply(replication(name, "127.0.0.1", "{name: "+name+"}") + object("WanSync", name, "wanReplicationResourceName: "+name)) {
			message := f.awaitStalled(obj, "NeedsEnterprise")
			assert.Contains(t, message, "WAN replication needs Hazelcast Enterprise")
			assert.Contains(t, message, want)
		}
	}
	assert.NotContains(t, f.file(), "batch-publisher")
	assert.Contains(t, f.awaitStalled(f.Apply(structure("HotBackup", "a", ""))[0], "NeedsEnterprise"), "spec.persistence")
	assert.NoError(t, f.witness(hz).Put(t.Context(), "a", "still", "works"))
	f.Kubectl("delete", "wanreplication", "a")
}
