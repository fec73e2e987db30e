package source

import (
	"context"
	"errors"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
)

const sweepInterval = 10 * time.Minute

// sweeper releases the commits of sources that went without their finalizer
// running here: it was removed by hand, or another replica was the leader.
type sweeper struct {
	sources client.Reader
	mirrors *git.Mirrors
}

// Start implements manager.Runnable.
func (s sweeper) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
			ctrl.LoggerFrom(ctx).Error(err, "Unused Git mirrors could not be removed")
		}
	}, sweepInterval)
	return nil
}

func (s sweeper) sweep(ctx context.Context) error {
	// Owners come first, or a source created in between would seem to be gone.
	gone := sets.New(s.mirrors.Owners()...)
	var sources sourcev1.GitRepositoryList
	if err := s.sources.List(ctx, &sources); err != nil {
		return err
	}
	for i := range sources.Items {
		gone.Delete(owner(&sources.Items[i]))
	}
	var errs []error
	for owner := range gone {
		errs = append(errs, s.mirrors.Release(owner))
	}
	return errors.Join(errs...)
}
