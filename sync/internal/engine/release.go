package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// releaseCache is what one reconciliation of a release leaves for the next.
type releaseCache struct {
	installation Installation
	// action is nil unless one is under way.
	action *runningAction
	// passed is the last revision at which the release had nothing to do. Its status may have an older one.
	passed string
}

func (c releaseCache) isActing() bool { return c.action != nil }

// hasWritten reports whether an action is under way, and has come as far as its wait for health.
func (c releaseCache) hasWritten() bool { return c.isActing() && !c.action.deadline.IsZero() }

func (c releaseCache) scopes() []cluster.Scope {
	if c.installation == nil {
		return nil
	}
	return c.installation.Scopes()
}

// releasing is what a reconciliation of a release has come to, besides what any app's does.
type releasing struct {
	Step
	progress actionProgress
	notices  []notice
	// isTold is set if the installation's own events tell of the outcome.
	isTold bool
}

// install is deploy for a release. It starts the action that is due, or does what one has paused for.
func (e *engine) install(ctx context.Context, wc *workingCopy, j job, c *appCache) result {
	unmet := e.unmetDependency(ctx, j.app, j.offer.Revision)
	if !c.release.isActing() && e.isHalfWritten(ctx, j) {
		return result{}
	}
	r := e.nextStep(ctx, j, c, unmet != nil)
	step := r.release.Step
	if j.inventory = j.inventory.With(step.Inherited...); len(step.Inherited) > 0 {
		r.inventory, j.baseline.Objects = j.inventory, len(j.inventory)
	}
	if step.State == Waiting || r.render.err != nil {
		return e.withoutObjects(ctx, j, r, c, unmet)
	}

	isDue := step.Action != nil && !c.release.isActing()
	if step.Undoes {
		// The others must not take the objects that were asked for to have left.
		e.claim(j.app, c, c.claim.broken(j, rendering{err: errors.New(step.Message), permanent: step.StalledReason != "", digest: step.Digest}, r.secrets, false))
	} else {
		e.claim(j.app, c, c.claim.rendered(j, r.render, r.secrets, isDue && unmet != nil))
	}
	r.protected = protectedOfRelease(j, r, nil)
	switch {
	case isDue && j.app.Suspended:
		// It is reconciled only to see the last action to its end.
		if step.State == Acting {
			r.message = "Suspended before this step: " + r.message
		}
	case isDue && unmet != nil && !step.Undoes:
		r.outcome = unmet.outcome()
	case isDue:
		r = e.start(ctx, wc, j, r, c)
	case r.release.progress.pause == forDeletion:
		r = e.removeObjects(ctx, j, r, c)
	case r.release.progress.pause == forHealth, step.Action == nil && (step.State == Released || step.Undoes):
		r = e.lookAfter(ctx, wc, j, r, c)
	case step.Action == nil:
		// A failed revision may have left objects of its own, and nothing goes until another succeeds.
		r.inventory = e.survey(ctx, j, r).inventory
	}
	return r
}

// nextStep asks the installation, after it has heard of an action's end.
func (e *engine) nextStep(ctx context.Context, j job, c *appCache, isBlocked bool) result {
	progress := c.release.action.takeProgress()
	if progress.hasEnded {
		c.release.installation.Finish(maskNames(progress.err, c.secrets))
		c.release.action = nil
	}
	r := result{revision: j.offer.Revision, release: releasing{progress: progress}, resetsTimeouts: progress.hasJustPaused}
	r.apply.Changes = progress.changes

	ctx, cancel := context.WithTimeout(ctx, j.app.Policy.Timeout)
	defer cancel()
	defer kube.ReleaseWorkerIfSlow(ctx)()
	situation := Situation{
		App: j.app, Revision: j.offer.Revision, Client: j.applier.Client, Watches: j.applier.Watches, Now: e.Clock.Now(),
		IsNewInterval: j.isNewInterval, IsBlocked: isBlocked, ReadOnly: e.Observe || j.isDryRun, GeneratedChart: j.generatedChart,
	}
	var assumed bool
	if !j.app.IsDeleted() {
		var err error
		// An action goes on with the values that it has.
		if c.references, err = e.readReferences(ctx, j.app, c.references); err != nil && !c.release.isActing() {
			r.render, r.release.State, r.outcome, r.secrets = unrendered(j, err), Unreleasable, failure(meta.ReconciliationFailedReason, err), c.secrets
			if r.render.missingReference() != (cluster.Ref{}) {
				r.reason = ValuesErrorReason
			}
			return r
		}
		situation.Inputs = e.inputs(ctx, j, nil, c.references)
		assumed = e.markSecretInputs(ctx, j, c.references, &situation.Inputs)
	}
	step := c.release.installation.Next(ctx, situation)
	r.release.Step, r.release.notices, r.outcome = step, noticesOf(step.Events), outcomeOf(step.Standing)
	r.release.isTold = step.State == Released || step.State == ActionFailed
	r.render, c.render = e.setOfRelease(j, step, c.render, assumed)
	if r.render.set != nil {
		c.secrets = newSecrets(j, c.render.trace)
		e.shareRecord(j, c.secrets)
	} else if r.render.err != nil && step.State != Unreleasable {
		r.outcome, r.release.isTold = r.render.outcome(), false
	}
	r.secrets = c.secrets
	return r
}

