// Package source publishes a snapshot of each source's files. It polls the GitRepositories,
// HelmRepositories, HelmCharts and OCIRepositories of its shard, runs its ArtifactGenerators, and
// follows the artifacts of the sources that other controllers or shards fetch.
package source

import (
	"context"
	"reflect"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	offers "github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// fieldManager is Flux's, so that either program can take over from the other.
const fieldManager = "source-controller"

// hostsAtOnce is how many servers can hang before the others have to wait.
const hostsAtOnce = 8

// Options configures the controllers.
type Options struct {
	Git     gitrepo.Access
	Tenancy app.Tenancy
	Apps    app.Lister
	Tasks   *kube.Tasks
	// Cluster reads the sources of externalKinds. If it is nil, none is followed.
	Cluster *cluster.Cluster
	// Snapshots receives the files of each source.
	Snapshots *snapshot.Registry
	// Events are for GitRepositories.
	Events, GeneratorEvents notify.Recorder
	// Concurrency is how many sources may talk to one server at a time.
	Concurrency int
	Shard       kube.Shard
	// Storage is nil unless tarballs are served.
	Storage *artifact.Storage
	// Sources tells which of the pulled kinds get a controller, and gives charts their Git files.
	Sources offers.Sources
	// Disk keeps what those kinds have pulled.
	Disk artifact.Disk
	// ArtifactLimits bound OCI artifacts and the tarballs that others serve, and ChartLimits packages.
	ArtifactLimits, ChartLimits artifact.Limits
	IndexSize                   limit.Size
	// ReadOnly leaves all sources to Flux's source-controller, and follows its artifacts.
	ReadOnly bool
	// PulledReadOnly does so for the pulled kinds alone.
	PulledReadOnly bool
	// Observe compares the generators' artifacts with source-watcher's, and writes nothing.
	Observe bool
	// PreferGit makes their files from Git, and not from its tarballs.
	PreferGit bool
}

// Register adds the controllers to a manager.
func Register(mgr ctrl.Manager, opts Options) error {
	if err := mgr.Add(sweeper{sources: mgr.GetClient(), mirrors: opts.Git.Mirrors}); err != nil {
		return err
	}
	if opts.Cluster != nil {
		if err := registerExternal(mgr, opts); err != nil {
			return err
		}
	}
	if opts.Sources.Outputs != nil {
		if err := registerGenerators(mgr, opts); err != nil {
			return err
		}
	}
	if err := registerPulled(mgr, opts); err != nil {
		return err
	}
	perHost := max(opts.Concurrency, 1)
	newSource := func() *sourcev1.GitRepository { return &sourcev1.GitRepository{} }
	r := &reconciler{
		Options:  opts,
		sources:  kube.NewStatusWriter(mgr.GetClient(), fieldManager, kube.Shard{}, newSource),
		hosts:    newHostSlots(perHost),
		schedule: newSchedule(),
	}
	changes := builder.WithPredicates(opts.Shard.Predicate())
	b := ctrl.NewControllerManagedBy(mgr)
	if opts.Sources.Pulled.Has(sourcev1.HelmChartKind) {
		b = b.Watches(&sourcev1.HelmChart{}, handler.EnqueueRequestsFromMapFunc(r.foreignSourceOf), changes)
	}
	if opts.Git.Gates != nil {
		b = b.Watches(&v1alpha1.Gate{}, handler.EnqueueRequestsFromMapFunc(sourceOfGate), builder.WithPredicates(predicate.Funcs{UpdateFunc: admitsAnother}))
	}
	return watchApps(b, opts, r.ifForeign).
		For(newSource(), builder.WithPredicates(predicate.Or(opts.Shard.Predicate(), predicate.Funcs{UpdateFunc: r.hasNewForeignArtifact}))).
		Watches(newSource(), handler.EnqueueRequestsFromMapFunc(r.foreignIncludesOf), changes).
		WatchesRawSource(source.Func(r.wakeIncluders)).
		Watches(newSource(), handler.Funcs{UpdateFunc: r.wakeTwins}).
		WithOptions(controller.Options{MaxConcurrentReconciles: perHost * hostsAtOnce}).
		Complete(r.sources.Timed(sourcev1.GitRepositoryKind, r))
}

func (r *reconciler) hasNewForeignArtifact(e event.UpdateEvent) bool {
	before, wasSource := e.ObjectOld.(*sourcev1.GitRepository)
	after, isSource := e.ObjectNew.(*sourcev1.GitRepository)
	return wasSource && isSource && !r.owns(after) && !reflect.DeepEqual(before.Status.Artifact, after.Status.Artifact)
}

// ifForeign names a source if it is a GitRepository of another shard.
func (r *reconciler) ifForeign(ctx context.Context, src snapshot.Source) []ctrl.Request {
	var used sourcev1.GitRepository
	if src.IsGit() && r.Git.Sources.Get(ctx, src.NamespacedName, &used, client.UnsafeDisableDeepCopy) == nil && !r.Shard.Has(&used) {
		return []ctrl.Request{{NamespacedName: src.NamespacedName}}
	}
	return nil
}

// foreignIncludesOf names the GitRepositories of other shards that a source includes.
func (r *reconciler) foreignIncludesOf(ctx context.Context, obj client.Object) (requests []ctrl.Request) {
	if includer, ok := obj.(*sourcev1.GitRepository); ok {
		for _, include := range includer.Spec.Include {
			requests = append(requests, r.ifForeign(ctx, snapshot.Git(types.NamespacedName{Namespace: includer.Namespace, Name: include.GitRepositoryRef.Name}))...)
		}
	}
	return requests
}

// foreignSourceOf names the GitRepository of a HelmChart, if that is another shard's.
func (r *reconciler) foreignSourceOf(ctx context.Context, obj client.Object) []ctrl.Request {
	if chart, ok := obj.(*sourcev1.HelmChart); ok {
		return r.ifForeign(ctx, offers.OfChart(chart))
	}
	return nil
}

func (r *reconciler) wakeIncluders(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	r.Snapshots.Subscribe(func(changed snapshot.Source) {
		if !changed.IsGit() {
			return
		}
		includers, _ := r.includers(ctx, changed.NamespacedName) // The next poll makes up for a failure.
		for _, key := range includers {
			queue.Add(ctrl.Request{NamespacedName: key})
		}
	})
	return nil
}

func (r *reconciler) includers(ctx context.Context, key types.NamespacedName) (keys []types.NamespacedName, err error) {
	var sources sourcev1.GitRepositoryList
	err = r.Git.Sources.List(ctx, &sources, client.InNamespace(key.Namespace), client.UnsafeDisableDeepCopy)
	for i := range sources.Items {
		if slices.ContainsFunc(sources.Items[i].Spec.Include, func(include sourcev1.GitRepositoryInclude) bool { return include.GitRepositoryRef.Name == key.Name }) {
			keys = append(keys, client.ObjectKeyFromObject(&sources.Items[i]))
		}
	}
	return keys, err
}

// wakeTwins polls the other sources of a repository and ref when one has found a new commit. Moves
// and verdicts wait for their apps.
func (r *reconciler) wakeTwins(ctx context.Context, e event.UpdateEvent, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
	before, wasSource := e.ObjectOld.(*sourcev1.GitRepository)
	after, isSource := e.ObjectNew.(*sourcev1.GitRepository)
	if !wasSource || !isSource || artifactCommit(before) == artifactCommit(after) {
		return
	}
	var sources sourcev1.GitRepositoryList
	_ = r.Git.Sources.List(ctx, &sources, client.UnsafeDisableDeepCopy) // The next poll makes up for a failure.
	for i := range sources.Items {
		if twin := &sources.Items[i]; r.owns(twin) && artifactCommit(twin) != artifactCommit(after) && gitrepo.AreTwins(after, twin) {
			queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(twin)})
		}
	}
}

func artifactCommit(source *sourcev1.GitRepository) plumbing.Hash {
	revision, _ := git.ParseRevision(ptr.Deref(source.Status.Artifact, meta.Artifact{}).Revision) // It is zero if there is none.
	return revision.Commit
}
