// Package kustomization reconciles Flux's Kustomization: it renders a source's
// snapshot, applies what changed, and keeps the status true.
//
// Every wake-up runs the same short pass. A pass that finds nothing new makes no
// request, and no pass waits: whatever it would wait for wakes the next one.
package kustomization

import (
	"context"
	"errors"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/handover"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
	"github.com/lockstep-gitops/lockstep/sync/internal/rollout"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/remotebase"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const (
	statusManager = "gotk-kustomize-controller"

	// gatherTime lets the news of many apps make one pass of an app that waits for them.
	gatherTime = 20 * time.Millisecond

	sourceIndex     = "spec.sourceRef"
	dependencyIndex = "spec.dependsOn"
	readyExprIndex  = "spec.dependsOn.readyExpr"
	parentIndex     = "parent"
)

// Options configures the controller.
type Options struct {
	app.Tenancy

	Cluster     *cluster.Cluster
	Snapshots   *snapshot.Registry
	Board       *rollout.Board
	Events      notify.Recorder
	Tasks       *kube.Tasks
	Concurrency int
	// Namespace is the only one whose Kustomizations the manager sees, or empty.
	Namespace          string
	CustomStageKinds   map[schema.GroupKind]struct{}
	KubeconfigLeniency cluster.Leniency
	OverrideManagers   []string
	Shard              kube.Shard
	Guard              apply.Guard
	PruneGuard         prune.Guard
	RenderLimits       kustomize.Limits
	InventorySize      int64
	// Git gives the history in which to look for approvals.
	Git gitrepo.Access
	// RemoteBases is nil if they are turned off.
	RemoteBases *remotebase.Cache
	// Observe compares with what Flux has applied, and writes nothing.
	Observe bool
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Register adds the controller to a manager.
func Register(mgr manager.Manager, opts Options) error {
	r := &reconciler{
		Options: opts,
		cache:   mgr.GetClient(),
		api:     mgr.GetAPIReader(),
		order:   newPrecedence(),
		keeper:  kube.NewKeeper(mgr.GetClient(), statusManager, opts.Shard, func() *kustomizev1.Kustomization { return &kustomizev1.Kustomization{} }),
	}
	r.claims = &handover.Registry{
		Cache: r.cache, Snapshots: opts.Snapshots,
		Serves: func(ks *kustomizev1.Kustomization) bool { return opts.Shard.Has(ks) && opts.CheckSource(ks) == nil },
	}
	err := errors.Join(
		index(mgr, sourceIndex, func(ks *kustomizev1.Kustomization) []snapshot.Source { return []snapshot.Source{app.Source(ks)} }),
		index(mgr, dependencyIndex, app.DependencyKeys),
		index(mgr, readyExprIndex, keysWithReadyExpr),
		index(mgr, parentIndex, app.ParentKeys),
	)
	if err != nil {
		return err
	}

	// A readyExpr can read the app's own labels and annotations.
	relabelled := predicate.And(
		predicate.NewPredicateFuncs(func(obj client.Object) bool {
			ks, ok := obj.(*kustomizev1.Kustomization)
			return ok && len(keysWithReadyExpr(ks)) > 0
		}),
		predicate.Or[client.Object](predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}),
	)
	news := predicate.Or[client.Object](opts.Shard.News(), relabelled, predicate.Funcs{UpdateFunc: r.intents.areOverwritten})
	if opts.Observe {
		news = predicate.Or[client.Object](news, readinessChanged)
	}
	usersOfSource := onAnyEvent(func(ctx context.Context, key types.NamespacedName, q queue) {
		r.order.wake(q, r.indexed(ctx, sourceIndex, snapshot.Git(key)))
	})
	anyApp := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		r.claims.Notify()
		return nil
	})
	workers := &kube.Workers{Reconciler: r.keeper.Timed(kustomizev1.KustomizationKind, r), Tasks: opts.Tasks}
	return builder.ControllerManagedBy(mgr).
		For(&kustomizev1.Kustomization{}, builder.WithPredicates(news)).
		Watches(&kustomizev1.Kustomization{}, r.wakeIndexed(dependencyIndex), builder.WithPredicates(readinessChanged)).
		Watches(&kustomizev1.Kustomization{}, r.wakeIndexed(parentIndex), builder.WithPredicates(readinessChanged)).
		Watches(&kustomizev1.Kustomization{}, r.wakeIndexed(readyExprIndex)).
		Watches(&kustomizev1.Kustomization{}, anyApp).
		Watches(&sourcev1.GitRepository{}, usersOfSource, builder.WithPredicates(readinessChanged)).
		WatchesRawSource(source.Func(r.subscribe)).
		WatchesRawSource(workers).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: opts.Concurrency,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstSaveRetry, maxSaveRetry),
		}).
		Complete(workers)
}

// subscribe lets new snapshots and changes to live objects wake Kustomizations.
func (r *reconciler) subscribe(ctx context.Context, queue queue) error {
	watch := func(c *cluster.Cluster) (*cluster.Watches, error) {
		watches, err := cluster.NewWatches(c, r.Namespace)
		if err == nil {
			watches.Start(ctx, func(owner cluster.Owner) { queue.Add(reconcile.Request{NamespacedName: owner}) })
		}
		return watches, err
	}
	local, err := watch(r.Cluster)
	if err != nil {
		return err
	}
	if r.referenceWatches, err = watch(r.Cluster); err != nil {
		return err
	}
	r.targets = &targets{local: &target{Cluster: r.Cluster, watches: local}, leniency: r.KubeconfigLeniency, watch: watch, remote: map[cluster.Hash]*target{}}
	r.claims.Start(func(key types.NamespacedName) { queue.AddAfter(reconcile.Request{NamespacedName: key}, gatherTime) })
	r.Snapshots.Subscribe(func(key snapshot.Source) {
		apps := r.indexed(ctx, sourceIndex, key)
		r.order.arrange(apps, r.Snapshots.Changes(key))
		r.order.wake(queue, apps)
	})
	return nil
}
