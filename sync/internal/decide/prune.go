package decide

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// A Deletion is an object that an app would delete.
type Deletion struct {
	cluster.Ref
	// Takes are the objects that would go with a child app, at any depth.
	Takes []cluster.Ref
	// Recreated is set if force would delete it, to create it again.
	Recreated bool
}

// All lists what some deletions would remove.
func All(deletions []Deletion) []cluster.Ref {
	var refs []cluster.Ref
	for _, d := range deletions {
		refs = append(append(refs, d.Ref), d.Takes...)
	}
	return refs
}

func idsOf(deletions []Deletion) sets.Set[string] {
	ids := sets.New[string]()
	for _, ref := range All(deletions) {
		ids.Insert(ref.ID())
	}
	return ids
}

// A Blocker is what keeps a prune from finishing.
type Blocker struct {
	// Action is Hold, Wait, or Move if all that is left waits for its next owner.
	Action Action
	Reason Reason
	// Why is a clause, and Cause the error of the app that is in the way.
	Why, Cause string
	// Named are the objects that Why names, if the guard has held them.
	Named     []cluster.Ref
	Deletions []Deletion
	// Suspended has the IDs of the apps that must be resumed.
	Suspended []string

	// ByGuard is set for a hold by the prune guard, and IsOld if only earlier commits caused it.
	ByGuard, IsOld bool
	// Data are the objects among them that may carry data.
	Data []cluster.Ref

	// Brief is set for a wait that ends in a moment.
	Brief bool
	// Deadline, if set, is when the wait becomes a hold, and TimedOut is set once it has.
	Deadline time.Time
	TimedOut bool
	// Set names the held objects, for an approval to quote.
	Set string
	// NeedsCommand is set if no trailer can approve them, as some may be moving, or no commit deletes them.
	NeedsCommand bool
}

// DataFirst lists all that the deletions would remove, beginning with what may carry data.
func (b *Blocker) DataFirst() []cluster.Ref {
	return slices.Concat(b.Data, slices.DeleteFunc(All(b.Deletions), sets.New(b.Data...).Has))
}

// gatekeeper takes the deletions of one request through their tests.
type gatekeeper struct {
	*ownership
	request    Request
	checkpoint v1alpha1.Checkpoint
	approved   sets.Set[string]
	blockers   []*Blocker
	// stopped has the blocker of each deletion that may not go ahead, by ID.
	stopped map[string]*Blocker
	// silent are the apps that have not said what they make of the commit.
	silent func() []*member
}

func newGatekeeper(o *ownership, r Request, checkpoint v1alpha1.Checkpoint) *gatekeeper {
	return &gatekeeper{ownership: o, request: r, checkpoint: checkpoint, stopped: map[string]*Blocker{}, silent: sync.OnceValue(o.findSilent)}
}

func (p *gatekeeper) free(deletions []Deletion) []Deletion {
	return slices.DeleteFunc(slices.Clone(deletions), func(d Deletion) bool { return p.stopped[d.ID()] != nil })
}

func (p *gatekeeper) block(b *Blocker, deletions []Deletion) {
	p.blockers = append(p.blockers, b)
	p.stop(b, deletions)
}

func (p *gatekeeper) stop(b *Blocker, deletions []Deletion) {
	for _, d := range deletions {
		p.stopped[d.ID()] = b
	}
}

// awaitSiblings stops all deletions while some app may be about to render one of their objects.
func (p *gatekeeper) awaitSiblings(deletions []Deletion) {
	sibling, files := p.gravestDoubt(deletions), p.awaitManifests(p.unapproved(deletions))
	candidates := []*Blocker{sibling, files}
	if sibling != nil && sibling.Action == Hold {
		slices.Reverse(candidates) // An approval must not come while there is more to learn.
	}
	for _, b := range candidates {
		if b == nil || !b.Brief && len(deletions) == 0 || p.isCutOff() {
			continue
		}
		b.Deletions = deletions
		if b = p.unlessApproved(p.withDeadline(b)); b != nil {
			p.block(b, deletions)
			return
		}
	}
}

// isCutOff is true of a deleted app that would wait in vain for its source to be rendered.
func (p *gatekeeper) isCutOff() bool {
	return p.request.SourceGone || p.request.SourceFailing && p.isDeletedByHand()
}

// isTooEarly reports whether some deletions wait for an app that is about to render the commit.
// Nothing else is worth asking about them until then.
func (p *gatekeeper) isTooEarly(deletions []Deletion) bool {
	if len(deletions) == 0 || p.isCutOff() {
		return false
	}
	b := p.gravestDoubt(deletions)
	return b != nil && b.Brief && p.Now.Before(p.deadline())
}

// deadline is when a wait becomes a hold.
func (p *gatekeeper) deadline() time.Time {
	return p.request.WaitingSince.Add(p.request.App.Policy.Timeout)
}

// guard holds the deletions that need an approval, and have none.
func (p *gatekeeper) guard(deletions []Deletion) {
	r := p.request
	if r.App.Policy.Unguarded || len(deletions) == 0 {
		return
	}
	l := loss{isGoing: r.isGoing(), isByHand: r.hasBypassedGuard(), explainDoubt: p.explainDoubt, live: r.Live, empty: len(p.self.claim.Objects.Refs()) == 0, remaining: p.remaining(), held: p.checkpoint.Hold}
	l.undoes, l.servesReleases = r.Undoes, r.App.ServesReleases
	for _, ref := range All(deletions) {
		if key, isApp := ref.AsOwner(); isApp && p.byKey[key] != nil {
			l.heldByChildren = append(l.heldByChildren, p.byKey[key].checkpoint().Hold)
		}
	}
	l.elsewhere = func(counts func(cluster.Ref) bool) int { return p.lostElsewhere(r.Live, counts) }
	l.deletions, l.keptBelow = p.unapproved(deletions), p.keptBelow(r.Baseline)
	// What is approved must not make the rest look small.
	l.had = r.Baseline.Objects - len(deletions) + len(l.deletions)
	if b := p.Guard.judge(l); b != nil {
		if b = p.unlessApproved(b); b != nil {
			p.block(b, b.Deletions)
		}
	}
}

