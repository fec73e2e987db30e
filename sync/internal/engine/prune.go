package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/acl"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// discoveryInterval is how soon to look whether a kind is served again, which no watch tells. The
// pause grows with the wait.
const discoveryInterval = 10 * time.Second

// pruning is what became of the objects that an app no longer renders.
type pruning struct {
	// isDue is set if there are objects to delete, and isDecided once they have been looked at.
	isDue, isDecided bool
	inventory        cluster.Inventory
	changes          []apply.Change
	// essential are the objects that stay because Lockstep needs them.
	essential   []cluster.Ref
	terminating apply.Terminating

	// isAllowed and moving go into the claim.
	isAllowed bool
	moving    sets.Set[string]
	// blocker is nil if the prune is finished.
	blocker  *decide.Blocker
	baseline v1alpha1.Baseline
	hold     v1alpha1.Hold
	// waitingSince is when this revision's prune began to wait, if it does.
	waitingSince time.Time
	// spent is zero if the checkpoint's trailers stay as they are.
	spent v1alpha1.Trailers
	// deleted has the objects of the changes, each followed by those that go with it.
	deleted []cluster.Ref
	// affected is nil unless a record has been stored for them.
	affected *v1alpha1.Affected
	// trailers is what the decision knew of them, or nil.
	trailers *historyAnswer[[]decide.Trailer]
	// hide masks the secrets of other apps.
	hide func(string) string

	wakeAt time.Time
	err    error
}

type pruneCache struct {
	// approved are the IDs that people have allowed the present prune to delete.
	approved sets.Set[string]
	// trailers is the search of this snapshot's history, and readCommits are all that such searches
	// have found for the present prune.
	trailers    *trailerRead
	readCommits []string
	origins     originCache
	// marks is the search of this snapshot's history for marks.
	marks        *marksRead
	waitingSince time.Time
}

// prune deletes the objects of the inventory that are not among the applied ones, as far as
// [decide.Decide] allows.
func (e *engine) prune(ctx context.Context, j job, applied applying, refs references, last pruneCache) (pruning, pruneCache) {
	p := pruning{isDecided: true, baseline: j.baseline, waitingSince: kube.Earliest(last.waitingSince, j.started)}
	leftovers := findLeftovers(ctx, j, applied.inventory, applied.current)
	p.inventory, p.terminating = applied.inventory.Without(leftovers.Gone...).With(leftovers.Stale...), leftovers.Terminating
	decision := decide.Decision{Allowed: true}
	next := last
	if len(leftovers.Stale)+len(applied.held) > 0 {
		w, err := e.world(ctx, j.app)
		if err != nil {
			return pruning{isDue: true, inventory: p.inventory, err: err}, last
		}
		request := pruneRequest(j, w, leftovers, applied.held)
		request.Undoes = applied.undoes
		request.WaitingSince = p.waitingSince
		request.Approvals, p.trailers = last.approvals(j)
		request, next.marks = e.heedSkippedMarks(ctx, j, refs, request, last.marks)
		stakes := decide.AtStake(w.World, request)
		if request.Live, err = j.applier.Weigh(ctx, stakes, request.Live); err == nil {
			request, next.origins, err = e.findManifests(ctx, j, refs, stakes, request, last.origins)
		}
		if err != nil {
			return pruning{isDue: true, inventory: p.inventory, err: err}, next
		}
		for _, trailer := range request.Approvals.Trailers {
			if !slices.Contains(next.readCommits, trailer.Commit) {
				next.readCommits = append(slices.Clip(next.readCommits), trailer.Commit)
			}
		}
		decision = decide.Decide(w.World, request)
		p.hide = w.hideFor(j.app)
		e.Board.passWaivers(j.app, w, decision)
		if applied.deletesNothing {
			return e.concludeWithoutDeleting(ctx, j, refs, decision, p, next)
		}
		if applied.beforeDeleting != nil && len(decision.Deletions) > 0 {
			if p.affected, p.err = applied.beforeDeleting(decide.All(decision.Deletions)); p.err != nil {
				return e.concludePrune(ctx, j, refs, p, next)
			}
		}
		p = e.delete(ctx, j, decision, p)
	}
	p.inventory = p.inventory.With(slices.Collect(maps.Keys(p.terminating))...)

	p.hold, p.isAllowed, p.moving = decision.Hold, decision.Allowed, sets.New[string]()
	for id, object := range decision.Objects {
		if object.Other != (app.Key{}) {
			p.moving.Insert(id)
		}
	}
	next.approved = decision.Approved
	return e.concludePrune(ctx, j, refs, p, next)
}

