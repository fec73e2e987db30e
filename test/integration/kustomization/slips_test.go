package kustomization_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const statefulSet = `---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 0, selector: {matchLabels: {app: db}},
template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}}}
`

func claimNamed(name string, metadata ...string) string {
	return "---\n" + strings.Replace(claim, "name: data", strings.Join(append([]string{"name: " + name}, metadata...), ", "), 1) + "\n"
}

func (f *fixture) volume(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: f.Meta(name)}
}

func (f *fixture) approve(app *kustomizev1.Kustomization) {
	f.t.Helper()
	result := f.Run("approve", "-n", f.Namespace, app.Name)
	require.Zero(f.t, result.ExitCode, result.Stderr)
}

func TestDeletingAnAppByHandHoldsItsData(t *testing.T) {
	f := prepare(t)
	f.begin(rig.Files{
		"root/child.yaml": f.nested("child"), "child/data.yaml": claimNamed("inner"), "root/a.yaml": sample.ConfigMap("a", "x"),
		"kept/data.yaml": claimNamed("kept"),
	})
	root, child, kept := f.app("root"), f.named("child"), f.app("kept")
	f.awaitApplied(root, child, kept)

	f.Delete(root)
	f.Delete(kept)
	held := f.AwaitCondition(root, v1alpha1.PruneHeldCondition, metav1.ConditionTrue, "DeletedByHand")
	assert.Contains(t, held.Message, "PersistentVolumeClaim/"+f.Namespace+"/inner may carry data. Approve with `lockstep approve")
	f.AwaitCondition(kept, v1alpha1.PruneHeldCondition, metav1.ConditionTrue, "DeletedByHand")
	f.AwaitGone(f.configMap("a"))
	f.lockstep.Restart()

	f.Kubectl("patch", "kustomization", "kept", "--type=merge", "--patch", `{"spec":{"deletionPolicy":"Orphan"}}`)
	f.AwaitGone(kept)
	for _, name := range []string{"kept", "inner"} {
		volume := f.volume(name)
		f.Get(volume)
		assert.Nil(t, volume.DeletionTimestamp, name)
	}
	f.approve(root)
	f.AwaitGone(f.volume("inner"))
	f.AwaitGone(root)
}

func TestDataIsHeldHoweverItWouldGo(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	f.Apply(sample.WidgetCRD(group, "Namespaced", "v1"))
	f.Apply(sample.FluxController("helm-controller"))
	f.begin(rig.Files{
		"a/stays.yaml": configMaps("a", 20), "a/goes.yaml": sample.ConfigMap("goes", "x"), "a/widget.yaml": sample.Widget(group + "/v1"),
		"a/releases.yaml": "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: here}, spec: {" + releaseSpec + "}}\n---\n" +
			"{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: elsewhere}, spec: {kubeConfig: {secretRef: {name: other}}, " + releaseSpec + "}}",
		"a/data.yaml":     claimNamed("data") + statefulSet,
		"a/scratch.yaml":  claimNamed("scratch", "annotations: {"+v1alpha1.DisposableAnnotation+`: "true"}`),
		"root/stays.yaml": configMaps("root", 5), "root/child.yaml": f.nested("child"), "child/all.yaml": sample.ConfigMap("c", "x") + claimNamed("inner"),
	})
	a, root := f.app("a"), f.app("root")
	f.awaitApplied(a, root, f.named("child"))
	// An operator keeps the Widget's data in a claim, by way of another object.
	ownedBy := func(owner client.Object, apiVersion, kind string) string {
		f.Get(owner)
		return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", apiVersion, kind, owner.GetName(), owner.GetUID())
	}
	f.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: between, " + ownedBy(f.Object(group+"/v1", "Widget", "w"), group+"/v1", "Widget") + "}}")
	f.Apply(claimNamed("operated", ownedBy(f.configMap("between"), "v1", "ConfigMap")))

	f.push(nil, "a/goes.yaml", "a/widget.yaml", "a/releases.yaml", "a/data.yaml", "a/scratch.yaml", "root/child.yaml", "child")
	message := f.awaitHeld(a, "CarriesData")
	for _, held := range []string{"Held 4 deletions", "/elsewhere\n", "/data\n", "/db\n", "/w\n"} {
		assert.Contains(t, message, held)
	}
	f.AwaitGone(f.configMap("goes"))
	f.AwaitGone(f.volume("scratch"))
	f.AwaitGone(f.Object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "here"))
	assert.Regexp(t, "as PersistentVolumeClaim/.*/inner may carry data.*\nPersistentVolumeClaim/", f.awaitHeld(root, "CarriesData"))

	f.approve(a)
	f.AwaitGone(f.volume("data"))
	assert.True(t, f.Exists(f.volume("inner")))
}