// hold is what stays held by the guard: what it holds now, and what it held before and has not
// been asked about this time.
func (p *gatekeeper) hold() v1alpha1.Hold {
	hold := p.checkpoint.Hold
	var ids []string
	for id, b := range p.stopped {
		if b.ByGuard {
			hold.Guard, hold.Reason, hold.Why = string(p.Guard), string(b.Reason), b.Why
		}
		if b.ByGuard || p.checkpoint.Hold.Objects.Has(id) && !p.approved.Has(id) {
			ids = append(ids, id)
		}
	}
	if hold.Objects = v1alpha1.NewObjectSet(ids...); len(ids) == 0 {
		return v1alpha1.Hold{}
	}
	return hold
}

// awaitRecreations stops the deletions while a recreation is held. The object keeps its old spec
// for that long, and may still use them.
func (p *gatekeeper) awaitRecreations(recreations, deletions []Deletion) {
	if len(p.free(recreations)) < len(recreations) && len(deletions) > 0 {
		p.block(&Blocker{Action: Wait, Reason: AwaitingDeletion, Why: "a recreation is held", Deletions: deletions}, deletions)
	}
}

// order stops the deletions that must wait for those of other apps.
func (p *gatekeeper) order(deletions []Deletion) {
	if len(deletions) == 0 {
		return
	}
	wait := func(b *Blocker, waiting, stopped []Deletion) {
		b.Deletions = waiting
		if b = p.unlessApproved(p.withDeadline(b)); b != nil {
			p.block(b, stopped)
		}
	}
	if dependant := p.pruningDependant(p.request.Baseline); dependant != nil {
		wait(p.waitFor(dependant, p.name(dependant.Key)+" depends on it, and has objects to delete first"), deletions, slices.DeleteFunc(slices.Clone(deletions), p.isAwaitedByOthers))
	}
	if user, access := p.leavingUser(p.free(deletions)); user != nil {
		// Its roles may be among the others.
		others := slices.DeleteFunc(p.free(deletions), func(d Deletion) bool { return p.child(p.self, d.Ref) != nil })
		why := p.name(user.Key) + " needs " + access.String() + " to delete its objects"
		wait(p.waitFor(user, why), others, others)
		// No approval is meant to orphan those objects. That app fails at its own timeout.
		if needed := slices.DeleteFunc(p.free(others), func(d Deletion) bool { return !givesAccess(d.Ref, access) }); len(needed) > 0 {
			b := p.waitFor(user, why)
			b.Deletions = needed
			p.block(b, needed)
		}
	}
	// An app that goes does not wait for a kind that may never be served again.
	if unserved := slices.DeleteFunc(p.free(deletions), func(d Deletion) bool { return !p.request.Live[d.ID()].NotServed }); len(unserved) > 0 && !p.request.isGoing() {
		wait(&Blocker{Action: Wait, Reason: KindNotServed, Why: "the cluster does not serve " + unserved[0].GVK.Kind}, unserved, unserved)
	}
	var longest *Blocker
	var waiting []Deletion
	for _, d := range p.free(deletions) {
		if b := p.awaitedBy(d); b != nil {
			if waiting = append(waiting, d); longest == nil || longest.Reason != AwaitingResume {
				longest = b
			}
		}
	}
	if longest != nil {
		wait(longest, waiting, waiting)
	}
}

// awaitedBy returns what another app must do before one deletion, or nil.
func (p *gatekeeper) awaitedBy(d Deletion) *Blocker {
	if occupant := p.occupant(d, p.request.Live); occupant != nil {
		return p.waitFor(occupant, "objects of "+p.name(occupant.Key)+" would go too, and it has yet to delete them")
	} else if successor := p.successor(d, p.request.Live); successor != nil {
		return p.waitFor(p.child(p.self, d.Ref), p.name(successor.Key)+" has yet to take over the objects of "+d.Name)
	} else if renamer := p.renamer(d); renamer != nil {
		return &Blocker{Action: Wait, Reason: AwaitingDeletion, Why: p.name(renamer.Key) + " has yet to create an object that may take over the outside resource"}
	}
	return nil
}

func (p *gatekeeper) awaitNextOwners(moves []Outcome) {
	lines := make([]string, len(moves))
	for i, move := range moves {
		lines[i] = fmt.Sprintf("%s is to take over %s", p.name(move.Other), move.Ref)
	}
	if len(moves) > 0 {
		p.block(&Blocker{Action: Move, Reason: HandOver, Why: kube.Enumerate(lines)}, nil)
	}
}

// withDeadline makes a wait a hold at the app's timeout, so that no commit is pending for ever
// but by a person's choice.
func (p *gatekeeper) withDeadline(b *Blocker) *Blocker {
	switch deadline := p.deadline(); {
	case b.Action == Hold, b.Reason == AwaitingResume, len(b.Deletions) == 0:
	case p.Now.Before(deadline):
		b.Deadline = deadline
	default:
		b.Action, b.TimedOut, b.Brief = Hold, true, false
	}
	return b
}
