package lifecycle

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// Renaming an object creates one and deletes another. The new one, the successor, waits for
// the old one's deletion and then stores its id. The old one, the predecessor, waits for that
// and then goes without a request to delete.

// wants reports whether an object asks for the resource with that id, given how its spec
// compares with the owner's.
func (c claim) wants(id string, likeness Likeness) bool {
	return c.adopts() == id || likeness.Equal && !slices.Contains(c.foreign(), id)
}

// mayPassTo keeps a resource that is to outlive its object from one that would delete it.
func (c claim) mayPassTo(successor claim) bool { return !c.keeps() || successor.keeps() }

// succeed returns the predecessor whose resource the object is to take now, or nil if it
// has none. While it has to wait for one, the error says so.
func (e evidence) succeed() (*claim, error) {
	var best *claim
	var bestRank handoverRank
	var blocker error
	for _, owner := range e.claims {
		if !e.isPredecessor(owner) {
			continue
		}
		if rank, err := e.rankHandover(owner); best == nil || rank < bestRank {
			best, bestRank, blocker = &owner, rank, err
		}
	}
	if blocker != nil {
		return nil, blocker
	}
	return best, nil
}

func (e evidence) isPredecessor(owner claim) bool {
	if chosen := e.self.adopts(); slices.Contains(e.listing.Matching, chosen) {
		return owner.id == chosen
	}
	likeness := owner.likeness
	// The owner's spec may no longer describe its resource.
	likeness.Equal = likeness.Equal || slices.Contains(e.listing.Matching, owner.id)
	return owner.id != "" && likeness.Equal && e.self.wants(owner.id, likeness)
}

// A handoverRank orders the predecessors of one object, the nearest to a handover first.
type handoverRank int

const (
	handoverDue handoverRank = iota
	handoverPending
	handoverUnconfirmed
	handoverTooLate
)

func (e evidence) rankHandover(owner claim) (handoverRank, error) {
	_, isTaken := e.claimant(func(c claim) bool { return c.id == owner.id && !c.deleting })
	switch {
	case owner.DeletionRequested:
		return handoverTooLate, Wait(reasonAwaitingTwin, "%s has the same spec, and its %s is being deleted; a new one is made after that", owner.owner, owner.id)
	case owner.likeness.Unverified != "" && e.self.adopts() != owner.id:
		return handoverUnconfirmed, Stall(reasonHandoverUnconfirmed, "%s has %s, which matches the spec but may have other %s. Annotate this object with "+
			api.AdoptAnnotation+"=%[2]s to take it over as it is, or with "+api.ForeignAnnotation+"=%[2]s to make a new one",
			owner.owner, owner.id, owner.likeness.Unverified)
	case isTaken || !owner.mayPassTo(e.self):
		next := "Deleting that object, or approving its prune, hands it over and deletes nothing outside the cluster"
		if !owner.mayPassTo(e.self) {
			next = "That object has " + api.KeepAnnotation + ", and hands it over only to one that has it too"
		}
		return handoverPending, Wait(reasonAwaitingHandover, "waiting to take over %s from %s. "+next+". To make a second one, annotate this object with "+
			api.ForeignAnnotation+"=%[1]s", owner.id, owner.owner)
	default:
		return handoverDue, nil
	}
}

// awaitSuccessor returns nil if no other object has or wants the resource of one that is being
// deleted. Otherwise the error ends the deletion, or holds it up for the object that is returned.
func awaitSuccessor(self claim, others []claim) (awaited types.NamespacedName, err error) {
	for _, other := range others {
		// If both are being deleted, neither may count on the other to delete the resource.
		if other.id == self.id && (!other.deleting || other.keeps()) {
			return awaited, verdictError{newVerdict(gone, reasonHandedOver, "%s now belongs to %s", self.id, other.owner)}
		}
	}
	for _, other := range others {
		if other.id == "" && other.intent == nil && !other.deleting && other.wants(self.id, other.likeness) && self.mayPassTo(other) {
			return other.owner, Wait(reasonAwaitingSuccessor, "waiting for %s, which asks for the same, to take over %s; its conditions say what it lacks",
				other.owner, self.id)
		}
	}
	return awaited, nil
}

// handOver offers the resource of an object that is being deleted to the others. It returns nil
// if the deletion is to go on.
func (p *pass[T]) handOver(ctx context.Context) error {
	resource, ok := p.resource.(ServerNamed)
	if !ok || resource.ID() == "" || p.claimOf(p.obj, resource).DeletionRequested {
		return nil
	}
	return p.offer(ctx, resource)
}

func (p *pass[T]) offer(ctx context.Context, resource ServerNamed) error {
	self, others, err := p.readClaims(ctx, resource)
	if err != nil {
		return err
	}
	awaited, err := awaitSuccessor(self, others)
	if awaited != (types.NamespacedName{}) {
		p.wake.Enqueue(awaited)
	}
	return err
}

// deleteServerNamed announces the deletion, and then looks for a successor once more. So any
// successor, also one in another process, is either seen here or sees the announcement.
func (p *pass[T]) deleteServerNamed(ctx context.Context, resource ServerNamed) error {
	wasRequested := p.claimOf(p.obj, resource).DeletionRequested
	resource.Tracking().DeletionRequested = true
	if !wasRequested {
		if err := p.store.saveStatus(ctx); err != nil {
			return err
		}
		if err := p.offer(ctx, resource); err != nil {
			resource.Tracking().DeletionRequested = false
			return err
		}
	}
	return resource.Delete(ctx)
}
