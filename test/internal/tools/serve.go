package tools

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// Serve starts a tool as a server that outlives ctx, with its log in logDir, and
// waits until ready succeeds. A process that it returns must be ended, even if
// there is an error too.
func (b Box) Serve(ctx context.Context, tool Tool, logDir string, ready func(context.Context) error, args ...string) (*process.Process, error) {
	program, err := b.Path(ctx, tool)
	if err != nil {
		return nil, err
	}
	server, err := process.Start(exec.CommandContext(context.WithoutCancel(ctx), program, args...), filepath.Join(logDir, tool.Name+".log"))
	if err != nil {
		return nil, err
	}
	return server, server.AwaitReady(ctx, ready)
}
