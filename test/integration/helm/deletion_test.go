package helm_test

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// onlyIf has a chart render a manifest while a value is set.
func onlyIf(value, manifest string) string {
	return "{{ if .Values." + value + " }}\n" + manifest + "{{ end }}\n"
}

func (f *fixture) data() *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: f.Meta("data")}
}

// requireData returns the claim, which must not be on its way out.
func (f *fixture) requireData() *corev1.PersistentVolumeClaim {
	f.t.Helper()
	data := f.data()
	f.Get(data)
	require.Nil(f.t, data.DeletionTimestamp)
	return data
}

func (f *fixture) approve(name string) {
	f.t.Helper()
	result := f.Run("approve", "-n", f.Namespace, name)
	require.Zero(f.t, result.ExitCode, result.Stderr)
}

func TestAnUpgradeThatDropsAClaimIsHeld(t *testing.T) {
	f := prepare(t)
	kept := strings.Replace(sample.ConfigMap("kept", "x"), "annotations: {}", "annotations: {helm.sh/resource-policy: keep}", 1)
	f.charts.Add(web("1.0.0", charts.Files{"templates/more.yaml": onlyIf("data", f.volumeClaim()) + onlyIf("more", sample.ConfigMap("more", "x")+kept)}))
	with := func(values string) rig.Files {
		return rig.Files{releaseFile: release("web", "1.0.0", "values: {"+values+"}")}
	}
	f.begin(with("data: true, more: true"))
	f.awaitOnly(gitea.Success)
	uid := f.requireData().UID

	f.push(with("data: true"))
	assert.Contains(t, f.awaitOnly(gitea.Success), "deleted ConfigMap/"+f.Namespace+"/more")
	assert.True(t, f.Exists(&corev1.ConfigMap{ObjectMeta: f.Meta("kept")}))

	f.push(with(""))
	assert.Contains(t, f.awaitOnly(gitea.Failure), "lockstep approve -n "+f.Namespace+" HelmRelease/web")
	f.lockstep.Restart()
	f.push(with("data: true, greeting: back"))
	f.awaitOnly(gitea.Success)
	assert.Equal(t, uid, f.requireData().UID)

	f.commit = f.Repo().PushMessage("Drop the data\n\n"+v1alpha1.ApprovalTrailer, with(""))
	f.Repo().Poll()
	f.awaitOnly(gitea.Success)
	assert.False(t, f.Exists(f.data()))
}

func TestADroppedReleaseIsHeldAndThenUninstalledWithItsHooks(t *testing.T) {
	f := prepare(t)
	f.charts.Add(web("1.0.0", charts.Files{"templates/more.yaml": onlyIf("data", f.volumeClaim()+hook("farewell", "pre-delete", pods.Succeed))}))
	f.begin(rig.Files{releaseFile: release("web", "1.0.0", "values: {data: true}"), "apps/small.yaml": release("small", "1.0.0")})
	f.awaitOnly(gitea.Success)

	f.push(nil, "apps/small.yaml")
	f.awaitOnly(gitea.Success)
	assert.False(t, f.Exists(&corev1.ConfigMap{ObjectMeta: f.Meta("small")}), "a small deletion needs no approval")
	assert.Empty(t, f.revisions("small"))
	f.AwaitGone(f.Object("source.toolkit.fluxcd.io/v1", "HelmChart", f.Namespace+"-small"))

	farewell := &batchv1.Job{ObjectMeta: f.Meta("farewell")}
	f.push(nil, releaseFile)
	assert.Contains(t, f.awaitOnly(gitea.Failure), "PersistentVolumeClaim/"+f.Namespace+"/data may carry data")
	f.requireData()
	assert.False(t, f.Exists(farewell))
	f.approve("apps")
	f.awaitVerdict(gitea.Success)
	f.AwaitGone(f.release("web"))
	assert.True(t, f.Exists(farewell))
	assert.False(t, f.Exists(f.data()))
	assert.Empty(t, f.revisions("web"))
}

func TestAReleaseThatIsDeletedByHandHoldsItsData(t *testing.T) {
	f := prepare(t)
	f.charts.Add(web("1.0.0", charts.Files{"templates/claim.yaml": f.volumeClaim()}))
	f.begin(rig.Files{})
	hr := f.Apply(release("web", "1.0.0"))[0]
	f.AwaitReady(hr)
	f.Delete(hr)
	f.AwaitCondition(hr, v1alpha1.PruneHeldCondition, metav1.ConditionTrue, "DeletedByHand")
	f.requireData()
	assert.Equal(t, []string{"deployed"}, f.revisions("web"))
	f.approve("HelmRelease/web")
	f.AwaitGone(hr)
	assert.False(t, f.Exists(f.data()))
}