func TestForceRecreatesAClaimOnlyOnceApproved(t *testing.T) {
	inClass := func(class string) rig.Files {
		return rig.Files{"a/claim.yaml": strings.Replace(claim, "spec: {", "spec: {storageClassName: "+class+", ", 1), "a/a.yaml": sample.ConfigMap("a", class)}
	}
	f := start(t, inClass("fast"))
	a, volume := f.app("a", func(s *spec) { s.Force = true }), f.volume("data")
	f.awaitApplied(a)
	f.Get(volume)
	first := volume.UID

	f.push(inClass("fsat"))
	assert.Contains(t, f.awaitHeld(a, "CarriesData"), "force would recreate PersistentVolumeClaim/")
	f.awaitValue("a", "fsat")
	f.push(inClass("fast"))
	f.awaitPruned(a)

	f.push(inClass("slow"))
	f.awaitHeld(a, "CarriesData")
	f.Get(volume)
	require.Equal(t, first, volume.UID)
	require.Nil(t, volume.DeletionTimestamp)
	f.approve(a)
	f.AwaitObject(volume, "to be recreated", func() bool { return volume.UID != first })
	f.awaitPruned(a)

	f.push(inClass("slower"))
	f.awaitHeld(a, "CarriesData")
}

func TestACommitThatTakesALittleFromEveryAppIsHeld(t *testing.T) {
	files := rig.Files{"base/stays.yaml": configMaps("stays", 8), "base/goes.yaml": configMaps("goes", 7)}
	f := start(t, files)
	var apps []*kustomization
	for _, name := range []string{"a", "b", "c"} {
		apps = append(apps, f.app(name, func(s *spec) { s.Path, s.NamePrefix = "./base", name }))
	}
	f.awaitApplied(apps...)

	f.push(nil, "base/goes.yaml")
	for _, ks := range apps {
		assert.Contains(t, f.awaitHeld(ks, "TooManyDeletions"), "the commit would delete more than 20 objects")
	}
	// What is left is no more than 20, and is held all the same.
	f.approve(apps[0])
	f.awaitPruned(apps[0])
	f.lockstep.Restart()
	f.push(rig.Files{"README": "x"})
	f.awaitHeld(apps[1], "TooManyDeletions")
	f.awaitHeld(apps[2], "TooManyDeletions")
	assert.Equal(t, 45-7, f.count())
}

func TestAHoldOutlastsNewObjects(t *testing.T) {
	f := start(t, rig.Files{"a/README": "x", "a/a.yaml": configMaps("a", 2), "b/b.yaml": sample.ConfigMap("b", "x")})
	a := f.app("a")
	f.awaitApplied(a, f.app("b"))
	f.push(rig.Files{"b/a0.yaml": sample.ConfigMap("a0", "x")}, "a/a.yaml")
	f.awaitHeld(a, "EmptyRender")

	f.push(rig.Files{"a/new.yaml": sample.ConfigMap("new", "x")})
	assert.Contains(t, f.awaitHeld(a, "EmptyRender"), "/a1\n")
	assert.Equal(t, 4, f.count())
}

func TestAnApprovalDoesNotCountAgainAfterAReset(t *testing.T) {
	f := start(t, rig.Files{"a/README": "x", "a/a.yaml": configMaps("a", 2)})
	a, first := f.app("a"), f.commit
	f.awaitApplied(a)
	f.push(nil, "a/a.yaml")
	f.awaitHeld(a, "EmptyRender")
	f.approve(a)
	f.awaitPruned(a)

	f.Repo().Git("reset", "--hard", first)
	f.Repo().Git("push", "--force", "origin", gitea.Branch)
	f.revision = rig.Revision(first)
	f.Repo().Poll()
	f.awaitApplied(a)

	f.push(nil, "a/a.yaml")
	f.awaitHeld(a, "EmptyRender")
	assert.Equal(t, 2, f.count())
}

