package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/lockstep-gitops/lockstep/test/internal/image"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// isolatedVariable marks the copy of the program that runs in the namespaces.
const isolatedVariable = "LOCKSTEP_NODE_ISOLATED"

// Isolation is the set of namespaces that the node lives in.
type Isolation struct {
	// PID is this process's id on the machine, for nsenter.
	PID string
}

// Isolate runs the program again, from its start, in namespaces of its own, and
// exits with its code. It returns only in that copy, or with an error.
//
// Nothing in there can reach beyond it or change the machine's settings, and all
// of it ends with the copy. So the tools and images are got beforehand.
func Isolate(ctx context.Context, box tools.Box) (Isolation, error) {
	if os.Getenv(isolatedVariable) != "" {
		return setUpNamespaces(ctx, box)
	}
	attributes, err := newNamespaces()
	if err != nil {
		return Isolation{}, err
	}
	if err := provide(ctx, box); err != nil {
		return Isolation{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return Isolation{}, err
	}

	cmd := exec.CommandContext(context.WithoutCancel(ctx), self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, attributes
	// Ctrl-C reaches the copy too, which must have the time to clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT)
	signal.Reset(syscall.SIGTERM, syscall.SIGHUP)
	err = process.Run(cmd)
	if _, exited := errors.AsType[*exec.ExitError](err); err == nil || exited {
		os.Exit(cmd.ProcessState.ExitCode())
	}
	return Isolation{}, fmt.Errorf("making namespaces for the node: %w", err)
}

func provide(ctx context.Context, box tools.Box) error {
	for _, tool := range append(tools.Essential(), tools.ForNode()...) {
		if _, err := box.Path(ctx, tool); err != nil {
			return err
		}
	}
	if _, err := image.Pause(ctx, box); err != nil {
		return err
	}
	_, err := image.Member(ctx, box)
	return err
}

// setUpNamespaces makes the fresh namespaces fit for a node.
func setUpNamespaces(ctx context.Context, box tools.Box) (Isolation, error) {
	if os.Getpid() != 1 {
		return Isolation{}, fmt.Errorf("%s is set outside the node's namespaces; unset it", isolatedVariable)
	}
	pid, err := os.Readlink("/proc/self") // Still the machine's /proc.
	if err != nil {
		return Isolation{}, err
	}
	if err := protectHost(); err != nil {
		return Isolation{}, err
	}
	// The kubelet and containerd look for their helpers by name.
	if err := os.Setenv("PATH", os.Getenv("PATH")+string(filepath.ListSeparator)+box.Bin()); err != nil {
		return Isolation{}, err
	}
	// With no route out, a packet for anywhere else fails at once.
	for _, args := range [][]string{{"link", "set", "lo", "up"}, {"address", "add", Address.String() + "/32", "dev", "lo"}} {
		if _, err := process.Output(exec.CommandContext(ctx, filepath.Join(box.Bin(), tools.IP.Name), args...)); err != nil {
			return Isolation{}, err
		}
	}
	return Isolation{PID: pid}, nil
}
