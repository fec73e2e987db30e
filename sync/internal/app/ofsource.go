package app

import (
	"context"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Apps returns the cache's own copies of all Kustomizations, and those of them
// that use a source and may do so.
func (t Tenancy) Apps(ctx context.Context, cache client.Reader, source types.NamespacedName) (all map[types.NamespacedName]*kustomizev1.Kustomization, own []*kustomizev1.Kustomization, err error) {
	var list kustomizev1.KustomizationList
	if err := cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, err
	}
	all = make(map[types.NamespacedName]*kustomizev1.Kustomization, len(list.Items))
	for i := range list.Items {
		ks := &list.Items[i]
		all[client.ObjectKeyFromObject(ks)] = ks
		if Uses(ks, source) && t.CheckSource(ks) == nil && ks.DeletionTimestamp.IsZero() {
			own = append(own, ks)
		}
	}
	return all, own, nil
}
