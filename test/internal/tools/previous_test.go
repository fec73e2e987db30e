package tools

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACloneWithoutThePreviousReleaseIsToldHowToGetIt(t *testing.T) {
	clone := t.TempDir()
	require.NoError(t, exec.CommandContext(t.Context(), "git", "init", clone).Run())

	err := buildCommit(t.Context(), clone, previousRelease, filepath.Join(t.TempDir(), "lockstep"))

	assert.ErrorContains(t, err, "git fetch --unshallow")
}
