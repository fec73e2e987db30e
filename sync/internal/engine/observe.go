package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// A comparison is where Lockstep would do otherwise than the controller that has an app.
type comparison struct {
	// isSettled is false until both have come to a result.
	isSettled   bool
	differences []string
	// wouldFail is set if one of them is a failure.
	wouldFail bool
	// obstacle is why Lockstep cannot compare.
	obstacle string
}

func wouldFail(cause string) comparison {
	return comparison{isSettled: true, wouldFail: true, differences: []string{"would fail: " + cause}}
}

// observe logs each new comparison, and returns when to come back.
func (e *engine) observe(ctx context.Context, a *app.App) time.Time {
	if a.Suspended || a.IsDeleted() {
		return time.Time{}
	}
	c := e.cacheOf(a)
	j, err := e.begin(ctx, a, c)
	found := wouldFail(fmt.Sprint(err))
	if err == nil && a.IsRelease() {
		found = e.compareRelease(ctx, j, c)
	} else if err == nil {
		found = e.compare(ctx, j, c)
	}
	if c.target != nil {
		c.target.watches.Retain(a.Key, j.inventory.Scopes().Insert(c.release.scopes()...))
	}

	found = found.against(j)
	said := fmt.Sprint(j.offer.Revision, found)
	if !found.isSettled || said == c.observed || ctx.Err() != nil {
		return c.schedule.next()
	}
	c.observed = said
	shown := func(text string) string { return kube.Shorten(c.secrets.Hide(text), maxEventBytes) }
	switch logger := log.FromContext(ctx).WithValues("revision", j.offer.Revision); {
	case found.obstacle != "":
		logger.Info("Lockstep cannot compare", "cause", shown(found.obstacle))
	case len(found.differences) == 0:
		logger.Info("Lockstep agrees with Flux")
	default:
		logger.Info("Lockstep differs from Flux", "differences", shown(strings.Join(found.differences, "; ")))
	}
	return c.schedule.next()
}

// against holds what Lockstep would do to what Flux has come to.
func (c comparison) against(j job) comparison {
	theirs := j.app.Condition(meta.ReadyCondition)
	isApplied := theirs.Status == metav1.ConditionTrue || theirs.Reason == meta.HealthCheckFailedReason
	hasFailed := !isApplied && theirs.Status == metav1.ConditionFalse && theirs.Reason != meta.DependencyNotReadyReason
	isAtOffer := resultAt(j.offer).named() == cmp.Or(j.app.Status.AttemptedArtifact, j.app.Status.LastAttemptedRevision)
	switch {
	case !isApplied && !hasFailed, j.offer.Availability == source.Available && !j.app.IsRelease() && !isAtOffer:
		return comparison{}
	case isApplied && j.offer.Problem != "" && !source.HasHistory(j.app.Source):
		// An artifact's URL is one of the cluster's, which a machine outside cannot reach.
		return comparison{isSettled: true, obstacle: j.offer.Problem}
	case isApplied:
		return c
	case c.wouldFail:
		return comparison{isSettled: true} // To fail where Flux fails is to agree.
	default:
		c.differences = append([]string{"would not fail with " + theirs.Reason}, c.differences...)
		return c
	}
}

// compare goes through the stages as far as the dry runs.
func (e *engine) compare(ctx context.Context, j job, c *appCache) comparison {
	var rendered rendering
	var err error
	switch {
	case j.invalid != nil:
		rendered = unrendered(j, j.invalid)
	case j.offer.Problem != "":
		return wouldFail(j.offer.Problem)
	case j.offer.Availability != source.Available:
		return comparison{}
	default:
		if j.applier, err = e.connect(ctx, j.app, c); err != nil {
			rendered = unrendered(j, err)
		} else {
			rendered = e.renderCached(ctx, j, c)
		}
	}
	if rendered.err != nil {
		c.references.isStale = true
		e.claim(j.app, c, c.claim.broken(j, rendered, c.secrets, false))
		return wouldFail(rendered.err.Error())
	}
	c.claim.appliedDigest = rendered.digest // Flux does the applying.
	e.claim(j.app, c, c.claim.rendered(j, rendered, c.secrets, false))
	j.applier.History = applyHistory(j, rendered.digest)
	check := c.fields.checkFields(ctx, j, rendered.set)
	c.fields.tolerated = c.fields.tolerated.After(check, check.Err == nil)
	c.prune.origins = c.prune.origins.after(j, rendered.set)
	return e.compareObjects(ctx, j, check.Set, c)
}

func (e *engine) compareObjects(ctx context.Context, j job, set *apply.Set, c *appCache) comparison {
	found, current := comparison{isSettled: true}, cluster.Inventory{}
	var applied apply.Result
	for stage := range apply.StageCount {
		batch := j.applier.Prepare(ctx, set, stage)
		_ = e.check(ctx, j, batch) // Each object's check has its error.
		for _, check := range batch.Checks() {
			found = found.with(check, j.inventory)
		}
		applied, current = j.applier.Finish(batch, applied), current.With(batch.Refs()...)
	}
	for _, clash := range applied.Clashes {
		found.isSettled = found.isSettled && !clash.Undecided
		found.differences = append(found.differences, fmt.Sprintf("would leave %s to %s", clash.Ref, clash.Owner))
	}
	j.applier.Ledger.Retain(current)
	return e.comparePrune(ctx, j, current, found, c)
}

func (c comparison) with(check apply.Check, inventory cluster.Inventory) comparison {
	var difference string
	switch {
	case check.Err != nil:
		difference, c.wouldFail = "would fail on "+check.Problem, true
	case check.Writes && !check.Exists:
		difference = "would create " + check.Ref.String()
	case check.Writes:
		difference = "would change " + check.Ref.String()
	case !check.Exempt && !inventory.Has(check.Ref):
		difference = "would add " + check.Ref.String() + " to the inventory"
	default:
		return c
	}
	c.differences = append(c.differences, difference)
	return c
}

func (e *engine) comparePrune(ctx context.Context, j job, current cluster.Inventory, found comparison, c *appCache) comparison {
	leftovers := findLeftovers(ctx, j, j.inventory, current)
	if len(leftovers.Stale) == 0 {
		return found
	}
	w, err := e.world(ctx, j.app)
	if err != nil {
		return comparison{}
	}
	request := pruneRequest(j, w, leftovers, nil)
	request.WaitingSince = w.Now
	stakes := decide.AtStake(w.World, request)
	if request.Live, err = j.applier.Weigh(ctx, stakes, request.Live); err == nil {
		request, c.prune.origins, err = e.findManifests(ctx, j, c.references, stakes, request, c.prune.origins)
	}
	if err != nil {
		return wouldFail(err.Error())
	}
	decision := decide.Decide(w.World, request)
	found.isSettled = found.isSettled && (decision.Blocker == nil || !decision.Blocker.Brief)
	for _, ref := range leftovers.Stale {
		switch object := decision.Objects[ref.ID()]; {
		case object.Action == decide.Leave:
		case object.Other != app.Key{}:
			found.differences = append(found.differences, fmt.Sprintf("would hand %s over to %s", ref, object.Other))
		case object.Action == decide.Hold:
			found.differences = append(found.differences, fmt.Sprintf("would hold the deletion of %s (%s)", ref, object.Reason))
		default:
			found.differences = append(found.differences, "would delete "+ref.String())
		}
	}
	return found
}
