package kustomization_test

import (
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestARenameThatIsStuckCanBeReverted(t *testing.T) {
	f := prepare(t)
	before := rig.Files{"root/child.yaml": f.nested("old"), "old/c.yaml": sample.ConfigMap("c", "x")}
	f.begin(before)
	root, old := f.app("root"), f.named("old")
	f.awaitApplied(root, old)
	c := f.awaitValue("c", "x")

	f.push(rig.Files{"root/child.yaml": f.nested("new", "dependsOn: [{name: missing}]"), "new/c.yaml": before["old/c.yaml"]}, "old")
	pending := f.AwaitCondition(root, v1alpha1.PrunePendingCondition, metav1.ConditionTrue, "AwaitingDeletion")
	assert.Contains(t, pending.Message, "new has yet to take over the objects of old")

	f.push(before, "new")
	f.AwaitGone(f.named("new"))
	f.awaitApplied(root, old)
	f.awaitOwner(c, "old")
}

func TestAMoveIntoAnAppThatCannotPlaceItIsNoDeletion(t *testing.T) {
	f := start(t, rig.Files{
		"a/stays.yaml": sample.ConfigMap("stays", "x"), "a/one.yaml": sample.ConfigMap("one", "x"), "a/two.yaml": sample.ConfigMap("two", "x"),
		"bare/README": "x", "unset/README": "x",
	})
	a, bare := f.app("a"), f.app("bare", noTargetNamespace)
	unset := f.app("unset", func(s *spec) {
		s.PostBuild = &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "ConfigMap", Name: "variables"}}}
	})
	f.awaitApplied(a, bare)
	f.awaitFailure(unset, meta.BuildFailedReason)
	one, two := f.awaitValue("one", "x"), f.awaitValue("two", "x")

	f.push(rig.Files{"bare/one.yaml": sample.ConfigMap("one", "x")}, "a/one.yaml")
	assert.Contains(t, f.awaitHeld(a, "SiblingBroken"), "has no namespace")
	f.push(rig.Files{"bare/one.yaml": sample.InNamespace(f.Namespace, sample.ConfigMap("one", "x"))})
	f.awaitOwner(one, "bare")
	f.awaitPruned(a)

	f.push(rig.Files{"unset/two.yaml": sample.ConfigMap("two", "x")}, "a/two.yaml")
	f.AwaitCondition(a, v1alpha1.PrunePendingCondition, metav1.ConditionTrue, "SiblingBroken")
	f.Create(f.configMap("variables"))
	f.Reconcile(unset)
	f.awaitOwner(two, "unset")
}

func TestAnotherSourceKeepsOnlyWhatItMayWrite(t *testing.T) {
	once := sample.ConfigMap("once", "x", "ssa: IfNotPresent")
	f := start(t, rig.Files{"a/clash.yaml": sample.ConfigMap("clash", "x"), "a/ignored.yaml": sample.ConfigMap("ignored", "x"), "a/once.yaml": once})
	a := f.app("a")
	f.awaitApplied(a)
	shared, other := f.awaitValue("once", "x"), f.NewRepo()
	other.Push(rig.Files{"b/all.yaml": sample.ConfigMap("clash", "y") + sample.ConfigMap("ignored", "x", "ssa: Ignore") + once})
	other.GitRepository("other")
	f.AwaitCondition(f.App("other", "b"), v1alpha1.ClashCondition, metav1.ConditionTrue, v1alpha1.OtherValuesReason)

	f.push(nil, "a/ignored.yaml", "a/once.yaml")
	f.AwaitGone(f.configMap("ignored"))
	f.awaitOwner(shared, "b")
	f.awaitPruned(a)
}

func TestAnApprovalDoesNotMakeLaterDeletionsLookSmall(t *testing.T) {
	f := start(t, rig.Files{"a/stays.yaml": sample.ConfigMap("stays", "x"), "a/most.yaml": configMaps("most", 30), "a/rest.yaml": configMaps("rest", 10)})
	a := f.app("a")
	f.awaitApplied(a)
	f.Repo().PushMessage(withTrailer, nil, "a/most.yaml")
	f.push(nil, "a/rest.yaml")
	assert.Contains(t, f.awaitHeld(a, "TooManyDeletions"), "10 of its 11 objects would go")
	f.Reconcile(a)
	assert.Equal(t, 11, f.count())
}

func TestAChildOfAnotherSourceWorksOnWhileItsDeletionIsHeld(t *testing.T) {
	const secret = "hunter2hunter2"
	f := prepare(t)
	f.Create(&corev1.Secret{ObjectMeta: f.Meta("variables"), StringData: map[string]string{"name": secret}})
	f.begin(rig.Files{
		"root/README":     "x",
		"root/child.yaml": sample.App(f.Namespace, "other", "child", "postBuild: {substituteFrom: [{kind: Secret, name: variables}]}"),
	})
	other := f.NewRepo()
	other.Push(rig.Files{"child/c.yaml": sample.ConfigMap("${name}", "one")})
	other.GitRepository("other")
	root := f.app("root")
	f.AwaitReady(f.named("child"))

	f.push(nil, "root/child.yaml")
	assert.Contains(t, f.awaitHeld(root, "EmptyRender"), "ConfigMap/"+f.Namespace+"/***")
	other.Push(rig.Files{"child/c.yaml": sample.ConfigMap("${name}", "two")})
	other.Poll()
	f.awaitValue(secret, "two")
}

// The child must go before middle prunes, and middle must prune before the child's parent does.
func TestAParentDeletesAChildThatItsDependantWaitsFor(t *testing.T) {
	f := prepare(t)
	f.begin(rig.Files{
		"root/middle.yaml": f.nested("middle", "dependsOn: [{name: root}]"), "root/child.yaml": f.nested("child", "dependsOn: [{name: middle}]"),
		"root/goes.yaml": sample.ConfigMap("root", "x"), "child/c.yaml": sample.ConfigMap("child", "x"),
		"middle/goes.yaml": sample.ConfigMap("middle", "x"), "middle/stays.yaml": sample.ConfigMap("stays", "x"),
	})
	root := f.app("root")
	f.awaitApplied(root, f.named("child"))
	f.push(nil, "root/child.yaml", "root/goes.yaml", "child", "middle/goes.yaml")
	f.awaitPruned(root)
	assert.Equal(t, 1, f.count())
}

func TestABrokenSiblingHoldsAtOnceThoughItAlsoWaitsForADependency(t *testing.T) {
	f := start(t, rig.Files{"a/stays.yaml": sample.ConfigMap("stays", "x"), "a/goes.yaml": sample.ConfigMap("goes", "x"), "b/README": "x"})
	a, b := f.app("a"), f.app("b", dependsOn("missing"))
	f.awaitApplied(a)
	f.awaitFailure(b, meta.DependencyNotReadyReason)
	f.push(rig.Files{"b/typo.yaml": garbled}, "a/goes.yaml")
	f.awaitHeld(a, "SiblingBroken")
}

func TestAStatusThatAFormerLeaderOverwritesIsPutRight(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "x")})
	a := f.app("a")
	f.awaitApplied(a)
	f.Kubectl("patch", "kustomization", "a", "--subresource=status", "--type=merge", `--patch={"status":{"lastAppliedRevision":"old","inventory":{"entries":[]}}}`)
	f.awaitApplied(a)
	assert.Equal(t, []string{"a__ConfigMap"}, inventory(a))
}
