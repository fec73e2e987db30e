// Package source is the controller of GitRepositories. It polls each one and
// publishes a snapshot of the revision that stands in its status.
package source

import (
	"github.com/fluxcd/pkg/runtime/predicates"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	clientrecord "k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/lockstep-gitops/lockstep/sync/internal/origin"
	"github.com/lockstep-gitops/lockstep/sync/internal/record"
	"github.com/lockstep-gitops/lockstep/sync/internal/snapshot"
)

// fieldManager is Flux's, so that either program can take over from the other.
const fieldManager = "source-controller"

// hostsAtOnce is how many servers can hang before the others have to wait.
const hostsAtOnce = 8

// Options configures the controller.
type Options struct {
	Origins origin.Origins
	// Snapshots receives the files of each source.
	Snapshots *snapshot.Registry
	Events    clientrecord.EventRecorder
	// Concurrency is how many sources may talk to one server at a time.
	Concurrency int
}

// Register adds the controller to a manager.
func Register(mgr ctrl.Manager, opts Options) error {
	if err := mgr.Add(sweeper{sources: mgr.GetClient(), mirrors: opts.Origins.Mirrors}); err != nil {
		return err
	}
	perHost := max(opts.Concurrency, 1)
	newSource := func() *sourcev1.GitRepository { return &sourcev1.GitRepository{} }
	return ctrl.NewControllerManagedBy(mgr).
		For(newSource(), builder.WithPredicates(
			predicate.Or(predicate.GenerationChangedPredicate{}, predicates.ReconcileRequestedPredicate{}),
		)).
		WithOptions(controller.Options{MaxConcurrentReconciles: perHost * hostsAtOnce}).
		Complete(&reconciler{
			sources:   record.NewKeeper(mgr.GetClient(), fieldManager, newSource),
			origins:   opts.Origins,
			snapshots: opts.Snapshots,
			events:    opts.Events,
			hosts:     newHostSlots(perHost),
			schedule:  newSchedule(),
		})
}
