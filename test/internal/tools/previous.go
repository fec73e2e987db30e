package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// previousRelease is the commit that users upgrade from.
const previousRelease = "d213c2aa39c2effe0e4b0b411d3293fb509079c4"

// PreviousLockstep returns the binary of the previous release, which it builds
// once from the history of this repository.
func (b Box) PreviousLockstep(ctx context.Context) (string, error) {
	root, err := ProjectRoot()
	if err != nil {
		return "", err
	}
	dir, err := b.Folder(ctx, fmt.Sprintf("lockstep-%.7s", previousRelease), func(dir string) error {
		return buildCommit(ctx, root, previousRelease, filepath.Join(dir, "lockstep"))
	})
	return filepath.Join(dir, "lockstep"), err
}

// buildCommit builds Lockstep as a commit of the repository has it.
func buildCommit(ctx context.Context, repository, commit, output string) error {
	run := func(dir, program string, args ...string) error {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
		_, err := process.Output(cmd)
		return err
	}
	if err := run(repository, "git", "cat-file", "-e", commit+"^{commit}"); err != nil {
		return fmt.Errorf("this clone lacks the commit %.7s; if it is shallow, run `git fetch --unshallow`: %w", commit, err)
	}
	sources := output + "-sources"
	if err := os.Mkdir(sources, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(sources)
	archive := filepath.Join(sources, "sources.tar")
	if err := run(repository, "git", "archive", "--output", archive, commit); err != nil {
		return err
	}
	if err := run(sources, "tar", "-xf", archive); err != nil {
		return err
	}
	return run(sources, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", output, "./cmd/lockstep")
}
