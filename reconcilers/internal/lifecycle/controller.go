package lifecycle

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/lockstep-gitops/lockstep/internal/crd"
)

// FieldOwner is the field manager of everything the embedded reconcilers write.
const FieldOwner = "lockstep-reconcilers"

const workers = 8

// Register adds a controller for the kind to the manager.
func Register[T client.Object](mgr ctrl.Manager, kind Kind[T]) error {
	loop := &loop[T]{
		kind:   kind,
		client: client.WithFieldOwner(mgr.GetClient(), FieldOwner),
		live:   mgr.GetAPIReader(),
		crds:   crd.NewProbe(mgr),
		events: mgr.GetEventRecorderFor("lockstep"), // Deprecated, but its successor writes events.k8s.io, not core/v1.
	}
	if sensitive, ok := mgr.(sensitiveManager); ok {
		loop.sensitivity = sensitive.sensitivity
	}
	// The loop's own status writes must not wake it, or they would set the pace.
	wake := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
	blueprint := ctrl.NewControllerManagedBy(mgr).
		For(kind.New(), builder.WithPredicates(wake)).
		WatchesRawSource(&loop.wake).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](quickPoll, kind.longestPoll()),
		})
	if kind.Watch != nil {
		kind.Watch(blueprint)
	}
	return blueprint.Complete(loop)
}

// crdProbe is what the loop needs of a [crd.Probe].
type crdProbe interface {
	GoesWithCRD(context.Context, client.Object) (bool, error)
	Orphan(ctx context.Context, obj client.Object, isOwn func(finalizer string) bool) error
}

// loop reconciles the objects of one kind.
type loop[T client.Object] struct {
	kind   Kind[T]
	client client.Client
	live   client.Reader
	crds   crdProbe
	events record.EventRecorder
	// sensitivity is nil if no object has a Secret's value.
	sensitivity Sensitivity

	// claiming is held from reading the other objects' claims to storing one's own.
	claiming sync.Mutex
	// outcomes has an [outcome] by object key.
	outcomes sync.Map
	// wake tells each party to a handover that the other has done its part.
	wake Trigger
}

// Reconcile makes one pass over an object.
func (l *loop[T]) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	obj := l.kind.New()
	switch err := l.client.Get(ctx, req.NamespacedName, obj); {
	case apierrors.IsNotFound(err):
		return ctrl.Result{}, l.release(ctx, req.NamespacedName)
	case err != nil:
		return ctrl.Result{}, err
	}

	delay, err := l.newPass(obj).run(ctx)
	if apierrors.IsConflict(err) {
		// The cache was behind, which is no failure.
		return ctrl.Result{RequeueAfter: quickPoll}, nil
	}
	return ctrl.Result{RequeueAfter: delay}, err
}

func (l *loop[T]) release(ctx context.Context, key types.NamespacedName) error {
	l.outcomes.Delete(key)
	if l.kind.Release == nil {
		return nil
	}
	return l.kind.Release(ctx, key)
}