func outcomeOf(s Standing) outcome {
	o := outcome{phase: failed, reason: s.Reason, message: s.Message, stalledReason: s.StalledReason, retry: s.Retry, wakeAt: s.WakeAt}
	switch {
	case s.StalledReason != "":
		o.phase = stalled
	case s.State == Released:
		o.phase = succeeded
	case s.Reason == v1alpha1.AwaitingResumeReason:
		o.phase = progressing
	case s.State == Waiting, s.State == Acting:
		o.phase, o.reason = progressing, meta.ProgressingReason
	}
	return o
}

func noticesOf(events []Event) (notices []notice) {
	for _, event := range events {
		n := notice{severity: info, reason: event.Reason, message: event.Message}
		if event.IsFailure {
			n.severity = fault
		} else if event.IsWarning {
			n.severity = warning
		}
		notices = append(notices, n)
	}
	return notices
}

// setOfRelease makes a set of a step's objects, unless the cache has it.
func (e *engine) setOfRelease(j job, step Step, last renderCache, assumed bool) (rendering, renderCache) {
	switch {
	case step.State == Unreleasable:
		return rendering{err: errors.New(step.Message), permanent: !step.Retry, digest: step.Digest}, last
	case step.Objects == nil:
		return rendering{digest: step.Digest}, last
	case step.Objects != last.result || last.set == nil || assumed != last.trace.assumed:
		set, err := apply.NewSet(j.app, step.Objects.Objects, e.Apply)
		if err != nil {
			err = errors.New(redact.Names(traceOf(j.app, step.Objects.Objects, nil).names).Hide(err.Error()))
			return rendering{err: err, permanent: true, digest: step.Digest}, last
		}
		last = renderCache{result: step.Objects, set: set, trace: traceOf(j.app, step.Objects.Objects, set.Objects)}
		last.trace.assumed = assumed
	}
	return rendering{set: last.set, trace: last.trace, inputs: kustomize.Inputs{}, digest: step.Digest}, last
}

// withoutObjects is for a release that cannot say what it is to have.
func (e *engine) withoutObjects(ctx context.Context, j job, r result, c *appCache, unmet *unmet) result {
	if r.render.err == nil {
		if j.app.Condition(meta.ReadyCondition).Status != "" && r.release.Reason == "" {
			// Its chart is about to come, and most likely is as it was.
			r.phase = deferred
		} else {
			e.claim(j.app, c, c.claim.broken(j, rendering{err: errors.New(r.message), digest: r.render.digest}, r.secrets, false))
		}
		return r
	}
	if c.release.isActing() {
		c.release.action.resume(r.render.err)
	}
	c.references.isStale = true
	e.claim(j.app, c, c.claim.broken(j, r.render, r.secrets, unmet != nil))
	r.outcome = cmp.Or(unmet.outcome(), r.outcome)
	if deadline := c.schedule.snapshotAt.Add(parentPatience); unmet == nil && e.awaitsReference(ctx, j, r.render.missingReference(), deadline) {
		r.outcome = outcome{phase: deferred, wakeAt: deadline}
	}
	return r
}

