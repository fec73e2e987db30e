package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// requestReconcile does to a cached app or source as `flux reconcile` does, unless someone has since some time. It
// reports whether the last request that has been handled is such a one.
func (e *engine) requestReconcile(ctx context.Context, obj client.Object, lastHandled string, since time.Time) (isHandled bool) {
	isLateEnough := func(token string) bool {
		at, err := time.Parse(time.RFC3339Nano, token)
		return err == nil && !at.Before(since)
	}
	if isLateEnough(lastHandled) {
		return true
	}
	if own, isObject := obj.DeepCopyObject().(client.Object); isObject && !isLateEnough(obj.GetAnnotations()[meta.ReconcileRequestAnnotation]) {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, meta.ReconcileRequestAnnotation, since.Format(time.RFC3339Nano))
		if err := e.client.Patch(ctx, own, client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
			log.FromContext(ctx).Error(err, "Cannot request a reconciliation", "of", client.ObjectKeyFromObject(obj)) // The next poll tries again.
		}
	}
	return false
}
