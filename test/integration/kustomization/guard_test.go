package kustomization_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestAnEmptiedFolderIsHeldUntilApproved(t *testing.T) {
	f := start(t, rig.Files{"a/README": "x", "a/a.yaml": configMaps("a", 2), "b/b.yaml": sample.ConfigMap("b", "one")})
	a, b := f.app("a"), f.app("b")
	f.awaitApplied(a, b)
	f.judge()
	forge := f.report("forge")

	f.push(rig.Files{"b/b.yaml": sample.ConfigMap("b", "two")}, "a/a.yaml")
	message := f.awaitHeld(a, "EmptyRender")
	f.awaitValue("b", "two")
	for _, text := range []string{message, f.awaitOnly(gitea.Failure), f.Repo().AwaitStatus(f.commit, forge.context("a"), gitea.Failure).Description} {
		assert.Contains(t, text, "Held 2 deletions, as it renders nothing")
		assert.Contains(t, text, v1alpha1.ApprovalTrailer)
		assert.Contains(t, text, "lockstep approve -n "+f.Namespace+" a")
	}
	f.awaitWarning(a, "ConfigMap/"+f.Namespace+"/a1")

	held := f.commit
	f.push(rig.Files{"README": "x"})
	assert.Contains(t, f.awaitOnly(gitea.Success), "1 app with held deletions")
	approve := func(args ...string) rig.Result {
		return f.Run(append([]string{"approve", "-n", f.Namespace}, args...)...)
	}
	assert.Contains(t, approve().Stderr, "lockstep approve -n "+f.Namespace+" a")
	assert.Contains(t, approve("b").Stderr, "holds no deletion")
	assert.Contains(t, approve("a", "--set=0").Stderr, "now holds the set")
	assert.Contains(t, approve("a", "--dry-run").Stdout, "/a1")
	f.Reconcile(a)
	assert.Equal(t, 3, f.count())

	require.Zero(t, approve("a").ExitCode)
	f.Repo().AwaitStatus(held, verdictName, gitea.Success)
	assert.Equal(t, 1, f.count())
	f.Repo().AwaitStatus(f.commit, forge.context("a"), gitea.Success)

	// The approval is spent, though the objects are the same.
	f.push(rig.Files{"a/a.yaml": configMaps("a", 2)})
	f.awaitOnly(gitea.Success)
	f.push(nil, "a/a.yaml")
	f.awaitHeld(a, "EmptyRender")
	uids, _ := f.owned()

	f.push(rig.Files{"a/a.yaml": configMaps("a", 2)})
	f.awaitOnly(gitea.Success)
	after, _ := f.owned()
	assert.Equal(t, uids, after, "a revert loses nothing")
}

func TestATrailerOnACommitThatRemovesNothingCoversWhatIsHeld(t *testing.T) {
	everything := rig.Files{"a/stays.yaml": sample.ConfigMap("stays", "x"), "a/most.yaml": configMaps("most", 30), "a/rest.yaml": configMaps("rest", 10)}
	f := start(t, everything)
	a := f.app("a")
	f.awaitApplied(a)
	f.judge()

	// The trailer of an earlier commit of the same poll is not for this one.
	f.Repo().PushMessage(withTrailer, rig.Files{"README": "1"})
	f.push(nil, "a/most.yaml")
	assert.Contains(t, f.awaitHeld(a, "TooManyDeletions"), "30 of its 41 objects would go")

	// That of a later one is, even if the poll passes over it.
	approval := f.Repo().PushMessage(withTrailer, rig.Files{"README": "2"})
	f.push(rig.Files{"README": "3"})
	assert.Contains(t, f.awaitOnly(gitea.Success), "Nothing changed")
	f.commit = approval
	assert.Contains(t, f.awaitOnly(gitea.Success), "30 deleted")
	assert.Equal(t, 11, f.count())

	f.push(nil, "a/rest.yaml")
	f.awaitHeld(a, "TooManyDeletions")
	f.Repo().Git("switch", "--create", "topic")
	f.Repo().Git("commit", "--allow-empty", "--message", withTrailer)
	f.Repo().Git("commit", "--allow-empty", "--message", "Something else")
	f.Repo().Git("switch", gitea.Branch)
	f.Repo().Git("merge", "--no-ff", "--message", "Merge", "topic")
	merge := f.Repo().Git("rev-parse", "HEAD")
	f.push(rig.Files{"README": "4"})
	f.commit = merge
	assert.Contains(t, f.awaitOnly(gitea.Success), "10 deleted")
	assert.Equal(t, 1, f.count())

	// A commit that has been applied approves no later change of the spec.
	f.pushWithTrailer(rig.Files{"empty/README": "x"})
	f.awaitApplied(a)
	f.Edit(a, func() { a.Spec.Path = "./empty" })
	f.awaitHeld(a, "EmptyRender")
}

