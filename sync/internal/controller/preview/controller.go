// Package preview gives each pull request a plan and an environment, and keeps one
// comment on it that tells of both.
//
// A pull request is untrusted input, and a forge may answer wrongly or in part:
// no environment is removed only because a listing lacks its pull request.
package preview

import (
	"context"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/runtime/predicates"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/preview/environment"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/download"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/remotebase"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
	"github.com/lockstep-gitops/lockstep/sync/internal/web/page"
)

// applyHeadStart lets a push be applied before the pull requests are listed and planned anew.
const applyHeadStart = time.Second

// Options configures the controller.
type Options struct {
	Tenancy      app.Tenancy
	Cache        client.Reader
	Providers    *provider.Pool
	ClusterName  kube.ClusterName
	Git          gitrepo.Access
	Snapshots    *snapshot.Registry
	Apps         app.Lister
	Cluster      *cluster.Cluster
	Shard        kube.Shard
	Apply        apply.Settings
	PruneGuard   decide.Guard
	RenderLimits kustomize.Limits
	// RemoteBases is nil if they are turned off.
	RemoteBases *remotebase.Cache
	Tasks       *kube.Tasks
	Concurrency int
	// OwnNamespace is where Lockstep's pods run.
	OwnNamespace string
	// AllApps has the releases too, which Apps lacks.
	AllApps app.Lister
	Board   *engine.Board
	// Releases is nil unless they are Lockstep's. ChartAccess reads the credentials that a source names.
	Releases       plan.ReleaseKind
	ChartAccess    func(context.Context, client.Object) (download.Access, error)
	DownloadLimits download.Limits
	// ServesCharts is set if Lockstep itself fetches and releases charts, in all namespaces.
	ServesCharts bool
	// Plans gives the page the plans.
	Plans *page.Plans
	// PageURL is where people reach the page, or empty.
	PageURL string
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Register adds the controller to a manager.
func Register(mgr manager.Manager, opts Options) error {
	r := &reconciler{
		Options: opts,
		api:     mgr.GetAPIReader(),
		crds:    crd.NewProbe(mgr),
		builder: environment.NewBuilder(mgr, opts.Tenancy, opts.OwnNamespace),
		writer:  kube.NewStatusWriter(mgr.GetClient(), kube.FieldManager, opts.Shard, func() *v1alpha1.Preview { return &v1alpha1.Preview{} }),
	}
	sameNamespace := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
		return r.previewsIn(ctx, obj.GetNamespace())
	})
	onReconcileRequest := handler.Funcs{
		CreateFunc: sameNamespace.Create, DeleteFunc: sameNamespace.Delete,
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			r.wakeLater(ctx, q, e.ObjectNew.GetNamespace())
		},
	}
	workers := &kube.Workers{Reconciler: r.writer.Timed("Preview", r), Tasks: opts.Tasks}
	b := builder.ControllerManagedBy(mgr)
	for _, kind := range opts.Apps.Kinds {
		b = b.Watches(kind.New(), handler.EnqueueRequestsFromMapFunc(previewOf))
	}
	if opts.ServesCharts {
		b = b.Watches(&helmv2.HelmRelease{}, handler.EnqueueRequestsFromMapFunc(r.previewOfRelease))
	}
	return b.
		For(&v1alpha1.Preview{}, builder.WithPredicates(opts.Shard.Predicate())).
		Watches(&notificationv1.Provider{}, sameNamespace).
		Watches(&sourcev1.GitRepository{}, onReconcileRequest, builder.WithPredicates(predicates.ReconcileRequestedPredicate{})).
		WatchesRawSource(source.Func(r.subscribe)).
		WatchesRawSource(workers).
		WithOptions(controller.Options{MaxConcurrentReconciles: opts.Concurrency}).
		Complete(workers)
}

// subscribe lets a new commit wake Previews.
func (r *reconciler) subscribe(ctx context.Context, q queue) error {
	r.Snapshots.Subscribe(func(source snapshot.Source) { r.wakeLater(ctx, q, source.Namespace) })
	return nil
}

func (r *reconciler) wakeLater(ctx context.Context, q queue, namespace string) {
	for _, request := range r.previewsIn(ctx, namespace) {
		q.AddAfter(request, applyHeadStart)
	}
}

func previewOf(_ context.Context, obj client.Object) []reconcile.Request {
	if preview, _, ok := environment.Of(obj); ok {
		return []reconcile.Request{{NamespacedName: preview}}
	}
	return nil
}

func (r *reconciler) previewsIn(ctx context.Context, namespace string) []reconcile.Request {
	var previews v1alpha1.PreviewList
	if err := r.Cache.List(ctx, &previews, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list Previews")
	}
	requests := make([]reconcile.Request, len(previews.Items))
	for i := range previews.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&previews.Items[i])
	}
	return requests
}
