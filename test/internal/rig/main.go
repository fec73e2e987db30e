package rig

import (
	"context"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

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
	admin    controlplane.User
	client   client.WithWatch
	// runFlags are given to each Lockstep that [Rig.Start] and [Rig.StartAs] run.
	runFlags []string
	// cluster is nil if it is the user's own.
	cluster *controlplane.ControlPlane
	// address is this machine's, as Lockstep reaches it.
	address netip.Addr
	timeout time.Duration
	undo    []func() error

	// gitea starts the forge on first use, since many tests need none.
	gitea func() (*gitea.Server, error)
	// ownGitea is the one that this process started, if any.
	ownGitea *gitea.Server
}

func newEnvironment() (*environment, error) {
	ctrllog.SetLogger(logr.Discard())
	box, err := tools.ProjectBox(os.Stderr)
	e := &environment{box: box, address: netip.MustParseAddr("127.0.0.1"), timeout: Timeout}
	e.gitea = sync.OnceValues(func() (_ *gitea.Server, err error) {
		e.ownGitea, err = gitea.StartOn(context.Background(), e.box, e.address)
		return e.ownGitea, err
	})
	return e, err
}

// Main is the whole of a package's TestMain. It builds Lockstep, or takes the
// binary in $LOCKSTEP_BIN, starts a control plane with Lockstep's CRDs, runs
// the tests, cleans up and exits. Under [Share] it starts no server.
func Main(m *testing.M) { mainWithFlags(m) }

// MainWithoutOperators is [Main] for a package that needs no controller for Hazelcast,
// Akka or Instaclustr. Without them, Lockstep starts in two thirds of the time.
func MainWithoutOperators(m *testing.M) {
	mainWithFlags(m, "--hazelcast=false", "--akka=false", "--instaclustr=false")
}

func mainWithFlags(m *testing.M, runFlags ...string) {
	run(m, func(e *environment, ctx context.Context) error {
		e.runFlags = runFlags
		if path := os.Getenv(serversVariable); path != "" {
			return e.join(ctx, path)
		}
		return e.startWithoutNodes(ctx)
	})
}

func run(m *testing.M, startCluster func(*environment, context.Context) error) {
	flag.Parse()
	code := 1
	var err error
	if shared, err = newEnvironment(); err == nil {
		err = startCluster(shared, context.Background())
	}
	if err == nil {
		shared.client, err = newClient(shared.admin.Config)
	}
	if err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, shared.stop()); err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		code = 1
	}
	os.Exit(code)
}

func (e *environment) startWithoutNodes(ctx context.Context) error {
	if err := e.prepare(ctx); err != nil {
		return err
	}
	if err := e.startControlPlane(ctx); err != nil {
		return err
	}
	simulator, err := pods.Start(ctx, e.admin.Config)
	if err == nil {
		e.undo = append(e.undo, func() error {
			simulator.Stop()
			return nil
		})
	}
	return err
}

// prepare gets the programs that tests run by themselves.
func (e *environment) prepare(ctx context.Context) (err error) {
	if e.kubectl, err = e.box.Path(ctx, tools.Kubectl); err != nil {
		return err
	}
	if e.dir, err = scratch.New(os.TempDir()); err != nil {
		return err
	}
	e.undo = append(e.undo, e.dir.Remove)
	e.lockstep, err = findOrBuild(ctx, e.dir.Join("lockstep"))
	return err
}

func (e *environment) startControlPlane(ctx context.Context) (err error) {
	if e.cluster, err = controlplane.Start(ctx, e.box, controlplane.Options{InstallCRDs: e.installCRDs, Address: e.address}); err != nil {
		return err
	}
	e.admin, e.undo = e.cluster.Admin, append(e.undo, e.cluster.Stop)
	return nil
}

func (e *environment) stop() error {
	var errs []error
	if e.ownGitea != nil {
		errs = append(errs, e.ownGitea.Stop())
	}
	for _, undo := range slices.Backward(e.undo) {
		errs = append(errs, undo())
	}
	return errors.Join(errs...)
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
	if given := os.Getenv(binaryVariable); given != "" {
		program, err := exec.LookPath(given)
		if err != nil {
			return "", fmt.Errorf("%s: %w", binaryVariable, err)
		}
		return program, nil
	}
	root, err := tools.ProjectRoot()
	if err != nil {
		return "", err
	}
	// Without debug information the binary links in half the time.
	build := exec.CommandContext(ctx, "go", "build", fmt.Sprintf("-race=%t", hasRaceDetector(debug.ReadBuildInfo())),
		"-buildvcs=false", "-ldflags=-w", "-o", output, "./cmd/lockstep")
	build.Dir = root
	if _, err := process.Output(build); err != nil {
		return "", fmt.Errorf("building lockstep: %w", err)
	}
	return output, nil
}

// RaceEnabled reports whether the binary under test has the race detector. The
// tests need not have it too.
func RaceEnabled() bool {
	info, err := buildinfo.ReadFile(shared.lockstep)
	return hasRaceDetector(info, err == nil)
}

func hasRaceDetector(info *debug.BuildInfo, ok bool) bool {
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
