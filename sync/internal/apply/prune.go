package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// removal is one stale object's way out of the inventory.
type removal struct {
	id  string
	ref cluster.Ref

	deleted   bool      // By this pass.
	deletedAt time.Time // If it is terminating.
	settled   bool      // It is gone, or not ours to delete.
	kept      bool      // By the Guard.
	err       error
}

// Lingering is a deleted object whose end other deletions wait for.
type Lingering struct {
	Ref   cluster.Ref
	Until time.Time
}

// Disown makes every object stale, in the place of an Apply.
func (p *Pass) Disown() { p.current = sets.New[string]() }

// Abandon drops the stale objects from the inventory.
func (p *Pass) Abandon() {
	maps.DeleteFunc(p.Inventory, func(id string, _ cluster.Ref) bool { return !p.current.Has(id) })
}

// Stale returns what the inventory holds, the applied set does not, and Delete would
// delete. What is gone or somebody else's leaves the inventory.
func (p *Pass) Stale(ctx context.Context) []cluster.Ref {
	if p.current == nil {
		panic("apply: without a complete Apply, objects that Git still has would count as stale")
	}
	stale := maps.Clone(p.Inventory)
	maps.DeleteFunc(stale, func(id string, _ cluster.Ref) bool { return p.current.Has(id) })
	if len(stale) == 0 {
		return nil
	}
	var removals []*removal
	for _, id := range stale.ordered() {
		removals = append(removals, &removal{id: id, ref: stale[id]})
	}
	applied := p.appliedUIDs()
	inParallel(removals, func(r *removal) {
		seen, presence := p.Watches.Lookup(cluster.Owned(r.ref.GVK), r.ref)
		if presence == cluster.Present && seen.Owner == p.Owner && !seen.Spared && !seen.Spent() && !applied.Has(seen.UID) && !p.Guard.mayKeep(r.ref) {
			r.deletedAt = seen.DeletedAt
		} else {
			_, _ = p.examine(ctx, r, applied) // Delete meets the same error, and reports it.
		}
	})
	p.bookRemovals(ctx, removals)

	var refs []cluster.Ref
	for _, r := range removals {
		if !r.settled && r.deletedAt.IsZero() {
			refs = append(refs, stale[r.id])
		}
	}
	return refs
}

// appliedUIDs finds the objects that two API groups serve, and so have two IDs.
func (p *Pass) appliedUIDs() sets.Set[types.UID] {
	uids := sets.New[types.UID]()
	for id := range p.current {
		uids.Insert(p.Ledger[id].live.UID)
	}
	return uids
}

// Objects are deleted in waves, so that each still has what it needs to finish.
const (
	appWave    = iota // Kustomizations need their accounts, sources and namespaces.
	customWave        // Custom resources need their operators and credentials.
	lastWave
	waveCount
)

func waveOf(ref cluster.Ref) int {
	switch group := ref.GVK.Group; {
	case group == kustomizev1.GroupVersion.Group:
		return appWave
	case strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io"):
		return customWave
	default:
		return lastWave
	}
}

// Delete deletes objects that Stale has returned, in that order's reverse. It stops
// at a wave while an object of an earlier one has been terminating for less than
// patience. An object leaves the inventory once it is seen to be gone.
func (p *Pass) Delete(ctx context.Context, refs []cluster.Ref, patience time.Duration) (*Lingering, error) {
	var waves [waveCount][]*removal
	for _, ref := range slices.Backward(refs) {
		waves[waveOf(ref)] = append(waves[waveOf(ref)], &removal{id: ref.ID(), ref: ref})
	}
	applied := p.appliedUIDs()
	for wave, removals := range waves {
		if len(removals) == 0 {
			continue
		}
		if lingering := p.lingeringBefore(wave, patience); lingering != nil {
			return lingering, nil
		}
		for sameKind := range byKind(removals, func(r *removal) cluster.Ref { return r.ref }) {
			inParallel(sameKind, func(r *removal) {
				r.err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return p.delete(ctx, r, applied) })
			})
		}
		p.bookRemovals(ctx, removals)
		if err := removalError(removals); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// IsFinalizing reports whether a Kustomization or a custom resource has been terminating
