package wan

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
)

func clustersOf(obj client.Object) []string {
	var clusters []string
	if wr, ok := obj.(*v1alpha1.WanReplication); ok {
		for key := range wr.Status.Maps {
			cluster, _ := splitKey(key)
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// contribute enters only publishers that the members have taken. In the file of
// an open-source member, one would make its map unusable.
func (c *controller) contribute(ctx context.Context, hz *v1alpha1.Hazelcast, view fleet.View, next *config.Live) error {
	if hz.Spec.LicenseSecret() == "" {
		return nil
	}
	// Members cannot forget a publisher, and hand it to each newcomer as if it
	// were running. So a removed one stays in the file, stopped, while any runs.
	if len(view.Members) > 0 {
		for name, scheme := range view.Stored.Schemes {
			for id, publisher := range scheme.Publishers {
				publisher.InitialState, publisher.Sync.Strategy = config.Stopped, config.SendAll
				next.Publish(name, id, publisher)
			}
		}
	}

	var replications v1alpha1.WanReplicationList
	err := c.cache.List(ctx, &replications, client.InNamespace(hz.Namespace), client.UnsafeDisableDeepCopy)
	for _, wr := range replications.Items {
		for key, status := range wr.Status.Maps {
			if cluster, mapName := splitKey(key); cluster == hz.Name && isAdded(status) {
				publisher := config.PublisherOf(wr.Spec)
				if next.Maps[mapName].MerkleTree == nil {
					publisher.Sync.Strategy = config.SendAll // Members would refuse the map otherwise.
				}
				next.Publish(config.SchemeOf(mapName), status.PublisherID, publisher)
			}
		}
	}
	return err
}

func isAdded(status v1alpha1.PublisherStatus) bool {
	return status.State == v1alpha1.StatePersisting || status.State == v1alpha1.StateSuccess
}
