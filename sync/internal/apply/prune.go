package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// removal is one stale object's way out of the inventory.
type removal struct {
	id  string
	ref cluster.Ref

	deleted bool // By this pass.
	settled bool // It is gone, or not ours to delete.
	kept    bool // By the Guard.
	err     error
}

// Prune deletes what the inventory holds and the applied set does not. It must
// follow an Apply without error. An object leaves the inventory once it is seen
// to be gone, or to be somebody else's.
func (p *Pass) Prune(ctx context.Context) error {
	if p.current == nil {
		panic("apply: Prune without a complete Apply would delete objects that Git still has")
	}
	return p.remove(ctx, p.current)
}

// DeleteAll deletes every object of the inventory, by the rules of Prune.
func (p *Pass) DeleteAll(ctx context.Context) error {
	return p.remove(ctx, nil)
}

// Abandon drops from the inventory what Prune would delete.
func (p *Pass) Abandon() {
	maps.DeleteFunc(p.Inventory, func(id string, _ cluster.Ref) bool { return !p.current.Has(id) })
}

func (p *Pass) remove(ctx context.Context, keep sets.Set[string]) error {
	stale := maps.Clone(p.Inventory)
	maps.DeleteFunc(stale, func(id string, _ cluster.Ref) bool { return keep.Has(id) })
	if len(stale) == 0 {
		return nil
	}
	// Some objects are served by two API groups, and so can have two IDs.
	kept := sets.New[types.UID]()
	for id := range keep {
		kept.Insert(p.Ledger[id].live.UID)
	}
	var removals []*removal
	for _, id := range slices.Backward(stale.ordered()) {
		removals = append(removals, &removal{id: id, ref: stale[id]})
	}
	for sameKind := range byKind(removals, func(r *removal) cluster.Ref { return r.ref }) {
		inParallel(sameKind, func(r *removal) {
			r.err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return p.delete(ctx, r, kept) })
		})
	}
	return p.bookRemovals(ctx, removals)
}

func (p *Pass) delete(ctx context.Context, r *removal, kept sets.Set[types.UID]) error {
	seen, presence := p.Watches.Lookup(cluster.Owned(r.ref.GVK), r.ref)
	if seen.Terminating && seen.Owner == p.Owner && !seen.Spent() {
		return nil
	}
	live, err := p.Client.GetAnyVersion(ctx, r.ref)
	if apierrors.IsNotFound(err) && r.ref.GVK.Group == rbacv1.GroupName && strings.Contains(r.ref.Name, ":") {
		// An inventory writes a colon as two underscores, and those as themselves.
		r.ref.Name = strings.ReplaceAll(r.ref.Name, ":", "__")
		live, err = p.Client.GetAnyVersion(ctx, r.ref)
	}
	// A tenant's rights can go with a Namespace that it has pruned.
	goneWithRights := apierrors.IsForbidden(err) && presence == cluster.Absent
	switch {
	case isGone(err), goneWithRights, err == nil && (!p.mayDelete(live) || kept.Has(live.GetUID())):
		r.settled = true
		return nil
	case err != nil:
		return err
	case p.Guard.Keeps(live):
		r.settled, r.kept = true, true
		return nil
	}
	r.ref.GVK = live.GroupVersionKind()
	if live.GetDeletionTimestamp() != nil {
		return nil
	}

	if err := p.Client.Delete(ctx, live); err != nil && !isGone(err) {
		return err
	}
	r.deleted = true
	_, err = p.Client.Get(ctx, r.ref)
	r.settled = isGone(err)
	return nil
}

func (p *Pass) mayDelete(live *unstructured.Unstructured) bool {
	return cluster.Observe(live).Owner == p.Owner && !Spared(live)
}

func isGone(err error) bool {
	return apierrors.IsNotFound(err) || apimeta.IsNoMatchError(err)
}

func (p *Pass) bookRemovals(ctx context.Context, removals []*removal) error {
	var problems []error
	for _, r := range removals {
		if r.deleted {
			p.Result.Changes = append(p.Result.Changes, Change{Ref: r.ref, Action: "deleted"})
		}
		if r.kept {
			p.Result.Kept = append(p.Result.Kept, r.ref)
		}
		switch {
		case r.err != nil:
			problems = append(problems, fmt.Errorf("deleting %s: %w", r.ref, r.err))
		case r.settled:
			delete(p.Inventory, r.id)
			p.Watches.Forget(r.ref)
		default:
			// It is terminating, and the watch tells when that is over.
			p.Inventory[r.id] = r.ref
			p.Watches.Open(ctx, p.Owner, sets.New(cluster.Owned(r.ref.GVK)))
		}
	}
	return joinProblems(problems)
}
