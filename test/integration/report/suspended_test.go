package report_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// family begins with the app db, and the app root, which has some objects that stay beside the files.
func (s *scene) family(files rig.Files) {
	s.t.Helper()
	files["db/a.yaml"] = sample.ConfigMap("db", "0")
	files["root/a.yaml"] = sample.ConfigMap("one", "0") + sample.ConfigMap("two", "0")
	s.begin(files)
	s.app("db")
	s.AwaitReady(s.app("root", waiting))
	s.reportToGitea(gitea.Success)
}

func TestTheRemovalOfASuspendedAppIsPendingUntilItIsResumed(t *testing.T) {
	s := prepare(t)
	s.family(rig.Files{
		"root/web.yaml": sample.App(s.Namespace, source, "web"), "web/a.yaml": sample.ConfigMap("web", "0") + sample.App(s.Namespace, source, "inner"),
		"inner/a.yaml": sample.ConfigMap("inner", "0"),
	})
	s.command(0, "suspend", "web", "--reason", "hotfix")

	removal := s.push(nil, "root/web.yaml", "web/a.yaml", "inner/a.yaml")
	s.awaitStatusSaying(removal, statusName, "Waiting for web: it is suspended by ")
	pending := s.AwaitCondition(s.kustomization("root"), v1alpha1.PrunePendingCondition, metav1.ConditionTrue, v1alpha1.AwaitingResumeReason)
	assert.Contains(t, pending.Message, "web is suspended, and goes when it is resumed")

	// Another app's commits go on, with their deletions, and so does the wait after a restart.
	s.await(s.push(rig.Files{"db/b.yaml": sample.ConfigMap("brief", "0")}), gitea.Success)
	s.lockstep.Kill()
	s.lockstep.Restart()
	later := s.push(nil, "db/b.yaml")
	assert.Contains(t, s.await(later, gitea.Success), "db: ConfigMap/"+s.Namespace+"/brief deleted")
	s.assertVerdicts(removal)
	assert.True(t, s.Exists(s.configMap("web")) && s.Exists(s.configMap("inner")))

	assert.Regexp(t, `would be deleted, since it has been removed\n +would delete ConfigMap/\S+/inner.*\n +would delete ConfigMap/\S+/web`, s.command(0, "resume", "web"))
	assert.Contains(t, s.await(removal, gitea.Success), "ConfigMap/"+s.Namespace+"/web")
	assert.False(t, s.Exists(s.configMap("web")) || s.Exists(s.configMap("inner")))
	s.assertVerdicts(removal, gitea.Success)
	assert.Equal(t, gitea.Success, s.Repo().Statuses(later)[statusName].State)
	assert.False(t, slices.ContainsFunc(s.Repo().StatusHistory(later), func(posted gitea.Status) bool { return posted.State == gitea.Failure }))
}

