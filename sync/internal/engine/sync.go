package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// A job is what every stage of one reconciliation is given. No stage changes it.
type job struct {
	app   *app.App
	offer source.Offer
	// chartRevision is the newest of a release's ChartRepository.
	chartRevision string
	// generatedChart is nil unless a release's chart is a generator's. upstream has the revisions of
	// the sources behind that, or behind the app's artifact.
	generatedChart *source.Offer
	upstream       source.Revisions
	// started is when the reconciliation began, and intervalAt when the app's present interval did.
	started, intervalAt time.Time
	isNewInterval       bool
	// inventory and checkpoint are from the app's status.
	inventory  cluster.Inventory
	checkpoint v1alpha1.Checkpoint
	// isUnreadable is set if they cannot be read, and so must stay as they are.
	isUnreadable bool
	// baseline is the stored one or, if no prune is unfinished, the app as it is.
	baseline v1alpha1.Baseline
	// rules are compiled from the spec, unless that is invalid.
	rules   health.Rules
	invalid *app.SpecError
	// inheritedDigest is that of the render which the app had when this process began, until its
	// health has been assessed and stored.
	inheritedDigest string
	// secretSpec is what the app's parent has put into the spec from its secrets.
	secretSpec app.SecretInput
	// isDryRun is set if it may write nothing.
	isDryRun bool
	// chain is the number of apps whose writes have led to this reconciliation.
	chain int
	// applier acts in the app's cluster, as the app's account. connect sets it.
	applier apply.Applier
}

// A result is what the stages came to. The status, the events and the metrics follow from it.
type result struct {
	outcome
	// revision is the one that the status will speak of, and origin the commit that an
	// artifact of that revision was made from.
	revision, origin string
	// artifact is the revision that Flux would name, if the first has come through a generator.
	artifact string
	render   rendering
	// inventory is nil if it is as it was.
	inventory cluster.Inventory
	// protected is nil if it is as it was.
	protected *v1alpha1.ObjectSet
	// affected are the apps of other sources that it waits for, and affectedEarlier those that lack an
	// earlier change. Each is nil if it is as it was.
	affected, affectedEarlier *v1alpha1.Affected
	apply                     applying
	prune                     pruning
	health                    assessment
	// resetsTimeouts gives objects their whole timeout again. A commit that leaves them alone
	// does not earn that, and neither does a repair.
	resetsTimeouts bool
	// staysBehind is set if revision is the one that it had, and not the offered one that it has had its turn at.
	staysBehind bool
	// leaving is set if its parent is about to delete the app.
	leaving bool
	// secrets says what to keep out of every message.
	secrets *secrets
	// release is zero for any other kind of app.
	release releasing
	// change and deleted sum up what has been written for this render, in this and earlier reconciliations.
	change  string
	deleted v1alpha1.Deleted
}

// resultAt begins the result of an offer.
func resultAt(offer source.Offer) result {
	r := result{revision: offer.Revision, origin: offer.OriginRevision}
	if offer.View.Result != nil {
		r.artifact = offer.Generated.Stored.Revision
	}
	return r
}

// named is the revision that Flux's fields, messages and events have.
func (r result) named() string { return cmp.Or(r.artifact, r.revision) }

func (r result) changes() []apply.Change { return slices.Concat(r.apply.Changes, r.prune.changes) }

func (j job) inventoryAfter(r result) cluster.Inventory {
	if r.inventory == nil {
		return j.inventory
	}
	return r.inventory
}

