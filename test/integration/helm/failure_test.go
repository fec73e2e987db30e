package helm_test

import (
	"os"
	"path/filepath"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// migration is a hook whose fate a value decides.
var migration = charts.Files{"templates/hook.yaml": hook("migrate", "post-install,post-upgrade", "{{ .Values.hook | default `succeed` }}")}

func TestARollbackLeavesTheCommitRedWithTheCause(t *testing.T) {
	more := charts.Files{"templates/more.yaml": "{{ if .Values.more }}\n" + sample.ConfigMap("more", "x") + "{{ end }}"}
	spec := []string{fromValues, "upgrade: {timeout: 3s, remediation: {retries: 0, remediateLastFailure: true}}"}
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0", spec...), "apps/values.yaml": values("")}, web("1.0.0", more))

	f.push(rig.Files{"apps/values.yaml": values("{image: " + pods.NeverReady + ", greeting: two, more: true}")})
	assert.Contains(t, f.awaitOnly(gitea.Failure), "ImagePull")
	hr := f.release("web")
	f.AwaitCondition(hr, meta.StalledCondition, metav1.ConditionTrue, "RetriesExceeded")
	assert.Regexp(t, "ImagePull.*Helm rollback succeeded", f.AwaitNotReady(hr, helmv2.RollbackSucceededReason).Message)
	assert.Equal(t, []string{"superseded", "failed", "deployed"}, f.revisions("web"))
	assert.Equal(t, "hello", f.config("web").Data["value"])
	f.AwaitGone(&corev1.ConfigMap{ObjectMeta: f.Meta("more")})

	f.lockstep.Restart()
	f.Reconcile(hr)
	assert.Len(t, f.revisions("web"), 3, "it is not tried again")
	f.awaitOnly(gitea.Failure)

	f.push(rig.Files{"apps/values.yaml": values("greeting: three")})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, "three", f.config("web").Data["value"])
}

func TestAFailedHookOrTestTurnsTheCommitRed(t *testing.T) {
	files := charts.Files{"templates/test.yaml": hook("smoke", "test", "{{ .Values.test | default `succeed` }}"), "templates/hook.yaml": migration["templates/hook.yaml"]}
	with := func(values string) rig.Files {
		return rig.Files{releaseFile: release("web", "1.0.0", "test: {enable: true}", "values: {"+values+"}")}
	}
	f := start(t, with(""), web("1.0.0", files))
	hr := f.release("web")
	assert.Equal(t, helmv2.TestSucceededReason, f.AwaitReady(hr).Reason)

	f.push(with("hook: " + pods.Fail))
	assert.Contains(t, f.awaitOnly(gitea.Failure), "post-upgrade hooks failed: Job/"+f.Namespace+"/migrate has failed")

	// A reset gives it its one attempt again.
	f.AwaitCondition(hr, meta.StalledCondition, metav1.ConditionTrue, "RetriesExceeded")
	f.Edit(hr, func() {
		hr.Annotations = map[string]string{meta.ReconcileRequestAnnotation: "1", helmv2.ResetRequestAnnotation: "1"}
	})
	f.awaitRevisions("web", "deployed", "failed", "failed")

	f.push(with("test: " + pods.Fail))
	assert.Contains(t, f.awaitOnly(gitea.Failure), "Job/"+f.Namespace+"/smoke has failed")
	f.AwaitNotReady(hr, helmv2.TestFailedReason)

	f.push(with("greeting: two"))
	f.awaitOnly(gitea.Success)
	f.Edit(hr, func() {
		hr.Annotations = map[string]string{meta.ReconcileRequestAnnotation: "2", helmv2.ForceRequestAnnotation: "2"}
	})
	f.AwaitObject(hr, "to be forced", func() bool { return hr.Status.History.Latest().Version == 6 && hr.Status.LastHandledForceAt == "2" })
}

func TestAFailedInstallIsUninstalledAndTriedAgainWithItsData(t *testing.T) {
	f := prepare(t)
	f.charts.Add(web("1.0.0", charts.Files{"templates/hook.yaml": migration["templates/hook.yaml"], "templates/claim.yaml": f.volumeClaim()}))
	with := func(hook string) rig.Files {
		return rig.Files{releaseFile: release("web", "1.0.0", "install: {remediation: {retries: 1, remediateLastFailure: true}}", "values: {hook: "+hook+"}")}
	}
	f.begin(with(pods.Fail))
	data := &corev1.PersistentVolumeClaim{ObjectMeta: f.Meta("data")}
	f.AwaitExists(data)
	uid, hr := data.UID, f.release("web")
	f.AwaitCondition(hr, meta.StalledCondition, metav1.ConditionTrue, "RetriesExceeded")
	assert.EqualValues(t, 2, hr.Status.InstallFailures)
	assert.Empty(t, f.revisions("web"))
	assert.False(t, f.Exists(&corev1.ConfigMap{ObjectMeta: f.Meta("web")}))
	f.awaitOnly(gitea.Failure)

	f.push(with(pods.Succeed))
	f.awaitOnly(gitea.Success)
	f.Get(data)
	assert.Equal(t, uid, data.UID)
}

