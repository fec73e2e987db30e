package engine

import (
	"context"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// An uninstall has three parts: the hooks before it, the deletions, and the hooks after it. Helm
// runs the hooks, and pauses in between for the prune that any app's objects go through.

// removalOf is what an uninstall puts to the prune.
func removalOf(j job, r result) applying {
	inventory := j.inventoryAfter(r)
	return applying{inventory: inventory, current: cluster.Inventory{}.With(keptCRDs(j, r)...), undoes: r.release.Undoes}
}

// clearUninstall asks whether all of a release's objects may go, and deletes none.
func (e *engine) clearUninstall(ctx context.Context, j job, r result, c *appCache) result {
	removal := removalOf(j, r)
	removal.deletesNothing = true
	clear(j.applier.Ledger)
	r = e.pruneRelease(ctx, j, r, removal, c)
	switch b := r.prune.blocker; {
	case b == nil:
	case b.Action == decide.Hold && !j.app.IsDeleted():
		why, _, _ := strings.Cut(explainHold(j.app, r.prune), "\n")
		r.outcome = outcome{phase: failed, reason: v1alpha1.PruneHeldCondition, message: r.release.Message + ". " + why, wakeAt: r.wakeAt}
	default:
		r.outcome = progress("Waiting to uninstall: "+r.prune.hide(b.Why), r.wakeAt)
	}
	return r
}

// removeObjects deletes those of a release that is to be installed afresh, and resumes the
// uninstall once they are gone. A remediation goes on without the data that is held.
func (e *engine) removeObjects(ctx context.Context, j job, r result, c *appCache) result {
	action := r.release.Action
	if !action.Removes {
		c.release.action.resume(nil)
		return r
	}
	clear(j.applier.Ledger)
	r = e.pruneRelease(ctx, withPropagation(j), r, removalOf(j, r), c)
	deadline := r.prune.terminating.Latest().Add(action.Timeout)
	switch b := r.prune.blocker; {
	case r.prune.err != nil, b != nil && (b.Action != decide.Hold || !r.release.Undoes):
	case action.Awaits != nil && len(r.prune.terminating) > 0 && e.Clock.Now().Before(deadline):
		r.wakeAt = kube.Earliest(r.wakeAt, deadline, e.Clock.Now().Add(pollInterval))
	default:
		c.release.action.resume(nil)
	}
	return r
}

func withPropagation(j job) job {
	if propagation := j.app.Policy.Propagation; propagation != "" {
		j.applier.Client = new(*j.applier.Client)
		j.applier.Client.Propagation = propagation
	}
	return j
}

// uninstall is deleteInventory for a deleted release.
func (e *engine) uninstall(ctx context.Context, j job, c *appCache) result {
	r := e.nextStep(ctx, j, c, false)
	step := r.release.Step
	j.inventory = j.inventory.With(step.Inherited...)
	r.inventory = j.inventory
	if step.Action != nil {
		j.app = new(*j.app)
		j.app.Policy.Timeout = step.Action.Timeout
	}
	deleteAll := func() result {
		deleted := e.deleteInventory(ctx, withPropagation(j), j.inventory, c)
		deleted.release = r.release
		return deleted
	}
	switch {
	case step.IsOutdated:
		c.release.action.cancel()
	case r.release.progress.pause == forDeletion:
		if r = deleteAll(); r.phase == succeeded {
			c.release.action.resume(nil)
			r.outcome = outcomeOf(step.Standing)
		}
	case step.State == Released:
		r = deleteAll() // Its revisions are gone. Objects may have outlasted them.
	case step.Action == nil && step.State != Waiting:
		r.reason = meta.PruneFailedReason
	case step.Action != nil && !c.release.isActing():
		if r = e.clearUninstall(ctx, j, r, c); r.prune.blocker == nil && r.prune.err == nil {
			c.release.action = e.startAction(ctx, j, step.Action, &runningAction{isSensitive: j.checkpoint.Sensitive != nil || j.app.ReadsSecrets()})
		}
	}
	return r
}

// compareRelease says which action Lockstep would start.
func (e *engine) compareRelease(ctx context.Context, j job, c *appCache) comparison {
	if j.invalid != nil {
		return wouldFail(j.invalid.Error())
	}
	var err error
	if j.applier, err = e.connect(ctx, j.app, c); err != nil {
		return wouldFail(err.Error())
	}
	r := e.nextStep(ctx, j, c, false)
	if r.render.err != nil {
		e.claim(j.app, c, c.claim.broken(j, r.render, r.secrets, false))
	} else if r.render.set != nil {
		c.claim.appliedDigest = r.render.digest // Flux does the applying.
		e.claim(j.app, c, c.claim.rendered(j, r.render, r.secrets, false))
	}
	switch step := r.release; {
	case step.State == Waiting:
		return comparison{}
	case step.State == Acting:
		return comparison{isSettled: true, differences: []string{"would start: " + step.Message}}
	case r.phase != succeeded:
		return wouldFail(r.message)
	default:
		return comparison{isSettled: true}
	}
}
