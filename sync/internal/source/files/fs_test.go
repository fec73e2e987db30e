package files_test

import (
	"errors"
	"fmt"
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

func hashOf(t *testing.T, fsys *files.FS, name string) string {
	t.Helper()
	hash, err := fsys.Hash(name)
	require.NoError(t, err)
	return hash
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

func TestOmitsSymlinksAndSubmodules(t *testing.T) {
	t.Parallel()
	fsys := newFixture(t).commit(gittest.Files{"dir/file": "1"}, "",
		"M 120000 inline link\ndata 3\ndir",
		"M 100755 inline script\ndata 2\nls",
		"M 160000 "+strings.Repeat("1", 40)+" module")

	assert.Equal(t, []string{"dir/", "dir/file", "script"}, paths(t, fsys))
	_, err := fsys.Stat("link/file")
	require.ErrorIs(t, err, fs.ErrNotExist)
	script, err := fsys.Stat("script")
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o555), script.Mode())
}

func TestLinksAreNamedButNeverRead(t *testing.T) {
	t.Parallel()
	fsys := newFixture(t).commit(gittest.Files{"app/a.yaml": "1"}, "ignored",
		"M 120000 inline app/link.yaml\ndata 10\n../../host",
		"M 120000 inline app/ignored\ndata 1\nx",
		"M 120000 inline app/.sourceignore\ndata 6\na.yaml")

	links, err := fsys.Links("app")
	require.NoError(t, err)
	assert.Equal(t, []string{".sourceignore", "link.yaml"}, links)
	assert.Equal(t, gittest.Files{"app/a.yaml": "1"}, gittest.Read(t, fsys))
	_, err = fsys.ReadFile("app/link.yaml")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestExtentIsCountedExactly(t *testing.T) {
	t.Parallel()
	builder := files.NewTreeBuilder()
	reader := files.NewReader(builder)
	twins := builder.AddFiles(map[string][]byte{"a/x": nil, "a/y": nil, "b/x": nil, "b/y": nil})
	require.NoError(t, reader.CheckSize(twins, 6))
	require.ErrorContains(t, reader.CheckSize(twins, 5), "more than 5 files and folders")

	nested := func(depth int) plumbing.Hash {
		return builder.AddFiles(map[string][]byte{strings.Repeat("a/", depth) + "x": nil})
	}
	require.NoError(t, reader.CheckSize(nested(files.MaxDepth), 10_000))
	assert.ErrorContains(t, reader.CheckSize(nested(files.MaxDepth+1), 10_000), "nested more than 2048 deep")
}

func TestHashesFollowContent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := f.commit(gittest.Files{"a/x": "1", "a/y": "2", "b/x": "3", "b/logo.png": "4"}, "")

	edited := f.commit(gittest.Files{"a/x": "changed"}, "")
	for name, changes := range map[string]bool{".": true, "a": true, "a/x": true, "a/y": false, "b": false} {
		assert.Equal(t, changes, hashOf(t, first, name) != hashOf(t, edited, name), name)
	}
	assert.NotEqual(t, first.Digest(), edited.Digest())
	assert.Equal(t, edited.Digest(), f.commit(nil, "").Digest(), "an empty commit")

	// None of these touches b, and each changes what is in it.
	previous := edited
	for _, next := range []*files.FS{
		f.commit(gittest.Files{"a/.sourceignore": "y"}, ""),
		f.commit(gittest.Files{".sourceignore": "b/x"}, ""),
		f.commit(nil, "*.png"),
	} {
		require.NotEqual(t, gittest.Read(t, sub(t, previous, "b")), gittest.Read(t, sub(t, next, "b")))
		assert.NotEqual(t, hashOf(t, previous, "b"), hashOf(t, next, "b"))
		assert.NotEqual(t, previous.Digest(), next.Digest())
		assert.Equal(t, hashOf(t, previous, "a/x"), hashOf(t, next, "a/x"))
		previous = next
	}
}

func sub(t *testing.T, fsys fs.FS, dir string) fs.FS {
	t.Helper()
	inner, err := fs.Sub(fsys, dir)
	require.NoError(t, err)
	return inner
}

func TestACommitReadsOnlyWhatItChanged(t *testing.T) {
	t.Parallel()
	for name, ignore := range map[string]string{"default rules": "", "most folders excluded": "/*\n!/apps/1*"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			content := gittest.Files{}
			for i := range 100 {
				content[fmt.Sprintf("apps/%d/base/app.yaml", i)] = fmt.Sprint(i)
			}
			inspect := func(fsys *files.FS) {
				for _, path := range paths(t, fsys) {
					path = strings.TrimSuffix(path, "/")
					_, err := fsys.Stat(path)
					require.NoError(t, err)
					hashOf(t, fsys, path)
				}
			}
			f := newFixture(t)
			inspect(f.commit(content, ignore))
			f.trees = 0

			inspect(f.commit(gittest.Files{"apps/1/base/app.yaml": "changed"}, ignore))
			assert.Equal(t, 4, f.trees, "the folders above the file")
			assert.Zero(t, f.blobs)
			assert.Zero(t, f.sizes)
		})
	}
}

func TestDamageIsNeverTakenForAbsence(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	fsys := f.commit(gittest.Files{"dir/file": "1", "hidden/deep/kept": "2"}, "hidden\n!kept")
	f.broken = store.ErrDamaged

	_, statErr := fsys.Stat("dir/file")
	_, hashErr := fsys.Hash("hidden")
	_, listErr := fsys.ReadDir("dir")
	_, readErr := fsys.ReadFile("dir/file")
	_, openErr := fsys.Open("dir")
	for _, err := range []error{statErr, hashErr, listErr, readErr, openErr} {
		require.ErrorIs(t, err, store.ErrDamaged)
		require.NotErrorIs(t, err, fs.ErrNotExist)
	}

	f.broken = nil
	assert.Len(t, gittest.Read(t, fsys), 2, "failures are not remembered")
}
