// Package report gives each commit of a source one status: is all that it changed
// in this cluster live and healthy?
//
// The verdicts are stored in the Report before they are posted, and posted until
// the forge has them. So neither a restart nor an outage loses one.
package report

import (
	"context"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	clientrecord "k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/remotebase"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// The news of many apps make one pass. Each pass looks at all apps, so the more there are, the
// longer it gathers.
const (
	minGatherTime    = 50 * time.Millisecond
	gatherTimePerApp = 250 * time.Microsecond
	// While the untouched apps rest, a quick commit is given the time to be green with no pending
	// status in its way. Its last app's news need not wait for more.
	quickCommitTime = 200 * time.Millisecond
	lastGatherTime  = 2 * time.Millisecond
)

// Options configures the controller.
type Options struct {
	Tenancy app.Tenancy
	Cache   client.Reader
	// Records writes the CommitRecords.
	Records     client.Writer
	Providers   *provider.Pool
	Events      clientrecord.EventRecorder
	ClusterName kube.ClusterName
	Git         gitrepo.Access
	Snapshots   *snapshot.Registry
	Board       *engine.Board
	Apps        app.Lister
	Shard       kube.Shard
	Tasks       *kube.Tasks
	Concurrency int
	// These are for rendering the commits that the apps have not. RemoteBases is nil if they are turned off.
	PlanKinds      app.Kinds
	Apply          apply.Settings
	RenderLimits   kustomize.Limits
	RemoteBases    *remotebase.Cache
	ArtifactLimits artifact.Limits
	// These are set if the cache can hold those kinds.
	HasOCIRepositories, HasHelmCharts bool
	// PageURL is where people reach the page, or empty.
	PageURL string
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Register adds the controller to a manager.
func Register(mgr manager.Manager, opts Options) error {
	r := &reconciler{Options: opts, writer: kube.NewStatusWriter(mgr.GetClient(), kube.FieldManager, opts.Shard, func() *v1alpha1.Report { return &v1alpha1.Report{} })}
	// Reports are few, and a dependency can tie one to an app of any source.
	all := handler.Funcs{
		CreateFunc: func(ctx context.Context, _ event.CreateEvent, q queue) { r.wakeAll(ctx, q) },
		UpdateFunc: func(ctx context.Context, _ event.UpdateEvent, q queue) { r.wakeAll(ctx, q) },
		DeleteFunc: func(ctx context.Context, _ event.DeleteEvent, q queue) { r.wakeAll(ctx, q) },
	}
	workers := &kube.Workers{Reconciler: r.writer.Timed("Report", r), Tasks: opts.Tasks}
	b := builder.ControllerManagedBy(mgr)
	for _, kind := range opts.Apps.Kinds {
		b = b.Watches(kind.New(), all)
	}
	if opts.HasOCIRepositories {
		b = b.Watches(&sourcev1.OCIRepository{}, all)
	}
	if opts.HasHelmCharts {
		b = b.Watches(&sourcev1.HelmChart{}, all, builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	}
	if opts.Git.Gates != nil {
		b = b.Watches(&v1alpha1.Gate{}, all)
	}
	return b.
		For(&v1alpha1.Report{}, builder.WithPredicates(opts.Shard.Predicate())).
		Watches(&v1alpha1.Report{}, all, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&sourcev1.GitRepository{}, all).
		Watches(&notificationv1.Provider{}, all).
		WatchesRawSource(source.Func(func(ctx context.Context, q queue) error {
			r.Snapshots.Subscribe(func(snapshot.Source) { r.wakeAll(ctx, q) })
			r.Board.Subscribe(func(app.Key) { r.wakeAll(ctx, q) })
			return nil
		})).
		WatchesRawSource(workers).
		WithOptions(controller.Options{MaxConcurrentReconciles: opts.Concurrency}).
		Complete(workers)
}

func (r *reconciler) wakeAll(ctx context.Context, q queue) {
	var reports v1alpha1.ReportList
	if err := r.Cache.List(ctx, &reports, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list Reports")
	}
	for i := range reports.Items {
		report := &reports.Items[i]
		gatherTime := max(minGatherTime, time.Duration(len(report.Status.Apps)+report.Status.OtherApps.Count)*gatherTimePerApp)
		if areResting, areAtWork := r.Board.RestOf(sourceOf(report)); areAtWork {
			gatherTime = max(gatherTime, quickCommitTime)
		} else if areResting {
			gatherTime = lastGatherTime
		}
		q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(report)}, gatherTime)
	}
}
