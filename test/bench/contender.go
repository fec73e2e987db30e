package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// A contender is a program with its settings.
type contender struct {
	name   string
	isFlux bool
	// tuning has flags for helm-controller and kustomize-controller, which then also builds in memory.
	tuning []string
}

var contenders = []contender{
	{name: "Lockstep"},
	{name: "Flux", isFlux: true},
	{name: "Flux, tuned", isFlux: true, tuning: []string{"--concurrent=10", "--requeue-dependency=1s"}},
}

// user is whom the contender's requests are audited as.
const user = "contender"

func (a *arena) command(ctx context.Context, as controlplane.User, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	// Loopback needs no proxy, so this one only ends calls to the outside.
	const nowhere = "http://127.0.0.1:1"
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + a.dir.Path, "TMPDIR=" + a.dir.Path, "KUBECONFIG=" + as.Kubeconfig,
		"RUNTIME_NAMESPACE=" + namespace, "HTTP_PROXY=" + nowhere, "HTTPS_PROXY=" + nowhere,
	}
	return cmd
}

func (a *arena) installCRDs(ctx context.Context, admin controlplane.User) error {
	if !a.isFlux {
		_, err := process.Output(a.command(ctx, admin, a.lockstep, "install", "--crds-only"))
		return err
	}
	kubectl, err := a.box.Path(ctx, tools.Kubectl)
	for _, args := range [][]string{{"create", "--filename=" + a.flux}, {"wait", "--for=condition=Established", "crd", "--all"}} {
		if err == nil {
			_, err = process.Output(a.command(ctx, admin, kubectl, args...))
		}
	}
	return err
}

func (a *arena) startContender(ctx context.Context) error {
	as, err := a.cluster.NewUser(user, controlplane.Admins)
	if err == nil && a.latency > 0 {
		err = a.addLatency(ctx, as)
	}
	if err != nil {
		return err
	}
	var addresses [2]string
	for i := range addresses {
		if addresses[i], err = a.reserve(ctx); err != nil {
			return err
		}
	}
	storage := "--storage-path=" + a.dir.Join("storage")
	if !a.isFlux {
		a.metricsURL, a.profilerURL = "http://"+addresses[0]+"/metrics", "http://"+addresses[1]+"/debug/pprof/"
		return a.launch(ctx, a.command(ctx, as, a.lockstep, "run", storage, "--cluster-name=bench", "--enable-leader-election=false", "--instaclustr-url=http://127.0.0.1:1",
			"--metrics-addr="+addresses[0], "--pprof-addr="+addresses[1]))
	}

	events, artifacts := addresses[0], addresses[1]
	controller := func(name string, flags ...string) *exec.Cmd {
		return a.command(ctx, as, filepath.Join(a.flux, name), slices.Concat([]string{"--metrics-addr=0", "--events-addr=http://" + events}, flags)...)
	}
	a.helmController = controller("helm-controller", a.tuning...)
	kustomize := controller("kustomize-controller", a.tuning...)
	if a.tuning != nil {
		inMemory, err := scratch.New("/dev/shm")
		if err != nil {
			return err
		}
		a.onStop(inMemory.Remove)
		kustomize.Env = append(kustomize.Env, "TMPDIR="+inMemory.Path)
	}
	return errors.Join(
		os.Mkdir(a.dir.Join("storage"), 0o700),
		a.launch(ctx, controller("notification-controller", "--events-addr="+events, "--receiverAddr=127.0.0.1:0")),
		a.launch(ctx, controller("source-controller", storage, "--storage-addr="+artifacts, "--storage-adv-addr="+artifacts)),
		a.launch(ctx, kustomize),
	)
}

func (a *arena) startHelmController(ctx context.Context) error {
	if !a.isFlux {
		return nil
	}
	return a.launch(ctx, a.helmController)
}

func (a *arena) reserve(ctx context.Context) (string, error) {
	port, err := process.ReservePort(ctx)
	if err == nil {
		a.onStop(func() error { port.Release(); return nil })
	}
	return port.Addr(), err
}

func (a *arena) launch(ctx context.Context, cmd *exec.Cmd) error {
	health, err := a.reserve(ctx)
	if err != nil {
		return err
	}
	cmd.Args = append(cmd.Args, "--health-addr="+health)
	started, err := process.Start(cmd, a.dir.Join(filepath.Base(cmd.Path)+".log"))
	if err != nil {
		return err
	}
	if a.processes = append(a.processes, started); !a.isFlux {
		go sampleChildren(ctx, started.ID(), &a.peakWithChildren)
	}
	a.onStop(func() error { started.Kill(); return nil })
	return started.AwaitReady(ctx, func(ctx context.Context) error { return process.ProbeHTTP(ctx, "http://"+health+"/readyz") })
}

// writeBack returns what has commit statuses posted: Flux's Alert, or Lockstep's Report.
func (a *arena) writeBack() client.Object {
	if !a.isFlux {
		return &v1alpha1.Report{ObjectMeta: named(source), Spec: v1alpha1.ReportSpec{Repository: repository}}
	}
	return &notificationv1.Alert{ObjectMeta: named(source), Spec: notificationv1.AlertSpec{
		ProviderRef:  meta.LocalObjectReference{Name: source},
		EventSources: []receiverv1.CrossNamespaceObjectReference{{Kind: kustomizev1.KustomizationKind, Name: "*"}},
	}}
}

// statusOf is part of the context of the commit status that speaks for an app.
func (c contender) statusOf(app string) string {
	if c.isFlux {
		return "kustomization/" + app + "/"
	}
	return "lockstep/bench"
}
