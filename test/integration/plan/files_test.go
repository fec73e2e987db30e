package plan_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func (s *scene) link(name, target string) {
	s.t.Helper()
	name = filepath.Join(s.Repo().Dir, name)
	require.NoError(s.t, os.RemoveAll(name))
	require.NoError(s.t, os.Symlink(target, name))
}

func TestTheCommandsAndTheControllerFollowTheSameLinks(t *testing.T) {
	s := newScene(t)
	s.edit(rig.Files{"root/kustomization.yaml": "resources: [file.yaml, folder]"})
	s.link("root/file.yaml", "../shared/a.yaml")
	s.link("root/folder", "../shared/base")
	s.begin(rig.Files{
		"shared/a.yaml": sample.ConfigMap("a", "1"), "shared/b.yaml": sample.ConfigMap("b", "1"),
		"shared/base/kustomization.yaml": "resources: [../b.yaml]",
	})
	build := func() rig.Result { return s.Run("build", filepath.Join(s.Repo().Dir, root)) }
	assert.Regexp(t, `(?s)name: a\n.*name: b\n`, build().Stdout)

	s.edit(rig.Files{"shared/a.yaml": sample.ConfigMap("a", "2"), "shared/b.yaml": sample.ConfigMap("b", "2")})
	assert.Equal(t, []string{"change ConfigMap/a in root", "change ConfigMap/b in root"}, describe(s.plan().Objects))
	assert.Len(t, s.diff().Objects, 2)
	s.awaitApplied(s.app(root), s.push())
	assert.Equal(t, "22", s.configMap("a").Data["value"]+s.configMap("b").Data["value"])

	const refusal = `root/kustomization.yaml:1: root/file.yaml is a symbolic link to "../../a.yaml", which is outside the repository`
	s.link("root/file.yaml", "../../a.yaml")
	assert.Contains(t, build().Stderr, refusal)
	assert.Contains(t, s.diff().Objects[0].Problem, refusal)
	s.push()
	assert.Contains(t, s.AwaitNotReady(s.app(root), meta.BuildFailedReason).Message, refusal)
}

func TestAPlanFollowsAFileThatTheBaseHasRenamed(t *testing.T) {
	s := newScene(t)
	s.begin(rig.Files{"root/old/a.yaml": sample.ConfigMap("a", "1")})
	s.Repo().Git("mv", "root/old", "root/new")
	s.awaitApplied(s.app(root), s.push())

	s.Repo().Git("checkout", "--detach", "HEAD~1")
	s.edit(rig.Files{"root/old/a.yaml": sample.ConfigMap("a", "2")})
	assert.Equal(t, []string{"change ConfigMap/a in root"}, describe(s.plan().Objects))
}
