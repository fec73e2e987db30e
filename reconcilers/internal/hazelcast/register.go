// Package hazelcast reconciles Hazelcast clusters, their data structures and jobs, and
// replication between them.
package hazelcast

import (
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/backup"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/cluster"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/jet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/structures"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wan"
)

// Options configure the controllers.
type Options struct {
	Cluster cluster.Options
	Jet     jet.Options
}

// Register adds the controllers.
func Register(mgr ctrl.Manager, options Options) error {
	members := fleet.New()
	return errors.Join(
		mgr.Add(members),
		structures.Register(mgr, members),
		jet.Register(mgr, members, options.Jet),
		wan.Register(mgr, members),
		backup.Register(mgr, members),
		cluster.Register(mgr, members, options.Cluster), // Last, since it watches the contributors.
	)
}
