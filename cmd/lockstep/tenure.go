package main

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/lease"
	"github.com/lockstep-gitops/lockstep/sync"
)

// A tenure is the life of one manager, during which no other writer comes or goes.
type tenure struct {
	flux sync.FluxControllers
	// The lease is contended for under the identity. Both are empty without an election.
	lease    types.NamespacedName
	identity string
}

// serveTenures starts the controllers afresh whenever one of Flux's comes or goes, the cluster
// gets the CRDs for Helm, or the Lease moves with an installation, so that no object has two.
func (f *runFlags) serveTenures(ctx context.Context, config *rest.Config) error {
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	var t tenure
	if f.leaderElection {
		candidate, err := lease.NewCandidate(f.sync.StoragePath)
		if err != nil {
			return err
		}
		defer candidate.Close()
		t.identity, f.sync.StoragePath = candidate.Identity, candidate.Folder
	}
	detector := flux.Detector{
		Client: c, Namespaces: slices.Compact([]string{flux.Namespace, f.namespace}),
		WatchNamespace: f.sync.Namespace, Shard: f.sync.Shard, Replaces: f.sync.Replaces,
	}
	locator := lease.Locator{
		Client: c, Scope: install.Scope{Namespace: f.sync.Namespace, Shard: f.sync.Shard},
		Namespace: f.namespace, InPod: f.cluster.inPod(), Identity: t.identity, Poll: f.election.retryPeriod,
	}
	for ctx.Err() == nil {
		division, err := detector.Detect(ctx)
		if err == nil && f.leaderElection {
			t.lease, err = locator.Locate(ctx, t.lease)
		}
		if err != nil {
			return ignoreIfStopping(ctx, err)
		}
		t.flux = division.Left()
		logDivision(division)
		changes := []func(context.Context){func(ctx context.Context) { detector.AwaitChange(ctx, division) }}
		if f.leaderElection {
			changes = append(changes, func(ctx context.Context) { locator.AwaitMove(ctx, t.lease) })
		}
		if err := f.serveUntil(ctx, config, t, changes); err != nil {
			return err
		}
	}
	return nil
}

func logDivision(division flux.Division) {
	if running := division.Running; running != (sync.FluxControllers{}) {
		log.Log.Info("Flux's controllers keep their kinds",
			flux.Source, running.Charts, flux.Kustomize, running.Kustomize, flux.Helm, running.Helm, flux.Watcher, running.Watcher,
			flux.Notification, running.EventsURL != "")
	}
	for _, controller := range division.Presumed() {
		log.Log.Info("The optional kinds of a controller are left alone, as their CRDs are not known to be Lockstep's",
			"controller", controller, "remedy", "if it runs nowhere, add it to --replaces")
	}
}

// serveUntil serves one tenure, which ends when any of the waits for a change returns.
func (f *runFlags) serveUntil(ctx context.Context, config *rest.Config, t tenure, changes []func(context.Context)) error {
	ctx, stop := context.WithCancel(ctx)
	var all errgroup.Group
	for _, await := range changes {
		all.Go(func() error {
			defer stop()
			await(ctx)
			return nil
		})
	}
	all.Go(func() error {
		defer stop()
		return f.serve(ctx, config, t)
	})
	return all.Wait()
}
