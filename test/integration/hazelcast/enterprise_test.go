package hazelcast_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/member"
)

// These tests run open-source members that stand in for Enterprise; see package member.

func TestTLSIsMutualAndANewAuthorityRollsTheMembers(t *testing.T) {
	f := start(t)
	f.license()
	old, renewed := newAuthority(t), newAuthority(t)
	own, otherCluster := old.issue(t), old.issue(t)
	own["wan.crt"] = otherCluster["tls.crt"]
	secret := f.secret("tls", own)
	const tls = licensed + "tls: {secretName: tls, mutualAuthentication: Required}"
	hz := f.running(1, tls)
	served := func(by *authority, port string, shown map[string]string) error {
		return by.handshake(t, hz.Status.Members[0].IP+":"+port, shown)
	}
	require.NoError(t, served(old, "5701", old.issue(t)))
	require.Error(t, served(old, "5701", nil), "Lockstep is connected, so it showed a certificate")
	require.NoError(t, served(old, "5710", own))
	require.NoError(t, served(old, "5710", otherCluster))
	require.Error(t, served(old, "5710", old.issue(t)), "a client of the same authority is no member")
	require.Error(t, served(old, "5710", nil))

	// Each keystore that the members go through is a revision of the StatefulSet.
	renew := func(data map[string]string, wantRevisions int) {
		t.Helper()
		before := f.podUIDs()
		f.Edit(secret, func() { secret.StringData = data })
		f.Reconcile(hz)
		f.AwaitObject(hz, "to come to its last roll", func() bool {
			return len(strings.Fields(f.Kubectl("get", "controllerrevisions", "-o=name"))) == wantRevisions
		})
		f.AwaitReady(hz)
		for pod, uid := range f.podUIDs() {
			assert.NotEqual(t, before[pod], uid)
		}
	}
	renew(map[string]string{"wan.crt": ""}, 2)

	f.running(2, tls)
	renew(renewed.issue(t), 5) // Trust the new, show the new, drop the old.
	assert.NoError(t, served(renewed, "5701", renewed.issue(t)))

	f.Edit(secret, func() { secret.Data["tls.key"] = []byte(old.issue(t)["tls.key"]) })
	assert.Contains(t, f.awaitStalled(hz, "InvalidReference"), "spec.tls.secretName: Secret tls")
	assert.True(t, hz.Status.Members[0].Connected)
}

func TestMemberAcceptsEverySetting(t *testing.T) {
	f := start(t)
	f.license()
	f.Apply(structure("Map", "kept", "persistenceEnabled: true, merkleTree: {depth: 5}"))
	hz := f.cluster(strings.Replace(onJVM, "jet: {enabled: false}, ", "", 1) + licensed + `clusterSize: 3,
  persistence: {clusterDataRecoveryPolicy: PartialRecoveryMostRecent, dataRecoveryTimeout: 60, ` + claim + `},
  cpSubsystem: {sessionTTLSeconds: 100, sessionHeartbeatIntervalSeconds: 4, missingCpMemberAutoRemovalSeconds: 200,
    failOnIndeterminateOperationState: true, dataLoadTimeoutSeconds: 30, ` + claim + `},
  nativeMemory: {allocatorType: POOLED, size: 1Gi, minBlockSize: 32}, localDevices: [{name: cold, ` + claim + `}],
  userCodeNamespaces: {classFilter: {blacklist: {packages: [com.evil]}}}, userCodeDeployment: {clientEnabled: true},
  jet: {resourceUploadEnabled: true, edgeDefaults: {queueSize: 512, packetSizeLimit: 8192, receiveWindowMultiplier: 2},
    instance: {cooperativeThreadCount: 1, flowControlPeriodMillis: 500, backupCount: 2, scaleUpDelayMillis: 1, losslessRestartEnabled: true, maxProcessorAccumulatedRecords: 9}},
  sql: {statementTimeout: 5, catalogPersistenceEnabled: true}, managementCenter: {dataAccessEnabled: true},
  serialization: {byteOrder: LittleEndian, enableCompression: true, javaSerializationFilter: {whitelist: {classes: [a.B], prefixes: [java]}},
    compactSerialization: {classes: [lockstep.member.UserCode$Store]}},
  advancedNetwork: {wan: [{name: tokyo, port: 5720, portCount: 2}]}, properties: {hazelcast.partition.count: "31"}`)
	f.AwaitReady(hz)
	assert.Equal(t, v1alpha1.RestoreSucceeded, hz.Status.Restore.State)
	assert.Equal(t, []string{"persistence", "cp-subsystem-persistence", "cold"},
		strings.Fields(f.Kubectl("get", "statefulset", "hz", "-o=jsonpath={.spec.volumeClaimTemplates[*].metadata.name}")))
}

