package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// shared is set by Main before any test runs.
var shared *environment

// environment is what the tests of one package share.
type environment struct {
	box      tools.Box
	dir      *scratch.Dir
	lockstep string
	kubectl  string
	cluster  *controlplane.ControlPlane
	client   client.WithWatch
	pods     *pods.Simulator

	forgeOnce sync.Once
	forge     *gitea.Server
	forgeErr  error
}

// Main is the whole of a package's TestMain. It builds Lockstep, or takes the
// binary in $LOCKSTEP_BIN, starts a control plane with Lockstep's CRDs, runs
// the tests, cleans up and exits.
func Main(m *testing.M) {
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())

	shared = &environment{}
	code := 1
	err := shared.start(context.Background())
	if err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, shared.stop()); err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		code = 1
	}
	os.Exit(code)
}

func (e *environment) start(ctx context.Context) error {
	var err error
	if e.box, err = tools.ProjectBox(os.Stderr); err != nil {
		return err
	}
	if e.kubectl, err = e.box.Path(ctx, tools.Kubectl); err != nil {
		return err
	}
	if e.dir, err = scratch.New(os.TempDir()); err != nil {
		return err
	}
	if e.lockstep, err = findOrBuild(ctx, e.dir.Join("lockstep")); err != nil {
		return err
	}
	if e.cluster, err = controlplane.Start(ctx, e.box, controlplane.Options{InstallCRDs: e.installCRDs}); err != nil {
		return err
	}
	if e.client, err = newClient(e.cluster.Admin.Config); err != nil {
		return err
	}
	e.pods, err = pods.Start(ctx, e.cluster.Admin.Config)
	return err
}

func (e *environment) stop() error {
	var errs []error
	if e.forge != nil {
		errs = append(errs, e.forge.Stop())
	}
	if e.pods != nil {
		e.pods.Stop()
	}
	if e.cluster != nil {
		errs = append(errs, e.cluster.Stop())
	}
	if e.dir != nil {
		errs = append(errs, e.dir.Remove())
	}
	return errors.Join(errs...)
}

// gitea starts the forge on first use, since many tests need none.
func (e *environment) gitea() (*gitea.Server, error) {
	e.forgeOnce.Do(func() { e.forge, e.forgeErr = gitea.Start(context.Background(), e.box) })
	return e.forge, e.forgeErr
}

func (e *environment) installCRDs(ctx context.Context, admin controlplane.User) error {
	if _, err := process.Output(e.command(ctx, admin, e.lockstep, "install", "--crds-only")); err != nil {
		return err
	}
	_, err := process.Output(e.command(ctx, admin, e.kubectl, "wait", "--for=condition=Established", "--timeout="+Timeout.String(), "crd", "--all"))
	return err
}

// command returns a command that finds the cluster as user, and keeps its
// caches out of the real home folder.
func (e *environment) command(ctx context.Context, user controlplane.User, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(),
		"KUBECONFIG="+user.Kubeconfig,
		"KUBECACHEDIR="+e.dir.Join("kube-cache"),
		"XDG_CACHE_HOME="+e.cacheHome(),
		"KUBERNETES_SERVICE_HOST=", // The tests themselves may run in a pod.
		"GORACE=atexit_sleep_ms=0",
	)
	return cmd
}

func (e *environment) cacheHome() string { return e.dir.Join("cache") }

// findOrBuild returns the path of the binary under test.
func findOrBuild(ctx context.Context, output string) (string, error) {
	if given := os.Getenv("LOCKSTEP_BIN"); given != "" {
		program, err := exec.LookPath(given)
		if err != nil {
			return "", fmt.Errorf("LOCKSTEP_BIN: %w", err)
		}
		return program, nil
	}
	root, err := tools.ProjectRoot()
	if err != nil {
		return "", err
	}
	// Without debug information the binary links in half the time.
	build := exec.CommandContext(ctx, "go", "build", fmt.Sprintf("-race=%t", raceEnabled()),
		"-buildvcs=false", "-ldflags=-w", "-o", output, "./cmd/lockstep")
	build.Dir = root
	if _, err := process.Output(build); err != nil {
		return "", fmt.Errorf("building lockstep: %w", err)
	}
	return output, nil
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
