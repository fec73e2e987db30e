// Package source is the controller of GitRepositories. It polls each one and
// publishes a snapshot of the revision that stands in its status.
package source

import (
	"context"
	"reflect"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// fieldManager is Flux's, so that either program can take over from the other.
const fieldManager = "source-controller"

// hostsAtOnce is how many servers can hang before the others have to wait.
const hostsAtOnce = 8

// Options configures the controller.
type Options struct {
	Git gitrepo.Access
	// Snapshots receives the files of each source.
	Snapshots *snapshot.Registry
	Events    notify.Recorder
	// Concurrency is how many sources may talk to one server at a time.
	Concurrency int
	Shard       kube.Shard
	// Shelf is nil unless tarballs are served.
	Shelf *artifact.Shelf
	// ArtifactLimits bound the tarballs that others serve.
	ArtifactLimits artifact.Limits
	// ReadOnly leaves all sources to Flux's source-controller, and follows its artifacts.
	ReadOnly bool
	// PreferGit makes their files from Git, and not from its tarballs.
	PreferGit bool
}

// Register adds the controller to a manager.
func Register(mgr ctrl.Manager, opts Options) error {
	if err := mgr.Add(sweeper{sources: mgr.GetClient(), mirrors: opts.Git.Mirrors}); err != nil {
		return err
	}
	perHost := max(opts.Concurrency, 1)
	newSource := func() *sourcev1.GitRepository { return &sourcev1.GitRepository{} }
	r := &reconciler{
		Options:  opts,
		sources:  kube.NewKeeper(mgr.GetClient(), fieldManager, kube.Shard{}, newSource),
		hosts:    newHostSlots(perHost),
		schedule: newSchedule(),
	}
	news := builder.WithPredicates(opts.Shard.News())
	return ctrl.NewControllerManagedBy(mgr).
		For(newSource(), builder.WithPredicates(predicate.Or(opts.Shard.News(), predicate.Funcs{UpdateFunc: r.isNewOffer}))).
		Watches(newSource(), handler.EnqueueRequestsFromMapFunc(r.shadowsUsedBy), news).
		Watches(&kustomizev1.Kustomization{}, handler.EnqueueRequestsFromMapFunc(r.shadowsUsedBy), news).
		WatchesRawSource(source.Func(r.wakeIncluders)).
		WithOptions(controller.Options{MaxConcurrentReconciles: perHost * hostsAtOnce}).
		Complete(r.sources.Timed(sourcev1.GitRepositoryKind, r))
}

func (r *reconciler) isNewOffer(e event.UpdateEvent) bool {
	before, wasSource := e.ObjectOld.(*sourcev1.GitRepository)
	after, isSource := e.ObjectNew.(*sourcev1.GitRepository)
	return wasSource && isSource && !r.owns(after) && !reflect.DeepEqual(before.Status.Artifact, after.Status.Artifact)
}

// shadowsUsedBy names the sources of other shards that an object needs.
func (r *reconciler) shadowsUsedBy(ctx context.Context, obj client.Object) (requests []ctrl.Request) {
	add := func(key types.NamespacedName) {
		var used sourcev1.GitRepository
		if r.Git.Sources.Get(ctx, key, &used, client.UnsafeDisableDeepCopy) == nil && !r.Shard.Has(&used) {
			requests = append(requests, ctrl.Request{NamespacedName: key})
		}
	}
	switch obj := obj.(type) {
	case *kustomizev1.Kustomization:
		add(app.Source(obj).NamespacedName)
	case *sourcev1.GitRepository:
		for _, include := range obj.Spec.Include {
			add(types.NamespacedName{Namespace: obj.Namespace, Name: include.GitRepositoryRef.Name})
		}
	}
	return requests
}

func (r *reconciler) wakeIncluders(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	r.Snapshots.Subscribe(func(changed snapshot.Source) {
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
