package kube

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A ClusterName gives the name that tells this cluster's commit statuses from those of others.
type ClusterName func(context.Context) (string, error)

// NewClusterName returns the given name. A cluster that was given
// none is named after the UID of kube-system, so that no two share a status.
func NewClusterName(given string, api client.Reader) ClusterName {
	var known atomic.Pointer[string]
	if given != "" {
		known.Store(&given)
	}
	return func(ctx context.Context) (string, error) {
		if name := known.Load(); name != nil {
			return *name, nil
		}
		var system corev1.Namespace
		if err := api.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); apierrors.IsForbidden(err) {
			known.Store(new("default"))
		} else if err != nil {
			return "", fmt.Errorf("naming the cluster: %w", err)
		} else {
			known.Store(new(fmt.Sprintf("cluster-%.8s", system.UID)))
		}
		return *known.Load(), nil
	}
}
