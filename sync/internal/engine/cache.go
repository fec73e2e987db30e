package engine

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"time"

	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// appCache is what one reconciliation of an app leaves for the next. Each part belongs to one
// stage. It saves work and no more: all that must last is in the status.
type appCache struct {
	schedule schedule
	// rules and invalid are what validating the present spec came to.
	rules   health.Rules
	invalid *app.SpecError

	target     *target
	references references
	render     renderCache
	claim      claim
	ledger     apply.Ledger
	ignore     []app.IgnoreRule // Those with which the ledger was made.
	prune      pruneCache
	health     healthCache
	writes     writeLog

	// restartsWaits is set from a change until a status with fresh deadlines is stored.
	restartsWaits bool
	// observed is the last comparison with Flux that was logged.
	observed string
}

func (e *engine) cacheOf(a *app.App) *appCache {
	return e.caches.GetOrCreate(a.Object, func() *appCache {
		return &appCache{schedule: schedule{requestedAt: a.Status.LastHandledReconcileAt}, ledger: apply.Ledger{}, health: newHealthCache()}
	})
}

// begin gathers what the stages are given, and drops from the cache what is now in doubt. Its
// error is about a status that cannot be read.
func (e *engine) begin(ctx context.Context, a *app.App, c *appCache) (job, error) {
	j := job{app: a, started: e.Clock.Now()}
	if e.CheckSource(a) == nil {
		j.offer = e.Sources.Offer(ctx, a.Source)
	}
	var news triggers
	c.schedule, news = c.schedule.woken(a, j.offer, j.started)
	if versions := e.watchReferences(ctx, a); !maps.Equal(versions, c.references.versions) {
		c.references.versions, c.references.isStale, c.schedule.retry = versions, true, kube.Backoff{}
	}
	if c.invalidate(a, news); news.spec {
		c.rules, c.invalid = e.Validate(a)
	}
	j.rules, j.invalid = c.rules, c.invalid

	var inventoryErr, checkpointErr error
	j.inventory, inventoryErr = cluster.ParseInventory(a.Status.Inventory)
	j.checkpoint, checkpointErr = v1alpha1.ReadCheckpoint(a.Status.Conditions)
	applied := a.Status.LastAppliedRevision
	j.baseline = ptr.Deref(j.checkpoint.Baseline, v1alpha1.Baseline{Objects: len(j.inventory), Revision: applied, WithinRevision: applied == j.offer.Revision})
	err := cmp.Or(inventoryErr, checkpointErr)
	j.isUnreadable = err != nil
	return j, err
}

// invalidate is the one place that says what each trigger makes doubtful.
func (c *appCache) invalidate(a *app.App, news triggers) {
	if news.request {
		c.restartsWaits = true
	}
	if news.request || !reflect.DeepEqual(c.ignore, a.Policy.Ignore) {
		// What an ignore rule has let drift may have to be put back.
		c.ignore = a.Policy.Ignore
		clear(c.ledger)
	}
	if news.spec {
		c.render.set = nil
		clear(c.health.byRule)
		clear(c.health.ruleScopes)
	}
	if news.interval {
		c.ledger.Sweep()
		clear(c.health.readable)
	}
	if news.interval || news.snapshot {
		c.references.isStale = true
		clear(c.health.podTroubles)
	}
	if news.spec || news.snapshot {
		c.prune.waitingSince, c.prune.trailers = time.Time{}, nil
	}
}
