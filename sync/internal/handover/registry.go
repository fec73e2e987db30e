// Package handover lets the apps of one process decide over a whole commit who has
// which object. Each says what it renders, before it applies or waits for anything,
// and none deletes until all have spoken.
package handover

import (
	"context"
	"maps"
	"slices"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A Claim is what an app renders from one snapshot, and how far it has got with that.
// What it points to never changes.
type Claim struct {
	// Snapshot is the ID of what was rendered.
	Snapshot string
	// Since is the revision from which the app has been asked the same.
	Since string
	// Server is the address of its cluster, if known.
	Server string
	// Set is the last render that succeeded, or nil.
	Set *apply.Set
	// Broken says why this one did not. It holds no Secret's value.
	Broken string
	// Firm is set if only another commit or spec can mend that.
	Firm bool
	// Unapplied is set while applying the set, or the app's dependencies, may yet change
	// what some app renders.
	Unapplied bool
	// Blocked is set while it waits for a dependency, and Failed while its apply fails.
	Blocked, Failed bool
	// Version is that of the Kustomization after the set was applied. A cache that has
	// it has the children too.
	Version string
	// Shedding is set while the app has objects to delete, and Cleared once it may.
	Shedding, Cleared bool
	// Contested has the IDs of the objects that it leaves to others, and may write. It is nil
	// until a set has been applied.
	Contested *sets.Set[string]
	// Secrets may be part of its objects' names.
	Secrets *redact.Values
}

type stake struct {
	Claim

	uid        types.UID
	generation int64
}

// Registry holds each app's latest Claim.
type Registry struct {
	// Cache is the manager's.
	Cache     client.Reader
	Snapshots *snapshot.Registry
	// Serves reports whether this process renders an app, unless it is suspended or deleted.
	Serves func(*kustomizev1.Kustomization) bool

	// wake comes with Start, which the controller calls before its first worker.
	wake func(types.NamespacedName)

	mu      sync.Mutex
	stakes  map[types.NamespacedName]stake
	waiting []types.NamespacedName
	// pardons has, for a pruned app, those whose trouble did not hold its deletion.
	pardons map[types.UID][]Pardon
}

// Start says how to wake an app. That must not block.
func (r *Registry) Start(wake func(types.NamespacedName)) { r.wake = wake }

// Publish records an app's claim.
func (r *Registry) Publish(ks client.Object, claim Claim) {
	key, next := client.ObjectKeyFromObject(ks), stake{claim, ks.GetUID(), ks.GetGeneration()}
	r.mu.Lock()
	last := r.stakes[key]
	if r.stakes == nil {
		r.stakes = map[types.NamespacedName]stake{}
	}
	r.stakes[key] = next
	r.mu.Unlock()
	if last != next {
		r.Notify()
	}
}

// Withdraw forgets an app.
func (r *Registry) Withdraw(key types.NamespacedName) {
	r.mu.Lock()
	delete(r.pardons, r.stakes[key].uid)
	delete(r.stakes, key)
	r.mu.Unlock()
	r.Notify()
}

// Notify wakes the apps that have taken a census since the last news.
func (r *Registry) Notify() {
	r.mu.Lock()
	waiting := r.waiting
	r.waiting = nil
	r.mu.Unlock()
	for _, key := range waiting {
		r.wake(key)
	}
}

// Census looks at all apps on behalf of one, which is woken at the next news.
func (r *Registry) Census(ctx context.Context, self *kustomizev1.Kustomization) (*Census, error) {
	r.mu.Lock()
	if key := client.ObjectKeyFromObject(self); !slices.Contains(r.waiting, key) {
		r.waiting = append(r.waiting, key)
	}
	// Claims that were read one by one could miss an object on its way between two.
	stakes, pardons := maps.Clone(r.stakes), r.pardons[self.UID]
	r.mu.Unlock()

	var list kustomizev1.KustomizationList
	if err := r.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	return r.newCensus(self, list.Items, stakes, pardons), nil
}

// MayBeLeaving is false for nearly every app that is not leaving, and needs no census.
func (r *Registry) MayBeLeaving(ctx context.Context, ks *kustomizev1.Kustomization) bool {
	for visited := sets.New[types.UID](); !visited.Has(ks.UID) && len(app.ParentKeys(ks)) > 0; {
		visited.Insert(ks.UID)
		key, parent := app.ParentKeys(ks)[0], &kustomizev1.Kustomization{}
		if r.Cache.Get(ctx, key, parent, client.UnsafeDisableDeepCopy) != nil {
			return false
		}
		r.mu.Lock()
		set := r.stakes[key].Set
		r.mu.Unlock()
		if parent.DeletionTimestamp != nil || set != nil && !set.Has(app.Ref(ks)) {
			return true
		}
		ks = parent
	}
	return false
}

// A Pardon is an app that could not say what it renders, and did not hold a deletion.
type Pardon struct {
	app   types.NamespacedName
	since string
}

// Bequeath tells a child that is about to be deleted whom its parent did not wait for,
// so that one approval is enough.
func (c *Census) Bequeath(child cluster.Ref) {
	heir := c.byKey[types.NamespacedName{Namespace: child.Namespace, Name: child.Name}]
	if heir == nil || child.GVK.GroupKind() != app.Kind || heir.source != c.self.source || !c.registry.Serves(heir.Kustomization) {
		return
	}
	var pardons []Pardon
	for m := range c.siblings(c.self.source) {
		if c.doubtOf(m) != nil {
			pardons = append(pardons, Pardon{m.key, m.Since})
		}
	}
	r := c.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pardons == nil {
		r.pardons = map[types.UID][]Pardon{}
	}
	if len(pardons) > 0 {
		r.pardons[heir.UID] = pardons
	}
}
