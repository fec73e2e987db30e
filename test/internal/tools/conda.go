package tools

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

func (b Box) installFromConda(ctx context.Context, tool Tool, dest string) error {
	prefix := filepath.Join(b.Dir, "conda", strings.NewReplacer(">=", "-", "=", "-").Replace(tool.condaSpec))
	if err := fillOnce(prefix, func() error { return b.createEnvironment(ctx, prefix, tool.condaSpec) }); err != nil {
		return err
	}
	program := filepath.Join(prefix, "bin", tool.Name)
	if !exists(program) {
		return fmt.Errorf("package %s has no %s", tool.condaSpec, tool.Name)
	}
	return relink(dest, program)
}

func (b Box) createEnvironment(ctx context.Context, prefix, spec string) error {
	installer, err := findConda()
	if err != nil {
		return err
	}
	activity := fmt.Sprintf("installing %s from conda-forge with %s", spec, filepath.Base(installer))
	b.report(activity)
	defer b.reportWhile(activity)()
	_, err = process.Output(exec.CommandContext(ctx, installer, "create", "--yes", "--quiet",
		"--prefix", prefix, "--override-channels", "--channel", "conda-forge", spec))
	return err
}

func findConda() (string, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("none of micromamba, mamba and conda is on PATH")
}
