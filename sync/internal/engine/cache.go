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
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// appCache is what one reconciliation of an app leaves for the next. A stage is given its own
// part, and no other. It saves work and no more: all that must last is in the status.
type appCache struct {
	schedule schedule
	// rules and invalid are what validating the present spec came to.
	rules   health.Rules
	invalid *app.SpecError

	target     *target
	references references
	// referenceNews is the count of the last that it has heard.
	referenceNews             int
	affected, affectedEarlier affectedCache

	secrets *secrets
	render  renderCache
	claim   claim
	ledger  apply.Ledger
	ignore  []app.IgnoreRule // Those with which the ledger was made.
	fields  fieldMemory
	prune   pruneCache
	health  healthCache
	writes  writeLog
	release releaseCache

	// resetsTimeouts is set from a change until a status with fresh deadlines is stored.
	resetsTimeouts bool
	// interruptedAt is zero unless an earlier process has left a release in an action, until it has its objects.
	interruptedAt time.Time
	// inheritedDigest is for the job's field of that name.
	inheritedDigest string
	// observed is the last comparison with Flux that was logged.
	observed string
}

func (e *engine) cacheOf(a *app.App) *appCache {
	return e.caches.GetOrCreate(a.Object, func() *appCache {
		c := &appCache{
			schedule: schedule{requestedAt: a.Status.LastHandledReconcileAt}, ledger: apply.Ledger{},
			health: newHealthCache(), inheritedDigest: inheritedDigest(a), interruptedAt: interruptedAt(a),
		}
		if e.Installer != nil {
			c.release.installation = e.Installer(a)
		}
		return c
	})
}

// begin gathers what the stages are given, and drops from the cache what is now in doubt. Its
// error is about a status that cannot be read.
func (e *engine) begin(ctx context.Context, a *app.App, c *appCache) (job, error) {
	j := job{app: a, started: e.Clock.Now(), inheritedDigest: c.inheritedDigest}
	// News that comes after the offer must count against this turn.
	written := e.Board.peek(a.Key).referenceNews
	j = e.withOffers(ctx, j)
	var news triggers
	c.schedule, news = c.schedule.woken(a, j.offer, j.started)
	j.isNewInterval = news.interval
	if versions := e.watchReferences(ctx, a); !maps.Equal(versions, c.references.versions) {
		c.references.versions, c.references.isStale, c.schedule.retry = versions, true, kube.Backoff{}
	}
	if written.count != c.referenceNews {
		c.referenceNews, j.chain, c.references.isStale, c.schedule.retry = written.count, written.chain, true, kube.Backoff{}
	}
	if c.invalidate(a, news); news.spec {
		c.rules, c.invalid = e.Validate(a)
	}

	var inventoryErr, checkpointErr error
	j.inventory, inventoryErr = cluster.ParseInventory(a.Status.Inventory)
	j.checkpoint, checkpointErr = a.ReadCheckpoint()
	j.checkpoint.Affected = c.affected.or(j.checkpoint.Affected)
	j.checkpoint.AffectedEarlier = c.affectedEarlier.or(j.checkpoint.AffectedEarlier)
	j.secretSpec = e.tracer(ctx).Spec(a)
	c.secrets = newSecrets(j, c.render.trace)
	j.rules, j.invalid, j.intervalAt = c.rules, c.secrets.withholdExpression(c.invalid), c.schedule.intervalAt
	applied := cmp.Or(c.release.passed, a.Status.LastAppliedRevision)
	j.baseline = ptr.Deref(j.checkpoint.Baseline, v1alpha1.Baseline{
		Objects: len(j.inventory), Revision: applied, WithinRevision: applied == j.offer.Revision,
		Approval: kube.Shorten(a.Object.GetAnnotations()[v1alpha1.ApprovalAnnotation], maxName),
	})
	err := cmp.Or(inventoryErr, checkpointErr)
	j.isUnreadable = err != nil
	return j, err
}