// concludeWithoutDeleting is for an uninstall, which must know that all may go before it runs a
// hook. If so, the prune stays due, and keeps its approvals.
func (e *engine) concludeWithoutDeleting(ctx context.Context, j job, refs references, decision decide.Decision, p pruning, c pruneCache) (pruning, pruneCache) {
	p.inventory, c.approved = nil, decision.Approved
	if p.blocker, p.hold = decision.Blocker, decision.Hold; p.blocker == nil {
		p.isDue, p.isDecided = true, false
		return p, c
	}
	return e.concludePrune(ctx, j, refs, p, c)
}

// concludePrune forgets what a finished prune has learnt, and starts what an unfinished one waits for.
func (e *engine) concludePrune(ctx context.Context, j job, refs references, p pruning, c pruneCache) (pruning, pruneCache) {
	if p.err != nil {
		p.isDue, p.isDecided = true, false
		return p, c
	}
	if p.blocker == nil {
		return p.spendTrailers(j, c), pruneCache{origins: originCache{last: c.origins.last}, waitingSince: c.waitingSince}
	}
	p.baseline.AwaitedResume = p.baseline.AwaitedResume || len(p.blocker.Suspended) > 0
	c.trailers = e.readTrailers(ctx, j, refs, p.blocker, c.trailers)
	p.wakeAt = kube.Earliest(p.wakeAt, p.blocker.Deadline)
	if p.blocker.Action == decide.Hold || p.blocker.Reason == decide.AwaitingTrailers {
		p.wakeAt = kube.Earliest(p.wakeAt, c.trailers.nextAttempt())
	}
	if p.blocker.Reason == decide.AwaitingHistory {
		p.wakeAt = kube.Earliest(p.wakeAt, c.origins.baseline.nextAttempt(), c.marks.nextAttempt())
	}
	return p.spendTrailers(j, c), c
}

// findLeftovers asks the cluster about the stale objects only if the app may delete them.
func findLeftovers(ctx context.Context, j job, inventory, current cluster.Inventory) apply.Leftovers {
	var stale []cluster.Ref
	for id, ref := range inventory {
		if _, isCurrent := current[id]; !isCurrent {
			stale = append(stale, ref)
		}
	}
	if slices.SortFunc(stale, cluster.ApplyOrder); len(stale) == 0 || !j.app.Policy.Prune && !j.app.IsDeleted() {
		return apply.Leftovers{Stale: stale}
	}
	found := j.applier.Inspect(ctx, stale)
	if misnamed := slices.DeleteFunc(found.Misnamed, inventory.Has); len(misnamed) > 0 {
		return findLeftovers(ctx, j, inventory.With(misnamed...), current)
	}
	return found
}

// pruneRequest gathers what the watches know of the objects that would be deleted, and of those of
// the child apps among them.
func pruneRequest(j job, w world, leftovers apply.Leftovers, recreations map[cluster.Ref]decide.Live) decide.Request {
	request := decide.Request{
		App: j.app, Stale: leftovers.Stale, Recreated: slices.SortedFunc(maps.Keys(recreations), cluster.ApplyOrder),
		Live: map[string]decide.Live{}, Baseline: j.baseline, Waivers: w.waivers,
		SourceGone:    j.offer.Availability == source.NotFound || j.invalid != nil && j.invalid.Reason == acl.AccessDeniedReason,
		SourceFailing: j.offer.Availability == source.Failing,
	}
	goingChildren := func(a *app.App) []app.Key {
		if a == j.app {
			return a.ChildrenAmong(leftovers.Stale)
		}
		return app.Children(a)
	}
	for key := range w.graph.Walk(j.app, goingChildren) {
		child := w.graph(key)
		if child == nil || child.Remote {
			continue
		}
		for _, ref := range child.Objects() {
			// Each kind's watches see only what has that kind's labels.
			if seen, presence := w.watchesOf(key).Lookup(cluster.Owned(ref.GVK), ref); presence != cluster.Unknown {
				request.Live[ref.ID()] = decide.LiveOf(seen)
			}
		}
	}
	maps.Copy(request.Live, leftovers.Live)
	for ref, facts := range recreations {
		request.Live[ref.ID()] = facts
	}
	return request
}

