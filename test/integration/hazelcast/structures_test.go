package hazelcast_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// Nothing here is Hazelcast's default, so a member that confirms it has decoded it.
const fullMap = `name: "full: map", backupCount: 2, asyncBackupCount: 1, inMemoryFormat: OBJECT, timeToLiveSeconds: 600, maxIdleSeconds: 900,
  eviction: {evictionPolicy: LFU, maxSize: 80, maxSizePolicy: USED_HEAP_PERCENTAGE}, eventJournal: {capacity: 5000, timeToLiveSeconds: 7},
  indexes: [{name: by-age, type: SORTED, attributes: [age, name]}, {type: BITMAP, attributes: [tags], bitMapIndexOptions: {uniqueKey: id, uniqueKeyTransition: LONG}}],
  nearCache: {inMemoryFormat: OBJECT, invalidateOnChange: false, timeToLiveSeconds: 3, maxIdleSeconds: 4, eviction: {evictionPolicy: LRU, size: 50}},
  attributes: [{name: currency, extractorClassName: lockstep.member.UserCode$Extractor}],
  entryListeners: [{className: lockstep.member.UserCode$Listener, local: true}],
  mapStore: {className: lockstep.member.UserCode$Store, initialMode: EAGER, writeDelaySeconds: 2, writeBatchSize: 5, writeCoalescing: false, propertiesSecretName: store}`

func TestEveryStructureReachesEveryMemberAndNewcomers(t *testing.T) {
	const password = "s3cret<&>word"
	f := start(t)
	hz := f.running(1, "")
	before := f.podUIDs()

	store := f.secret("store", map[string]string{"password": password + "\n"})
	applied := f.Apply(structure("Map", "full", fullMap) +
		structure("Map", "sessions", "timeToLiveSeconds: 300, eviction: {evictionPolicy: LRU}") +
		structure("MultiMap", "tags", "binary: true, collectionType: LIST, backupCount: 0") +
		structure("Topic", "news", "globalOrderingEnabled: true") +
		structure("ReplicatedMap", "rates", "inMemoryFormat: BINARY, asyncFillup: false") +
		structure("Queue", "jobs", "maxSize: 2, emptyQueueTTLSeconds: 600, asyncBackupCount: 1") +
		structure("Cache", "pages", "keyType: java.lang.String, valueType: java.lang.Long, inMemoryFormat: OBJECT, eventJournal: {}") +
		structure("Cache", "all-pages", "eviction: {evictionPolicy: LFU, maxSize: 0}"))
	awaitOnMembers := func(count int) {
		t.Helper()
		for _, obj := range applied {
			f.AwaitObject(obj, "to be on every member", func() bool {
				status := fmt.Sprint(obj.Object["status"])
				return strings.Contains(status, "state:Success") && strings.Count(status, ":Success") == count+1
			})
		}
	}
	awaitOnMembers(1)
	assert.Equal(t, before, f.podUIDs(), "nothing restarts")

	w := f.witness(hz)
	jobs, err := w.GetQueue(t.Context(), "jobs")
	require.NoError(t, err)
	room, err := jobs.RemainingCapacity(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 2, room)
	tags, err := w.GetMultiMap(t.Context(), "tags")
	require.NoError(t, err)
	for range 2 {
		added, err := tags.Put(t.Context(), "a", "twice")
		require.NoError(t, err)
		assert.True(t, added, "a LIST takes duplicates")
	}
	require.NoError(t, w.Fill(t.Context(), "sessions", 500))
	assert.NoError(t, w.Verify(t.Context(), "sessions", 500), "a maxSize of 0 evicts nothing")

	// The newcomer is handed the map as it was added, and must not go by that.
	f.Apply(structure("Map", "sessions", "timeToLiveSeconds: 450"))
	f.AwaitReady(&v1alpha1.Map{ObjectMeta: f.Meta("sessions")})
	f.running(2, "")
	awaitOnMembers(2)
	lifetimes, err := w.Lifetimes(t.Context(), "sessions")
	require.NoError(t, err)
	assert.Equal(t, map[time.Duration]bool{450 * time.Second: true}, lifetimes)

	full := &v1alpha1.Map{ObjectMeta: f.Meta("full")}
	f.Edit(store, func() { store.Data["password"] = []byte("rotated") })
	f.RequestReconcile(full)
	assert.Contains(t, f.awaitStalled(full, "RestartNeeded"), "another mapStore")
	assert.NotContains(t, fmt.Sprint(full.Status, f.Events(full))+f.lockstep.Logs(), "s3cret")

	f.Delete(store)
	f.RequestReconcile(full)
	f.AwaitNotReady(full, "AwaitingReference")
	f.Reconcile(hz)
	assert.Contains(t, f.file(), "full: map", "a missing Secret does not take the map out of the file")

	f.Delete(full)
	f.Eventually(func(c *assert.CollectT) { assert.NotContains(c, f.file(), "full: map") })
}

func TestMapThatMembersHaveOtherwiseSaysSo(t *testing.T) {
	f := start(t)
	hz := f.running(1, "")
	require.NoError(t, f.witness(hz).Put(t.Context(), "early", "a", "b"))

	early := &v1alpha1.Map{ObjectMeta: f.Meta("early")}
	f.Apply(structure("Map", "early", "backupCount: 3, timeToLiveSeconds: 60"))
	assert.Contains(t, f.awaitStalled(early, "RestartNeeded"), "another backupCount,")
	assert.Equal(t, map[string]v1alpha1.State{hz.Status.Members[0].UID: v1alpha1.StateFailed}, early.Status.MemberStatuses)

	// No update reaches the maps that a pattern stands for.
	f.AwaitReady(f.Apply(structure("Map", "many", "name: 'sess*', timeToLiveSeconds: 300"))[0])
	many := f.Apply(structure("Map", "many", "name: 'sess*', timeToLiveSeconds: 900"))[0]
	assert.Contains(t, f.awaitStalled(many, "RestartNeeded"), "another timeToLiveSeconds,")

	f.running(1, "annotations: {restart: once}")
	f.AwaitReady(early)
	f.AwaitReady(many)
}

func TestStructuresWaitForTheirClusterAndNameWhatItLacks(t *testing.T) {
	f := start(t)
	first := f.Apply(structure("Map", "first", "name: shared"))[0]
	f.AwaitNotReady(first, "AwaitingCluster")
	f.cluster("clusterSize: 0")
	assert.Equal(t, "Stored", f.AwaitReady(first).Reason)

	for text, want := range map[string]string{
		structure("Map", "second", "name: shared, backupCount: 5"):  "the older object first",
		structure("Map", "native", "inMemoryFormat: NATIVE"):        "spec.inMemoryFormat needs Hazelcast Enterprise",
		structure("Cache", "kept", "persistenceEnabled: true"):      "spec.persistenceEnabled needs",
		structure("Topic", "coded", "userCodeNamespace: somewhere"): "spec.userCodeNamespace needs",
	} {
		obj := f.Apply(text)[0]
		assert.Contains(t, f.awaitStalled(obj, ""), want)
	}
	for _, refused := range []string{"backup-count: 5", "native", "kept", "coded"} {
		assert.NotContains(t, f.file(), refused)
	}
}
