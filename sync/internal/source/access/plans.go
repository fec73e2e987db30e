package access

import (
	"context"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/download"
)

// ForPlans returns the function that gives a plan the access for a HelmRepository or an OCIRepository.
// That has the Secrets which the source names, and never a cloud identity, so no host matters.
func ForPlans(api client.Reader) func(context.Context, client.Object) (download.Access, error) {
	r := Reader{API: api}
	return func(ctx context.Context, source client.Object) (access download.Access, err error) {
		switch source := source.(type) {
		case *sourcev1.OCIRepository:
			access.Registry, err = r.Registry(ctx, source.Namespace, source.Spec, "")
		case *sourcev1.HelmRepository:
			if source.Spec.Type == sourcev1.HelmRepositoryTypeOCI {
				access.Registry, err = r.ChartRegistry(ctx, source, "")
			} else {
				access.Index, err = r.Index(ctx, source)
			}
		}
		return access, err
	}
}
