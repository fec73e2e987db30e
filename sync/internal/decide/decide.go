// Package decide says what each object of an app gets: apply, leave, move, delete, wait or
// hold. It is pure. The controller, plans, diffs and --observe all ask it, so they agree.
package decide

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/manifests"
)

// Action is what an object gets.
type Action string

// The actions.
const (
	Apply Action = "Apply"
	// Leave neither writes nor deletes it. A stale object leaves the inventory.
	Leave Action = "Leave"
	// Move gives it from one app to another, with its UID. It stays in the old inventory until
	// it has its new labels, so that it is pruned if the other app never gets to it.
	Move   Action = "Move"
	Delete Action = "Delete"
	// Wait is for something that is under way, and Hold for a person's approval.
	Wait Action = "Wait"
	Hold Action = "Hold"
)

// Reason is why an object gets its action. Those of Wait and Hold are the reasons of the
// conditions PrunePending and PruneHeld.
type Reason string

// The reasons, by action.
const (
	// Apply.
	Rendered Reason = "Rendered"

	// Leave.
	Clash      Reason = "Clash"      // Another app renders it too, and has it.
	PruneOff   Reason = "PruneOff"   // The app's policy deletes nothing.
	Marked     Reason = "Marked"     // A mark on the object, or in its last manifest, keeps it.
	NotOwned   Reason = "NotOwned"   // It has lost the app's labels.
	Essential  Reason = "Essential"  // Lockstep, or all apps, would go with it.
	NotAdopted Reason = "NotAdopted" // Another app renders it, with a mark that says never to apply it.

	// Move.
	HandOver Reason = v1alpha1.HandOverReason

	// Delete.
	Stale Reason = "Stale"

	// Wait, for as long as a person likes.
	AwaitingResume Reason = v1alpha1.AwaitingResumeReason // A suspended app would go, and leave its objects behind.

	// Wait, and Hold once the wait has lasted for the app's timeout.
	AwaitingOwner    Reason = "AwaitingOwner"    // Its owner has yet to render the commit.
	AwaitingSibling  Reason = "AwaitingSibling"  // Another app may be about to render it.
	SiblingBroken    Reason = "SiblingBroken"    // The same, and that app cannot be rendered.
	AwaitingDeletion Reason = "AwaitingDeletion" // Something else must go first.
	KindNotServed    Reason = "KindNotServed"    // Its CRD serves no version. Once approved, it is left.
	AwaitingTrailers Reason = "AwaitingTrailers" // A commit's message may approve it.
	AwaitingHistory  Reason = "AwaitingHistory"  // It left while Lockstep was not running.

	// Hold, by the prune guard.
	EmptyRender      Reason = "EmptyRender"
	TooManyDeletions Reason = "TooManyDeletions"
	InUse            Reason = "InUse"
	CarriesData      Reason = "CarriesData"
	FileNotRead      Reason = "FileNotRead"
	MayBeMoving      Reason = "MayBeMoving"
	DeletedByHand    Reason = "DeletedByHand"
)

// A Request asks about some of one app's objects.
type Request struct {
	// App is the version whose policy applies. The World may have a newer one.
	App *app.App
	// Dropped is set by a plan that asks on behalf of an app which its parent will delete.
	Dropped bool
	// AsIfResumed is set by a plan, since a suspension only delays what that shows.
	AsIfResumed bool
	// Undoes is set while a release takes back a failed attempt. Only data is held then.
	Undoes bool
	// Rendered are objects that it is about to apply.
	Rendered []cluster.Ref
	// Recreated are those that force would delete and create again.
	Recreated []cluster.Ref
	// Stale are those of its inventory that it no longer renders. Name them only once all
	// that it renders is applied.
	Stale []cluster.Ref
	// Live has what is known of those objects, and of the objects of stale child apps, by ID.
	Live map[string]Live
	// Manifests has what the repository still declares of the stale objects, by ID.
	Manifests map[string]manifests.Found
	// AreManifestsUnknown is set while that is being found out, and HistoryError if an attempt has failed.
	AreManifestsUnknown bool
	HistoryError        string

	Baseline  v1alpha1.Baseline
	Approvals Approvals
	// Waivers are those that its parent passed on when it deleted the app.
	Waivers []Waiver
	// WaitingSince is when this revision's prune began to wait.
	WaitingSince time.Time
	// SourceGone is set if the app's source does not exist or is forbidden to it, and
	// SourceFailing if it has no files.
	SourceGone, SourceFailing bool
}

