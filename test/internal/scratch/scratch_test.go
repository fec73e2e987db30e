package scratch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNewRemovesOnlyAbandonedFolders(t *testing.T) {
	parent := t.TempDir()
	unrelated := filepath.Join(parent, "unrelated")
	require.NoError(t, os.Mkdir(unrelated, 0o700))
	inUse, err := New(parent)
	require.NoError(t, err)
	abandoned, err := New(parent)
	require.NoError(t, err)
	require.NoError(t, abandoned.lock.Close()) // As the kernel does for a dead process.

	fresh, err := New(parent)
	require.NoError(t, err)

	assert.NoDirExists(t, abandoned.Path)
	assert.DirExists(t, inUse.Path)
	assert.DirExists(t, unrelated)

	require.NoError(t, fresh.Remove())
	assert.NoDirExists(t, fresh.Path)
}
