package files_test

import (
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
)

func link(name, target string) string {
	return fmt.Sprintf("M 120000 inline %s\ndata %d\n%s", name, len(target), target)
}

func TestALinkIsFollowedWhereItIsNamed(t *testing.T) {
	t.Parallel()
	fsys := newFixture(t).commit(gittest.Files{"app/a": "a", "shared/b": "b", "shared/ignored": "hidden"}, "ignored",
		link("app/file", "../shared/b"), link("app/folder", "../shared"), link("app/out", "../../host"),
		link("app/peek", "folder/ignored"), link("app/ignored", "a"), link("app/.sourceignore", "a"), link("app/loop", "loop"))

	links, err := fsys.Links("app")
	require.NoError(t, err)
	assert.Equal(t, []string{".sourceignore", "file", "folder", "loop", "out", "peek"}, links)
	assert.Equal(t, gittest.Files{"app/a": "a", "shared/b": "b"}, gittest.Read(t, fsys))
	for _, name := range []string{"app/file", "app/folder/b"} {
		content, err := fsys.ReadFile(name)
		require.NoError(t, err)
		assert.Equal(t, "b", string(content))
	}
	for name, want := range map[string]error{
		"app/out": repofs.ErrOutside, "app/peek": repofs.ErrIgnored, "app/ignored": repofs.ErrIgnored, "app/loop": repofs.ErrLoop,
	} {
		_, err := fsys.ReadFile(name)
		assert.ErrorIs(t, err, want, name)
		assert.ErrorIs(t, err, fs.ErrNotExist, name)
	}
}

func TestAFoldersHashFollowsWhatItsLinksLeadTo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hash := func(edits gittest.Files, commands ...string) string {
		sum, err := f.commit(edits, "", commands...).Hash("chart")
		require.NoError(t, err)
		return sum
	}
	first := hash(gittest.Files{"lib/a": "1", "far": "1", "other": "1"},
		link("chart/templates/lib", "../../lib"), link("lib/far", "../far"), link("lib/back", "../chart"))

	assert.Equal(t, first, hash(gittest.Files{"other": "2"}))
	second := hash(gittest.Files{"lib/a": "2"})
	assert.NotEqual(t, first, second)
	assert.NotEqual(t, second, hash(gittest.Files{"far": "2"}))
}

func TestACopiedLinkDoesNotReachWhatLiesAroundTheCopy(t *testing.T) {
	t.Parallel()
	theirs := newFixture(t).commit(gittest.Files{"part/a": "theirs", "b": "theirs"}, "", link("part/in", "a"), link("part/out", "../b"))
	builder := files.NewTreeBuilder()
	part, err := builder.Copy(theirs, "part")
	require.NoError(t, err)
	root, err := builder.Put(builder.AddFiles(map[string][]byte{"b": []byte("ours")}), "included", part)
	require.NoError(t, err)
	ours := files.NewReader(builder).WholeFS(root)

	content, err := ours.ReadFile("included/in")
	require.NoError(t, err)
	assert.Equal(t, "theirs", string(content))
	_, err = ours.ReadFile("included/out")
	assert.ErrorIs(t, err, repofs.ErrOutside)
}
