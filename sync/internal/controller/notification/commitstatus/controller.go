// Package commitstatus serves Flux's Provider and Alert: it posts the verdict of
// each Kustomization to its commit.
//
// A status is state to reconcile, not an event to fire. The controller works out
// what the forge should show, compares that with what it shows, and retries until they agree.
package commitstatus

import (
	"context"
	"maps"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"k8s.io/apimachinery/pkg/types"
	clientrecord "k8s.io/client-go/tools/record"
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

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Options configures the controller.
type Options struct {
	Apps        app.Lister
	Providers   *provider.Pool
	Events      clientrecord.EventRecorder
	Snapshots   *snapshot.Registry
	Shard       kube.Shard
	Concurrency int
	ClusterName string
	// Namespace is the only one that the manager sees, or empty.
	Namespace            string
	NoCrossNamespaceRefs bool
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Register adds the controller to a manager. Its queue holds Providers.
func Register(mgr manager.Manager, opts Options) error {
	r := &reconciler{
		Options:   opts,
		client:    mgr.GetClient(),
		providers: map[types.NamespacedName]*providerState{},
	}
	b := builder.ControllerManagedBy(mgr)
	for _, kind := range opts.Apps.Kinds {
		b = b.Watches(kind.New(), handler.Funcs{
			CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { r.relay(ctx, q, nil, kind.Describe(e.Object)) },
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
				r.relay(ctx, q, kind.Describe(e.ObjectOld), kind.Describe(e.ObjectNew))
			},
		})
	}
	return b.
		For(&notificationv1.Provider{}).
		Watches(&notificationv1.Alert{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []reconcile.Request {
			if alert, ok := obj.(*notificationv1.Alert); ok {
				return []reconcile.Request{{NamespacedName: notify.ProviderOf(alert)}}
			}
			return nil
		})).
		WatchesRawSource(source.Func(func(ctx context.Context, q queue) error {
			r.Snapshots.Subscribe(func(src snapshot.Source) { r.noteOrigin(ctx, q, src) })
			return nil
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: opts.Concurrency}).
		Complete(r)
}

// noteOrigin relays the failures at an artifact that has just been opened. After a restart, their
// commit is not known sooner.
func (r *reconciler) noteOrigin(ctx context.Context, q queue, src snapshot.Source) {
	entry := r.Snapshots.Entry(src)
	if entry.OriginRevision == "" {
		return
	}
	apps, err := r.Apps.List(ctx)
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list apps")
	}
	for _, a := range apps {
		if a.Source == src && a.Status.LastAttemptedRevision == entry.Revision && a.Status.LastAppliedRevision != entry.Revision {
			r.relay(ctx, q, nil, a)
		}
	}
}

// relay passes a new verdict to the Providers that it may concern. The next
// commit can replace it in the status before a worker gets to look.
func (r *reconciler) relay(ctx context.Context, q queue, old, a *app.App) {
	v, ok := r.verdictFor(a)
	if !ok {
		return
	}
	e := v.event(a)
	if old != nil && maps.Equal(old.Object.GetLabels(), a.Object.GetLabels()) {
		if was, _ := r.verdictFor(old); was == v && maps.Equal(was.event(old).Metadata, e.Metadata) {
			return
		}
	}
	var alerts notificationv1.AlertList
	if err := r.client.List(ctx, &alerts, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list Alerts")
	}
	for i := range alerts.Items {
		if alert := &alerts.Items[i]; notify.MatchesSource(alert, e, r.NoCrossNamespaceRefs) {
			r.deliver(notify.ProviderOf(alert), a)
			q.Add(reconcile.Request{NamespacedName: notify.ProviderOf(alert)})
		}
	}
}
