package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	hazelcastv1 "github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	kafka "github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

const (
	lockstepUser = "lockstep"
	// provisioningTime is long enough to see the commit wait for the peering.
	provisioningTime = 3 * time.Second
)

// stage is all that runs during the demo. Whatever part of start succeeded,
// stop undoes.
type stage struct {
	*narrator

	binary string
	show   show

	// shell is how a user gets to where the servers can be reached, if they must.
	shell string

	dir      *scratch.Dir
	box      tools.Box
	cluster  *controlplane.ControlPlane
	client   client.Client
	repo     *gitea.Repo
	service  *instaclustr.Server
	account  *instaclustr.Account
	lockstep *process.Process
	undo     []func() error
}

func (s *stage) start(ctx context.Context) error {
	if err := s.show.enter(ctx, s); err != nil {
		return err
	}
	s.heading("Lockstep: from a push to the cluster, and back as a commit status")
	s.say("Real:       Lockstep, etcd, the Kubernetes API server and controllers, Gitea, git.")
	s.say("Simulated:  Instaclustr, by a local server. Nothing is made or paid for there.")
	s.say("Pods:       " + s.show.disclosure)

	s.heading("Setting up, all " + s.show.place)
	for _, part := range []struct {
		title string
		start func(context.Context) error
	}{
		{"Get etcd, Kubernetes and Gitea into .tools", s.prepare},
		{"Start Kubernetes, with Lockstep's CRDs", s.startCluster},
		{s.show.nodeTitle, func(ctx context.Context) error { return s.show.startNode(ctx, s) }},
		{"Start Gitea", s.startForge},
		{"Start the simulated Instaclustr", s.startInstaclustr},
		{"Start Lockstep", s.startLockstep},
	} {
		if err := s.task(part.title, func() error { return part.start(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) onStop(undo func() error) { s.undo = append(s.undo, undo) }

func (s *stage) stop() error {
	var errs []error
	for _, undo := range slices.Backward(s.undo) {
		errs = append(errs, undo())
	}
	return errors.Join(errs...)
}

func (s *stage) prepare(ctx context.Context) (err error) {
	if _, err := exec.LookPath("git"); err != nil {
		return err
	}
	if s.binary, err = filepath.Abs(s.binary); err != nil {
		return err
	}
	if _, err := exec.LookPath(s.binary); err != nil {
		return fmt.Errorf("%w; `make build` makes it", err)
	}
	if s.box, err = tools.ProjectBox(s.out); err != nil {
		return err
	}
	for _, tool := range tools.Essential() {
		if _, err := s.box.Path(ctx, tool); err != nil {
			return err
		}
	}
	if s.dir, err = scratch.New(os.TempDir()); err != nil {
		return err
	}
	s.onStop(s.dir.Remove)
	return nil
}

func (s *stage) startCluster(ctx context.Context) (err error) {
	installCRDs := func(ctx context.Context, admin controlplane.User) error {
		_, err := process.Output(s.commandAs(ctx, admin, s.binary, "install", "--crds-only"))
		return err
	}
	if s.cluster, err = controlplane.Start(ctx, s.box, controlplane.Options{InstallCRDs: installCRDs, Address: s.show.address}); err != nil {
		return err
	}
	s.onStop(s.cluster.Stop)

	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, kustomizev1.AddToScheme, helmv2.AddToScheme, v1beta1.AddToScheme, kafka.AddToScheme, hazelcastv1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	s.client, err = client.New(s.cluster.Admin.Config, client.Options{Scheme: scheme})
	return err
}

func (s *stage) startForge(ctx context.Context) error {
	forge, err := gitea.Start(ctx, s.box)
	if err != nil {
		return err
	}
	s.onStop(forge.Stop)
	s.repo, err = forge.CreateRepo(ctx, string(s.show.example))
	return err
}

func (s *stage) startInstaclustr(ctx context.Context) (err error) {
	if s.service, err = instaclustr.Start(ctx); err != nil {
		return err
	}
	s.account = s.service.NewAccount(instaclustr.Behaviour{ProvisioningTime: provisioningTime})
	return nil
}

func (s *stage) startLockstep(ctx context.Context) error {
	user, err := s.cluster.NewUser(lockstepUser, controlplane.Admins)
	if err != nil {
		return err
	}
	health, err := process.ReservePort(ctx)
	if err != nil {
		return err
	}
	defer health.Release()
	// Without --instaclustr-url it would call the real service.
	run := s.commandAs(context.WithoutCancel(ctx), user, s.binary, "run", "--instaclustr-url="+s.service.URL,
		"--cluster-name=demo", "--health-addr="+health.Addr(), "--storage-path="+s.dir.Join("storage"))
	if s.lockstep, err = process.Start(run, s.logPath()); err != nil {
		return err
	}
	s.onStop(func() error {
		s.lockstep.Kill()
		return nil
	})

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return s.lockstep.AwaitReady(ctx, func(ctx context.Context) error {
		return process.ProbeHTTP(ctx, "http://"+health.Addr()+"/readyz")
	})
}

func (s *stage) logPath() string { return s.dir.Join("lockstep.log") }

func (s *stage) toolsDir() string { return s.box.Bin() }

// commandAs returns a command that knows no cluster but the stage's, and writes
// nothing to the home folder.
func (s *stage) commandAs(ctx context.Context, user controlplane.User, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir.Path, "KUBECONFIG=" + user.Kubeconfig}
	return cmd
}
