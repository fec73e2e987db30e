package lifecycle

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// NamespaceWaker wakes all objects of one kind in a namespace.
type NamespaceWaker struct {
	cache   client.Reader
	list    client.ObjectList
	trigger *Trigger
}

// NewNamespaceWaker takes an empty list of the kind.
func NewNamespaceWaker(cache client.Reader, list client.ObjectList) NamespaceWaker {
	return NamespaceWaker{cache, list, &Trigger{}}
}

func (n NamespaceWaker) in(ctx context.Context, namespace string) []ctrl.Request {
	var requests []ctrl.Request
	// The next poll makes up for a failure.
	if list, _ := n.list.DeepCopyObject().(client.ObjectList); n.cache.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy) == nil {
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			if obj, ok := item.(client.Object); ok {
				requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
			}
			return nil
		})
	}
	return requests
}

// Enqueue wakes those of a namespace.
func (n NamespaceWaker) Enqueue(namespace string) {
	for _, request := range n.in(context.Background(), namespace) {
		n.trigger.Enqueue(request.NamespacedName)
	}
}

// Watch is for [Kind.Watch]. Any change to an object of these kinds wakes its namespace.
func (n NamespaceWaker) Watch(kinds ...client.Object) func(*builder.Builder) {
	return func(b *builder.Builder) {
		b.WatchesRawSource(n.trigger)
		for _, kind := range kinds {
			b.Watches(kind, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []ctrl.Request {
				return n.in(ctx, obj.GetNamespace())
			}))
		}
	}
}