func TestTheUninstallThatANewNameImpliesIsHeld(t *testing.T) {
	other := web("1.0.0", nil)
	other = charts.New("other", "1.0.0", charts.Files{"values.yaml": other.Files["values.yaml"], "templates/config.yaml": other.Files["templates/config.yaml"]})
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0")}, web("1.0.0", nil), other)
	uid := f.config("web").UID

	f.push(rig.Files{releaseFile: strings.Replace(release("web", "1.0.0"), "chart: web", "chart: other", 1)})
	assert.Contains(t, f.awaitOnly(gitea.Failure), "Held 2 deletions")
	f.push(rig.Files{releaseFile: release("web", "1.0.0")})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, uid, f.config("web").UID)
	assert.Equal(t, []string{"deployed"}, f.revisions("web"))

	f.push(rig.Files{releaseFile: release("web", "1.0.0", "releaseName: renamed")})
	f.awaitOnly(gitea.Failure)
	assert.Empty(t, f.revisions("renamed"))
	f.approve("HelmRelease/web")
	f.awaitVerdict(gitea.Success)
	assert.Empty(t, f.revisions("web"))
	assert.Equal(t, []string{"deployed"}, f.revisions("renamed"))
	assert.False(t, f.Exists(&corev1.ConfigMap{ObjectMeta: f.Meta("web")}))
}

func TestAClaimMovesBetweenAKustomizationAndReleasesWithItsUID(t *testing.T) {
	f := prepare(t)
	claim := f.volumeClaim()
	f.charts.Add(web("1.0.0", charts.Files{"templates/claim.yaml": onlyIf("data", claim)}))
	const hasData = "values: {data: true}"
	f.begin(rig.Files{"apps/claim.yaml": claim})
	f.awaitOnly(gitea.Success)
	uid := f.requireData().UID
	isOwnedBy := func(group, name string) {
		t.Helper()
		f.awaitOnly(gitea.Success)
		f.Eventually(func(c *assert.CollectT) {
			data := f.requireData()
			assert.Equal(c, uid, data.UID)
			assert.Equal(c, name, data.Labels["helm.toolkit.fluxcd.io/name"]+data.Labels["kustomize.toolkit.fluxcd.io/name"])
			assert.Equal(c, name, data.Labels[group+".toolkit.fluxcd.io/name"])
		})
	}

	f.push(rig.Files{releaseFile: release("a", "1.0.0", hasData)}, "apps/claim.yaml")
	isOwnedBy("helm", "a")
	f.push(rig.Files{releaseFile: release("a", "1.0.0") + release("b", "1.0.0", hasData)})
	isOwnedBy("helm", "b")

	// The HelmRelease gets another name, and its Helm release stays the same.
	f.push(rig.Files{releaseFile: release("a", "1.0.0") + release("c", "1.0.0", hasData, "releaseName: b")})
	isOwnedBy("helm", "c")
	f.AwaitGone(f.release("b"))
	assert.Equal(t, []string{"superseded", "deployed"}, f.revisions("b"))

	f.push(rig.Files{releaseFile: release("a", "1.0.0") + release("c", "1.0.0", "releaseName: b"), "apps/claim.yaml": claim})
	isOwnedBy("kustomize", "apps")
	assert.NotContains(t, f.requireData().Annotations, "meta.helm.sh/release-name")
}

func TestAStalledReleaseKeepsItsObjectsWhenItsRevisionsAreDeleted(t *testing.T) {
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0")}, web("1.0.0", migration))
	hr, uid := f.release("web"), f.config("web").UID
	f.push(rig.Files{releaseFile: release("web", "1.0.0", "values: {hook: "+pods.Fail+"}")})
	f.AwaitCondition(hr, meta.StalledCondition, metav1.ConditionTrue, "RetriesExceeded")

	f.Kubectl("delete", "secrets", "--selector=owner=helm")
	f.Reconcile(hr)
	f.push(rig.Files{releaseFile: release("web", "1.0.0")})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, uid, f.config("web").UID)
}
