package crd

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Orphan deletes an object and nothing else. Its controller gets no chance to clean up, since
// the finalizers for which isOwn holds are removed, and the garbage collector leaves what it
// owns. The object may be terminating already.
func Orphan(ctx context.Context, live client.Reader, c client.Client, obj client.Object, isOwn func(finalizer string) bool) error {
	orphaning := client.PropagationPolicy(metav1.DeletePropagationOrphan)
	if obj.GetDeletionTimestamp() != nil {
		// Only its finalizers hold it now, so the policy must be stored before they go.
		if err := c.Delete(ctx, obj, orphaning, client.Preconditions{UID: new(obj.GetUID())}); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return withLatest(ctx, live, c, obj, func(latest client.Object) error {
		if obj.GetDeletionTimestamp() == nil && latest.GetDeletionTimestamp() != nil {
			return Orphan(ctx, live, c, latest, isOwn)
		}
		if err := removeFinalizers(ctx, c, latest, isOwn); err != nil || latest.GetDeletionTimestamp() != nil {
			return err
		}
		// The version proves that no controller has put its finalizer back.
		return c.Delete(ctx, latest, orphaning, client.Preconditions{ResourceVersion: new(latest.GetResourceVersion())})
	})
}

// RemoveFinalizers removes those of an object's finalizers for which isOwn holds.
func RemoveFinalizers(ctx context.Context, live client.Client, obj client.Object, isOwn func(finalizer string) bool) error {
	if !slices.ContainsFunc(obj.GetFinalizers(), isOwn) {
		return nil
	}
	return withLatest(ctx, live, live, obj, func(latest client.Object) error { return removeFinalizers(ctx, live, latest, isOwn) })
}

func removeFinalizers(ctx context.Context, c client.Writer, obj client.Object, isOwn func(string) bool) error {
	if !slices.ContainsFunc(obj.GetFinalizers(), isOwn) {
		return nil
	}
	patch := client.MergeFromWithOptions(obj.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	obj.SetFinalizers(slices.DeleteFunc(obj.GetFinalizers(), isOwn))
	return c.Patch(ctx, obj, patch)
}

// withLatest calls write with an object's current metadata, and again after a conflict. It
// does nothing once the object is gone, even if another has its name.
func withLatest(ctx context.Context, live client.Reader, c client.Client, obj client.Object, write func(latest client.Object) error) error {
	kind, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		latest := &metav1.PartialObjectMetadata{}
		latest.SetGroupVersionKind(kind)
		if err := live.Get(ctx, client.ObjectKeyFromObject(obj), latest); err != nil || latest.UID != obj.GetUID() {
			return err
		}
		return write(latest)
	}))
}