func TestAKilledUpgradeIsTriedAgainAndCanBeRolledBack(t *testing.T) {
	with := func(values string) rig.Files {
		return rig.Files{releaseFile: release("web", "1.0.0", "upgrade: {remediation: {remediateLastFailure: true}}", "values: {"+values+"}")}
	}
	f := start(t, with(""), web("1.0.0", migration))
	f.push(with("greeting: two, hook: " + pods.NeverReady))
	job := &batchv1.Job{ObjectMeta: f.Meta("migrate")}
	isStuck := func() bool { return job.Spec.Template.Spec.Containers[0].Image == pods.NeverReady }
	f.AwaitObject(job, "to hang", isStuck)
	first := job.UID

	f.lockstep.Kill()
	f.lockstep.Restart()
	f.AwaitObject(job, "to be run again", func() bool { return job.UID != first })
	assert.Equal(t, []string{"deployed", "failed", "pending-upgrade"}, f.revisions("web"))
	require.NoError(t, f.Client.Delete(t.Context(), job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	f.awaitOnly(gitea.Failure)
	f.awaitRevisions("web", "superseded", "failed", "failed", "deployed")
	assert.Equal(t, "hello", f.config("web").Data["value"])
}

func TestARevisionOfALiveHelmCommandIsLeftAlone(t *testing.T) {
	chart := web("1.0.0", migration)
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0")}, chart)
	archive := filepath.Join(f.TempDir(), "web.tgz")
	require.NoError(t, os.WriteFile(archive, chart.Package(), 0o600))
	byHand := f.helmCommand("upgrade", "web", archive, "--set", "greeting=mine,hook="+pods.NeverReady, "--force-conflicts")
	require.NoError(t, byHand.Start())

	hr := f.release("web")
	f.awaitValue("web", "mine")
	f.AwaitProgress(hr, "another program")
	f.Reconcile(hr)
	assert.Equal(t, []string{"deployed", "pending-upgrade"}, f.revisions("web"))

	require.NoError(t, byHand.Process.Signal(os.Interrupt))
	assert.Error(t, byHand.Wait())
	f.awaitRevisions("web", "superseded", "failed", "deployed")
	assert.Equal(t, "hello", f.config("web").Data["value"])
}

func TestAnInterruptedUninstallIsFinishedAndThenInstalled(t *testing.T) {
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0")}, web("1.0.0", charts.Files{"templates/hook.yaml": hook("farewell", "pre-delete", pods.NeverReady)}))
	hr, uid := f.release("web"), f.config("web").UID
	f.push(rig.Files{releaseFile: release("web", "1.0.0", "uninstall: {disableHooks: true}")})
	f.awaitOnly(gitea.Success)
	f.lockstep.Stop()
	byHand := f.helmCommand("uninstall", "web")
	require.NoError(t, byHand.Start())
	f.awaitRevisions("web", "uninstalling")
	require.NoError(t, byHand.Process.Kill())
	assert.Error(t, byHand.Wait())

	f.lockstep.Restart()
	f.awaitRevisions("web", "deployed")
	f.AwaitReady(hr)
	assert.Equal(t, uid, f.config("web").UID)

	// An install has succeeded, and Ready never said so.
	f.lockstep.Stop()
	f.Get(hr)
	apimeta.SetStatusCondition(&hr.Status.Conditions, metav1.Condition{Type: meta.ReadyCondition, Status: metav1.ConditionUnknown, Reason: meta.ProgressingReason})
	require.NoError(t, f.Client.Status().Update(t.Context(), hr))
	f.lockstep.Restart()
	f.AwaitReady(hr)
	assert.Equal(t, []string{"deployed"}, f.revisions("web"))
}

func TestARollbackThatFailsIsNotRolledBack(t *testing.T) {
	const spec = "upgrade: {remediation: {remediateLastFailure: true}}"
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0", spec)}, web("1.0.0", charts.Files{"templates/hook.yaml": hook("migrate", "pre-upgrade,pre-rollback", pods.Fail)}))
	hr := f.release("web")
	f.Edit(hr, func() {
		hr.Annotations = map[string]string{meta.ReconcileRequestAnnotation: "1", helmv2.ForceRequestAnnotation: "1"}
	})
	f.AwaitCondition(hr, meta.StalledCondition, metav1.ConditionTrue, "RetriesExceeded")
	assert.Regexp(t, "Helm upgrade failed.*Helm rollback failed", f.AwaitNotReady(hr, helmv2.RollbackFailedReason).Message)
	assert.Equal(t, []string{"deployed", "failed", "failed"}, f.revisions("web"))
}

func TestASuspendedReleaseEndsItsActionAndStartsNoOther(t *testing.T) {
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0")}, web("1.0.0", migration))
	const remediates = "upgrade: {remediation: {retries: 1}}"
	f.push(rig.Files{releaseFile: release("web", "1.0.0", remediates, "values: {greeting: two, hook: "+pods.NeverReady+"}")})
	hr, job := f.release("web"), &batchv1.Job{ObjectMeta: f.Meta("migrate")}
	f.AwaitObject(job, "to hang", func() bool { return job.Spec.Template.Spec.Containers[0].Image == pods.NeverReady })

	f.push(rig.Files{releaseFile: release("web", "1.0.0", remediates, "values: {greeting: three}", "suspend: true")})
	f.AwaitObject(hr, "to be suspended", func() bool { return hr.Spec.Suspend })
	require.NoError(t, f.Client.Delete(t.Context(), job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	f.AwaitObject(hr, "to rest", func() bool { return hr.Status.ObservedGeneration == hr.Generation })
	assert.Equal(t, []string{"deployed", "failed"}, f.revisions("web"))

	f.push(rig.Files{releaseFile: release("web", "1.0.0", "values: {greeting: three}")})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, "three", f.config("web").Data["value"])
}
