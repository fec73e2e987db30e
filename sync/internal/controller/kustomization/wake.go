package kustomization

import (
	"context"
	"fmt"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// readinessChanged passes the events that can matter to whoever waits for an object.
var readinessChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return readinessOf(e.ObjectOld) != readinessOf(e.ObjectNew)
}}

type readiness struct {
	generation, observed int64
	status, reason       string
	attempted, applied   string
	applying, stored     bool
}

func readinessOf(obj client.Object) readiness {
	r := readiness{generation: obj.GetGeneration()}
	if withConditions, ok := obj.(kube.Object); ok {
		ready := kube.Current(withConditions, meta.ReadyCondition)
		r.status, r.reason = string(ready.Status), ready.Reason
	}
	switch obj := obj.(type) {
	case *kustomizev1.Kustomization:
		r.observed, r.applying = obj.Status.ObservedGeneration, isApplying(obj)
		r.attempted, r.applied = obj.Status.LastAttemptedRevision, obj.Status.LastAppliedRevision
	case *sourcev1.GitRepository:
		r.stored = gitrepo.IsStored(obj)
	}
	return r
}

func index[Key fmt.Stringer](mgr manager.Manager, name string, keys func(*kustomizev1.Kustomization) []Key) error {
	return mgr.GetFieldIndexer().IndexField(context.Background(), &kustomizev1.Kustomization{}, name, func(obj client.Object) []string {
		var values []string
		if ks, ok := obj.(*kustomizev1.Kustomization); ok {
			for _, key := range keys(ks) {
				values = append(values, key.String())
			}
		}
		return values
	})
}

func (r *reconciler) wakeIndexed(index string) handler.EventHandler {
	return onAnyEvent(func(ctx context.Context, key types.NamespacedName, q queue) {
		r.order.wake(q, r.indexed(ctx, index, key))
	})
}

func onAnyEvent(handle func(context.Context, types.NamespacedName, queue)) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) {
			handle(ctx, client.ObjectKeyFromObject(e.Object), q)
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			handle(ctx, client.ObjectKeyFromObject(e.ObjectNew), q)
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) {
			handle(ctx, client.ObjectKeyFromObject(e.Object), q)
		},
	}
}

// indexed lists the Kustomizations that refer to an object. They are the cache's own.
func (r *reconciler) indexed(ctx context.Context, index string, key fmt.Stringer) []kustomizev1.Kustomization {
	var list kustomizev1.KustomizationList
	if err := r.cache.List(ctx, &list, client.MatchingFields{index: key.String()}, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list Kustomizations", "index", index, "key", key)
	}
	return list.Items
}
