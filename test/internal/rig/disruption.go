package rig

import (
	"context"
	"os/exec"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
)

// KillAPIServer ends the API server as a crash would. All tests of the package
// share it, so none of them may be parallel. Any goroutine may call this.
func (r *Rig) KillAPIServer() { shared.cluster.KillAPIServer() }

// RestartAPIServer returns when a new API server is ready, with the old one's data.
func (r *Rig) RestartAPIServer() {
	r.t.Helper()
	require.NoError(r.t, shared.cluster.RestartAPIServer(context.WithoutCancel(r.t.Context())))
}

// Command returns a lockstep command, for a test that looks after the process itself.
func (r *Rig) Command(kubeconfig string, args ...string) *exec.Cmd {
	return shared.command(context.WithoutCancel(r.t.Context()), controlplane.User{Kubeconfig: kubeconfig}, shared.lockstep, args...)
}

// TempDir returns a folder that, unlike t.TempDir, is removed even after a crash.
func (r *Rig) TempDir() string {
	r.t.Helper()
	return r.tempDir()
}

// WithoutRoutine drops the lines of a log that would bury a failure.
func WithoutRoutine(log string) string { return routineLines.ReplaceAllString(log, "") }
