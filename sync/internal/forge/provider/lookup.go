package provider

import (
	"context"
	"fmt"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// The reasons of a Report or a Preview that cannot use its forge.
const (
	unavailableReason = "ProviderUnavailable"
	ForgeFailedReason = "ForgeFailed"
)

// LookUpForge returns the Provider that a spec.providerRef names, if it is a forge that can be used.
func LookUpForge(ctx context.Context, cache client.Reader, namespace string, ref v1alpha1.ProviderRef) (*notificationv1.Provider, *kube.Failure) {
	var found notificationv1.Provider
	if err := cache.Get(ctx, types.NamespacedName{Namespace: namespace, Name: ref.Name}, &found); err != nil {
		return nil, &kube.Failure{Reason: unavailableReason, Err: fmt.Errorf("spec.providerRef: %w", err)}
	}
	if field := Unsupported(&found); field != "" {
		return nil, &kube.Failure{Reason: kube.UnsupportedFieldReason, Stalled: true, Err: fmt.Errorf("spec.providerRef: %s is not supported", field)}
	}
	if !IsForge(&found) {
		return nil, &kube.Failure{Reason: unavailableReason, Stalled: true, Err: fmt.Errorf("spec.providerRef: %s is of type %s, which is no forge", found.Name, found.Spec.Type)}
	}
	if found.Spec.Suspend {
		return nil, &kube.Failure{Reason: unavailableReason, Err: fmt.Errorf("spec.providerRef: %s is suspended", found.Name)}
	}
	return &found, nil
}
