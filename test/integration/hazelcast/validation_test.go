package hazelcast_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestInvalidSpecIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, c := range []struct{ spec, want string }{
		{"clusterSize: 301", "spec.clusterSize"},
		{"loggingLevel: LOUD", "spec.loggingLevel"},
		{"env: [{name: HZ_CLUSTERNAME, value: x}]", "env may not set HZ_"},
		{"env: [{name: JAVA_OPTS, value: x}]", "env may not set JAVA_OPTS"},
		{"exposeExternally: {type: Unisocket, memberAccess: LoadBalancer}", "exposeExternally.memberAccess cannot"},
		{"exposeExternally: {discoveryServiceType: ClusterIP}", "exposeExternally.discoveryServiceType"},
		{"jvm: {memory: {maxRAMPercentage: '75 -Dx=y'}}", "jvm.memory.maxRAMPercentage"},
		{"jvm: {memory: {maxRAMPercentage: '75'}, args: ['-XX:MaxRAMPercentage=5']}", "repeats jvm.memory.maxRAMPercentage"},
		{"jvm: {gc: {collector: G1}, args: ['-XX:+UseSerialGC']}", "repeats jvm.gc.collector"},
		{"executorServices: [{name: a}, {name: a}]", "executorServices"},
		{"advancedNetwork: {wan: [{name: a, port: 5700, portCount: 2}]}", "may not use port 5701"},
		{"advancedNetwork: {wan: [{name: a, port: 5710, portCount: 3}, {name: b, port: 5712}]}", "ranges that overlap"},
		{"advancedNetwork: {wan: [{name: a, port: 5710}, {name: a, port: 5711}]}", "two entries with one name"},
		{"advancedNetwork: {wan: [{name: '0'}]}", "may not be a number"},
		{"advancedNetwork: {wan: [{name: ninechars}]}", "wan[0].name"},
		{"tls: {secretName: tls}", "tls needs Hazelcast Enterprise"},
		{"persistence: {" + claim + "}", "persistence needs Hazelcast Enterprise"},
		{"repository: docker.io/hazelcast/hazelcast-enterprise", "set licenseKeySecretName"},
		{licensed + "persistence: {}", "persistence.pvc"},
		{licensed + "persistence: {startupAction: PartialStart, " + claim + "}", "PartialStart needs a partial"},
		{persistent + "nativeMemory: {}", "allocatorType must be POOLED"},
		{persistent + "cpSubsystem: {}, clusterSize: 4", "clusterSize must be 0, 3, 5 or 7"},
		{persistent + "cpSubsystem: {sessionTTLSeconds: 5}", "sessionTTLSeconds must exceed"},
		{licensed + "cpSubsystem: {}", "cpSubsystem.pvc is required"},
		{licensed + "localDevices: [{name: a, " + claim + "}]", "localDevices needs nativeMemory"},
		{"sql: {catalogPersistenceEnabled: true}", "catalogPersistenceEnabled needs persistence"},
		{"jet: {instance: {losslessRestartEnabled: true}}", "losslessRestartEnabled needs persistence"},
	} {
		_, err := r.TryApply(manifest("cache", c.spec))
		assert.ErrorContains(t, err, c.want, c.spec)
	}
	for _, name := range []string{"1st", "a.b", strings.Repeat("a", 53)} {
		_, err := r.TryApply(manifest(name, ""))
		assert.ErrorContains(t, err, "metadata.name must suit", name)
	}
}

func TestImmutableEditIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const device = licensed + "nativeMemory: {}, localDevices: "
	for i, c := range []struct{ before, after, want string }{
		{"", "highAvailabilityMode: ZONE", "highAvailabilityMode is immutable"},
		{"highAvailabilityMode: NODE", "", "highAvailabilityMode is immutable"},
		{licensed, persistent, "persistence cannot be turned"},
		{persistent, licensed, "persistence cannot be turned"},
		{persistent, licensed + "persistence: {pvc: {accessModes: [ReadWriteOnce], requestStorage: 9Gi}}", "persistence.pvc is immutable"},
		{persistent, licensed + "persistence: {restore: {hotBackupResourceName: b}, " + claim + "}", "persistence.restore is immutable"},
		{persistent + "sql: {catalogPersistenceEnabled: true}", persistent, "catalogPersistenceEnabled cannot be turned off"},
		{persistent, persistent + "cpSubsystem: {}", "cpSubsystem cannot be turned"},
		{persistent + "cpSubsystem: {}", persistent + "cpSubsystem: {" + claim + "}", "cpSubsystem.pvc is immutable"},
		{persistent + "cpSubsystem: {}", persistent + "cpSubsystem: {}, clusterSize: 5", "only to and from 0"},
		{device + "[{name: a, " + claim + "}]", device + "[{name: b, " + claim + "}]", "localDevices cannot be"},
	} {
		name := fmt.Sprint("cache-", i)
		r.Apply(manifest(name, c.before))
		_, err := r.TryApply(manifest(name, c.after))
		assert.ErrorContains(t, err, c.want, c.after)

		_, err = r.TryApply(manifest(name, "loggingLevel: WARN, "+c.before))
		require.NoError(t, err, "other fields stay editable")
	}
}

