package files_test

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

// A fixture is a repository, and a Reader of it whose use of the store shows.
type fixture struct {
	*store.Store
	t      *testing.T
	repo   *gittest.Repo
	reader *files.Reader

	trees, blobs, sizes int
	broken              error
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{Store: store.New(t.TempDir()), t: t, repo: gittest.NewRepo(t)}
	f.reader = files.NewReader(f)
	return f
}

func (f *fixture) Tree(hash plumbing.Hash) ([]object.TreeEntry, error) {
	f.trees++
	entries, err := f.Store.Tree(hash)
	return entries, errors.Join(err, f.broken)
}

func (f *fixture) Blob(hash plumbing.Hash) ([]byte, error) {
	f.blobs++
	content, err := f.Store.Blob(hash)
	return content, errors.Join(err, f.broken)
}

func (f *fixture) Size(hash plumbing.Hash) (int64, error) {
	f.sizes++
	return f.Store.Size(hash)
}

// commit returns the files of a new commit on main.
func (f *fixture) commit(content gittest.Files, ignore string, commands ...string) *files.FS {
	f.t.Helper()
	fsys, err := f.reader.FS(f.commitTree(content, commands...), ignore)
	require.NoError(f.t, err)
	return fsys
}

func (f *fixture) commitTree(content gittest.Files, commands ...string) plumbing.Hash {
	f.t.Helper()
	hash := plumbing.NewHash(f.repo.Commit("main", content, commands...))
	require.NoError(f.t, f.Add([]plumbing.Hash{hash}, store.Limits{}, func(w io.Writer) error {
		_, err := w.Write(f.repo.Pack(hash.String()))
		return err
	}))
	commit, err := f.Commit(hash)
	require.NoError(f.t, err)
	return commit.TreeHash
}

func TestBehavesAsAFilesystem(t *testing.T) {
	t.Parallel()
	// Git and package fs disagree on the order of the first three.
	content := gittest.Files{"a/b": "1", "a.yaml": "2", "a-z/c/d": "3", "empty": "", "über größe": "4", "big": strings.Repeat("line\n", 20_000)}
	fsys := newFixture(t).commit(content, "")

	require.NoError(t, fstest.TestFS(fsys, slices.Collect(maps.Keys(content))...))
	assert.Equal(t, content, gittest.Read(t, fsys))
	for _, missing := range []string{"b", "a/c", "b/c", "a.yaml/b"} {
		_, err := fsys.Stat(missing)
		require.ErrorIs(t, err, fs.ErrNotExist, missing)
		_, err = fsys.Hash(missing)
		require.ErrorIs(t, err, fs.ErrNotExist, missing)
	}
	_, err := fsys.ReadFile("a")
	require.ErrorContains(t, err, "is a directory")
	_, err = fsys.ReadDir("a.yaml")
	require.ErrorContains(t, err, "not a directory")
}

func TestListsNoSymlinksAndNoSubmodules(t *testing.T) {
	t.Parallel()
	fsys := newFixture(t).commit(gittest.Files{"dir/file": "1"}, "",
		"M 120000 inline link\ndata 3\ndir",
		"M 100755 inline script\ndata 2\nls",
		"M 160000 "+strings.Repeat("1", 40)+" module")

	assert.Equal(t, []string{"dir/", "dir/file", "script"}, paths(t, fsys))
	script, err := fsys.Stat("script")
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o555), script.Mode())
}
