package kustomization_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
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

const (
	claim   = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	garbled = "key: [unclosed"
)

// awaitOwner waits until an object that has been read has a new owner, and the same UID.
func (f *fixture) awaitOwner(obj client.Object, owner string) {
	f.t.Helper()
	uid := obj.GetUID()
	require.NotEmpty(f.t, uid)
	f.AwaitObject(obj, "to belong to "+owner, func() bool { return obj.GetLabels()[markPrefix+"name"] == owner })
	assert.Equal(f.t, uid, obj.GetUID())
	assert.Nil(f.t, obj.GetDeletionTimestamp())
}

func TestAVolumeSurvivesAMoveToAChildAndItsRename(t *testing.T) {
	f := prepare(t)
	once := sample.ConfigMap("once", "first", "ssa: IfNotPresent")
	f.begin(rig.Files{"root/claim.yaml": claim, "root/once.yaml": once, "root/many.yaml": configMaps("c", 12)})
	root := f.app("root")
	f.awaitApplied(root)
	volume, seed := &corev1.PersistentVolumeClaim{ObjectMeta: f.Meta("data")}, f.awaitValue("once", "first")
	f.Get(volume)
	uids, _ := f.owned()

	objects := func(dir string) rig.Files {
		return rig.Files{
			"root/child.yaml": f.nested(dir), dir + "/claim.yaml": claim, dir + "/many.yaml": configMaps("c", 12),
			dir + "/once.yaml": strings.Replace(once, "first", "second", 1),
		}
	}
	f.push(objects("child"), "root/claim.yaml", "root/once.yaml", "root/many.yaml")
	f.awaitOwner(volume, "child")
	f.awaitPruned(root)
	assert.Equal(t, []string{"child_kustomize.toolkit.fluxcd.io_Kustomization"}, inventory(root))

	f.push(objects("renamed"), "child")
	f.AwaitGone(f.named("child"))
	f.awaitOwner(volume, "renamed")
	f.awaitOwner(seed, "renamed")
	f.awaitPruned(root)
	assert.Equal(t, "first", seed.Data["value"])
	after, _ := f.owned()
	assert.Equal(t, uids, after)
}

// Each commit moves objects among a parent, its children and a grandchild, in both
// directions of dependsOn, and some rename, split or merge apps as well.
func TestAHundredMovesKeepTheirUIDs(t *testing.T) {
	const objects, perCommit, commits = 15, 10, 10
	f := prepare(t)
	random := rand.New(rand.NewPCG(7, 7))
	apps, homes := []string{"root", "base", "user", "inner", "loose0"}, map[string]string{}
	files := func() rig.Files {
		all := rig.Files{"root/apps.yaml": f.nested("base") + f.nested("user", "dependsOn: [{name: base}]"), "base/apps.yaml": f.nested("inner")}
		for _, name := range apps {
			all[name+"/objects.yaml"] = "# Whatever it has now.\n"
		}
		for _, name := range apps[4:] {
			all["root/apps.yaml"] += f.nested(name)
		}
		for _, name := range slices.Sorted(maps.Keys(homes)) {
			all[homes[name]+"/objects.yaml"] += sample.ConfigMap(name, "x")
		}
		return all
	}
	for i := range objects {
		homes[fmt.Sprint("c", i)] = apps[i%len(apps)]
	}
	f.begin(files())
	f.app("root")
	f.awaitApplied(f.named("inner"), f.named("user"), f.named("loose0"))
	f.judge()
	uids, _ := f.owned()
	require.Len(t, uids, objects)

	for round := 1; round <= commits; round++ {
		// One app becomes two, and then two become one.
		gone, before := slices.Clone(apps[4:]), maps.Clone(homes)
		apps = append(apps[:4], []string{fmt.Sprint("loose", round), fmt.Sprint("split", round)}[:1+round%2]...)
		for name, home := range homes {
			if slices.Contains(gone, home) {
				homes[name] = apps[len(apps)-1]
			}
		}
		for _, i := range random.Perm(objects)[:perCommit] {
			name := fmt.Sprint("c", i)
			others := slices.DeleteFunc(slices.Clone(apps), func(app string) bool { return app == before[name] })
			homes[name] = others[random.IntN(len(others))]
		}
		f.push(files(), gone...)
		f.awaitOnly(gitea.Success)
		now, owners := f.owned()
		require.Equal(t, uids, now, "round %d", round)
		require.Equal(t, homes, owners, "round %d", round)
	}
}

func TestABrokenSiblingHoldsThePrunesOfItsCommit(t *testing.T) {
	f := start(t, rig.Files{
		"a/stays.yaml": sample.ConfigMap("stays", "x"), "a/moves.yaml": sample.ConfigMap("moves", "x"), "a/goes.yaml": sample.ConfigMap("goes", "x"),
		"a/later.yaml": sample.ConfigMap("later", "x"), "a/last.yaml": sample.ConfigMap("last", "x"), "b/b.yaml": sample.ConfigMap("b", "x"),
	})
	a, b := f.app("a"), f.app("b")
	f.awaitApplied(a, b)
	moves := f.awaitValue("moves", "x")

	f.push(rig.Files{"b/moves.yaml": sample.ConfigMap("moves", "x") + garbled}, "a/moves.yaml", "a/goes.yaml")
	message := f.awaitHeld(a, "SiblingBroken")
	assert.Contains(t, message, "Held 2 deletions, as b cannot be rendered")
	assert.Contains(t, message, "b/moves.yaml:")

	// Neither a restart nor a further commit makes the break an old one.
	f.lockstep.Restart()
	f.push(rig.Files{"README": "x"})
	f.awaitHeld(a, "SiblingBroken")
	f.Reconcile(a)
	assert.Equal(t, 6, f.count())

	f.push(rig.Files{"b/moves.yaml": sample.ConfigMap("moves", "x")})
	f.awaitOwner(moves, "b")
	f.AwaitGone(f.configMap("goes"))
	f.awaitPruned(a)

	// One that was broken before holds nothing, even if the commit comes during a restart.
	f.push(rig.Files{"b/typo.yaml": garbled})
	f.awaitFailure(b, meta.BuildFailedReason)
	f.awaitApplied(a)
	f.push(nil, "a/later.yaml")
	f.AwaitGone(f.configMap("later"))
	f.awaitPruned(a)
	f.awaitFailure(b, meta.BuildFailedReason)
	f.lockstep.Stop()
	f.Repo().Push(nil, "a/last.yaml")
	f.lockstep.Restart()
	f.AwaitGone(f.configMap("last"))
}