// surveyed is what is known of a step's objects before an action writes them.
type surveyed struct {
	applying
	adopted []cluster.Ref
	taken   sets.Set[string]
}

// survey has the objects decided that other apps have, and writes nothing. It ignores what the API
// server refuses, since a hook may be about to change that.
func (e *engine) survey(ctx context.Context, j job, r result) surveyed {
	s := surveyed{applying: applying{inventory: j.inventory, secrets: r.secrets}, taken: sets.New[string]()}
	j.applier.Drift = app.IgnoreDrift
	for stage := range apply.StageCount {
		batch := j.applier.Prepare(ctx, r.render.set, stage)
		_ = e.check(ctx, j, batch)
		for _, taken := range batch.Takeovers(j.app.Key) {
			s.taken.Insert(taken.Ref.ID())
		}
		s.suspendedSpecs = r.withSuspendedSpecs(j, batch.SuspendedSpecs(true))
		r.apply.suspendedSpecs = s.suspendedSpecs
		s.secrets = e.inheritSecrets(ctx, j, r, batch)
		r.secrets = s.secrets
		s.inventory, s.adopted = s.inventory.With(batch.Located()...), append(s.adopted, batch.Adopted()...)
		s.Result = j.applier.Finish(batch, s.Result)
	}
	return s
}

// start starts a step's action, unless something must come first.
func (e *engine) start(ctx context.Context, wc *workingCopy, j job, r result, c *appCache) result {
	step, action := r.release.Step, &runningAction{skipped: sets.New[string]()}
	if wait, must := e.awaitsOthers(ctx, j, step, c); must {
		r.outcome, r.release.isTold = wait, false
		return r
	}
	if step.Action.Removes && !step.Undoes {
		if r = e.clearUninstall(ctx, j, r, c); r.prune.blocker != nil || r.prune.err != nil {
			return r
		}
	}
	if step.Action.Writes {
		found := e.survey(ctx, j, r)
		if r.apply.Clashes = found.Clashes; found.isUndecided() {
			r.outcome = progress("Waiting to learn what may be taken over at "+j.offer.Revision, e.Clock.Now().Add(pollInterval))
			return r
		}
		for _, clash := range found.Clashes {
			action.skipped.Insert(clash.Ref.ID())
		}
		action.taken, c.secrets, r.secrets = found.taken, found.secrets, found.secrets
		r.inventory, r.apply.suspendedSpecs = found.inventory.With(step.CRDs...), found.suspendedSpecs
		r.protected = protectedOfRelease(j, r, found.adopted)
		if err := e.writeAhead(ctx, wc, j, r, c.claim); err != nil {
			r.outcome = failure(meta.ReconciliationFailedReason, err)
			return r
		}
	}
	action.isSensitive = r.secrets != nil && (r.secrets.hasInputs || slices.ContainsFunc(r.render.set.Objects.Refs(), r.secrets.touched))
	c.release.action = e.startAction(ctx, j, step.Action, action)
	return r
}

// awaitsOthers keeps an action from starting while a commit's other changes to the release are
// on their way, and while another HelmRelease has it.
func (e *engine) awaitsOthers(ctx context.Context, j job, step Step, c *appCache) (_ outcome, must bool) {
	if step.Rival != (app.Key{}) {
		if w, err := e.world(ctx, j.app); err != nil || !decide.Leaving(w.World).Has(step.Rival) {
			return failure(meta.ReconciliationFailedReason, fmt.Errorf("%s has the same release name and namespaces; set another spec.releaseName", step.Rival.Ref())), true
		}
	}
	deadline := c.schedule.snapshotAt.Add(j.app.Policy.Timeout)
	if j.started.After(deadline) || step.Undoes {
		return outcome{}, false
	}
	for _, first := range e.inputWriters(ctx, j.app) {
		// One that has written all it has, or has failed, brings nothing more.
		if !first.Suspended && first.Source == j.app.Source && !first.IsRelease() && e.isAboutToApply(ctx, first, j.offer.Revision) {
			e.Board.follow(first.Key, j.app.Key)
			return progress("Waiting for "+first.Ref().String()+" to apply "+j.offer.Revision, deadline), true
		}
	}
	return outcome{}, false
}