func recovering(state, persistence string) string {
	return onJVM + licensed + fmt.Sprintf("clusterSize: 1, properties: {%s: %s}, persistence: {dataRecoveryTimeout: 2, %s, %s}", member.RecoveryProperty, state, claim, persistence)
}

func TestStartupActionEndsOnlyARecoveryThatIsStuck(t *testing.T) {
	f := start(t)
	f.license()
	const partial = "clusterDataRecoveryPolicy: PartialRecoveryMostRecent, "
	loading := &v1alpha1.Hazelcast{ObjectMeta: f.Meta("loading")}
	f.Apply(manifest(loading.Name, recovering("LOAD_IN_PROGRESS", "startupAction: ForceStart")))
	hz := f.cluster(recovering("PENDING", partial))
	for _, each := range []*v1alpha1.Hazelcast{loading, hz} {
		f.AwaitObject(each, "to be recovering", func() bool {
			return each.Status.Restore != nil && each.Status.Restore.State == v1alpha1.RestoreInProgress
		})
	}
	assert.EqualValues(t, 900, hz.Status.Restore.RemainingDataLoadTime)

	before := f.podUIDs()
	f.cluster(recovering("PENDING", partial+"startupAction: PartialStart"))
	f.AwaitReady(hz)
	assert.Contains(t, f.host.Log("hz-0"), "Recovery got PartialStart")
	assert.Equal(t, before, f.podUIDs())

	f.Reconcile(loading)
	assert.NotContains(t, f.host.Log("loading-0"), "Recovery got", "data that is loading is not given up")
}

func TestPassiveClusterIsActivatedOnceAfterItsRestore(t *testing.T) {
	f := start(t)
	f.license()
	writable := &corev1.ConfigMap{ObjectMeta: f.Meta("rest"), Data: map[string]string{
		"hazelcast": "advanced-network: {rest-server-socket-endpoint-config: {endpoint-groups: {CLUSTER_WRITE: {enabled: true}}}}",
	}}
	writable.Annotations = map[string]string{"hazelcast.com/custom-config-overwrite": "true"}
	f.Create(writable)
	hz := f.running(1, persistent+"customConfigCmName: rest")
	rest := func(method, route, body string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+hz.Status.Members[0].IP+":8081/hazelcast/"+route, strings.NewReader(body))
		require.NoError(t, err)
		response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return string(answer)
	}
	makePassive := func() {
		f.Eventually(func(c *assert.CollectT) {
			assert.Contains(c, rest(http.MethodPost, "rest/management/cluster/changeState", "dev&&passive"), "success")
		})
	}

	makePassive()
	f.AwaitObject(hz, "to show the state", func() bool { return hz.Status.Members[0].State == "PASSIVE" })
	f.Reconcile(hz)
	assert.Contains(t, rest(http.MethodGet, "health/cluster-state", ""), "PASSIVE", "an administrator's choice stands")

	// It comes back passive, as from a backup.
	f.lockstep.Stop()
	f.host.Crash("hz-0")
	makePassive()
	f.lockstep.Restart()
	f.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, rest(http.MethodGet, "health/cluster-state", ""), "ACTIVE")
	})
	f.AwaitReady(hz)
	f.assertOnlyWhatIsNotPersistedHolds(hz, persistent+"customConfigCmName: rest, ")
}

// assertOnlyWhatIsNotPersistedHolds takes a cluster of one that has persistence and no data.
func (f *fixture) assertOnlyWhatIsNotPersistedHolds(hz *v1alpha1.Hazelcast, spec string) {
	t := f.t
	t.Helper()
	f.AwaitReady(f.Apply(structure("Map", "kept", "persistenceEnabled: true"))[0])
	w := f.witness(hz)
	require.NoError(t, w.Put(t.Context(), "kept", "a", "b"))
	f.Reconcile(hz)
	f.awaitBudget(1)

	require.NoError(t, w.Put(t.Context(), "loose", "a", "b"))
	before := f.podUIDs()
	f.cluster(onJVM + spec + "clusterSize: 0")
	assert.Contains(t, f.awaitStalled(hz, "CarriesData"), `Held the stop, as it would lose entries of map "loose". `)
	f.cluster(onJVM + spec + "clusterSize: 1, loggingLevel: WARN")
	assert.Contains(t, f.awaitStalled(hz, "CarriesData"), `Held the roll, as it would lose entries of map "loose". `)
	f.awaitBudget(0)
	assert.Equal(t, before, f.podUIDs())

	require.Zero(t, f.approve().ExitCode)
	f.Eventually(func(c *assert.CollectT) { assert.NotEqual(c, before, f.podUIDs()) })
}