func TestOneApprovalReleasesARenameThatBroke(t *testing.T) {
	f := prepare(t)
	f.begin(rig.Files{"root/child.yaml": f.nested("old"), "old/c.yaml": sample.ConfigMap("c", "x")})
	root, old := f.app("root"), f.named("old")
	f.awaitApplied(root, old)

	f.push(rig.Files{"root/child.yaml": f.nested("new"), "new/c.yaml": garbled}, "old")
	assert.Contains(t, f.awaitHeld(root, "SiblingBroken"), "ConfigMap/"+f.Namespace+"/c")
	f.Get(old)
	assert.Equal(t, metav1.ConditionTrue, condition(old, meta.ReadyCondition).Status, "it is left as it was")

	require.Zero(t, f.Run("approve", "-n", f.Namespace, "root").ExitCode)
	f.AwaitGone(old)
	assert.False(t, f.Exists(f.configMap("c")))
}

func TestAMoveThatIsNeverTakenUpLeavesNoOrphan(t *testing.T) {
	f := start(t, rig.Files{"a/stays.yaml": sample.ConfigMap("stays", "x"), "a/c.yaml": sample.ConfigMap("c", "x"), "b/b.yaml": sample.ConfigMap("b", "x")})
	a := f.app("a")
	f.app("b", dependsOn("missing"))
	f.awaitApplied(a)

	f.push(rig.Files{"b/c.yaml": sample.ConfigMap("c", "x")}, "a/c.yaml")
	f.awaitApplied(a)
	pending := f.AwaitCondition(a, v1alpha1.PrunePendingCondition, metav1.ConditionTrue, v1alpha1.HandOverReason)
	assert.Contains(t, pending.Message, "b is to take over ConfigMap/"+f.Namespace+"/c")
	require.True(t, f.Exists(f.configMap("c")))

	f.push(nil, "b/c.yaml")
	f.AwaitGone(f.configMap("c"))
}

func TestTwoAppsRenderOneNamespace(t *testing.T) {
	f := prepare(t)
	shared := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace + "-shared"}}
	own := func(name string) string { return sample.InNamespace(f.Namespace, sample.ConfigMap(name, "x")) }
	f.begin(rig.Files{"a/ns.yaml": sample.Namespace(shared.Name), "a/a.yaml": own("a"), "b/b.yaml": own("b")})
	a, b := f.app("a", noTargetNamespace), f.app("b", noTargetNamespace)
	f.awaitApplied(a, b)
	f.judge()
	f.Get(shared)
	mark := f.Mark()

	f.push(rig.Files{"b/ns.yaml": sample.Namespace(shared.Name)})
	both := fmt.Sprintf("Namespace/%s: both %[2]s/a and %[2]s/b render it", shared.Name, f.Namespace)
	assert.Contains(t, f.AwaitCondition(b, v1alpha1.ClashCondition, metav1.ConditionTrue, "").Message, both)
	f.awaitWarning(b, both)
	f.awaitOnly(gitea.Success)

	// What the second app wants is not live, and neither a restart nor a typo lets it win.
	f.push(rig.Files{"b/ns.yaml": sample.Namespace(shared.Name) + "  labels: {team: b}\n"})
	assert.Contains(t, f.awaitOnly(gitea.Failure), "with other values")
	f.lockstep.Restart()
	f.push(rig.Files{"a/typo.yaml": garbled})
	f.awaitFailure(a, meta.BuildFailedReason)
	f.awaitApplied(b)
	assert.Empty(t, f.Requests(mark).On("namespaces").Writes())

	f.push(nil, "a/typo.yaml", "a/ns.yaml")
	f.awaitOwner(shared, "b")
	assert.Equal(t, "b", shared.Labels["team"])
	f.awaitPruned(a)
	f.AwaitObject(b, "to have no clash", func() bool { return condition(b, v1alpha1.ClashCondition).Type == "" })
	f.awaitVerdict(gitea.Success)
}

func TestAnObjectMovesBetweenSourcesInTwoSteps(t *testing.T) {
	f := start(t, rig.Files{"a/c.yaml": sample.ConfigMap("c", "x")})
	a := f.app("a")
	c := f.awaitValue("c", "x")
	other := f.NewRepo()
	other.Push(rig.Files{"b/c.yaml": sample.ConfigMap("c", "y")})
	other.GitRepository("other")
	f.AwaitCondition(f.App("other", "b"), v1alpha1.ClashCondition, metav1.ConditionTrue, "")

	f.Delete(a)
	f.AwaitGone(a)
	f.awaitOwner(c, "b")
	assert.Equal(t, "y", c.Data["value"])
}
