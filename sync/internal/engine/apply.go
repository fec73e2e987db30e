package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
)

const (
	// stageTimeout is how long a stage of a set may wait for the one before it.
	stageTimeout    = time.Minute
	applyingMessage = "Reconciliation in progress"
)

// applying is what applying a set came to. It also holds after an error.
type applying struct {
	apply.Result
	attempted bool
	// wroteAhead is set if a status has been stored meanwhile.
	wroteAhead bool
	// held are the objects that force would recreate, and that wait for an approval.
	held map[cluster.Ref]decide.Live
	// tolerated pass with unknown fields. unknownFields are the warnings that have not been told.
	tolerated     apply.Tolerated
	unknownFields []string
	// published are the warnings of secret values in published fields that have not been told.
	published []string
	// secrets are the app's, with those of the objects that it has taken over.
	secrets *secrets
	// suspendedSpecs is nil if it is as it was.
	suspendedSpecs *v1alpha1.SuspendedSpecs
	// affected is nil unless a record has been stored. beforeDeleting, if set, does that for a prune.
	affected       *v1alpha1.Affected
	beforeDeleting func(going []cluster.Ref) (*v1alpha1.Affected, error)
	// inventory has the new objects too, and current only those of the set.
	inventory, current cluster.Inventory
	// undoes and deletesNothing tell the prune of a release what it is for.
	undoes, deletesNothing bool
	err                    error
	// unrepaired is why some unchanged objects could not be repaired. That stops no prune.
	unrepaired error
}

func (a applying) isComplete() bool { return a.attempted && a.err == nil }

// isUndecided reports whether an object waits for its owner to render the commit.
func (a applying) isUndecided() bool {
	return slices.ContainsFunc(a.Clashes, func(clash apply.Clash) bool { return clash.Undecided })
}

// apply applies a set stage by stage. Nothing of a stage is written unless all of its changed
// objects pass a dry run.
func (e *engine) apply(ctx context.Context, wc *workingCopy, j job, r result, claimed claim, approved sets.Set[string]) applying {
	done := applying{attempted: true, secrets: r.secrets, inventory: j.inventory, current: cluster.Inventory{}, held: map[cluster.Ref]decide.Live{}}
	var foundation []apply.Object
	j.applier.History = applyHistory(j, r.render.digest)
	for stage := range apply.StageCount {
		batch := j.applier.Prepare(ctx, r.render.set, stage)
		// A class that turns unhealthy later does not stop a stage that has nothing to do.
		if batch.NeedsRequests() && !j.app.IsRelease() {
			if done.err = apply.CheckFoundation(foundation); done.err != nil {
				return done
			}
		}
		if done.err = e.check(ctx, j, batch); done.err == nil {
			var held map[cluster.Ref]decide.Live
			held, done.err = e.holdRecreations(ctx, j, batch, approved)
			maps.Copy(done.held, held)
		}
		if done.err == nil {
			r.secrets = e.inheritSecrets(ctx, j, r, batch)
			done.secrets = r.secrets
			specs := r.withSuspendedSpecs(j, batch.SuspendedSpecs(false))
			affected := e.affectedAhead(ctx, j, r, batch.Planned())
			isNew := batch.WritesOutside(done.inventory) || *specs != r.suspendedSpecsAfter(j) || affected != nil
			done.suspendedSpecs, done.affected = specs, cmp.Or(affected, done.affected)
			r.apply.suspendedSpecs, r.apply.affected = specs, done.affected
			done.inventory, done.current = done.inventory.With(batch.Refs()...), done.current.With(batch.Refs()...)
			if r.inventory = done.inventory; isNew || e.writesUnrecorded(wc, r, batch) {
				done.wroteAhead, done.err = true, e.writeAhead(ctx, wc, j, r, claimed)
			}
		}
		if done.err == nil {
			done.err = e.write(ctx, j, batch)
		}
		if done.Result = j.applier.Finish(batch, done.Result); done.err != nil {
			return done
		}
		if stage.IsFoundation() {
			foundation = withholdHealth(j, done.Objects, nil)
		}
	}
	j.applier.Ledger.Retain(done.current)
	if done.unrepaired = done.Unrepaired(); done.MayLackChange() || j.app.IsRelease() {
		done.err = done.unrepaired
	}
	return done
}

// write tells the board first, so that no release starts on a part of the batch.
func (e *engine) write(ctx context.Context, j job, batch *apply.Batch) error {
	if batch.WritesOutside(nil) {
		e.Board.edit(j.app.Key, func(e *entry) { e.isWriting = true })
	}
	j.applier.Write(ctx, batch)
	return batch.Err()
}