func TestAnApprovalEndsWithItsHoldAndATrailerCoversNoEarlierSlip(t *testing.T) {
	inClass := func(class string) string {
		return strings.Replace(claimNamed("forced"), "spec: {", "spec: {storageClassName: "+class+", ", 1)
	}
	f := start(t, rig.Files{
		"a/stays.yaml": configMaps("a", 2), "a/data.yaml": claimNamed("data"), "a/old.yaml": claimNamed("old"), "b/forced.yaml": inClass("fast"),
	})
	a, b, first := f.app("a"), f.app("b", func(s *spec) { s.Force = true }), f.commit
	f.awaitApplied(a, b)
	f.push(nil, "a/data.yaml")
	f.awaitHeld(a, "CarriesData")

	// The claim is back in Git before the approval has had its effect, so it keeps its UID.
	f.lockstep.Stop()
	f.approve(a)
	f.Edit(a, func() { a.Spec.Suspend = true })
	f.Repo().Git("reset", "--hard", first)
	f.Repo().Git("push", "--force", "origin", gitea.Branch)
	f.revision = rig.Revision(first)
	f.lockstep.Restart()
	f.awaitApplied(b)
	f.Edit(a, func() { a.Spec.Suspend = false })
	f.awaitPruned(a)

	f.Repo().Push(rig.Files{"b/forced.yaml": inClass("fsat")}, "a/data.yaml")
	f.pushWithTrailer(nil, "a/old.yaml")
	f.AwaitGone(f.volume("old"))
	f.awaitHeldAfterTrailers(a, "CarriesData")
	f.awaitHeldAfterTrailers(b, "CarriesData")
	f.approve(a)
	f.AwaitGone(f.volume("data"))
}

func TestAMarkInGitProtectsThoughItNeverReachedTheCluster(t *testing.T) {
	f := start(t, rig.Files{
		"a/stays.yaml": configMaps("stays", 3), "a/goes.yaml": sample.ConfigMap("goes", "x"),
		"a/marked.yaml": sample.ConfigMap("once", "x", "ssa: IfNotPresent") + sample.ConfigMap("off", "x"),
	})
	a := f.app("a")
	f.awaitApplied(a)
	f.push(rig.Files{"a/marked.yaml": sample.ConfigMap("once", "x", "ssa: IfNotPresent", "prune: disabled") + sample.ConfigMap("off", "x", "reconcile: disabled")})
	f.awaitApplied(a)

	f.lockstep.Stop()
	f.revision = rig.Revision(f.Repo().Push(nil, "a/marked.yaml", "a/goes.yaml"))
	f.lockstep.Restart()
	f.awaitPruned(a)
	assert.Len(t, inventory(a), 3)
	assert.False(t, f.Exists(f.configMap("goes")))
	assert.Equal(t, 5, f.count())
}

func TestAnObjectIsPrunedOnceItsKindIsServedAgain(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	crd := sample.WidgetCRD(group, "Namespaced", "v1")
	f.Apply(crd)
	f.begin(rig.Files{"a/stays.yaml": configMaps("stays", 2), "a/widget.yaml": sample.Widget(group + "/v1")})
	a := f.app("a")
	f.awaitApplied(a)

	f.lockstep.Stop()
	f.Apply(strings.Replace(crd, "served: true", "served: false", 1))
	f.Await("the kind to go", func() error {
		if f.TryKubectl("get", "--raw", "/apis/"+group+"/v1/widgets").ExitCode == 0 {
			return errors.New("it is served")
		}
		return nil
	})
	f.Repo().Push(nil, "a/widget.yaml")
	f.lockstep.Restart()
	f.AwaitCondition(a, v1alpha1.PrunePendingCondition, metav1.ConditionTrue, "KindNotServed")
	assert.Len(t, inventory(a), 3)

	f.Apply(crd)
	f.AwaitObject(a, "to have pruned the Widget", func() bool { return len(inventory(a)) == 2 })
	assert.False(t, f.Exists(f.Object(group+"/v1", "Widget", "w")))
}