// withOffers adds what an app's sources have for it, all as of one moment.
func (e *engine) withOffers(ctx context.Context, j job) job {
	a, now := j.app, e.Sources.Now(ctx)
	isAllowed := e.CheckSource(a) == nil
	if a.IsRelease() {
		j.offer, j.chartRevision = e.offerToRelease(ctx, now, a), e.Sources.Snapshots.Entry(a.ChartRepository).Revision
	} else if isAllowed {
		j.offer = now.OfferThrough(ctx, a.Source, a.Artifact)
	}
	if isAllowed && a.IsRelease() && now.IsGenerated(a.Chart) {
		if j.generatedChart = new(now.Offer(ctx, a.Chart)); j.generatedChart.Availability == source.Opening && !a.IsDeleted() {
			j.offer = source.Offer{} // It has no turn until the generator has had its own.
		}
	}
	j.upstream = now.RevisionsOf(ctx, a.Lineage.Sources)
	return j
}

// connect returns an applier for the app's cluster, under the app's identity. The kubeconfig is
// read as often as the other references are.
func (e *engine) connect(ctx context.Context, a *app.App, c *appCache) (apply.Applier, error) {
	if c.target == nil || c.references.needReading() {
		chosen, err := e.targetOf(ctx, a)
		if err != nil {
			return apply.Applier{}, err
		}
		if chosen != c.target {
			c.target, c.ledger, c.health = chosen, apply.Ledger{}, newHealthCache()
		}
	}
	client, err := c.target.As(e.User(a.Namespace, a.Policy.ServiceAccount))
	if err != nil {
		return apply.Applier{}, err
	}
	client.FieldManager = a.FieldManager()
	return apply.Applier{
		Settings: e.Apply.For(a), Owner: a.Key, Client: client, Watches: c.target.watches, Ledger: c.ledger, Clock: e.Clock,
		Sensitive: e.sensitivity(ctx, a, c), Drift: a.Policy.Drift,
	}, nil
}

// claim puts an app's next claim on the board.
func (e *engine) claim(a *app.App, c *appCache, next claim) {
	if c.claim = next; next.UID != "" {
		e.Board.claim(a.Key, next.Claim)
	}
}

// renderCached reads the references and renders, each only if the cache cannot answer.
func (e *engine) renderCached(ctx context.Context, j job, c *appCache) (r rendering) {
	if j.offer.Generated.HasFailed() {
		return ungenerated(j.offer.Generated)
	}
	ctx, cancel := context.WithTimeout(ctx, j.app.Policy.Timeout)
	defer cancel()
	defer kube.ReleaseWorkerIfSlow(ctx)()
	var err error
	if c.references, err = e.readReferences(ctx, j.app, c.references); err != nil {
		return unrendered(j, err)
	}
	if r, c.render = e.render(ctx, j, c.references, c.render); r.err == nil {
		c.secrets = newSecrets(j, c.render.trace)
		e.shareRecord(j, c.secrets)
	}
	return r
}

// invalidate is the one place that says what each trigger makes doubtful.
func (c *appCache) invalidate(a *app.App, news triggers) {
	if news.request {
		c.resetsTimeouts = true
	}
	if news.request || !reflect.DeepEqual(c.ignore, a.Policy.Ignore) {
		// What an ignore rule has let drift may have to be put back.
		c.ignore = a.Policy.Ignore
		c.ledger.Doubt()
	}
	if news.spec {
		c.render.set = nil
		clear(c.health.byRule)
		clear(c.health.ruleScopes)
	}
	if news.interval {
		c.ledger.Sweep()
		clear(c.health.readable)
		clear(c.health.storageClasses)
	}
	if news.interval || news.snapshot {
		// A release's references are watched, and their writers tell it.
		c.references.isStale = c.references.isStale || news.interval || !a.IsRelease()
		clear(c.health.podReasons)
	}
	if news.spec || news.snapshot {
		c.prune.waitingSince, c.prune.trailers, c.prune.marks = time.Time{}, nil, nil
	}
}
