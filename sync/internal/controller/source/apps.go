package source

import (
	"context"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// newApp returns an object of the kind to watch for sources that come into use.
func newApp() client.Object { return &kustomizev1.Kustomization{} }

// sourceOfApp returns the source that an object names, if it is an app.
func sourceOfApp(obj client.Object) (snapshot.Source, bool) {
	if ks, ok := obj.(*kustomizev1.Kustomization); ok {
		return app.Source(ks), true
	}
	return snapshot.Source{}, false
}

// isUsedByApp reports whether an app of this shard names a source, and may use it.
func (o Options) isUsedByApp(ctx context.Context, source snapshot.Source) (bool, error) {
	var apps kustomizev1.KustomizationList
	err := o.Git.Sources.List(ctx, &apps, client.UnsafeDisableDeepCopy)
	return slices.ContainsFunc(apps.Items, func(ks kustomizev1.Kustomization) bool {
		return app.Source(&ks) == source && o.Shard.Has(&ks) && o.Tenancy.CheckSource(&ks) == nil
	}), err
}
