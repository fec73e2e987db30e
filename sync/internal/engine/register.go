package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const (
	// gatherTime lets the news of many apps make one reconciliation of an app that waits for them.
	gatherTime = 20 * time.Millisecond
	// The backoff for a status or finalizer that cannot be stored.
	firstSaveRetry = 50 * time.Millisecond

	// The indexes find the apps that refer to a source or to another app.
	sourceIndex       = "source"
	prerequisiteIndex = "prerequisite"
	readyExprIndex    = "readyExpr"
	// These find the apps that read a ConfigMap or a Secret, and those that apply it.
	readerIndex = "reader"
	writerIndex = "writer"
)

// Register adds the controller of one kind of app to a manager.
func Register(mgr manager.Manager, kind app.Kind, opts Options) error {
	e := &engine{Options: opts, kind: kind, api: mgr.GetAPIReader(), client: mgr.GetClient(), crds: crd.NewProbe(mgr), scheme: mgr.GetScheme(), writer: kube.NewStatusWriter(mgr.GetClient(), "gotk-"+kind.Controller(), opts.Shard, kind.New)}
	err := errors.Join(
		e.index(mgr, sourceIndex, sourceKeys),
		e.index(mgr, prerequisiteIndex, func(a *app.App) []string { return indexKeys(app.Prerequisites(a)) }),
		e.index(mgr, readyExprIndex, func(a *app.App) []string { return indexKeys(dependenciesByExpr(a)) }),
		e.index(mgr, readerIndex, (*app.App).ReferenceIDs),
		e.index(mgr, writerIndex, referableIDs),
	)
	if err != nil {
		return err
	}

	workers := &kube.Workers{Reconciler: e.writer.Timed(kind.GroupVersionKind().Kind, e), Tasks: opts.Tasks}
	b := builder.ControllerManagedBy(mgr).
		For(kind.New(), builder.WithPredicates(predicate.Or(opts.Shard.Predicate(), predicate.Funcs{UpdateFunc: e.isNewsToItself}))).
		WatchesRawSource(ctrlsource.Func(e.subscribe)).
		WatchesRawSource(workers).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: opts.Concurrency,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstSaveRetry, kube.MaxRetry),
		})
	for _, other := range opts.Apps.Kinds {
		b = b.Watches(other.New(), e.onOtherApps(other))
	}
	return b.Complete(workers)
}

// isNewsToItself passes the updates, besides a new spec or a request, that an app must act on.
func (e *engine) isNewsToItself(update event.UpdateEvent) bool {
	was, is := e.kind.Describe(update.ObjectOld), e.kind.Describe(update.ObjectNew)
	before, after := was.Object.GetAnnotations(), is.Object.GetAnnotations()
	isApproved := before[v1alpha1.ApprovalAnnotation] != after[v1alpha1.ApprovalAnnotation]
	// A readyExpr can read the app's own labels and annotations.
	isRelabelled := len(dependenciesByExpr(is)) > 0 && (!maps.Equal(before, after) || !maps.Equal(was.Object.GetLabels(), is.Object.GetLabels()))
	isDryRunAsked := before[v1alpha1.DryRunAnnotation] != after[v1alpha1.DryRunAnnotation] && is.Suspended
	return isApproved || isDryRunAsked || isRelabelled || e.Board.isOverwritten(was, is) || e.Observe && readinessOf(was) != readinessOf(is)
}

// onOtherApps wakes the apps that wait for one of a kind.
func (e *engine) onOtherApps(kind app.Kind) handler.EventHandler {
	wake := func(ctx context.Context, changed *app.App, indexes ...string) {
		e.Board.wakeReaders()
		e.wakeInTurn(e.Board.takeFollowers(changed.Key)...)
		for _, index := range indexes {
			e.Board.enqueue(e.indexed(ctx, index, changed.Ref().String()), e.Clock.Now())
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, created event.CreateEvent, _ queue) {
			wake(ctx, kind.Describe(created.Object), prerequisiteIndex)
		},
		DeleteFunc: func(ctx context.Context, deleted event.DeleteEvent, _ queue) {
			wake(ctx, kind.Describe(deleted.Object), prerequisiteIndex)
		},
		UpdateFunc: func(ctx context.Context, update event.UpdateEvent, _ queue) {
			was, is := kind.Describe(update.ObjectOld), kind.Describe(update.ObjectNew)
			if kind.GroupVersionKind() == e.kind.GroupVersionKind() {
				if e.passOnStatus(ctx, was, is); is.Suspended && !was.Suspended {
					e.interrupts.interrupt(is.ObjectKey())
				}
			}
			if parent := is.Parent; parent != (app.Key{}) && (failsWithNewSpec(was) || failsWithNewSpec(is)) {
				e.wakeInTurn(parent) // Its watch sees no change of health.
			}
			if readinessOf(was) != readinessOf(is) {
				wake(ctx, is, prerequisiteIndex)
			} else {
				wake(ctx, is, readyExprIndex) // An expression can read anything.
			}
		},
	}
}

