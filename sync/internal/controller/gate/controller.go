// Package gate is the controller of Gates. It stores which commit each admits, and the source's
// controller publishes that one.
package gate

import (
	"context"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	clientrecord "k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// Options configures the controller.
type Options struct {
	Git    gitrepo.Access
	Events clientrecord.EventRecorder
	// Shard has the Gates of its sources, whatever their own labels.
	Shard       kube.Shard
	Tasks       *kube.Tasks
	Concurrency int
	// BesideSourceController is set if the GitRepositories are Flux's, which knows no Gate.
	BesideSourceController bool
}

// Register adds the controller to a manager.
func Register(mgr manager.Manager, opts Options) error {
	r := &reconciler{
		Options: opts, client: mgr.GetClient(),
		writer: kube.NewStatusWriter(mgr.GetClient(), kube.FieldManager, kube.Shard{}, func() *v1alpha1.Gate { return &v1alpha1.Gate{} }),
	}
	// Gates are few, and a pass with no news makes no request.
	neighbours := handler.EnqueueRequestsFromMapFunc(r.gatesBeside)
	workers := &kube.Workers{Reconciler: r.writer.Timed("Gate", r), Tasks: opts.Tasks}
	return builder.ControllerManagedBy(mgr).Named("gate").
		Watches(&v1alpha1.Gate{}, neighbours, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&sourcev1.GitRepository{}, neighbours).
		Watches(&v1alpha1.Report{}, neighbours).
		Watches(&notificationv1.Provider{}, neighbours).
		WatchesRawSource(workers).
		WithOptions(controller.Options{MaxConcurrentReconciles: opts.Concurrency, RateLimiter: kube.RateLimiter[reconcile.Request]()}).
		Complete(workers)
}

// gatesBeside names the Gates in an object's namespace, and the object if it is one.
func (r *reconciler) gatesBeside(ctx context.Context, obj client.Object) (requests []reconcile.Request) {
	if _, isGate := obj.(*v1alpha1.Gate); isGate {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
	}
	var gates v1alpha1.GateList
	_ = r.client.List(ctx, &gates, client.InNamespace(obj.GetNamespace()), client.UnsafeDisableDeepCopy) // The next poll makes up for a failure.
	for i := range gates.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&gates.Items[i])})
	}
	return requests
}
