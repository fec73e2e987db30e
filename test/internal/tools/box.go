// Package tools finds or installs the programs that tests and checks run: from
// PATH, else from conda-forge, else from their makers' releases, else from Debian.
package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

const (
	lockRetry     = 100 * time.Millisecond
	progressEvery = 10 * time.Second
)

// Box is a folder of tools, which any number of processes may use at once:
//
//	bin/<name>                 links to the tools in use, wherever they are
//	installed/<name>-<version> complete installations
//	conda/<package>/           conda environments
//	debian/<package>/          unpacked Debian packages
//	made/<name>/               what [Box.Folder] was given to make
type Box struct {
	Dir string
	// Progress is told about installations, and nothing if there are none.
	Progress io.Writer
}

// ProjectBox returns the box in the project's .tools folder.
func ProjectBox(progress io.Writer) (Box, error) {
	root, err := ProjectRoot()
	return Box{Dir: filepath.Join(root, ".tools"), Progress: progress}, err
}

// ProjectRoot returns the nearest folder with a go.mod, from the working
// directory upwards.
func ProjectRoot() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "go.mod")) {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s is not inside the project: no go.mod above it", start)
}

// Bin returns the folder that has a link to each tool in use.
func (b Box) Bin() string { return filepath.Join(b.Dir, "bin") }

// Path returns the path of a runnable tool, installing it first if need be.
func (b Box) Path(ctx context.Context, tool Tool) (string, error) {
	for _, folder := range []string{"bin", "installed"} {
		if err := os.MkdirAll(filepath.Join(b.Dir, folder), 0o755); err != nil {
			return "", err
		}
	}
	lock := flock.New(filepath.Join(b.Dir, "lock"))
	defer lock.Close()
	quiet := b.reportWhile("waiting for another process that installs tools")
	_, err := lock.TryLockContext(ctx, lockRetry)
	quiet()
	if err != nil {
		return "", fmt.Errorf("locking %s: %w", b.Dir, err)
	}

	program, found := b.onPath(ctx, tool)
	if !found {
		program = filepath.Join(b.Dir, "installed", tool.Name+"-"+tool.Version)
		if !exists(program) {
			if err := b.install(ctx, tool, program); err != nil {
				return "", err
			}
		}
	}
	link := filepath.Join(b.Bin(), tool.Name)
	return link, relink(link, program)
}

// onPath skips the box's own links, which may lead to an outdated version.
func (b Box) onPath(ctx context.Context, tool Tool) (string, bool) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) || sameFile(dir, b.Bin()) {
			continue
		}
		program, err := exec.LookPath(filepath.Join(dir, tool.Name))
		if err != nil {
			continue
		}
		if tool.versionArgs == nil {
			return program, true
		}
		version, err := process.Output(exec.CommandContext(ctx, program, tool.versionArgs...))
		if err == nil && strings.Contains(version, tool.Version) {
			return program, true
		}
	}
	return "", false
}

// install makes dest exist only once the tool is complete.
func (b Box) install(ctx context.Context, tool Tool, dest string) error {
	sources := []struct {
		name    string
		hasTool bool
		install func(context.Context, Tool, string) error
	}{
		{"conda-forge", tool.condaSpec != "", b.installFromConda},
		{"its makers' release", tool.release != nil, b.installFromRelease},
		{"Debian", tool.debian != nil, b.installFromDebian},
	}
	remedy := "put it on PATH"
	if tool.condaSpec != "" {
		remedy += ", or install micromamba"
	}
	failure := fmt.Errorf("cannot get %s %s; %s", tool.Name, tool.Version, remedy)
	for _, source := range sources {
		if !source.hasTool {
			continue
		}
		err := source.install(ctx, tool, dest)
		if err == nil {
			return nil
		}
		failure = fmt.Errorf("%w\n  %s: %w", failure, source.name, err)
	}
	return failure
}

// fillOnce has fill make a package's folder, unless it is complete already. One
// package can hold several tools, and an interrupted installation none.
func fillOnce(dir string, fill func() error) error {
	complete := filepath.Join(dir, ".complete")
	if exists(complete) {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := fill(); err != nil {
		return err
	}
	return os.WriteFile(complete, nil, 0o644)
}

func (b Box) report(message string) { _, _ = fmt.Fprintln(b.Progress, "tools:", message) }

// reportWhile shows a sign of life now and then, until its result is called.
func (b Box) reportWhile(activity string) (quiet func()) {
	start := time.Now()
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(progressEvery):
				b.report(fmt.Sprintf("still %s (%s)", activity, time.Since(start).Round(time.Second)))
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}

// relink points link at target, and never leaves it missing for someone who is
// about to run it.
func relink(link, target string) error {
	if current, _ := os.Readlink(link); current == target {
		return nil
	}
	next := link + ".next"
	if err := os.Remove(next); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.Symlink(target, next); err != nil {
		return err
	}
	return os.Rename(next, link)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
