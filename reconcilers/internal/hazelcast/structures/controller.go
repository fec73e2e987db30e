package structures

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	member "github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// poll is how soon a change made on a member, as by Management Center, is undone.
const poll = 30 * time.Second

type structure interface {
	client.Object
	v1alpha1.Structure
}

// An entryFunc converts an object, or says why this cluster cannot have it.
type entryFunc[S structure, E config.Entry] func(context.Context, S, *v1alpha1.HazelcastSpec) (E, error)

// kind is what sets one data structure apart from the others.
type kind[S structure, E config.Entry] struct {
	// object and list are empty.
	object  S
	list    client.ObjectList
	section func(*config.Live) *map[string]E
	entry   entryFunc[S, E]
	// update, if set, changes what can change on one member, and names what still differs.
	update func(ctx context.Context, c *member.Client, name string, want E) (differing []string, err error)
}

type controller[S structure, E config.Entry] struct {
	kind[S, E]
	cache client.Reader
	fleet *fleet.Fleet
}

func register[S structure, E config.Entry](mgr ctrl.Manager, members *fleet.Fleet, k kind[S, E]) error {
	c, trigger := &controller[S, E]{k, mgr.GetClient(), members}, &lifecycle.Trigger{}
	members.Contributors = append(members.Contributors, fleet.Contributor{
		Kind: k.object, Clusters: clustersOf, Add: c.contribute, Dependents: c.dependents,
	})
	members.Listen(func(cluster types.NamespacedName, change fleet.Change) {
		if change == fleet.MembershipChanged {
			for _, request := range c.requestsFor(context.Background(), cluster) {
				trigger.Enqueue(request.NamespacedName)
			}
		}
	})
	return lifecycle.Register(mgr, lifecycle.Kind[S]{
		New:       func() S { return clone(k.object) },
		Status:    func(s S) *api.Status { return &statusOf(s).Status },
		Converger: func(s S, _ lifecycle.Checkpoint) lifecycle.Converger { return &pass[S, E]{c, s} },
		MirrorStatus: func(s S, verdict lifecycle.Verdict) {
			statusOf(s).State, statusOf(s).Message = fleet.StateOf(s, verdict), verdict.Message()
		},
		InheritedFinalizers: fleet.OperatorFinalizers,
		Poll:                poll,
		Watch: func(b *builder.Builder) {
			b.WatchesRawSource(trigger)
			b.Watches(&v1alpha1.Hazelcast{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, hz client.Object) []ctrl.Request {
				return c.requestsFor(ctx, client.ObjectKeyFromObject(hz))
			}), builder.WithPredicates(predicate.GenerationChangedPredicate{}))
		},
	})
}

func clone[T runtime.Object](obj T) T {
	copied, _ := obj.DeepCopyObject().(T)
	return copied
}

func specOf(s v1alpha1.Structure) *v1alpha1.StructureSpec {
	spec, _ := s.Parts()
	return spec
}

func statusOf(s v1alpha1.Structure) *v1alpha1.StructureStatus {
	_, status := s.Parts()
	return status
}

func clustersOf(obj client.Object) []string {
	if s, ok := obj.(structure); ok {
		return []string{specOf(s).HazelcastResourceName}
	}
	return nil
}

// of returns the cache's own copies of a cluster's objects, the oldest first.
func (c *controller[S, E]) of(ctx context.Context, cluster types.NamespacedName) ([]S, error) {
	list := clone(c.list)
	if err := c.cache.List(ctx, list, client.InNamespace(cluster.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var all []S
	err := meta.EachListItem(list, func(item runtime.Object) error {
		if s, ok := item.(S); ok && specOf(s).HazelcastResourceName == cluster.Name && s.GetDeletionTimestamp() == nil {
			all = append(all, s)
		}
		return nil
	})
	slices.SortFunc(all, func(a, b S) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), strings.Compare(a.GetName(), b.GetName()))
	})
	return all, err
}

func (c *controller[S, E]) requestsFor(ctx context.Context, cluster types.NamespacedName) []ctrl.Request {
	all, _ := c.of(ctx, cluster) // The next poll makes up for a failure.
	requests := make([]ctrl.Request, len(all))
	for i, s := range all {
		requests[i].NamespacedName = client.ObjectKeyFromObject(s)
	}
	return requests
}

func (c *controller[S, E]) dependents(ctx context.Context, hz *v1alpha1.Hazelcast) ([]client.Object, error) {
	all, err := c.of(ctx, client.ObjectKeyFromObject(hz))
	dependents := make([]client.Object, len(all))
	for i, s := range all {
		dependents[i] = clone(s)
	}
	return dependents, err
}

// contribute does not wait for the members to have an entry. A new cluster thus
// starts with its structures, before any client can use one unconfigured.
func (c *controller[S, E]) contribute(ctx context.Context, hz *v1alpha1.Hazelcast, view fleet.View, next *config.Live) error {
	all, err := c.of(ctx, client.ObjectKeyFromObject(hz))
	entries, taken := map[string]E{}, map[string]bool{}
	for _, s := range all {
		name := v1alpha1.NameOf(s)
		if taken[name] {
			continue
		}
		taken[name] = true
		if wasRefused(s) {
			continue
		}
		if entry, err := c.entryOf(ctx, s, &hz.Spec); err == nil {
			entries[name] = entry
		} else if stored, found := (*c.section(view.Stored))[name]; found && !lifecycle.IsStall(err) {
			entries[name] = stored
		}
	}
	*c.section(next) = entries
	return err
}

// wasRefused keeps an entry out of the file, where it might stop members from starting.
func wasRefused(s structure) bool {
	stalled := meta.FindStatusCondition(statusOf(s).Conditions, fluxmeta.StalledCondition)
	return stalled != nil && stalled.Reason == reasonRefused && stalled.ObservedGeneration == s.GetGeneration()
}

func (c *controller[S, E]) entryOf(ctx context.Context, s S, hz *v1alpha1.HazelcastSpec) (E, error) {
	entry, err := c.entry(ctx, s, hz)
	return entry, cmp.Or(needs(specOf(s).UserCodeNamespace != "", "userCodeNamespace", hz.UserCodeNamespaces != nil, "userCodeNamespaces"), err)
}
