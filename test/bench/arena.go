package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
)

const (
	namespace = "bench"
	// source names the GitRepository, its Secret and all that reports on it.
	source = "repo"
	// never is an interval that no scenario outlasts.
	never = time.Hour
	// arenaTimeout ends a scenario that is stuck.
	arenaTimeout = time.Hour
)

var repository = v1alpha1.Repository{SourceRef: v1alpha1.SourceRef{Name: source}, ProviderRef: v1alpha1.ProviderRef{Name: source}}

// An arena is a new cluster and a new repository, with one contender at work.
type arena struct {
	*bench
	contender

	dir       *scratch.Dir
	cluster   *controlplane.ControlPlane
	client    client.WithWatch
	repo      *gitea.Repo
	tap       *tap
	processes []*process.Process
	// helmController is Flux's, which only a scenario with releases starts.
	helmController *exec.Cmd
	// These are Lockstep's.
	metricsURL, profilerURL string

	// peakWithChildren is in bytes.
	peakWithChildren atomic.Uint64

	workload workload
	// interval is that of the source and of new apps.
	interval time.Duration
	apps     int
	undo     []func() error
}

// inArena plays in a new arena, and clears it away.
func (b *bench) inArena(ctx context.Context, c contender, play func(context.Context, *arena) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, arenaTimeout)
	defer cancel()
	a := &arena{bench: b, contender: c, workload: lists, interval: never}
	defer func() {
		for _, undo := range slices.Backward(a.undo) {
			err = errors.Join(err, undo())
		}
	}()
	for _, step := range []func(context.Context) error{a.startForge, a.startCluster, a.startContender, a.connect} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return play(ctx, a)
}

func (a *arena) onStop(undo func() error) { a.undo = append(a.undo, undo) }

func (a *arena) startForge(ctx context.Context) (err error) {
	a.arenas++
	if a.repo, err = a.forge.CreateRepo(ctx, fmt.Sprint("arena", a.arenas)); err != nil {
		return err
	}
	if a.tap, err = newTap(a.forge.URL); err == nil {
		a.onStop(func() error { a.tap.Close(); return nil })
	}
	return err
}

func (a *arena) startCluster(ctx context.Context) (err error) {
	if a.dir, err = scratch.New(os.TempDir()); err != nil {
		return err
	}
	a.onStop(a.dir.Remove)
	if a.cluster, err = controlplane.Start(ctx, a.box, controlplane.Options{InstallCRDs: a.installCRDs}); err != nil {
		return err
	}
	a.onStop(a.cluster.Stop)
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, helmv2.AddToScheme, sourcev1.AddToScheme, kustomizev1.AddToScheme, notificationv1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	a.client, err = client.NewWithWatch(a.cluster.Admin.Config, client.Options{Scheme: scheme})
	return err
}

func (a *arena) repoURL() string { return a.tap.URL + strings.TrimPrefix(a.repo.URL, a.forge.URL) }

// connect makes all but the source and the apps.
func (a *arena) connect(ctx context.Context) error {
	return a.create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		&corev1.Secret{ObjectMeta: named(source), StringData: map[string]string{"username": a.forge.User, "password": a.forge.Token, "token": a.forge.Token}},
		&notificationv1.Provider{ObjectMeta: named(source), Spec: notificationv1.ProviderSpec{
			Type: notificationv1.GiteaProvider, Address: a.repoURL(), SecretRef: &meta.LocalObjectReference{Name: source},
		}},
		a.writeBack(),
	)
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func (a *arena) create(ctx context.Context, objects ...client.Object) error {
	for _, obj := range objects {
		if err := a.client.Create(ctx, obj); err != nil {
			return err
		}
	}
	return nil
}

func (a *arena) createSource(ctx context.Context) error {
	return a.create(ctx, &sourcev1.GitRepository{ObjectMeta: named(source), Spec: sourcev1.GitRepositorySpec{
		URL: a.repoURL(), Reference: &sourcev1.GitRepositoryRef{Branch: gitea.Branch},
		SecretRef: &meta.LocalObjectReference{Name: source}, Interval: metav1.Duration{Duration: a.interval},
	}})
}

// app is the Kustomization of a folder under apps.
func (a *arena) app(name string) *kustomizev1.Kustomization {
	return &kustomizev1.Kustomization{ObjectMeta: named(name), Spec: kustomizev1.KustomizationSpec{
		SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: source},
		Path:      "./apps/" + name, Prune: true, Interval: metav1.Duration{Duration: a.interval},
	}}
}

// addApps makes the next Kustomizations.
func (a *arena) addApps(ctx context.Context, count int, adjust ...func(*kustomizev1.Kustomization)) error {
	for range count {
		app := a.app(appName(a.apps))
		for _, change := range adjust {
			change(app)
		}
		if err := a.create(ctx, app); err != nil {
			return err
		}
		a.apps++
	}
	return nil
}

func (a *arena) push(ctx context.Context, files gitea.Files) (commit string, err error) {
	if err := a.repo.Write(files); err != nil {
		return "", err
	}
	return a.repo.Push(ctx, "Change")
}

// askToFetch does what a Receiver does with a webhook.
func (a *arena) askToFetch(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, meta.ReconcileRequestAnnotation, time.Now().Format(time.RFC3339Nano))
	return a.client.Patch(ctx, &sourcev1.GitRepository{ObjectMeta: named(source)}, client.RawPatch(types.MergePatchType, patch))
}
