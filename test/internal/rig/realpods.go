package rig

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/lockstep-gitops/lockstep/test/internal/image"
	"github.com/lockstep-gitops/lockstep/test/internal/node"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

const (
	// LockstepNamespace holds the Deployment of [MainWithPods].
	LockstepNamespace = "flux-system"

	realPodsTimeout = 5 * time.Minute
)

// MainWithPods is [Main] for a cluster whose pods run. One Lockstep serves all
// tests there, as a pod from the archive of `make image`; they start none.
//
// The cluster is a node of our own, unless $E2E_CONTEXT names a kubeconfig context.
// Then $E2E_LOAD is a command that gives it an image archive, and $E2E_ADDRESS is
// this machine's address as its pods reach it.
func MainWithPods(m *testing.M) {
	run(m, func(e *environment, ctx context.Context) error {
		e.timeout = realPodsTimeout
		start := e.startNode
		if os.Getenv("E2E_CONTEXT") != "" {
			start = e.joinCluster
		}
		load, err := start(ctx)
		if err != nil {
			return err
		}
		return e.install(ctx, load)
	})
}

type loader func(ctx context.Context, archive string) error

func (e *environment) startNode(ctx context.Context) (loader, error) {
	// It cannot be made in isolation, and the demo, which isolates too, has no use for it.
	if _, err := image.AkkaNode(ctx, e.box); err != nil {
		return nil, err
	}
	if _, err := node.Isolate(ctx, e.box); err != nil {
		return nil, err
	}
	e.address = node.Address
	if err := e.prepare(ctx); err != nil {
		return nil, err
	}
	if err := e.startControlPlane(ctx); err != nil {
		return nil, err
	}
	started, err := node.Start(ctx, e.box, e.admin)
	if err != nil {
		return nil, err
	}
	e.undo = append(e.undo, started.Stop)
	return started.Load, nil
}

func (e *environment) joinCluster(ctx context.Context) (loader, error) {
	name, command := os.Getenv("E2E_CONTEXT"), os.Getenv("E2E_LOAD")
	var err error
	if e.address, err = netip.ParseAddr(os.Getenv("E2E_ADDRESS")); err != nil || command == "" {
		return nil, errors.New("E2E_CONTEXT needs E2E_ADDRESS and E2E_LOAD; see docs/contributing.md")
	}
	if err := e.prepare(ctx); err != nil {
		return nil, err
	}
	// A copy with that context alone, so that no command can reach another cluster.
	kubeconfig, err := process.Output(exec.CommandContext(ctx, e.kubectl, "config", "view", "--minify", "--flatten", "--context="+name))
	if err != nil {
		return nil, err
	}
	e.admin.Kubeconfig = e.dir.Join("kubeconfig")
	if err := os.WriteFile(e.admin.Kubeconfig, []byte(kubeconfig), 0o600); err != nil {
		return nil, err
	}
	if e.admin.Config, err = clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig)); err != nil {
		return nil, err
	}
	e.admin.Config.QPS = -1
	return func(ctx context.Context, archive string) error {
		_, err := process.Output(exec.CommandContext(ctx, "sh", "-c", command+` "$0"`, archive))
		return err
	}, nil
}

func (e *environment) install(ctx context.Context, load loader) error {
	root, rootErr := tools.ProjectRoot()
	member, memberErr := image.Member(ctx, e.box)
	akkaNode, akkaErr := image.AkkaNode(ctx, e.box)
	if err := errors.Join(rootErr, memberErr, akkaErr); err != nil {
		return err
	}
	for _, archive := range []string{filepath.Join(root, "bin", "lockstep-image.tar"), member, akkaNode} {
		if err := load(ctx, archive); err != nil {
			return fmt.Errorf("loading %s: %w", archive, err)
		}
	}
	for _, command := range [][]string{
		{e.lockstep, "install"},
		// The tag is the same for each build.
		{e.kubectl, "--namespace=" + LockstepNamespace, "delete", "pods", "--selector=app.kubernetes.io/name=lockstep"},
		{e.kubectl, "--namespace=" + LockstepNamespace, "rollout", "status", "deployment/lockstep", "--timeout=" + e.timeout.String()},
	} {
		if _, err := process.Output(e.command(ctx, e.admin, command[0], command[1:]...)); err != nil {
			return err
		}
	}
	return nil
}
