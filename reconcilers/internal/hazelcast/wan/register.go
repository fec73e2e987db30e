// Package wan reconciles WanReplication, which gives maps a publisher, and
// WanSync, which sends their whole content through it once.
package wan

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/netpolicy"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// controller is what the passes of both kinds share.
type controller struct {
	fleet *fleet.Fleet
	cache client.Reader
	live  client.Reader

	policies *netpolicy.Reader
	prober   *prober

	// publisherLock is held from seeing that a publisher is free to storing that it is not.
	publisherLock sync.Mutex
}

// Register adds the controllers, and makes WanReplication a contributor.
func Register(mgr ctrl.Manager, members *fleet.Fleet) error {
	c := &controller{fleet: members, cache: mgr.GetClient(), live: mgr.GetAPIReader(), policies: netpolicy.NewReader(mgr), prober: newProber()}
	members.Contributors = append(members.Contributors, fleet.Contributor{Kind: &v1alpha1.WanReplication{}, Clusters: clustersOf, Add: c.contribute})

	// Both kinds are few, and their passes cheap, so all of a namespace wake together.
	replications := lifecycle.NewNamespaceWaker(c.cache, &v1alpha1.WanReplicationList{})
	syncs := lifecycle.NewNamespaceWaker(c.cache, &v1alpha1.WanSyncList{})
	members.Listen(func(cluster types.NamespacedName, _ fleet.Change) {
		syncs.Enqueue(cluster.Namespace)
		replications.Enqueue(cluster.Namespace)
	})
	return errors.Join(
		lifecycle.Register(mgr, lifecycle.Kind[*v1alpha1.WanReplication]{
			New:    func() *v1alpha1.WanReplication { return &v1alpha1.WanReplication{} },
			Status: func(wr *v1alpha1.WanReplication) *api.Status { return &wr.Status.Status },
			Converger: func(wr *v1alpha1.WanReplication, save lifecycle.Checkpoint) lifecycle.Converger {
				return &replication{c, wr, save}
			},
			MirrorStatus: func(wr *v1alpha1.WanReplication, verdict lifecycle.Verdict) {
				wr.Status.State, wr.Status.Message = fleet.StateOf(wr, verdict), verdict.Message()
			},
			InheritedFinalizers: fleet.OperatorFinalizers,
			Watch:               replications.Watch(&v1alpha1.Map{}, &v1alpha1.Hazelcast{}),
		}),
		lifecycle.Register(mgr, lifecycle.Kind[*v1alpha1.WanSync]{
			New:    func() *v1alpha1.WanSync { return &v1alpha1.WanSync{} },
			Status: func(ws *v1alpha1.WanSync) *api.Status { return &ws.Status.Status },
			Converger: func(ws *v1alpha1.WanSync, save lifecycle.Checkpoint) lifecycle.Converger {
				return &syncPass{c, ws, save}
			},
			MirrorStatus:        mirrorSync,
			InheritedFinalizers: fleet.OperatorFinalizers,
			Watch:               syncs.Watch(&v1alpha1.WanReplication{}, &v1alpha1.WanSync{}, &v1alpha1.Map{}, &v1alpha1.Hazelcast{}),
		}),
	)
}

// keySeparator joins a cluster and a map in a status. No cluster's name has an underscore.
const keySeparator = "__"

func keyOf(m *v1alpha1.Map) string {
	return m.Spec.HazelcastResourceName + keySeparator + v1alpha1.NameOf(m)
}

func splitKey(key string) (cluster, mapName string) {
	cluster, mapName, _ = strings.Cut(key, keySeparator)
	return cluster, mapName
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// isSuccess reports whether an object has succeeded with its present spec.
func isSuccess(obj client.Object, status api.Status, state v1alpha1.State) bool {
	return state == v1alpha1.StateSuccess && status.ObservedGeneration == obj.GetGeneration()
}