func TestInvalidStructuresAreRefusedByName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const wan = "resources: [{name: a}], targetClusterName: b, "
	for text, want := range map[string]string{
		object("Map", "a", ""): "spec.hazelcastResourceName",
		structure("Map", "a", "backupCount: 4, asyncBackupCount: 3"):                        "may not exceed 6",
		structure("Map", "a", "eviction: {maxSizePolicy: ENTRY_COUNT}"):                     "eviction.maxSizePolicy must",
		structure("Map", "a", "eviction: {maxSizePolicy: USED_NATIVE_MEMORY_SIZE}"):         "eviction.maxSizePolicy must",
		structure("Map", "a", "tieredStore: {diskDeviceName: d}"):                           "tieredStore needs inMemoryFormat NATIVE",
		structure("Map", "a", "indexes: [{type: BITMAP, attributes: [a, b]}]"):              "takes one attribute",
		structure("Map", "a", "attributes: [{name: a.b, extractorClassName: c}]"):           "spec.attributes[0].name",
		structure("Map", "a", "mapStore: {className: ' '}"):                                 "spec.mapStore.className",
		structure("Topic", "a", "globalOrderingEnabled: true, multiThreadingEnabled: true"): "exclude each other",
		object("WanReplication", "a", wan+"endpoints: ' , '"):                               "spec.endpoints",
		object("WanReplication", "a", "resources: [], targetClusterName: b, endpoints: c"):  "spec.resources",
	} {
		_, err := r.TryApply(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestImmutableEditOfAStructureIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const (
		ofCluster = "hazelcastResourceName: hz, "
		wan       = "resources: [{name: a}], targetClusterName: b, endpoints: c, "
	)
	for _, c := range []struct {
		kind, spec string
		edits      []string
	}{
		{"Map", ofCluster, []string{
			"name: other", "backupCount: 0", "asyncBackupCount: 1", "inMemoryFormat: OBJECT", "nearCache: {}", "eventJournal: {}",
			"indexes: [{type: HASH, attributes: [a]}]", "persistenceEnabled: true", "userCodeNamespace: a",
		}},
		{"MultiMap", ofCluster, []string{"binary: true", "collectionType: LIST", "backupCount: 2"}},
		{"Topic", ofCluster, []string{"globalOrderingEnabled: true", "multiThreadingEnabled: true"}},
		{"ReplicatedMap", ofCluster, []string{"asyncFillup: false", "inMemoryFormat: BINARY"}},
		{"Queue", ofCluster, []string{"maxSize: 1", "emptyQueueTTLSeconds: 0", "priorityComparatorClassName: a"}},
		{"Cache", ofCluster, []string{"keyType: a", "valueType: a", "eventJournal: {}", "eviction: {}"}},
		{"WanReplication", wan, []string{"queue: {capacity: 1}", "batch: {size: 1}", "acknowledgement: {timeout: 1}", "syncConsistencyCheckStrategy: MERKLE_TREES"}},
	} {
		r.Apply(object(c.kind, "a", c.spec))
		for _, edit := range c.edits {
			field, _, _ := strings.Cut(edit, ":")
			_, err := r.TryApply(object(c.kind, "a", c.spec+edit))
			assert.ErrorContains(t, err, field+" is immutable", "%s: %s", c.kind, edit)
		}
	}
	r.Apply(structure("Map", "a", "backupCount: 1, timeToLiveSeconds: 5, eviction: {evictionPolicy: LRU, maxSize: 9}"))

	r.Apply(object("WanSync", "a", "wanReplicationResourceName: a"))
	_, err := r.TryApply(object("WanSync", "a", "wanReplicationResourceName: b"))
	assert.ErrorContains(t, err, "wanReplicationResourceName is immutable")
}