func TestAReleaseThatGitHasSuspendedAndRemovedIsResumedOnlyByName(t *testing.T) {
	s := prepare(t)
	declaring := func(suspend bool) rig.Files {
		return rig.Files{"root/shop.yaml": fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop},
spec: {interval: 10m, suspend: %t, chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: %s}}}}}`, suspend, source)}
	}
	files := charts.New("shop", "1.0.0", charts.Files{"templates/a.yaml": sample.ConfigMap("released", "0")}).Under("chart")
	maps.Copy(files, declaring(false))
	s.family(files)
	s.await(s.push(declaring(true)), gitea.Success)

	removal := s.push(nil, "root/shop.yaml")
	s.awaitStatusSaying(removal, statusName, "/shop: it is suspended in Git")
	s.AwaitCondition(s.kustomization("root"), v1alpha1.PrunePendingCondition, metav1.ConditionTrue, v1alpha1.AwaitingResumeReason)
	assert.Contains(t, s.command(0, "resume", "--all"), "Nothing to resume")
	s.assertVerdicts(removal)

	s.command(0, "resume", "shop")
	s.await(removal, gitea.Success)
	assert.False(t, s.Exists(s.configMap("released")) || s.Exists(&helmv2.HelmRelease{ObjectMeta: s.Meta("shop")}))
}

func TestASuspendedChildOfAnotherSourceOutlastsARevertAndLeavesItsObjectsIfAPersonDeletesIt(t *testing.T) {
	s := prepare(t)
	declared := rig.Files{"root/web.yaml": sample.App(s.Namespace, "other", "web")}
	other := s.NewRepo()
	other.Push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "0")})
	other.GitRepository("other")
	s.family(maps.Clone(declared))
	s.command(0, "suspend", "web")

	const waits = "root: The prune waits: web is suspended, and goes when it is resumed."
	slip := s.push(nil, "root/web.yaml")
	s.awaitDescription(waits)
	revert := s.push(declared)
	s.awaitSuperseded(slip, revert)
	s.await(revert, gitea.Success)
	s.AwaitCondition(s.kustomization("web"), v1alpha1.SuspendedCondition, metav1.ConditionTrue, v1alpha1.SuspendedByHandReason)

	removal := s.push(nil, "root/web.yaml")
	s.awaitDescription(waits)
	s.Kubectl("delete", "kustomization", "web")
	s.await(removal, gitea.Success)
	assert.True(t, s.Exists(s.configMap("web")))
}

func TestASuspensionLeavesAParentReadyAndItsChangeToAChildOfAnotherSourcePending(t *testing.T) {
	s := prepare(t)
	other := s.NewRepo()
	other.Push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "0")})
	other.GitRepository("other")
	declaring := func(more ...string) rig.Files {
		return rig.Files{"root/apps.yaml": sample.App(s.Namespace, "other", "web", more...) + sample.App(s.Namespace, source, "own", more...)}
	}
	files := declaring()
	files["own/a.yaml"] = sample.ConfigMap("own", "0")
	s.family(files)
	awaitRoot := func() {
		root := s.kustomization("root")
		s.AwaitObject(root, "to be ready at the commit", func() bool { return strings.HasSuffix(root.Status.LastAppliedRevision, s.commit) })
	}

	s.command(0, "suspend", "web", "own")
	s.await(s.push(rig.Files{"root/b.yaml": sample.ConfigMap("three", "0")}), gitea.Success)
	awaitRoot()

	change := s.push(declaring("force: true"))
	awaitRoot()
	s.command(0, "resume", "own")
	s.awaitDescription("root: Kustomization/" + s.Namespace + "/web: it is suspended, and acts on its new spec when it is resumed")
	s.lockstep.Kill()
	s.lockstep.Restart()
	s.Reconcile(s.kustomization("root"))
	s.AwaitCondition(s.kustomization("root"), v1alpha1.LiveCondition, metav1.ConditionUnknown, v1alpha1.AwaitingResumeReason)
	s.assertVerdicts(change)
	s.command(0, "resume", "web")
	s.await(change, gitea.Success)
}

func TestOnlyTheCommitThatChangesASuspendedSourceWaitsForIt(t *testing.T) {
	s := prepare(t)
	declaring := func(spec string) rig.Files {
		return rig.Files{"root/source.yaml": fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts}, spec: {type: oci, %s}}", spec)}
	}
	s.family(declaring("url: 'oci://127.0.0.1/one'"))
	waits := "root: HelmRepository/" + s.Namespace + "/charts: it is suspended, and acts on its new spec when it is resumed"

	change := s.push(declaring("url: 'oci://127.0.0.1/two', suspend: true"))
	s.awaitDescription(waits)
	unrelated := s.push(rig.Files{"root/b.yaml": sample.ConfigMap("three", "0")})
	s.await(unrelated, gitea.Success)
	s.awaitSuperseded(change, unrelated)

	s.push(declaring("url: 'oci://127.0.0.1/three', suspend: true"))
	s.awaitDescription(waits)
	s.await(s.push(declaring("url: 'oci://127.0.0.1/one', suspend: true")), gitea.Success)
}

func TestAChildThatASuspendedParentHasYetToRemoveFailsNoCommit(t *testing.T) {
	s := prepare(t)
	s.family(rig.Files{"root/web.yaml": sample.App(s.Namespace, source, "web"), "web/a.yaml": sample.ConfigMap("web", "0")})
	s.command(0, "suspend", "--all")
	removal := s.push(nil, "root/web.yaml", "web/a.yaml")
	s.awaitStatusSaying(removal, statusName, "Waiting for root: it is suspended")
	assert.Contains(t, s.command(0, "resume", "root", "--dry-run"), "would delete ConfigMap/"+s.Namespace+"/web")

	s.command(0, "resume", "web")
	s.AwaitNotReady(s.kustomization("web"), meta.ArtifactFailedReason)
	s.Reconcile(s.report)
	s.command(0, "resume", "--all")
	s.await(removal, gitea.Success)
	s.assertVerdicts(removal, gitea.Success)
	assert.False(t, s.Exists(s.configMap("web")))
}

func TestAChangeToAChartWaitsForItsSuspendedHelmChart(t *testing.T) {
	s := prepare(t)
	chart := func(folder, value string) rig.Files {
		return charts.New("shop", "1.0.0", charts.Files{"templates/a.yaml": sample.ConfigMap("released", value)}).Under(folder)
	}
	declaring := func(folder string) rig.Files {
		return rig.Files{"root/shop.yaml": fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop},
spec: {interval: 10m, chart: {spec: {chart: ./%s, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: %s}}}}}`, folder, source)}
	}
	files := chart("old", "one")
	maps.Copy(files, chart("new", "three"))
	maps.Copy(files, declaring("old"))
	s.family(files)
	suspend := func(value bool) {
		s.Kubectl("patch", "helmchart", s.Namespace+"-shop", "--type=merge", fmt.Sprintf(`--patch={"spec": {"suspend": %t}}`, value))
	}

	suspend(true)
	s.awaitStatusSaying(s.push(chart("old", "two")), statusName, "/shop: its HelmChart is suspended")
	suspend(false)
	s.await(s.commit, gitea.Success)
	assert.Equal(t, "two", s.valueOf("released"))

	// The chart stays as it is, so only the resumption can end this wait.
	suspend(true)
	withValues := rig.Files{"root/shop.yaml": strings.Replace(declaring("old")["root/shop.yaml"], "interval: 10m", "interval: 10m, values: {a: b}", 1)}
	s.awaitStatusSaying(s.push(withValues), statusName, "/shop: its HelmChart is suspended")
	suspend(false)
	s.await(s.commit, gitea.Success)

	suspend(true)
	s.push(declaring("new"))
	waiting := s.AwaitCondition(&helmv2.HelmRelease{ObjectMeta: s.Meta("shop")}, meta.ReadyCondition, metav1.ConditionUnknown, v1alpha1.AwaitingResumeReason)
	assert.Contains(t, waiting.Message, "-shop is suspended, and gets the new chart when it is resumed")
	s.assertVerdicts(s.commit)
	suspend(false)
	s.await(s.commit, gitea.Success)
	assert.Equal(t, "three", s.valueOf("released"))
}

