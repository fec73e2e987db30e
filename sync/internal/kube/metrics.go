package kube

import (
	"context"
	"time"

	fluxmetrics "github.com/fluxcd/pkg/runtime/metrics"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var durations = fluxmetrics.MustMakeRecorder()

// Timed records Flux's gotk_reconcile_duration_seconds for each object that is in
// the shard, and drops the series of the others.
func (w *StatusWriter[T]) Timed(kind string, inner reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		start := time.Now()
		result, err := inner.Reconcile(ctx, req)
		obj, ref := w.newObject(), corev1.ObjectReference{Kind: kind, Namespace: req.Namespace, Name: req.Name}
		if apierrors.IsNotFound(w.client.Get(ctx, req.NamespacedName, obj, client.UnsafeDisableDeepCopy)) || !w.shard.Has(obj) {
			durations.DeleteDuration(ref)
		} else {
			durations.RecordDuration(ref, start)
		}
		return result, err
	})
}
