package artifact

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADiskGivesAnOwnerOnlyItsOwnUndamagedContent(t *testing.T) {
	disk := Disk{Dir: t.TempDir()}
	old, _, oldErr := disk.Write("a", (&Archive{Packed: []byte("old")}).Write)
	kept, _, keptErr := disk.Write("a", (&Archive{Packed: []byte("kept")}).Write)
	require.NoError(t, oldErr)
	require.NoError(t, keptErr)
	disk.Retain("a", kept)

	file, err := disk.Open("a", kept)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	_, err = disk.Open("a", old)
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = disk.Open("b", kept)
	assert.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.WriteFile(filepath.Join(disk.Dir, "a", kept.Encoded()), []byte("kepp"), 0o600))
	_, err = disk.Open("a", kept)
	assert.ErrorContains(t, err, "damaged")
	disk.Retain("a", "")
	assert.Empty(t, disk.Owners("*"))
}
