package lifecycle

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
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
	if l.kind.Release == nil {
		return nil
	}
	return l.kind.Release(ctx, key)
}

// claimsBesides reads from the API server what the kind's other objects claim.
func (l *loop[T]) claimsBesides(ctx context.Context, self T) ([]claim, error) {
	list, err := l.newList()
	if err != nil {
		return nil, err
	}
	err = l.live.List(ctx, list)
	if apierrors.IsForbidden(err) {
		// Lockstep may be confined to one namespace.
		err = l.live.List(ctx, list, client.InNamespace(self.GetNamespace()))
	}
	if err != nil {
		return nil, fmt.Errorf("listing the other objects of this kind: %w", err)
	}

	var claims []claim
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if other, ok := item.(T); ok && client.ObjectKeyFromObject(other) != client.ObjectKeyFromObject(self) {
			claims = append(claims, l.claimOf(other))
		}
		return nil
	})
	return claims, err
}

func (l *loop[T]) claimOf(obj T) claim {
	c := claim{owner: client.ObjectKeyFromObject(obj), intent: l.kind.Status(obj).Intent}
	if resource, ok := l.kind.Resource(obj).(ServerNamed); ok {
		c.id = resource.ID()
	}
	return c
}

func (l *loop[T]) newList() (client.ObjectList, error) {
	gvk, err := l.client.GroupVersionKindFor(l.kind.New())
	if err != nil {
		return nil, err
	}
	gvk.Kind += "List"
	obj, _ := l.client.Scheme().New(gvk)
	list, ok := obj.(client.ObjectList)
	if !ok {
		return nil, fmt.Errorf("the scheme has no list type %s", gvk)
	}
	return list, nil
}
