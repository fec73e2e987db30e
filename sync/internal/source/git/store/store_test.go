package store_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

func add(s *store.Store, commit string, pack []byte) error {
	return s.Add([]plumbing.Hash{plumbing.NewHash(commit)}, store.Limits{}, func(w io.Writer) error {
		_, err := w.Write(pack)
		return err
	})
}

func filesIn(t *testing.T, dir string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	return names
}

func TestRefusesAPackThatLeavesACommitIncomplete(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	first := repo.Commit("main", gittest.Files{"a": "1"})
	second := repo.Commit("main", gittest.Files{"b": "2"})
	dir := t.TempDir()
	s := store.New(dir)

	require.ErrorContains(t, add(s, second, repo.Pack(second, "^"+first)), "the server left out object")
	assert.False(t, s.Has(plumbing.NewHash(second)))
	assert.False(t, s.Damaged())
	assert.Empty(t, filesIn(t, dir))
}

func TestThinPacksAreReadableAlone(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	content := strings.Repeat("a line of some length\n", 5000)
	first := repo.Commit("main", gittest.Files{"a": content})
	content += "and one more\n"
	second := repo.Commit("main", gittest.Files{"a": content})
	thin := repo.Pack(second, "^"+first)
	require.Error(t, add(store.New(t.TempDir()), second, thin), "the pack is thin")

	dir := t.TempDir()
	s := store.New(dir)
	require.NoError(t, add(s, first, repo.Pack(first)))
	firstFiles := filesIn(t, dir)
	require.NoError(t, add(s, second, thin))
	for _, name := range firstFiles {
		require.NoError(t, os.Remove(name))
	}

	alone := store.Open(dir)
	blob := plumbing.NewHash(repo.Git("rev-parse", "main:a"))
	size, err := alone.Size(blob)
	require.NoError(t, err)
	assert.EqualValues(t, len(content), size)
	read, err := alone.Blob(blob)
	require.NoError(t, err)
	assert.Equal(t, content, string(read))
}

func TestOpenRemovesAnInterruptedDownload(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "1.pack"), []byte("PACK"), 0o600))

	assert.False(t, store.Open(dir).Damaged())
	assert.Empty(t, filesIn(t, dir))
}

func TestAPackAddedAfterDiscardLeavesNoFile(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	commit := repo.Commit("main", gittest.Files{"a": "1"})
	dir := t.TempDir()
	s := store.New(dir)
	s.Discard()

	require.NoError(t, add(s, commit, repo.Pack(commit)))
	assert.Empty(t, filesIn(t, dir))
	assert.NoError(t, s.Verify([]plumbing.Hash{plumbing.NewHash(commit)}))
}
