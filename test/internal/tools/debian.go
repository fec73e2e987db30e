package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// debianProgram is a program in a Debian package.
type debianProgram struct {
	pkg string
	// path is the program's in the package. Newer releases have moved /bin
	// beneath /usr, which is tried too.
	path string
	// folders maps variables that the program needs to folders of the package,
	// given as glob patterns.
	folders map[string]string
}

// installFromDebian unpacks a package into the box. Installing it would start
// its services, and could remove packages that conflict with it, such as Docker.
func (b Box) installFromDebian(ctx context.Context, tool Tool, dest string) error {
	root := filepath.Join(b.Dir, "debian", tool.debian.pkg)
	if err := fillOnce(root, func() error { return b.unpack(ctx, tool.debian.pkg, root) }); err != nil {
		return err
	}
	program := filepath.Join(root, tool.debian.path)
	if !exists(program) {
		program = filepath.Join(root, "usr", tool.debian.path)
	}
	if !exists(program) {
		return fmt.Errorf("package %s has no %s", tool.debian.pkg, tool.debian.path)
	}

	lines := []string{pathSetting("LD_LIBRARY_PATH", root, "lib/*-linux-*", "usr/lib/*-linux-*")}
	for variable, pattern := range tool.debian.folders {
		lines = append(lines, pathSetting(variable, root, pattern))
	}
	settings := strings.Join(lines, "")
	if settings == "" {
		return relink(dest, program)
	}
	return writeProgram(dest, fmt.Appendf(nil, "#!/bin/sh\n%sexec %s \"$@\"\n", settings, shellQuote(program)))
}

// unpack puts into root a package and those of its dependencies that the machine lacks.
func (b Box) unpack(ctx context.Context, pkg, root string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("apt-get is not on PATH; in Debian the package is called %s", pkg)
	}
	activity := "unpacking Debian's " + pkg
	b.report(activity)
	defer b.reportWhile(activity)()

	// With folders of its own, apt-get leaves the machine's alone and needs no root.
	lists, archives := filepath.Join(b.Dir, "debian", ".lists"), filepath.Join(root, ".archives")
	if err := errors.Join(os.MkdirAll(filepath.Join(lists, "partial"), 0o755), os.MkdirAll(filepath.Join(archives, "partial"), 0o755)); err != nil {
		return err
	}
	options := []string{
		"--option=Dir::State::Lists=" + lists, "--option=Dir::Cache=" + archives, "--option=Dir::Cache::Archives=" + archives,
		"--option=Debug::NoLocking=true", "--yes", "--quiet",
	}
	for _, command := range [][]string{{"update"}, {"install", "--download-only", "--reinstall", "--no-install-recommends", pkg}} {
		if _, err := process.Output(exec.CommandContext(ctx, "apt-get", append(command, options...)...)); err != nil {
			return err
		}
	}
	for _, archive := range globIn(archives, "*.deb") {
		if _, err := process.Output(exec.CommandContext(ctx, "dpkg-deb", "--extract", archive, root)); err != nil {
			return err
		}
	}
	return os.RemoveAll(archives)
}

// pathSetting returns a line of shell that sets a variable to the folders that
// match, or nothing if none does.
func pathSetting(variable, root string, patterns ...string) string {
	folders := globIn(root, patterns...)
	if len(folders) == 0 {
		return ""
	}
	return fmt.Sprintf("export %s=%s\n", variable, shellQuote(strings.Join(folders, ":")))
}

func globIn(dir string, patterns ...string) []string {
	var paths []string
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(dir), pattern) // Fails only for a malformed pattern.
		for _, match := range matches {
			paths = append(paths, filepath.Join(dir, match))
		}
	}
	return paths
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