// for less than patience.
func (p *Pass) IsFinalizing(patience time.Duration) bool {
	return p.lingeringBefore(lastWave, patience) != nil
}

// LastDeletion is when the last of the objects that are still terminating was deleted.
func (p *Pass) LastDeletion() (last time.Time) {
	for _, at := range p.lingering {
		if at.After(last) {
			last = at
		}
	}
	return last
}

func (p *Pass) lingeringBefore(wave int, patience time.Duration) *Lingering {
	for _, id := range slices.Sorted(maps.Keys(p.lingering)) {
		if until := p.lingering[id].Add(patience); waveOf(p.Inventory[id]) < wave && time.Now().Before(until) {
			return &Lingering{p.Inventory[id], until}
		}
	}
	return nil
}

// examine reads a stale object afresh, and returns it if it is to be deleted.
func (p *Pass) examine(ctx context.Context, r *removal, applied sets.Set[types.UID]) (*unstructured.Unstructured, error) {
	_, presence := p.Watches.Lookup(cluster.Owned(r.ref.GVK), r.ref)
	live, err := p.Client.GetAnyVersion(ctx, r.ref)
	if apierrors.IsNotFound(err) && r.ref.GVK.Group == rbacv1.GroupName && strings.Contains(r.ref.Name, ":") {
		// An inventory writes a colon as two underscores, and those as themselves.
		r.ref.Name = strings.ReplaceAll(r.ref.Name, ":", "__")
		live, err = p.Client.GetAnyVersion(ctx, r.ref)
	}
	// A tenant's rights can go with a Namespace that it has pruned.
	goneWithRights := apierrors.IsForbidden(err) && presence == cluster.Absent
	switch {
	case isGone(err), goneWithRights, err == nil && (!p.mayDelete(live) || applied.Has(live.GetUID())):
		r.settled = true
		return nil, nil
	case err != nil:
		return nil, err
	case p.Guard.Keeps(live):
		r.settled, r.kept = true, true
		return nil, nil
	}
	r.ref.GVK = live.GroupVersionKind()
	if r.deletedAt = cluster.Observe(live).DeletedAt; !r.deletedAt.IsZero() {
		return nil, nil
	}
	return live, nil
}

func (p *Pass) delete(ctx context.Context, r *removal, applied sets.Set[types.UID]) error {
	live, err := p.examine(ctx, r, applied)
	if live == nil {
		return err
	}
	if err := p.Client.Delete(ctx, live); err != nil && !isGone(err) {
		return err
	}
	r.deleted, r.deletedAt = true, time.Now()
	_, err = p.Client.Get(ctx, r.ref)
	r.settled = isGone(err)
	return nil
}

func (p *Pass) mayDelete(live *unstructured.Unstructured) bool {
	return cluster.Observe(live).Owner == p.Owner && !mark.Spared(live)
}

func isGone(err error) bool {
	return apierrors.IsNotFound(err) || apimeta.IsNoMatchError(err)
}

func (p *Pass) bookRemovals(ctx context.Context, removals []*removal) {
	if p.lingering == nil {
		p.lingering = map[string]time.Time{}
	}
	scopes := sets.New[cluster.Scope]()
	for _, r := range removals {
		if r.deleted {
			p.Result.Changes = append(p.Result.Changes, Change{Ref: r.ref, Action: "deleted"})
		}
		if r.kept {
			p.Result.Kept = append(p.Result.Kept, r.ref)
		}
		if r.settled {
			delete(p.Inventory, r.id)
			p.Watches.Forget(r.ref)
			continue
		}
		if !r.deletedAt.IsZero() {
			p.lingering[r.id] = r.deletedAt
		}
		// The watch tells when it has gone, or changed hands.
		p.Inventory[r.id] = r.ref
		scopes.Insert(cluster.Owned(r.ref.GVK))
	}
	p.Watches.Open(ctx, p.Owner, scopes)
}

func removalError(removals []*removal) error {
	var problems []error
	for _, r := range removals {
		if r.err != nil {
			problems = append(problems, fmt.Errorf("deleting %s: %w", r.ref, r.err))
		}
	}
	return joinProblems(problems)
}
