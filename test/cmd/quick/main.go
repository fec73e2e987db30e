// Command quick runs the integration tests of the quick suite, all on one
// control plane and one Gitea. Its arguments are further flags for `go test`.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "quick:", err)
		os.Exit(1)
	}
}

func run(flags []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root, err := tools.ProjectRoot()
	if err != nil {
		return err
	}
	return rig.Share(ctx, func(env []string) error {
		cmd := exec.CommandContext(ctx, "go", goTestArgs(flags)...)
		cmd.Dir, cmd.Env = root, append(os.Environ(), env...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return process.Run(cmd)
	})
}

func goTestArgs(flags []string) []string {
	var packages []string
	for _, folder := range slices.Sorted(maps.Keys(suite)) {
		packages = append(packages, "./test/integration/"+folder)
	}
	// The tests wait much of the time, so more of them run at once than there are cores.
	return slices.Concat([]string{"test", "-vet=off", "-count=1", "-p=4", "-parallel=4", "-run=" + pattern()}, flags, packages)
}

// pattern matches the names of the suite's tests.
func pattern() string {
	return "^(" + strings.Join(slices.Concat(slices.Collect(maps.Values(suite))...), "|") + ")$"
}
