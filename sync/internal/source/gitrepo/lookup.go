package gitrepo

import (
	"context"
	"fmt"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// UnavailableReason is that of a Report or a Preview whose source cannot be used.
const UnavailableReason = "SourceUnavailable"

// LookUp returns the GitRepository that the spec.sourceRef of a Report or a Preview names.
func (a Access) LookUp(ctx context.Context, namespace string, ref v1alpha1.SourceRef) (*sourcev1.GitRepository, *kube.Failure) {
	var source sourcev1.GitRepository
	if err := a.Sources.Get(ctx, types.NamespacedName{Namespace: namespace, Name: ref.Name}, &source); err != nil {
		return nil, &kube.Failure{Reason: UnavailableReason, Err: fmt.Errorf("spec.sourceRef: %w", err)}
	}
	return &source, nil
}