// isGoing reports whether the app deletes its objects because it goes itself.
func (r Request) isGoing() bool { return r.Dropped || r.App.IsDeleted() }

// hasBypassedGuard reports whether the app was deleted by another than its parent, so that no
// guard has weighed its objects.
func (r Request) hasBypassedGuard() bool {
	return r.App.IsDeleted() && !r.Dropped && !mark.Pruned(r.App.Object)
}

// ForOwned is the request about rendered objects that have the labels of other apps.
func ForOwned(a *app.App, owners map[cluster.Ref]app.Key) Request {
	r := Request{App: a, Live: make(map[string]Live, len(owners))}
	for ref, owner := range owners {
		r.Rendered, r.Live[ref.ID()] = append(r.Rendered, ref), Live{IsKnown: true, Owner: owner}
	}
	return r
}

// Live is what is known of an object in the cluster.
type Live struct {
	// IsKnown is set if the fields up to Essential are. Without it, the object is taken to be
	// unmarked, and to belong to the app that lists it.
	IsKnown bool
	UID     types.UID
	// Owner is zero if it is gone, or has no owner labels.
	Owner app.Key
	// Marked is set if a mark keeps it from being pruned, and Disposable if that needs no approval.
	Marked, Disposable bool
	// Essential is set if Lockstep needs it.
	Essential bool

	// NotServed is set if it cannot be read, because its CRD serves no version.
	NotServed bool
	// OwnsStorage is set if a volume claim or a StatefulSet would go with it.
	OwnsStorage bool
	// Defines is the kind that a CRD defines, if that is known.
	Defines string
}

// LiveOf is what an observation tells.
func LiveOf(seen cluster.Observation) Live {
	return Live{IsKnown: true, UID: seen.UID, Owner: seen.Owner, Marked: seen.Spared, Disposable: seen.Disposable}
}

// An Outcome is what one object gets.
type Outcome struct {
	Ref    cluster.Ref
	Action Action
	Reason Reason
	// Other is the app at the other end of a move or a clash.
	Other app.Key
}

// A Decision answers a Request.
type Decision struct {
	// Objects has an Outcome for each object of the request, by ID.
	Objects map[string]Outcome
	// Deletions are those that may go ahead, in the order of the request.
	Deletions []Deletion
	// Blocker is the first thing that keeps the prune from finishing, or nil.
	Blocker *Blocker
	// Allowed is set if the deletions wait for nothing but each other.
	Allowed bool
	// Hold goes into the app's checkpoint.
	Hold v1alpha1.Hold
	// Approved goes into the next request's Approvals.
	Approved sets.Set[string]
	// Waivers go to the child apps among the deletions, so that one approval is enough.
	Waivers []Waiver
}

// With returns the objects that get an action.
func (d Decision) With(action Action) (outcomes []Outcome) {
	for _, id := range slices.Sorted(maps.Keys(d.Objects)) {
		if d.Objects[id].Action == action {
			outcomes = append(outcomes, d.Objects[id])
		}
	}
	return outcomes
}