// delete carries a decision out.
func (e *engine) delete(ctx context.Context, j job, decision decide.Decision, p pruning) pruning {
	var left, refs []cluster.Ref
	for _, object := range decision.With(decide.Leave) {
		if left = append(left, object.Ref); object.Reason == decide.Essential {
			p.essential = append(p.essential, object.Ref)
		}
		j.applier.Watches.Forget(object.Ref)
	}
	for _, d := range decision.Deletions {
		refs = append(refs, d.Ref)
	}
	done, err := j.applier.Delete(ctx, refs, e.withChildrensClocks(ctx, j.app, p.terminating), j.app.Policy.Timeout)
	p.inventory = p.inventory.Without(append(left, done.Gone...)...)
	p.blocker, p.changes, p.terminating, p.err = decision.Blocker, done.Changes, done.Terminating, err
	e.awaitCacheOfDeletions(ctx, j, done.Changes)
	for _, change := range done.Changes {
		p.deleted = append(p.deleted, change.Ref)
		if i := slices.IndexFunc(decision.Deletions, func(d decide.Deletion) bool { return d.ID() == change.Ref.ID() }); i >= 0 {
			p.deleted = append(p.deleted, decision.Deletions[i].Takes...)
		}
		if decision.Approved.Has(change.Ref.ID()) {
			p.baseline.Objects-- // An approved object must not count towards the size that the rest is measured by.
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(decision.Objects)), func(o decide.Outcome) bool { return o.Reason == decide.KindNotServed }) {
		p.wakeAt = e.Clock.Now().Add(max(discoveryInterval, min(e.Clock.Since(p.waitingSince)/4, j.app.Policy.RetryInterval)))
	}
	if recreated := decision.With(decide.Apply); len(recreated) > 0 {
		// It is approved now, and the next reconciliation recreates it.
		p.wakeAt = e.Clock.Now()
		p.blocker = cmp.Or(p.blocker, &decide.Blocker{Action: decide.Wait, Reason: decide.AwaitingDeletion, Why: recreated[0].Ref.String() + " is about to be recreated"})
	}
	if !done.Until.IsZero() && (p.blocker == nil || p.blocker.Action == decide.Move) {
		waiting := slices.DeleteFunc(decision.Deletions, func(d decide.Deletion) bool { return !p.inventory.Has(d.Ref) })
		p.blocker = &decide.Blocker{Action: decide.Wait, Reason: decide.AwaitingDeletion, Why: done.Awaited.String() + " is terminating", Deletions: waiting}
		p.wakeAt = kube.Earliest(p.wakeAt, done.Until, e.Clock.Now().Add(pollInterval))
	}
	return p
}

// stillWaitingSince is when the prune began to wait, for the next reconciliation. It is zero
// unless something that is under way was awaited.
func (r result) stillWaitingSince() time.Time {
	if b := r.prune.blocker; b != nil && (b.Action == decide.Wait && b.Reason != decide.AwaitingResume || b.TimedOut) || r.apply.isUndecided() {
		return r.prune.waitingSince
	}
	return time.Time{}
}

// spending ends the approvals of the objects that have been recreated.
func (c pruneCache) spending(changes []apply.Change) pruneCache {
	for _, change := range changes {
		if change.Action != apply.Deleted && c.approved.Has(change.Ref.ID()) {
			c.approved = c.approved.Clone().Delete(change.Ref.ID())
		}
	}
	return c
}

// protectedAfter returns the objects of an inventory that only the checkpoint protects: their last
// manifest has a mark against pruning, which is not known to have reached the cluster.
func protectedAfter(j job, set *apply.Set, inventory cluster.Inventory) *v1alpha1.ObjectSet {
	var ids []string
	for id, ref := range inventory {
		if set.Protected.Has(ref) && !j.applier.Ledger.IsSpared(id) || j.checkpoint.Protected.Has(id) && !set.Objects.Has(ref) {
			ids = append(ids, id)
		}
	}
	return new(v1alpha1.NewObjectSet(ids...))
}
