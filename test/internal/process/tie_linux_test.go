package process

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The test runs itself as the parent. That starts a child, hands it a pipe and
// exits; the pipe closes once the child is gone as well.
func TestChildEndsWithItsParent(t *testing.T) {
	const logVariable = "CHILD_LOG"
	if log := os.Getenv(logVariable); log != "" {
		child := exec.CommandContext(t.Context(), "sleep", "60")
		child.ExtraFiles = []*os.File{os.NewFile(3, "pipe")}
		_, err := Start(child, log)
		require.NoError(t, err)
		os.Exit(7)
	}

	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), logVariable+"="+filepath.Join(t.TempDir(), "log"))
	parent.ExtraFiles = []*os.File{writer}
	require.EqualError(t, Run(parent), "exit status 7")
	require.NoError(t, writer.Close())

	require.NoError(t, reader.SetReadDeadline(time.Now().Add(30*time.Second)))
	_, err = io.ReadAll(reader)
	require.NoError(t, err, "the child still holds the pipe")
}