// Decide says what each object of a request gets.
func Decide(w World, r Request) Decision {
	o := newOwnership(w, r.App)
	d := Decision{Objects: make(map[string]Outcome, len(r.Rendered)+len(r.Stale)), Allowed: true}
	for _, ref := range r.Rendered {
		d.Objects[ref.ID()] = o.arbitrate(ref, r.Live[ref.ID()].Owner)
	}

	var moves []Outcome
	var deletions, recreations []Deletion
	checkpoint := r.App.Checkpoint()
	for _, ref := range r.Stale {
		outcome := o.classifyStale(ref, r, checkpoint.Protected)
		d.Objects[ref.ID()] = outcome
		if outcome.Action == Delete {
			deletions = append(deletions, Deletion{Ref: ref, Takes: o.goingWith(o.self, ref, r.Live)})
		} else if outcome.Other != (app.Key{}) {
			moves = append(moves, outcome)
		}
	}
	for _, ref := range r.Recreated {
		d.Objects[ref.ID()] = Outcome{Ref: ref, Action: Apply, Reason: Rendered}
		recreations = append(recreations, Deletion{Ref: ref, Recreated: true})
	}
	losses := slices.Concat(deletions, recreations)
	// What goes with a dropped app is put to the tests below as part of its parent's request.
	if len(moves)+len(losses) == 0 || r.Dropped {
		return d
	}

	// Once no suspended app is among them, deletions must pass three tests, in this order. An approval
	// overrules each of those.
	p := newGatekeeper(o, r, checkpoint)
	if p.approved = r.Approvals.IDs.Intersection(idsOf(losses)); !p.isTooEarly(deletions) && !r.AreManifestsUnknown {
		p.approveByTrailers(losses)
	}
	if p.awaitResume(deletions); len(p.blockers) == 0 && len(moves)+len(deletions) > 0 {
		p.awaitSiblings(deletions) // 1. Might another app be about to render it?
	}
	if len(p.blockers) > 0 {
		d.Allowed = false
		p.stop(p.blockers[0], recreations)
		for _, move := range moves {
			// Who is to have it may change too.
			move.Action, move.Reason = Wait, p.blockers[0].Reason
			d.Objects[move.Ref.ID()] = move
		}
	} else {
		p.guard(losses) // 2. Is the loss so grave that a person must approve it?
		d.Allowed = len(p.blockers) == 0
		p.awaitRecreations(recreations, p.free(deletions)) // 3. Must something else come first?
		p.order(p.free(deletions))
		p.awaitNextOwners(d.With(Move))
	}
	return p.conclude(d, deletions)
}

// conclude enters in a decision what the tests came to.
func (p *gatekeeper) conclude(d Decision, deletions []Deletion) Decision {
	for id, b := range p.stopped {
		d.Objects[id] = Outcome{Ref: d.Objects[id].Ref, Action: b.Action, Reason: b.Reason}
	}
	for _, deletion := range p.free(deletions) {
		if p.request.Live[deletion.ID()].NotServed {
			d.Objects[deletion.ID()] = Outcome{Ref: deletion.Ref, Action: Leave, Reason: KindNotServed}
		} else {
			d.Deletions = append(d.Deletions, deletion)
		}
	}
	if len(p.blockers) > 0 {
		d.Blocker = p.blockers[0]
	}
	d.Approved, d.Waivers, d.Hold = p.approved, p.waivers(), p.hold()
	return d
}

// classifyStale says what becomes of an object that the app no longer renders, if nothing
// stands in the way.
func (o *ownership) classifyStale(ref cluster.Ref, r Request, protected v1alpha1.ObjectSet) Outcome {
	live := r.Live[ref.ID()]
	prunes := r.App.Policy.Prune
	if r.isGoing() {
		prunes = r.App.DeletesObjects()
	}
	switch {
	case !prunes:
		return Outcome{Ref: ref, Action: Leave, Reason: PruneOff}
	case live.IsKnown && live.Owner != r.App.Key:
		return Outcome{Ref: ref, Action: Leave, Reason: NotOwned}
	case live.Marked, protected.Has(ref.ID()):
		return Outcome{Ref: ref, Action: Leave, Reason: Marked}
	case live.Essential:
		return Outcome{Ref: ref, Action: Leave, Reason: Essential}
	}
	switch next := o.nextOwner(o.self, ref); {
	case next == nil:
		return Outcome{Ref: ref, Action: Delete, Reason: Stale}
	case next.claim.Objects.Ignores(ref):
		return Outcome{Ref: ref, Action: Leave, Reason: NotAdopted, Other: next.Key}
	default:
		return Outcome{Ref: ref, Action: Move, Reason: HandOver, Other: next.Key}
	}
}
