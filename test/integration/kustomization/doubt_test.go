package kustomization_test

import (
	"os"
	"path/filepath"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// appsWithAFile gives each app the file NAME/NAME.yaml with the ConfigMap NAME, and others that stay.
func appsWithAFile(names ...string) rig.Files {
	files := rig.Files{}
	for _, name := range names {
		files[name+"/"+name+".yaml"], files[name+"/stays.yaml"] = sample.ConfigMap(name, "x"), configMaps(name+"-stays", 2)
	}
	return files
}

// awaitHeldAfterTrailers tells a new decision from a hold that stands while the trailers are read.
func (f *fixture) awaitHeldAfterTrailers(ks *kustomization, reason string) {
	f.t.Helper()
	f.AwaitObject(ks, "to have read the trailers", func() bool {
		checkpoint, err := v1alpha1.ReadCheckpoint(ks.Status.Conditions)
		return err == nil && checkpoint.Trailers.ReadTo == f.revision
	})
	f.awaitHeld(ks, reason)
}

func TestAnObjectIsHeldIfItsFileIsNoLongerRead(t *testing.T) {
	f := start(t, appsWithAFile("renamed", "linked", "ignored", "unlisted", "removed", "offline"))
	renamed, linked, ignored, unlisted, removed, offline := f.app("renamed"), f.app("linked"), f.app("ignored"), f.app("unlisted"), f.app("removed"), f.app("offline")
	f.awaitApplied(renamed, linked, ignored, unlisted, removed, offline)
	f.judge()

	f.push(rig.Files{"CHANGELOG.md": "kind of done, name removed", "removed/new.yaml": sample.ConfigMap("new", "x")}, "removed/removed.yaml")
	assert.Contains(t, f.awaitOnly(gitea.Success), "; deleted ConfigMap/"+f.Namespace+"/removed")

	f.Repo().Git("mv", "renamed/renamed.yaml", "renamed/renamed.YAML")
	f.Repo().Git("mv", "linked/linked.yaml", "target.yaml")
	require.NoError(t, os.Symlink("../target.yaml", filepath.Join(f.Repo().Git("rev-parse", "--show-toplevel"), "linked/linked.yaml")))
	f.push(rig.Files{".sourceignore": "ignored.*", "unlisted/kustomization.yaml": "resources: [stays.yaml]"})
	assert.Contains(t, f.awaitHeld(renamed, "FileNotRead"), "from renamed/renamed.yaml to renamed/renamed.YAML, which is not read")
	assert.Contains(t, f.awaitHeld(linked, "FileNotRead"), "linked/linked.yaml")
	assert.Contains(t, f.awaitHeld(ignored, "FileNotRead"), "ignored/ignored.yaml still declares")
	assert.Contains(t, f.awaitHeld(unlisted, "FileNotRead"), "unlisted/unlisted.yaml still declares")

	f.lockstep.Stop()
	f.Repo().Git("mv", "offline/offline.yaml", "offline/offline.yaml.bak")
	f.revision = rig.Revision(f.Repo().Push(nil, "removed/new.yaml"))
	f.lockstep.Restart()
	f.awaitHeld(offline, "FileNotRead")
	f.AwaitGone(f.configMap("new"))
	assert.Equal(t, 17, f.count())

	f.pushWithTrailer(rig.Files{"README": "x"})
	assert.Contains(t, f.awaitVerdict(gitea.Success), " and 2 more")
	assert.Equal(t, 12, f.count())
}

func TestNoTrailerReleasesAnObjectThatMayBeMoving(t *testing.T) {
	f := start(t, appsWithAFile("a", "b", "c", "paused", "broken", "late"))
	// The rig does not poll this source.
	late := &sourcev1.GitRepository{ObjectMeta: f.Meta(sourceName)}
	f.Get(late)
	late = &sourcev1.GitRepository{ObjectMeta: f.Meta("second"), Spec: late.Spec}
	f.Create(late)
	a, b, c, paused, broken := f.app("a"), f.app("b"), f.app("c"), f.app("paused"), f.app("broken")
	ofSecond := f.App(late.Name, "late")
	f.awaitApplied(a, b, c, paused, broken, ofSecond)
	uids, _ := f.owned()
	f.Edit(paused, func() { paused.Spec.Suspend = true })
	f.Edit(late, func() { late.Spec.Suspend = true })

	f.Repo().Git("mv", "a/a.yaml", "paused/a.yaml")
	f.Repo().Git("mv", "c/c.yaml", "late/c.yaml")
	f.pushWithTrailer(nil)
	message := f.awaitHeld(a, "MayBeMoving")
	assert.Contains(t, message, "may be moving to paused, which is suspended")
	assert.NotContains(t, message, v1alpha1.ApprovalTrailer)
	f.AwaitCondition(c, v1alpha1.PrunePendingCondition, metav1.ConditionTrue, "AwaitingSibling")
	f.Edit(late, func() { late.Spec.Suspend = false })
	f.awaitPruned(c)

	f.pushWithTrailer(rig.Files{"broken/b.yaml": sample.ConfigMap("b", "x") + "  : [typo"}, "b/b.yaml")
	f.awaitHeldAfterTrailers(b, "SiblingBroken")

	f.push(rig.Files{"broken/b.yaml": sample.ConfigMap("b", "x")})
	f.Edit(paused, func() { paused.Spec.Suspend = false })
	f.awaitPruned(a)
	f.awaitPruned(b)
	after, _ := f.owned()
	assert.Equal(t, uids, after)
}

func TestATrailerCoversItsOwnCommitOnce(t *testing.T) {
	f := start(t, rig.Files{"a/README": "x", "a/a.yaml": configMaps("a", 2), "b/README": "x", "b/b.yaml": configMaps("b", 3)})
	a, b, first := f.app("a"), f.app("b"), f.commit
	f.awaitApplied(a, b)
	resetTo := func(commit string) {
		f.Repo().Git("reset", "--hard", commit)
		f.Repo().Git("push", "--force", "origin", gitea.Branch)
		f.commit, f.revision = commit, rig.Revision(commit)
		f.Repo().Poll()
	}

	f.push(nil, "a/a.yaml")
	f.awaitHeld(a, "EmptyRender")
	f.pushWithTrailer(nil, "b/b.yaml")
	f.awaitPruned(b)
	f.awaitHeldAfterTrailers(a, "EmptyRender")
	assert.Equal(t, 2, f.count(), "it covers no earlier hold")
	f.pushWithTrailer(rig.Files{"README": "x"})
	f.awaitPruned(a)
	approved := f.commit

	resetTo(first)
	f.awaitApplied(a, b)
	f.lockstep.Restart()
	resetTo(approved)
	f.awaitHeldAfterTrailers(a, "EmptyRender")
	f.awaitHeldAfterTrailers(b, "EmptyRender")

	// A rebase gives the commit another hash.
	f.push(rig.Files{"a/a.yaml": configMaps("a", 2), "b/b.yaml": configMaps("b", 3)})
	f.awaitPruned(a)
	f.awaitPruned(b)
	resetTo(f.Repo().Git("commit-tree", approved+"^{tree}", "-p", first, "-m", withTrailer))
	f.awaitHeld(a, "EmptyRender")
	assert.Equal(t, 5, f.count())

	f.pushWithTrailer(rig.Files{"README": "y"})
	f.awaitPruned(a)
	f.awaitPruned(b)
	assert.Zero(t, f.count())
}