// lookAfter is for objects that Helm has written: it reads their health, minds their drift, and
// prunes what the release has dropped.
func (e *engine) lookAfter(ctx context.Context, wc *workingCopy, j job, r result, c *appCache) result {
	step, written := r.release.Step, r.apply.Changes
	if step.State != Released {
		j.applier.Drift = app.IgnoreDrift
	}
	r.apply = e.apply(ctx, wc, j, r, c.claim, nil)
	r.apply.Changes = append(written, r.apply.Changes...)
	e.awaitCache(ctx, j, r.apply.Changes)
	r.inventory, r.secrets, c.secrets = r.apply.inventory, r.apply.secrets, r.apply.secrets
	r.resetsTimeouts = r.resetsTimeouts || r.apply.resetsTimeouts()
	if !r.apply.isUndecided() && !step.Undoes {
		e.claim(j.app, c, c.claim.contesting(j.applier.Ledger.Contested(), r.apply.err == nil))
	}
	if r.apply.err != nil {
		r.outcome, r.release.isTold = r.apply.outcome(j.app, r.resetsTimeouts, e.Clock.Now()), false
		return r
	}
	if step.State == Released {
		r.release.notices = append(r.release.notices, noticesOf(c.release.installation.NoteDrift(describeDrift(r)))...)
	}
	applied := r.apply
	applied.current, applied.undoes = applied.current.With(keptCRDs(j, r)...), step.Undoes
	return e.pruneRelease(ctx, j, r, applied, c)
}

func (e *engine) pruneRelease(ctx context.Context, j job, r result, applied applying, c *appCache) result {
	// The guard weighs a loss against the objects that could be lost.
	if j.checkpoint.Baseline == nil {
		j.baseline.Objects = max(0, j.baseline.Objects-len(keptCRDs(j, r)))
	}
	if r.protected != nil && r.release.State != Released {
		j.checkpoint.Protected = *r.protected
	}
	r.prune, c.prune = e.prune(ctx, j, applied, c.references, c.prune)
	r.resetsTimeouts = r.resetsTimeouts || len(r.prune.changes) > 0
	if r.prune.inventory != nil {
		r.inventory = r.prune.inventory
	}
	if r.wakeAt = kube.Earliest(r.wakeAt, r.prune.wakeAt); r.prune.err != nil {
		r.outcome, r.release.isTold = failure(meta.PruneFailedReason, r.prune.err), false
	}
	return r
}

func describeDrift(r result) (drifted, repaired []string) {
	for _, ref := range r.apply.Drifted {
		drifted = append(drifted, r.secrets.Hide(ref.String()))
	}
	for _, change := range r.apply.Changes {
		if change.Repair {
			repaired = append(repaired, r.secrets.Hide(change.String()))
		}
	}
	return drifted, repaired
}

// keptCRDs are those of the inventory that came from the chart's folder crds. In an inventory of
// Flux's, that is each one which the manifest lacks.
func keptCRDs(j job, r result) (refs []cluster.Ref) {
	isInherited := j.checkpoint.Progress.Fingerprint == ""
	for id, ref := range j.inventoryAfter(r) {
		isRendered := r.render.set != nil && r.render.set.Objects.Has(ref)
		if decide.IsDefinition(ref) && !isRendered && (isInherited || j.checkpoint.Protected.Has(id) || slices.Contains(r.release.CRDs, ref)) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// protectedOfRelease returns what no prune of a release deletes: the CRDs of the folder crds and,
// until an attempt succeeds, the objects that were there before it. A remediation would take those
// for its own.
func protectedOfRelease(j job, r result, adopted []cluster.Ref) *v1alpha1.ObjectSet {
	var ids []string
	for _, ref := range append(keptCRDs(j, r), adopted...) {
		ids = append(ids, ref.ID())
	}
	for id := range j.inventoryAfter(r) {
		if r.release.State != Released && j.checkpoint.Protected.Has(id) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return new(v1alpha1.NewObjectSet(slices.Compact(ids)...))
}
