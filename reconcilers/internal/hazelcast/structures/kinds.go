// Package structures reconciles the six kinds of data structure. Each is added
// to the running members, kept in the file that they start from, and checked on
// every one of them.
package structures

import (
	"cmp"
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// Register adds the controllers, and makes each kind a contributor.
func Register(mgr ctrl.Manager, members *fleet.Fleet) error {
	return errors.Join(
		register(mgr, members, kind[*v1alpha1.Map, config.Map]{
			object: &v1alpha1.Map{}, list: &v1alpha1.MapList{},
			section: func(l *config.Live) *map[string]config.Map { return &l.Maps },
			entry:   mapEntry(mgr.GetAPIReader()),
			update:  updateMap,
		}),
		register(mgr, members, kind[*v1alpha1.Cache, config.Cache]{
			object: &v1alpha1.Cache{}, list: &v1alpha1.CacheList{},
			section: func(l *config.Live) *map[string]config.Cache { return &l.Caches },
			entry: func(_ context.Context, c *v1alpha1.Cache, hz *v1alpha1.HazelcastSpec) (config.Cache, error) {
				return config.CacheOf(c.Spec), checkStorage(c.Spec.InMemoryFormat, c.Spec.PersistenceEnabled, hz)
			},
		}),
		register(mgr, members, kind[*v1alpha1.MultiMap, config.MultiMap]{
			object: &v1alpha1.MultiMap{}, list: &v1alpha1.MultiMapList{},
			section: func(l *config.Live) *map[string]config.MultiMap { return &l.MultiMaps },
			entry:   plain(func(m *v1alpha1.MultiMap) config.MultiMap { return config.MultiMapOf(m.Spec) }),
		}),
		register(mgr, members, kind[*v1alpha1.Topic, config.Topic]{
			object: &v1alpha1.Topic{}, list: &v1alpha1.TopicList{},
			section: func(l *config.Live) *map[string]config.Topic { return &l.Topics },
			entry:   plain(func(t *v1alpha1.Topic) config.Topic { return config.TopicOf(t.Spec) }),
		}),
		register(mgr, members, kind[*v1alpha1.ReplicatedMap, config.ReplicatedMap]{
			object: &v1alpha1.ReplicatedMap{}, list: &v1alpha1.ReplicatedMapList{},
			section: func(l *config.Live) *map[string]config.ReplicatedMap { return &l.ReplicatedMaps },
			entry:   plain(func(m *v1alpha1.ReplicatedMap) config.ReplicatedMap { return config.ReplicatedMapOf(m.Spec) }),
		}),
		register(mgr, members, kind[*v1alpha1.Queue, config.Queue]{
			object: &v1alpha1.Queue{}, list: &v1alpha1.QueueList{},
			section: func(l *config.Live) *map[string]config.Queue { return &l.Queues },
			entry:   plain(func(q *v1alpha1.Queue) config.Queue { return config.QueueOf(q.Spec) }),
		}),
	)
}

// plain is the entry of a kind that needs nothing of the cluster.
func plain[S structure, E config.Entry](convert func(S) E) entryFunc[S, E] {
	return func(_ context.Context, s S, _ *v1alpha1.HazelcastSpec) (E, error) { return convert(s), nil }
}

// needs stalls an object if it uses a field that the cluster is not set up for.
func needs(uses bool, field string, has bool, clusterField string) error {
	if uses && !has {
		return lifecycle.Stall(fleet.ReasonNeedsEnterprise, "spec.%s needs Hazelcast Enterprise, with spec.%s on the Hazelcast", field, clusterField)
	}
	return nil
}

func checkStorage(format v1alpha1.InMemoryFormat, persistent bool, hz *v1alpha1.HazelcastSpec) error {
	return cmp.Or(
		needs(format == v1alpha1.FormatNative, "inMemoryFormat", hz.NativeMemory != nil, "nativeMemory"),
		needs(persistent, "persistenceEnabled", hz.Persistence != nil, "persistence"),
	)
}