// sync reconciles an app that is neither suspended nor deleted, and returns when to come back.
func (e *engine) sync(ctx context.Context, wc *workingCopy, a *app.App) (time.Time, error) {
	if err := wc.AddFinalizer(ctx); err != nil {
		return time.Time{}, err
	}
	c := e.cacheOf(a)
	defer e.stopWriting(a.Key)
	j, err := e.begin(ctx, a, c)
	defer e.Board.beginTurn(a.Key, j.offer.Revision, j.started)()
	r := result{outcome: stall(meta.ReconciliationFailedReason, err), revision: j.offer.Revision}
	if err == nil {
		r = e.run(ctx, wc, j, c)
	}
	if ctx.Err() != nil {
		// Lockstep is stopping or the app was suspended, which says nothing about the commit.
		return time.Time{}, nil
	}

	if r.phase != deferred {
		if a.IsRelease() {
			r.revision = e.revisionToStore(wc, j, r, c)
		}
		if err := e.report(ctx, wc, j, r, c); err != nil {
			return time.Time{}, err
		}
	}
	if r.apply.attempted {
		e.claim(a, c, c.claim.confirmed(a, r, wc.Version()))
	}
	if r.phase != deferred || r.leaving {
		turn := Turn{Revision: j.offer.Revision, Leaving: r.leaving, Writes: c.writes.Writes, ChartRevision: j.chartRevision, Upstream: j.upstream, snapshot: j.offer.ID(), referenceNews: c.referenceNews}
		turn.hasWritten, turn.HasFrozenChart = c.release.hasWritten() && !r.release.IsOutdated, r.release.HasFrozenChart
		turn.isAtWork = r.phase == progressing || r.phase == blocked || r.health.own.status == metav1.ConditionUnknown
		if r.revision != j.offer.Revision {
			turn.StaysAt = r.revision
		}
		e.Board.publish(a, wc.Version(), turn, c.render.cache.Inputs())
		e.wakeInTurn(e.Board.takeFollowers(a.Key)...)
	}
	if c.target != nil {
		c.target.watches.Retain(a.Key, j.inventoryAfter(r).Scopes().Union(c.health.scopes()).Insert(c.release.scopes()...))
	}
	c.schedule = c.schedule.after(r.outcome, a.Policy.RetryInterval, e.Clock.Now())
	return kube.Earliest(c.schedule.next(), r.wakeAt, r.apply.RepairAt), nil
}

const damagedStoreRetry = 2 * time.Second

// run takes an app through the stages, as far as it gets.
func (e *engine) run(ctx context.Context, wc *workingCopy, j job, c *appCache) result {
	r := resultAt(j.offer)
	if e.isLeaving(ctx, j.app) {
		return result{leaving: true}
	}
	if j.invalid != nil {
		r.render, r.outcome = unrendered(j, j.invalid), stall(j.invalid.Reason, j.invalid)
		e.claim(j.app, c, c.claim.broken(j, r.render, c.secrets, false))
		return r
	}
	var err error
	if j.applier, err = e.connect(ctx, j.app, c); err != nil {
		// A dependency may be about to create the cluster, and its kubeconfig.
		unmet := e.unmetDependency(ctx, j.app, r.revision)
		r.render, r.outcome = unrendered(j, err), cmp.Or(unmet.outcome(), failure(meta.ReconciliationFailedReason, err))
		e.claim(j.app, c, c.claim.broken(j, r.render, c.secrets, unmet != nil))
		return r
	}

	if j.offer.Availability != source.Available {
		r.outcome = awaitSource(j.app, j.offer)
	} else if deadline, must := e.awaitsParent(ctx, j, c.schedule.snapshotAt); must || e.awaitsWriters(ctx, j, deadline) {
		return result{outcome: outcome{phase: deferred, wakeAt: deadline}}
	} else if j.app.IsRelease() {
		r = e.install(ctx, wc, j, c)
	} else {
		r = e.deploy(ctx, wc, j, c)
	}
	if r.render.err != nil && j.offer.Files != nil && j.offer.Files.IsDamaged() {
		// That is no fault of the commit, and the source's next poll fetches it again.
		return result{outcome: outcome{phase: deferred, wakeAt: e.Clock.Now().Add(damagedStoreRetry)}}
	}
	r.resetsTimeouts = r.resetsTimeouts || c.resetsTimeouts

	switch {
	case j.app.IsRelease():
		r = e.assessRelease(ctx, j, r, c)
	case r.phase == succeeded:
		r.health = e.assess(ctx, j, r, c.health)
		r.outcome = afterApply(j, r, e.Clock.Now())
	default:
		// The references may be what is wrong, or what a dependency is about to change.
		c.references.isStale = true
		if r.phase != deferred {
			r.health = e.assessInventory(ctx, j, r, c.health)
		}
	}
	r = e.answerForAffected(ctx, j, r, c)
	r.wakeAt = kube.Earliest(r.wakeAt, r.health.wakeAt, r.health.live.wakeAt)
	return r
}