// applyHistory is what the status says of the last apply. A release's objects are Helm's to change,
// so they always have had their manifests.
func applyHistory(j job, digest string) apply.History {
	status, last, stored := j.app.Status, j.app.Status.History.Latest(), j.app.Progress()
	isSameRender := last != nil && last.Digest == digest
	// Flux's digests are not Lockstep's.
	isSameInput := status.LastAppliedRevision == j.offer.Revision && status.ObservedGeneration == j.app.Generation() && len(j.app.ReferencesFor(app.Variables)) == 0
	isApplied := stored.Fingerprint == j.app.Fingerprint(digest) && stored.Health != "" ||
		j.app.Condition(meta.ReadyCondition).Status == metav1.ConditionTrue && (isSameRender || isSameInput)
	_, commit, _ := strings.Cut(j.offer.Revision, "sha1:")
	// A recreation that is held has not been applied.
	return apply.History{Commit: commit, IsApplied: isApplied && j.checkpoint.HeldSet == "" || j.app.IsRelease(), Left: j.checkpoint.LeftFields}
}

// leftAfter returns the checkpoint's LeftFields after an apply.
func (a applying) leftAfter(stored v1alpha1.ManifestVersions) v1alpha1.ManifestVersions {
	if !a.isComplete() || a.unrepaired != nil {
		return stored
	}
	return a.LeftVersions()
}

// check reads a batch's objects, has those decided that another app has, and makes the dry runs.
func (e *engine) check(ctx context.Context, j job, batch *apply.Batch) error {
	var decision decide.Decision
	if owners := j.applier.Read(ctx, batch); len(owners) > 0 {
		w, err := e.world(ctx, j.app)
		if err != nil {
			return err
		}
		decision = decide.Decide(w.World, decide.ForOwned(j.app, owners))
	}
	j.applier.DryRun(ctx, batch, decision)
	return batch.Err()
}

// holdRecreations takes out of a batch, and returns, what force may not recreate without an
// approval that it lacks. The prune asks for that, together with its own.
func (e *engine) holdRecreations(ctx context.Context, j job, batch *apply.Batch, approved sets.Set[string]) (map[cluster.Ref]decide.Live, error) {
	recreations := batch.Recreations()
	if len(recreations) == 0 {
		return nil, nil
	}
	w, err := e.world(ctx, j.app)
	if err != nil {
		return nil, err
	}
	request := pruneRequest(j, w, apply.Leftovers{}, recreations)
	if request.Live, err = j.applier.Weigh(ctx, decide.AtStake(w.World, request), request.Live); err != nil {
		return nil, err
	}
	request.Approvals.IDs = approved
	held := map[cluster.Ref]decide.Live{}
	for _, object := range decide.Decide(w.World, request).With(decide.Hold) {
		held[object.Ref] = recreations[object.Ref]
		batch.Hold(object.Ref)
	}
	return held, nil
}

// writeAhead stores the inventory before the objects that are new to it are written, so that
// no crash can leave one of them untracked. So it does with the record of secret values, with
// the specs of suspended objects, and with the affected apps of other sources.
func (e *engine) writeAhead(ctx context.Context, wc *workingCopy, j job, r result, claimed claim) error {
	r.outcome, r.resetsTimeouts = progress(applyingMessage, time.Time{}), true
	r.prune.isDue = claimed.hasToPrune(j.app, r.inventory)
	_, err := e.save(ctx, wc, j.app, nextStatus(e.saved(wc, j.app), j, r, e.Clock.Now()))
	return err
}

// writeAheadOfDeletions stores the apps of other sources that some deletions affect, if there are any.
func (e *engine) writeAheadOfDeletions(ctx context.Context, wc *workingCopy, j job, r result, claimed claim, going []cluster.Ref) (*v1alpha1.Affected, error) {
	planned := map[cluster.Ref]*unstructured.Unstructured{}
	for _, ref := range going {
		if _, isApp := j.app.Child(ref); !isApp {
			planned[ref] = nil
		}
	}
	if r.affected = e.affectedAhead(ctx, j, r, planned); r.affected == nil {
		return nil, nil
	}
	return r.affected, e.writeAhead(ctx, wc, j, r, claimed)
}

// outcome is that of an apply that has not got through.
func (a applying) outcome(applied *app.App, resetsTimeouts bool, now time.Time) outcome {
	err := cmp.Or(a.err, a.unrepaired)
	notYet, waits := errors.AsType[*apply.NotYetError](err)
	if !waits {
		return failure(meta.ReconciliationFailedReason, err)
	}
	deadline := waitStart(applied, meta.ReconciliationFailedReason, resetsTimeouts, now).Add(stageTimeout)
	if !now.Before(deadline) {
		return failure(meta.ReconciliationFailedReason, fmt.Errorf("timeout after %s %w", stageTimeout, notYet))
	}
	o := progress(applyingMessage+": "+notYet.Error(), deadline)
	o.retry = true // Discovery cannot be watched.
	return o
}

// isIntended is true of a write that a commit or a spec asked for, and false of a repair.
func isIntended(change apply.Change) bool { return !change.Repair }

func (a applying) resetsTimeouts() bool {
	return a.wroteAhead || slices.ContainsFunc(a.Changes, isIntended)
}
