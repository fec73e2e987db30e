package wan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonReplicating = "Replicating"
	reasonAwaitingMap = "AwaitingMap"
	reasonRefused     = "Refused"
	reasonNoMerkle    = "MerkleTreeMissing"
)

// replication is one reconciliation of one WanReplication.
type replication struct {
	*controller
	wr   *v1alpha1.WanReplication
	save lifecycle.Checkpoint
}

// Converge implements lifecycle.Converger. An error with one map blocks no other.
func (r *replication) Converge(ctx context.Context) (lifecycle.Verdict, error) {
	wanted, missing, err := r.resolve(ctx)
	if err != nil {
		return lifecycle.Verdict{}, err
	}
	errs := []error{missing}
	for _, key := range sortedKeys(r.wr.Status.Maps) {
		if wanted[key] == nil {
			errs = append(errs, r.removePublisher(ctx, key))
		}
	}
	for _, key := range sortedKeys(wanted) {
		errs = append(errs, r.reconcilePublisher(ctx, key, wanted[key]))
	}
	return lifecycle.Ready(reasonReplicating, "maps that publish to the cluster %s: %d", r.wr.Spec.TargetClusterName, len(wanted)), mostSevere(errs)
}

// Finalize implements lifecycle.Finalizer.
func (r *replication) Finalize(ctx context.Context) error {
	var errs []error
	for _, key := range sortedKeys(r.wr.Status.Maps) {
		errs = append(errs, r.removePublisher(ctx, key))
	}
	return mostSevere(errs)
}

// mostSevere returns the error to report, preferring one that a person must act on.
// lifecycle.ErrNotKnownYet comes last, because it would keep the other maps' progress from
// being stored.
func mostSevere(errs []error) error {
	if i := slices.IndexFunc(errs, lifecycle.IsStall); i >= 0 {
		return errs[i]
	}
	known := slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return errors.Is(err, lifecycle.ErrNotKnownYet) })
	return cmp.Or(cmp.Or(known...), cmp.Or(errs...))
}

// resolve returns the Maps by key, and a wait for the first resource that is missing.
func (r *replication) resolve(ctx context.Context) (wanted map[string]*v1alpha1.Map, missing, err error) {
	var all v1alpha1.MapList
	if err := r.cache.List(ctx, &all, client.InNamespace(r.wr.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, err
	}
	slices.SortFunc(all.Items, func(a, b v1alpha1.Map) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	wanted = map[string]*v1alpha1.Map{}
	for _, resource := range r.wr.Spec.Resources {
		isCluster, found := resource.Kind == "Hazelcast", false
		for i, m := range all.Items {
			if m.DeletionTimestamp == nil && (isCluster && m.Spec.HazelcastResourceName == resource.Name || !isCluster && m.Name == resource.Name) {
				// Of two Maps with one name the older is in force.
				wanted[keyOf(&m)], found = cmp.Or(wanted[keyOf(&m)], &all.Items[i]), true
			}
		}
		switch {
		case found:
		case isCluster:
			missing = cmp.Or(missing, lifecycle.Wait(reasonAwaitingMap, "Hazelcast %s has no Map", resource.Name))
		default:
			missing = cmp.Or(missing, lifecycle.Wait(reasonAwaitingMap, "Map %s does not exist", resource.Name))
		}
	}
	return wanted, missing, nil
}

func (r *replication) note(key string, status v1alpha1.PublisherStatus) {
	if r.wr.Status.Maps == nil {
		r.wr.Status.Maps = map[string]v1alpha1.PublisherStatus{}
	}
	r.wr.Status.Maps[key] = status
}

// clusterOf returns the cluster in a key, or nil if it is gone or going.
func (c *controller) clusterOf(ctx context.Context, namespace, key string) (*v1alpha1.Hazelcast, fleet.View, error) {
	name, _ := splitKey(key)
	cluster := types.NamespacedName{Namespace: namespace, Name: name}
	var hz v1alpha1.Hazelcast
	if err := c.cache.Get(ctx, cluster, &hz); apierrors.IsNotFound(err) || hz.DeletionTimestamp != nil {
		return nil, fleet.View{}, nil
	}
	return c.fleet.Cluster(ctx, c.cache, cluster)
}