func TestAnAppThatHasSuspendedItselfInGitCanBeResumed(t *testing.T) {
	s := prepare(t)
	itself := func(more ...string) rig.Files {
		return rig.Files{"root/root.yaml": sample.App(s.Namespace, source, "root", more...)}
	}
	s.family(itself())
	s.push(itself("suspend: true"))
	s.AwaitCondition(s.kustomization("root"), v1alpha1.SuspendedCondition, metav1.ConditionTrue, v1alpha1.SuspendedInGitReason)
	s.awaitStatusSaying(s.push(itself()), statusName, "Waiting for root: it is suspended")
	s.command(0, "resume", "root")
	s.await(s.commit, gitea.Success)
}

func TestTheBrakeStopsARemovalThatIsUnderWay(t *testing.T) {
	s := prepare(t)
	declared := rig.Files{"root/web.yaml": sample.App(s.Namespace, source, "web"), "root/api.yaml": sample.App(s.Namespace, source, "api", "dependsOn: [{name: web}]")}
	files := rig.Files{"root/more.yaml": sample.ConfigMap("three", "0") + sample.ConfigMap("four", "0") + sample.ConfigMap("five", "0") + sample.ConfigMap("six", "0")}
	maps.Copy(files, rig.Files{"web/a.yaml": sample.ConfigMap("web", "0"), "web/old.yaml": sample.ConfigMap("old", "0"), "api/a.yaml": sample.ConfigMap("api", "0")})
	maps.Copy(files, declared)
	s.family(files)
	web, stuck := s.kustomization("web"), s.configMap("api")
	// The app web deletes nothing until the object of api is gone.
	removeAndBrake := func() string {
		s.Edit(stuck, func() { stuck.Finalizers = []string{"example.com/hold"} })
		removal := s.push(nil, "root/web.yaml", "root/api.yaml")
		s.AwaitProgress(web, "Waiting to delete its objects")
		s.command(0, "suspend", "root", "web")
		s.AwaitNotReady(web, v1alpha1.DeletionSuspendedReason)
		s.Edit(stuck, func() { stuck.Finalizers = nil })
		s.AwaitGone(s.kustomization("api"))
		s.awaitStatusSaying(removal, statusName, ": it is suspended by ")
		return removal
	}

	kept := s.configMap("web")
	s.Get(kept)
	uid, slip := kept.UID, removeAndBrake()
	revert := s.push(declared, "web/old.yaml")
	s.command(0, "resume", "--all")
	s.await(revert, gitea.Success)
	assert.False(t, s.Exists(s.configMap("old")))
	s.awaitSuperseded(slip, revert)
	s.Get(kept)
	assert.Equal(t, uid, kept.UID)

	removal := removeAndBrake()
	s.command(0, "resume", "root")
	s.lockstep.Restart()
	s.AwaitCondition(s.kustomization("root"), v1alpha1.LiveCondition, metav1.ConditionUnknown, v1alpha1.AwaitingResumeReason)
	s.assertVerdicts(removal)
	assert.Regexp(t, `would go on being deleted, unless its removal is reverted\n +would delete ConfigMap/\S+/web`, s.command(0, "resume", "web"))
	s.await(removal, gitea.Success)
	assert.False(t, s.Exists(kept))
	s.assertVerdicts(removal, gitea.Success)
}

func TestATypoInAChildIsRedAtOnceWhileItsParentWaitsToRemoveAnother(t *testing.T) {
	s := prepare(t)
	s.family(rig.Files{
		"root/web.yaml": sample.App(s.Namespace, source, "web"), "web/a.yaml": sample.ConfigMap("web", "0"),
		"root/old.yaml": sample.App(s.Namespace, source, "old"), "old/a.yaml": sample.ConfigMap("old", "0"),
	})
	s.command(0, "suspend", "old")
	removal := s.push(nil, "root/old.yaml")
	s.awaitStatusSaying(removal, statusName, "Waiting for old: it is suspended")

	assert.Regexp(t, "^web: web/b.yaml:", s.await(s.push(rig.Files{"web/b.yaml": broken}), gitea.Failure))
	s.assertVerdicts(removal)
}
