package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// CanList reports whether the cluster serves a kind, and lets this account list it. A cache would
// wait for ever for any other.
func CanList(ctx context.Context, mgr manager.Manager, kind schema.GroupVersionKind, namespace string) (bool, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	switch err := mgr.GetAPIReader().List(ctx, &list, client.InNamespace(namespace), client.Limit(1)); {
	case apierrors.IsForbidden(err):
		mgr.GetLogger().Info("This account may not list a kind, so that is not served", "kind", kind.Kind)
		return false, nil
	case apimeta.IsNoMatchError(err), apierrors.IsNotFound(err):
		return false, nil
	default:
		return err == nil, err
	}
}