func TestTheGuardCountsChildrenAndRemembersTheOldSize(t *testing.T) {
	f := prepare(t)
	f.begin(rig.Files{
		"root/big.yaml": f.nested("big"), "root/small.yaml": f.nested("small"), "root/stays.yaml": sample.ConfigMap("stays", "x"),
		"big/inner.yaml": f.nested("inner"), "inner/c.yaml": configMaps("inner", 8), "small/c.yaml": configMaps("small", 3),
		"renamed/c.yaml": configMaps("old", 12),
	})
	root, renamed := f.app("root"), f.app("renamed")
	f.awaitApplied(root, renamed, f.named("inner"), f.named("small"))
	f.judge()

	f.push(nil, "root/small.yaml", "small")
	f.awaitOnly(gitea.Success)
	assert.Equal(t, 21, f.count())

	f.push(rig.Files{"renamed/c.yaml": configMaps("new", 12)}, "root/big.yaml", "big", "inner")
	assert.Contains(t, f.awaitHeld(root, "TooManyDeletions"), "10 of its 11 objects would go")
	assert.Contains(t, f.awaitHeld(renamed, "TooManyDeletions"), "12 of its 12 objects would go")
	f.lockstep.Restart()
	f.Reconcile(renamed)
	f.Reconcile(root)
	assert.Equal(t, 33, f.count())

	f.pushWithTrailer(rig.Files{"README": "x"})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, 13, f.count())

	// Deleting an app by hand needs no approval if it has no data.
	f.Delete(renamed)
	f.AwaitGone(renamed)
	assert.Equal(t, 1, f.count())
}

func TestTheGuardsSettings(t *testing.T) {
	f := prepare(t)
	made := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace + "-made"}}
	f.begin(rig.Files{
		"a/stays.yaml": sample.ConfigMap("stays", "x"), "a/goes.yaml": sample.ConfigMap("goes", "x"), "a/claim.yaml": claim,
		"b/ns.yaml": sample.Namespace(made.Name), "b/in.yaml": sample.InNamespace(made.Name, sample.ConfigMap("in", "x")),
	})
	a, b := f.app("a"), f.app("b", noTargetNamespace)
	f.awaitApplied(a, b)
	volume := &corev1.PersistentVolumeClaim{ObjectMeta: f.Meta("data")}

	f.push(nil, "a/goes.yaml", "a/claim.yaml", "b/ns.yaml")
	assert.Contains(t, f.awaitHeld(a, "CarriesData"), "Held 1 deletion, as PersistentVolumeClaim/")
	assert.False(t, f.Exists(f.configMap("goes")))
	f.awaitHeld(b, "InUse")

	f.lockstep.Restart("--prune-guard=on")
	f.AwaitGone(volume)
	assert.Contains(t, f.awaitHeld(b, "InUse"), "would take ConfigMap/"+made.Name+"/in with it")

	f.lockstep.Restart("--prune-guard=off")
	f.push(rig.Files{"a/README": "x", "b/README": "x"}, "a/stays.yaml", "b/in.yaml")
	f.AwaitGone(f.configMap("stays"))
	f.AwaitGone(made)

	assert.Contains(t, f.Run("run", "--prune-guard=maybe").Stderr, "expected one of strict, on, off")
}
