package plan_test

import (
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const (
	otherSource = "other"
	ownerLabel  = "kustomize.toolkit.fluxcd.io/name"
)

// addOtherSource makes a second repository with its source, and returns its commit.
func (s *scene) addOtherSource(files rig.Files) (commit string) {
	s.t.Helper()
	other := s.NewRepo()
	commit = other.Push(files)
	s.AwaitReady(other.GitRepository(otherSource))
	return commit
}

func (s *scene) configMap(name string) *corev1.ConfigMap {
	s.t.Helper()
	live := &corev1.ConfigMap{ObjectMeta: s.Meta(name)}
	s.AwaitExists(live)
	return live
}

func (s *scene) awaitApplied(ks *kustomizev1.Kustomization, commit string) {
	s.t.Helper()
	s.AwaitObject(ks, "to apply "+commit, func() bool { return ks.Status.LastAppliedRevision == rig.Revision(commit) })
}

func TestAnAppThatTurnsToAnotherSourceWithTheSameFilesKeepsItsObjects(t *testing.T) {
	s := newScene(t)
	objects := sample.ConfigMap("a", "1") + sample.ConfigMap("b", "1")
	s.begin(rig.Files{"root/web.yaml": sample.App(s.Namespace, source, "web"), "web/all.yaml": objects})
	otherCommit := s.addOtherSource(rig.Files{"web/all.yaml": objects})
	s.AwaitReady(s.app("web"))
	mark := s.Mark()

	// The files go in the same commit, or else there and back again.
	for _, turn := range []struct {
		source string
		remove []string
	}{{otherSource, nil}, {source, nil}, {otherSource, []string{"web"}}} {
		s.edit(rig.Files{"root/web.yaml": sample.App(s.Namespace, turn.source, "web")}, turn.remove...)

		planned := s.plan()
		assert.Equal(t, []string{"change Kustomization/web in root"}, describe(planned.Objects), "%+v", turn)
		assert.Empty(t, planned.Holds)

		commit := s.push()
		s.awaitApplied(s.app("web"), map[string]string{source: commit, otherSource: otherCommit}[turn.source])
	}
	assert.Empty(t, s.Requests(mark).On("configmaps").Writes())
}

func TestAddingAnObjectOfAnotherSourcesAppIsPlannedAsAClash(t *testing.T) {
	s := newScene(t)
	s.begin(rig.Files{"root/a.yaml": sample.ConfigMap("a", "1")})
	s.addOtherSource(rig.Files{"theirs/shared.yaml": sample.ConfigMap("shared", "theirs")})
	s.AwaitReady(s.App(otherSource, "theirs"))

	s.edit(rig.Files{"root/shared.yaml": sample.ConfigMap("shared", "ours")})
	assert.Equal(t, []string{"clash ConfigMap/shared in root, other theirs"}, describe(s.plan().Objects))

	s.push()
	s.AwaitCondition(s.app(root), v1alpha1.ClashCondition, metav1.ConditionTrue, v1alpha1.OtherValuesReason)
	assert.Equal(t, "theirs", s.configMap("shared").Data["value"])
}

func TestTheSecondStepOfAMoveBetweenSourcesIsPlannedAsAMove(t *testing.T) {
	s := newScene(t)
	moving := sample.ConfigMap("moving", "1")
	s.begin(rig.Files{"root/a.yaml": sample.ConfigMap("a", "1"), "root/moving.yaml": moving})
	live := s.configMap("moving")
	uid := live.UID
	s.addOtherSource(rig.Files{"theirs/moving.yaml": moving})
	s.AwaitCondition(s.App(otherSource, "theirs"), v1alpha1.ClashCondition, metav1.ConditionTrue, "")

	s.edit(nil, "root/moving.yaml")
	assert.Equal(t, []string{"move ConfigMap/moving in theirs, other root"}, describe(s.plan().Objects))

	s.push()
	s.AwaitObject(live, "to have its new owner", func() bool { return live.Labels[ownerLabel] == "theirs" })
	assert.Equal(t, uid, live.UID)
}

func TestAPlanFollowsGeneratedArtifactsAndNamesASecondSourceOfTheRepository(t *testing.T) {
	s := newScene(t)
	s.begin(rig.Files{
		"root/web.yaml": strings.Replace(sample.App(s.Namespace, source, "web"), "kind: GitRepository", "kind: ExternalArtifact", 1),
		"root/split.yaml": `{apiVersion: source.extensions.fluxcd.io/v1beta1, kind: ArtifactGenerator, metadata: {name: split}, spec: {
  sources: [{alias: git, kind: GitRepository, name: ` + source + `}], artifacts: [{name: ` + source + `, copy: [{from: "@git/teams/**", to: "@artifact/"}]}]}}`,
		"teams/web/a.yaml": sample.ConfigMap("a", "1"),
		"twin/b.yaml":      sample.ConfigMap("b", "1"),
	})
	s.AwaitExists(s.app("web"))
	s.Repo().GitRepository(otherSource)
	s.AwaitReady(s.App(otherSource, "twin"))
	plan := func() rig.Result { return s.Run("plan", "--namespace", s.Namespace, "--source", source, s.Repo().Dir) }

	s.edit(rig.Files{"twin/b.yaml": sample.ConfigMap("b", "2")})
	planned := plan()
	assert.Zero(t, planned.ExitCode, planned.Stderr)
	assert.Contains(t, planned.Stdout, "Effect unknown; 1 not followed\n  not followed: twin: its source is GitRepository/")

	s.edit(rig.Files{"teams/web/service.yaml": sample.Service("web", 99999)})
	planned = plan()
	assert.Equal(t, 2, planned.ExitCode, planned.Stderr)
	assert.Contains(t, planned.Stdout, "must be between 1 and 65535")
}
