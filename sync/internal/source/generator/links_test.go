package generator_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

func TestLinksAreCopiedAndStayWithinTheArtifact(t *testing.T) {
	builder := files.NewTreeBuilder()
	from := files.NewReader(builder).WholeFS(builder.AddFilesAndLinks(
		map[string][]byte{"apps/base/a": []byte("shared"), "private": nil},
		map[string]string{"apps/top": "base", "apps/web/a": "../base/a", "apps/web/out": "../../private", "apps/web/excluded": "a"},
	))
	for _, step := range []string{`from: "@git/apps/**", to: "@artifact/apps/"`, `from: "@git/apps/*", to: "@artifact/"`, `from: "@git/apps", to: "@artifact/"`} {
		made := makerOf(from, artifact.Limits{}, copying(t, "{"+step+", exclude: [excluded]}")).Make(t.Context(), apps)
		require.NoError(t, made.Err)
		for _, name := range []string{"apps/top/a", "apps/web/a"} {
			content, err := made.Files.ReadFile(name)
			require.NoError(t, err, step)
			assert.Equal(t, "shared", string(content))
		}
		_, err := made.Files.ReadFile("apps/web/out")
		assert.ErrorContains(t, err, `apps/web/out is a symbolic link to "../../private", which does not exist`)
		_, err = made.Files.Lstat("apps/web/excluded")
		assert.ErrorIs(t, err, fs.ErrNotExist)
	}
}
