package hazelcast_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func (f *fixture) backup(name, spec string) *v1alpha1.HotBackup {
	f.t.Helper()
	f.Apply(structure("HotBackup", name, spec))
	return &v1alpha1.HotBackup{ObjectMeta: f.Meta(name)}
}

func (f *fixture) schedule(spec, backupSpec string) *v1alpha1.CronHotBackup {
	f.t.Helper()
	f.Apply(object("CronHotBackup", "often", "hotBackupTemplate: {metadata: {name: any, labels: {team: a}}, spec: {hazelcastResourceName: hz, "+backupSpec+"}}, "+spec))
	return &v1alpha1.CronHotBackup{ObjectMeta: f.Meta("often")}
}

// leftByOperator must be called while Lockstep is stopped.
func (f *fixture) leftByOperator(name string, state v1alpha1.BackupState, owners ...metav1.OwnerReference) *v1alpha1.HotBackup {
	f.t.Helper()
	hb := &v1alpha1.HotBackup{ObjectMeta: f.Meta(name), Spec: v1alpha1.HotBackupSpec{HazelcastResourceName: "hz", BucketURI: "s3://backups"}}
	hb.Finalizers, hb.OwnerReferences = []string{"hazelcast.com/finalizer"}, owners
	f.Create(hb)
	f.Kubectl("patch", "hotbackup", name, "--subresource=status", "--type=merge", `-p={"status": {"state": "`+string(state)+`", "backupUUIDs": ["kept"]}}`)
	return hb
}

func TestBackupsRunOnceAndOnScheduleAndLeaveTheClusterActive(t *testing.T) {
	f := start(t)
	f.license()
	w := f.witness(f.running(1, persistent))
	// A passive cluster would refuse this write.
	steer := func(mode member.WANMode) {
		t.Helper()
		require.NoError(t, w.Put(t.Context(), member.WANModes, member.Backups, string(mode)))
	}
	requests := func() int { return strings.Count(f.host.Log("hz-0"), "Backup requested while PASSIVE") }
	steer("") // The stand-in can read its mode in a passive cluster only if there are partitions.
	first := f.backup("first", "")
	f.AwaitReady(first)
	assert.Contains(t, first.Status.Message, "/data/persistence/base-dir/hot-backup")
	assert.Equal(t, v1alpha1.BackupSuccess, first.Status.State)

	// The member's last success is not this backup's.
	steer(member.Hold)
	held := f.backup("held", "")
	f.AwaitNotReady(held, "Copying")
	next := f.backup("next", "")
	f.AwaitNotReady(next, "AwaitingTurn")
	f.Delete(next)
	f.AwaitGone(next)
	steer(member.Fail)
	assert.Contains(t, f.awaitStalled(held, "BackupFailed"), "member hz-0 reports FAILURE")
	assert.Contains(t, f.awaitStalled(f.backup("upload", "bucketURI: s3://backups"), "UnsupportedField"), "spec.bucketURI")
	assert.Equal(t, 2, requests())

	cron := f.schedule("schedule: '@yearly'", "bucketURI: s3://backups")
	assert.Contains(t, f.awaitStalled(cron, "UnsupportedField"), "spec.hotBackupTemplate.spec.bucketURI")

	// Lockstep dies while the cluster is passive, and comes back to an operator's leavings too.
	steer(member.WithholdAnswer)
	cut := f.backup("cut", "")
	f.Eventually(func(c *assert.CollectT) { assert.Equal(c, 3, requests()) })
	f.lockstep.Kill()
	done, abandoned := f.leftByOperator("done", v1alpha1.BackupSuccess), f.leftByOperator("abandoned", v1alpha1.BackupInProgress)
	old := f.leftByOperator("often-1", v1alpha1.BackupSuccess, *metav1.NewControllerRef(cron, v1alpha1.GroupVersion.WithKind("CronHotBackup")))
	f.lockstep.Restart()
	f.AwaitReady(cut)
	steer(member.Refuse)
	f.AwaitReady(done)
	assert.Equal(t, []string{"kept"}, done.Status.BackupUUIDs)
	assert.Equal(t, []string{"lockstep.gitops/finalizer"}, done.Finalizers)
	assert.Contains(t, f.awaitStalled(abandoned, "BackupFailed"), "another operator")
	f.Reconcile(first)
	assert.Equal(t, 4, requests(), "only the unanswered one is asked for again")

	const often = "schedule: '*/2 * * * * *', successfulHotBackupsHistoryLimit: 1, failedHotBackupsHistoryLimit: 0"
	assert.Contains(t, f.awaitStalled(f.schedule(often, ""), "BackupFailed"), "The test refuses to back up")
	f.Eventually(func(c *assert.CollectT) { assert.NoError(c, w.Put(t.Context(), member.WANModes, member.Backups, "")) })
	f.AwaitGone(old)
	assert.Equal(t, "Suspended", f.AwaitReady(f.schedule(often+", suspend: true", "")).Reason)
	f.Eventually(func(c *assert.CollectT) {
		var kept v1alpha1.HotBackupList
		require.NoError(c, f.Client.List(t.Context(), &kept, client.InNamespace(f.Namespace), client.MatchingLabels{"team": "a"}))
		require.Len(c, kept.Items, 1)
		assert.Equal(c, v1alpha1.BackupSuccess, kept.Items[0].Status.State)
	})

	repo := f.Repo()
	repo.Push(rig.Files{"backup.yaml": structure("HotBackup", "pushed", "")})
	repo.GitRepository("repo")
	f.AwaitReady(f.Apply("{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: app}, spec: " +
		"{interval: 10m, prune: true, wait: true, targetNamespace: " + f.Namespace + ", sourceRef: {kind: GitRepository, name: repo}}}")[0])
	assert.Equal(t, "Success", f.Kubectl("get", "hotbackup", "pushed", "-o=jsonpath={.status.state}"), "an app is healthy only once its backup is")
}
