package rig

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// Result is the outcome of a command.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs a lockstep command to its end, as the administrator. An exit code
// other than 0 is for the test to judge.
func (r *Rig) Run(args ...string) Result {
	r.t.Helper()
	return r.RunWithInput("", args...)
}

// RunWithInput is [Rig.Run] with a standard input.
func (r *Rig) RunWithInput(input string, args ...string) Result {
	r.t.Helper()
	result := r.run(shared.lockstep, input, args)
	require.NotContains(r.t, result.Stderr, raceReport)
	return result
}

// Kubectl runs kubectl in the test's namespace, as the administrator, and
// returns its output. It must succeed.
func (r *Rig) Kubectl(args ...string) string {
	r.t.Helper()
	result := r.TryKubectl(args...)
	require.Zero(r.t, result.ExitCode, "kubectl failed: %s", result.Stderr)
	return result.Stdout
}

// TryKubectl is Kubectl for a command that may fail.
func (r *Rig) TryKubectl(args ...string) Result {
	r.t.Helper()
	return r.run(shared.kubectl, "", append([]string{"--namespace=" + r.Namespace}, args...))
}

func (r *Rig) run(program, input string, args []string) Result {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), shared.timeout)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := shared.command(ctx, shared.admin, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	err := process.Run(cmd)
	require.NoError(r.t, ctx.Err(), "%s did not finish: %s", program, &stderr)
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(r.t, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}

// AdminKubeconfig is the path of the one that [Rig.Run] uses.
func (*Rig) AdminKubeconfig() string { return shared.admin.Kubeconfig }