// deploy renders, applies and prunes. Its outcome is a success unless one of those failed or
// must wait.
func (e *engine) deploy(ctx context.Context, wc *workingCopy, j job, c *appCache) result {
	r := resultAt(j.offer)

	// Dependencies are looked at first, as they may apply the variables. But an app renders
	// and claims its objects whatever they say.
	unmet := e.unmetDependency(ctx, j.app, r.revision)
	r.render = e.renderCached(ctx, j, c)
	if r.secrets = c.secrets; r.render.err != nil {
		// A dependency can mend a render only through what the app refers to.
		e.claim(j.app, c, c.claim.broken(j, r.render, r.secrets, unmet != nil && len(j.app.References) > 0))
		r.outcome = cmp.Or(unmet.outcome(), r.render.outcome())
		if deadline := c.schedule.snapshotAt.Add(parentPatience); unmet == nil && e.awaitsReference(ctx, j, r.render.missingReference(), deadline) {
			r.outcome = outcome{phase: deferred, wakeAt: deadline}
		} else if late := e.Board.lateAncestor(e.Apps.Graph(ctx), e.Shard, j.app, j.offer); late != nil {
			e.Board.follow(late.Key, j.app.Key)
			r.outcome = outcome{phase: deferred, wakeAt: e.Clock.Now().Add(pollInterval)}
		}
		return r
	}
	e.claim(j.app, c, c.claim.rendered(j, r.render, r.secrets, unmet != nil))
	c.prune.origins = c.prune.origins.after(j, r.render.set)
	if r.protected = protectedAfter(j, r.render.set, j.inventory); unmet != nil && (!unmet.underWay || c.resetsTimeouts || !isReadyWith(j.app, r.render.set)) {
		r.outcome = unmet.outcome()
		return r
	} else if unmet != nil {
		// It stays at its revision, whose objects are the same and are still looked after.
		r.revision, r.origin, r.artifact = j.app.Status.LastAppliedRevision, j.app.Status.LastAppliedOriginRevision, j.app.Status.AppliedArtifact
		r.staysBehind, c.references.isStale = r.revision != j.offer.Revision, true
	}

	r.apply = e.applyChecked(ctx, wc, j, r, c)
	e.awaitCache(ctx, j, r.apply.Changes)
	r.protected, c.prune = protectedAfter(j, r.render.set, r.apply.inventory), c.prune.spending(r.apply.Changes)
	r.inventory, r.resetsTimeouts = r.apply.inventory, c.resetsTimeouts || r.apply.resetsTimeouts()
	if !r.apply.isUndecided() {
		e.claim(j.app, c, c.claim.contesting(j.applier.Ledger.Contested(), r.apply.err == nil))
	}
	if r.apply.err != nil {
		r.prune.isDue = c.claim.hasToPrune(j.app, r.inventory)
		r.outcome = r.apply.outcome(j.app, r.resetsTimeouts, e.Clock.Now())
		return r
	}

	applied := r.apply
	applied.beforeDeleting = func(going []cluster.Ref) (*v1alpha1.Affected, error) {
		return e.writeAheadOfDeletions(ctx, wc, j, r, c.claim, going)
	}
	r.prune, c.prune = e.prune(ctx, j, applied, c.references, c.prune)
	r.resetsTimeouts = r.resetsTimeouts || len(r.prune.changes) > 0
	r.inventory, r.outcome = r.prune.inventory, outcome{phase: succeeded}
	if r.prune.err != nil {
		r.outcome = failure(meta.PruneFailedReason, r.prune.err)
	} else if r.apply.unrepaired != nil {
		r.outcome = r.apply.outcome(j.app, r.resetsTimeouts, e.Clock.Now())
	}
	return r
}

// report stores the status of a result, and tells of what is new.
func (e *engine) report(ctx context.Context, wc *workingCopy, j job, r result, c *appCache) error {
	r.secrets, r.resetsTimeouts = c.secrets, r.resetsTimeouts || c.resetsTimeouts
	// What was written counts even if the status cannot be stored.
	c.resetsTimeouts = r.resetsTimeouts
	c.writes = c.writes.with(j.app.Fingerprint(r.render.digest), r.changes(), r.secrets, e.Clock.Now())
	c.writes.deleted = c.writes.deleted.And(r.summarizeDeleted())
	r.change, r.deleted = c.writes.Summary, c.writes.deleted
	e.Board.noteWrites(j.app.Key, j.offer.Revision, c.writes.Writes)
	if r.prune.isDecided {
		c.prune.waitingSince = r.stillWaitingSince()
	}
	e.emit(ctx, j.app, r, append(eventsOfWrites(r), r.release.notices...))
	e.recordRepairs(j.app, r)

	// The working copy may have been saved since the job began, in the middle of the apply.
	status := nextStatus(e.saved(wc, j.app), j, r, e.Clock.Now())
	status.LastHandledReconcileAt = c.schedule.requestedAt
	after, err := e.save(ctx, wc, j.app, status)
	if count(after, r); err != nil {
		return err
	}
	e.emit(ctx, after, r, eventsOfStatus(j.app, after, r))
	c.affected.isUnstored, c.affectedEarlier.isUnstored = false, false
	if c.resetsTimeouts = false; r.health.tolerated != nil {
		c.inheritedDigest = ""
	}
	e.remind(after, r)
	return nil
}
