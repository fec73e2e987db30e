package rig

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/image"
	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// Forward returns a loopback address that leads to a real pod's port, until the test ends.
func (r *Rig) Forward(pod string, port int) string {
	r.t.Helper()
	ctx := r.t.Context()
	local, err := process.ReservePort(ctx)
	require.NoError(r.t, err)
	r.t.Cleanup(local.Release)
	cmd := shared.command(ctx, shared.admin, shared.kubectl, "--namespace="+r.Namespace,
		"port-forward", "--address=127.0.0.1", pod, fmt.Sprint(local.Number, ":", port))
	forwarder, err := process.Start(cmd, filepath.Join(r.tempDir(), "log"))
	require.NoError(r.t, err)
	r.t.Cleanup(forwarder.Kill)
	require.NoError(r.t, forwarder.AwaitReady(ctx, func(context.Context) error {
		if !strings.Contains(forwarder.Log(), "Forwarding from") {
			return errors.New("it does not listen yet")
		}
		return nil
	}))
	return local.Addr()
}

// Crash ends a real container's process with no chance to clean up. It sends SEGV,
// because process 1 takes no KILL from its own namespace.
func (r *Rig) Crash(namespace, pod, container string) {
	r.t.Helper()
	r.Kubectl("--namespace="+namespace, "debug", pod, "--target="+container, "--profile=restricted",
		"--image="+image.MemberRepository+":"+member.Version, "--", "kill", "-SEGV", "1")
}