// readiness is what of an app matters to those that wait for it.
type readiness struct {
	generation, observed int64
	status               metav1.ConditionStatus
	reason               string
	attempted, applied   string
	applying             bool
	// pruneWait is the reason of a pending prune.
	pruneWait string
}

func readinessOf(a *app.App) readiness {
	ready := a.Condition(meta.ReadyCondition)
	return readiness{
		a.Generation(), a.Status.ObservedGeneration, ready.Status, ready.Reason, a.Status.LastAttemptedRevision, a.Status.LastAppliedRevision,
		a.IsApplying(), a.Condition(v1alpha1.PrunePendingCondition).Reason,
	}
}

// subscribe lets sources, and changes to live objects, wake apps.
func (e *engine) subscribe(ctx context.Context, q queue) error {
	e.wake = func(key app.Key) {
		if q := e.Board.controllerOf(key).queue; q != nil {
			q.AddAfter(reconcile.Request{NamespacedName: key.ObjectKey()}, gatherTime)
		}
	}
	watch := func(c *cluster.Cluster) (*cluster.Watches, error) {
		return cluster.NewWatches(ctx, c, e.Tasks, cluster.OwnedSelector(e.kind.GroupVersionKind(), e.Namespace), func(key app.Key) {
			q.Add(reconcile.Request{NamespacedName: key.ObjectKey()})
		})
	}
	local, err := watch(e.Cluster)
	if err != nil {
		return err
	}
	if e.referenceWatches, err = watch(e.Cluster); err != nil {
		return err
	}
	e.targets = &targets{local: &target{Cluster: e.Cluster, watches: local}, watch: watch, remote: map[cluster.Hash]*target{}}
	e.Board.start(e.kind.GroupVersionKind().Kind, started{q, local})

	e.Sources.Outputs.Subscribe(e.onOutput(ctx))
	if e.Installer != nil {
		e.Sources.Snapshots.Subscribe(e.onSnapshotForReleases(ctx))
		return e.Sources.OnFetched(ctx, e.onSourceOfCharts(ctx))
	}
	e.Sources.Snapshots.Subscribe(func(src snapshot.Source) {
		apps, change := e.indexed(ctx, sourceIndex, src.String()), e.Sources.Snapshots.LastChange(src)
		e.Board.prioritize(apps, func(*app.App) []string { return change.Paths }, e.Clock.Now())
		e.Board.putOff(src, change, apps, e.hearsOfAllChanges, e.Clock.Now())
		e.Board.enqueue(apps, e.Clock.Now())
	})
	return e.Sources.OnStatusChange(ctx, func(src snapshot.Source) {
		e.Board.enqueue(e.indexed(ctx, sourceIndex, src.String()), e.Clock.Now())
	})
}

// wakeInTurn keeps the order that the last commit has given the apps.
func (e *engine) wakeInTurn(keys ...app.Key) {
	for _, key := range keys {
		e.Board.enqueueOne(key, e.Clock.Now())
	}
}

func (e *engine) index(mgr manager.Manager, name string, values func(*app.App) []string) error {
	return mgr.GetFieldIndexer().IndexField(context.Background(), e.kind.New(), name, func(obj client.Object) []string { return values(e.kind.Describe(obj)) })
}

// indexed lists the apps of the engine's kind that refer to something.
func (e *engine) indexed(ctx context.Context, index, value string) []*app.App {
	return slices.DeleteFunc(e.indexedOfAllKinds(ctx, index, value), func(a *app.App) bool { return a.Kind != e.kind.GroupVersionKind().Kind })
}

func (e *engine) indexedOfAllKinds(ctx context.Context, index, value string) []*app.App {
	apps, err := e.Apps.List(ctx, client.MatchingFields{index: value})
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list apps", "index", index, "value", value)
	}
	return apps
}

func indexKeys(keys []app.Key) []string {
	values := make([]string, len(keys))
	for i, key := range keys {
		values[i] = key.Ref().String()
	}
	return values
}

func dependenciesByExpr(a *app.App) (keys []app.Key) {
	for _, dependency := range a.DependsOn {
		if dependency.ReadyExpr != "" {
			keys = append(keys, dependency.Key)
		}
	}
	return keys
}
