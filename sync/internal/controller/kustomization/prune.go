package kustomization

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/preview/environment"
	"github.com/lockstep-gitops/lockstep/sync/internal/handover"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
)

// prune deletes the stale objects that no other app renders, unless a person must approve
// that first. What keeps it from finishing goes into the conditions.
func (p *pass) prune(ctx context.Context) error {
	stale := p.Stale(ctx)
	if len(stale) == 0 {
		p.endPrune()
		return nil
	}
	census, err := p.reconciler.claims.Census(ctx, p.ks)
	if err != nil {
		return err
	}
	err = p.shed(ctx, census, stale)
	if p.hindrance != nil {
		p.hindrance.hide = census.Hide
	}
	return err
}

func (p *pass) shed(ctx context.Context, census *handover.Census, stale []cluster.Ref) error {
	m := p.memory
	moves, deletions := census.Divide(stale, p.outlasts)
	m.approvals.keepOnly(deletions)

	doubt := census.Doubt(p.baseline, deletions)
	if doubt != nil && (doubt.Brief || len(deletions) > 0) && !p.isCutOff(census) && !p.overcome(ctx, awaitRender(doubt, deletions)) {
		return nil
	}
	moves = p.handOver(moves)
	free := p.passGuard(ctx, census, deletions)
	m.standing.Cleared = p.hindrance == nil
	if free = p.putInOrder(ctx, census, free); len(free) > 0 {
		if err := p.delete(ctx, census, free); err != nil {
			return err
		}
	}

	switch {
	case p.hindrance != nil:
	case len(moves) > 0:
		p.hindrance = awaitHeirs(moves)
	default:
		p.endPrune()
	}
	return nil
}

func (p *pass) endPrune() {
	p.memory.approvals, p.memory.standing.moving, p.memory.standing.Cleared = approvals{}, nil, true
	kube.Remove(p.ks, v1alpha1.PruneHeldCondition, v1alpha1.PrunePendingCondition)
}

// outlasts reports whether the watches show that a child would not delete an object.
func (p *pass) outlasts(ref cluster.Ref, child cluster.Owner) bool {
	seen, presence := p.Watches.Lookup(cluster.Owned(ref.GVK), ref)
	return presence == cluster.Absent || presence == cluster.Present && (seen.Spared || seen.Owner != child)
}

// handOver returns the moves to wait for. An object stays in the inventory until it has
// its new labels, so that it is pruned if the other app never gets to it.
func (p *pass) handOver(moves []handover.Move) (awaited []handover.Move) {
	p.memory.standing.moving = sets.New[string]()
	for _, move := range moves {
		if move.Ignored {
			delete(p.Inventory, move.Ref.ID())
		} else {
			p.memory.standing.moving.Insert(move.Ref.ID())
			awaited = append(awaited, move)
		}
	}
	return awaited
}

// passGuard returns the deletions that need no approval, or have one.
func (p *pass) passGuard(ctx context.Context, census *handover.Census, deletions []prune.Deletion) []prune.Deletion {
	// A deleted app has passed its parent's guard, or a person's.
	if _, _, isPreview := environment.Of(p.ks); isPreview || p.ks.DeletionTimestamp != nil || len(deletions) == 0 {
		return deletions
	}
	loss := prune.Loss{Empty: len(p.memory.standing.Set.Refs()) == 0, Rendered: census.Rendered()}
	judge := func() *prune.Hold {
		loss.Deletions = p.memory.approvals.lacking(deletions)
		// What is approved must not make the rest look small.
		loss.Had = p.baseline.Objects - len(deletions) + len(loss.Deletions)
		return p.reconciler.PruneGuard.Judge(loss)
	}
	if judge() == nil {
		return deletions
	}
	p.readTrailers(ctx, p.baseline.Revision, deletions)
	hold := judge()
	if hold == nil || p.isApprovedByHand(hold) {
		return deletions
	}
	p.hindrance = &hindrance{Hold: *hold, held: true}
	held := sets.New(prune.All(hold.Deletions)...)
	return slices.DeleteFunc(slices.Clone(deletions), func(d prune.Deletion) bool { return held.Has(d.Ref) })
}

// putInOrder returns the deletions that need not wait for those of other apps.
func (p *pass) putInOrder(ctx context.Context, census *handover.Census, deletions []prune.Deletion) []prune.Deletion {
	if len(deletions) == 0 {
		return nil
	}
	if name := census.Dependant(p.baseline); name != "" && !p.overcome(ctx, awaitDeletions(name+" depends on it, and has objects to delete first", deletions)) {
		deletions = slices.DeleteFunc(slices.Clone(deletions), func(d prune.Deletion) bool { return !census.IsInTheWay(d) })
	}
	var why string
	var waiting, free []prune.Deletion
	for _, d := range deletions {
		if name := census.Occupant(d); name != "" {
			why, waiting = "objects of "+name+" would go too, and it has yet to delete them", append(waiting, d)
		} else if name := census.Successor(d, p.outlasts); name != "" {
			why, waiting = name+" has yet to take over the objects of "+d.Name, append(waiting, d)
		} else {
			free = append(free, d)
		}
	}
	if why != "" && !p.overcome(ctx, awaitDeletions(why, waiting)) {
		return free
	}
	return deletions
}

func (p *pass) delete(ctx context.Context, census *handover.Census, deletions []prune.Deletion) error {
	refs := make([]cluster.Ref, len(deletions))
	for i, d := range deletions {
		refs[i] = d.Ref
		census.Bequeath(d.Ref)
	}
	lingering, err := p.Delete(ctx, refs, p.ks.GetTimeout())
	for _, change := range p.Result.Changes {
		if p.memory.approvals.ids.Has(change.Ref.ID()) {
			p.baseline.Objects-- // The next pass no longer sees it, to leave it out.
		}
	}
	if lingering != nil && p.hindrance == nil {
		left := slices.DeleteFunc(deletions, func(d prune.Deletion) bool { _, listed := p.Inventory[d.ID()]; return !listed })
		p.hindrance = awaitDeletions(lingering.Ref.String()+" is terminating", left)
		p.hindrance.wakeAt = kube.Earliest(lingering.Until, time.Now().Add(pollInterval))
	}
	return err
}

// overcome reports whether a hindrance has been approved away, and otherwise notes it. A
// wait becomes a hold at the timeout, so that no commit is pending for ever.
func (p *pass) overcome(ctx context.Context, h *hindrance) bool {
	switch deadline := p.waitingSince().Add(p.ks.GetTimeout()); {
	case h.held, len(h.Deletions) == 0:
	case time.Now().Before(deadline):
		h.wakeAt = deadline
	default:
		h.held, h.overdue, h.brief = true, true, false
	}
	if h.held {
		// A trailer from before the trouble began was not written with that in mind.
		p.readTrailers(ctx, h.since, h.Deletions)
		if h.Deletions = p.memory.approvals.lacking(h.Deletions); len(h.Deletions) == 0 || p.isApprovedByHand(&h.Hold) {
			return true
		}
	}
	p.hindrance = cmp.Or(p.hindrance, h)
	return false
}
