package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// RunJava runs a tool that needs Java, in a folder.
func (b Box) RunJava(ctx context.Context, dir string, tool Tool, args ...string) error {
	program, programErr := b.Path(ctx, tool)
	_, javaErr := b.Path(ctx, Java)
	if err := errors.Join(programErr, javaErr); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	// Maven looks for java on PATH, and the box may have the only one.
	cmd.Env = append(os.Environ(), "PATH="+os.Getenv("PATH")+string(filepath.ListSeparator)+b.Bin())
	if report, err := process.Output(cmd); err != nil {
		return fmt.Errorf("%w%s", err, report) // Maven's errors go to standard output.
	}
	return nil
}
