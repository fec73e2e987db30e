package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// answerForAffected adds to a result what its change lacks in the apps of other sources. What an earlier change
// lacks is only kept track of.
func (e *engine) answerForAffected(ctx context.Context, j job, r result, c *appCache) result {
	live, affected := e.judgeAffected(ctx, j, r, e.affectedAfter(ctx, j, r, c))
	record := r.affectedEarlierSoFar(j)
	if record.Before != "" {
		record.WrittenAt = cmp.Or(record.WrittenAt, affected.WrittenAt) // One request answers for both.
	}
	ofEarlier, earlier := e.judgeAffected(ctx, j, r, record)
	r.affected, r.affectedEarlier = affected, earlier
	c.affected, c.affectedEarlier = affectedCache{*affected, true}, affectedCache{*earlier, true}
	r.health.live, r.wakeAt = r.health.live.orGraver(live), kube.Earliest(r.wakeAt, ofEarlier.wakeAt)
	return r
}

// judgeAffected also returns the record, which is zero once all its apps are through.
func (e *engine) judgeAffected(ctx context.Context, j job, r result, record v1alpha1.Affected) (liveness, *v1alpha1.Affected) {
	if record.Before == "" {
		return liveness{}, &record
	}
	all, _ := e.Apps.List(ctx) // The cache fails only when Lockstep stops.
	graph, now, stored := app.GraphOf(all), e.Clock.Now(), record.Before
	awaited, isWritten := awaitedAmong(j.app, all, graph, stored), r.isWritten(j)
	if isWritten && record.WrittenAt.IsZero() && (stored.Of(anyCredentials) != "" || slices.ContainsFunc(awaited, e.readsElsewhere)) {
		record.WrittenAt = now.UTC()
	}
	j.inventory = j.inventoryAfter(r)
	others, look := map[app.Key]affected{}, e.newLookout(ctx, j, record, all)
	for _, a := range awaited {
		others[a.Key] = look.at(ctx, a)
	}
	ofGates := e.judgeGates(ctx, j, others, stored)

	var suspended []apply.Object
	unhealthy, record := e.pollSecretUsers(ctx, record)
	timeout := j.app.Policy.Timeout
	isOpen := func(key app.Key) bool {
		return others[key].before != "" && others[key].health().State != health.Healthy
	}
	for _, key := range slices.SortedFunc(maps.Keys(others), app.Key.Compare) {
		other, version := others[key], others[key].before
		switch obj := (apply.Object{Ref: key.Ref(), Health: other.health(), Unwatched: true}); {
		case obj.Health.State != health.Healthy && other.waitsForPerson():
			suspended = append(suspended, obj)
		case obj.Health.State != health.Healthy:
			unhealthy, timeout = append(unhealthy, obj), max(timeout, other.timeout)
		case isWritten && ofGates.status == "" && !followsParentAmong(graph(key), isOpen, graph): // Nothing more is coming for it.
			version = isThrough
		}
		record.Before = record.Before.With(key.Ref().ID(), version)
	}
	waits := ofGates.orGraver(judgeSuspended(suspended))
	switch {
	case waits.status != "":
		record.Since = time.Time{} // The others may depend on those.
	case len(unhealthy) == 0 && isWritten:
		return liveness{}, &v1alpha1.Affected{}
	case record.Since.IsZero() || record.Before != stored:
		record.Since = now.UTC().Truncate(time.Second) // Each link of a chain of dependencies has its own time.
	}
	if since := now.Sub(record.WrittenAt); since < pollInterval {
		waits.wakeAt = now.Add(max(since/2, gatherTime)) // No watch tells of a source's answer, which as a rule takes a moment.
	}
	return waits.orGraver(liveness{judge(unhealthy, cmp.Or(record.Since, now), timeout, now), v1alpha1.AffectedAppsReason}), &record
}

// awaitedAmong returns the apps of a record that are not through, and the new ones beneath them.
func awaitedAmong(writer *app.App, all []*app.App, graph app.Graph, record v1alpha1.ManifestVersions) []*app.App {
	isAwaited := func(key app.Key) bool { return awaits(record, key.Ref().ID()) }
	return slices.DeleteFunc(slices.Clone(all), func(a *app.App) bool {
		isNewChild := record.Of(a.Ref().ID()) == "" && followsParentAmong(a, isAwaited, graph)
		return !isAwaited(a.Key) && !isNewChild || !mayAnswerFor(writer, a)
	})
}

// isWritten reports whether an app has applied its render, and its children have deleted what goes with them.
func (r result) isWritten(j job) bool {
	for ref := range r.prune.terminating {
		if _, isApp := j.app.Child(ref); isApp {
			return false
		}
	}
	return r.health.own.status != "" && !r.waitsBriefly()
}

// judgeGates is about the sources that an app has changed, and those of which an affected app has yet to get
// anything. A Gate that is at work has no timeout.
func (e *engine) judgeGates(ctx context.Context, j job, others map[app.Key]affected, record v1alpha1.ManifestVersions) liveness {
	sources := cluster.Inventory{}
	for id, ref := range j.inventory {
		if isFetchedSource(ref) && record.Of(id) != "" {
			sources[id] = ref
		}
	}
	for _, other := range others {
		if other.lacksFiles && other.health().State != health.Healthy {
			sources[other.source.ID()] = other.source
		}
	}
	var objects []apply.Object
	for _, ref := range sources.Refs() {
		objects = append(objects, apply.Object{Ref: ref, Health: e.admission(ctx, ref, j.app.Policy.Timeout), Unwatched: true})
	}
	now := e.Clock.Now()
	if found := judge(objects, now, pollInterval, now); found.status != metav1.ConditionTrue {
		return liveness{found, v1alpha1.AwaitingGateReason}
	}
	return liveness{}
}

// admission is healthy unless a Gate keeps from a source what that follows.
func (e *engine) admission(ctx context.Context, ref cluster.Ref, timeout time.Duration) health.Verdict {
	var repository sourcev1.GitRepository
	src := app.SourceOf(ref)
	g, _ := gate.Of(ctx, e.Sources.Git.Gates, src.NamespacedName) // The cache fails only when Lockstep stops.
	switch {
	case g == nil || !src.IsGit() || e.Sources.Cache.Get(ctx, src.NamespacedName, &repository) != nil || !gate.Withholds(g, &repository):
		return health.Verdict{State: health.Healthy}
	case gitrepo.Ref(&repository).FollowedBranch() == "" && g.Status.Followed != "":
		return health.Verdict{State: health.Failed, Message: "it follows no branch, so its Gate " + g.Name + " keeps it at its commit"}
	case kube.Current(g, meta.ReadyCondition).Reason == gitrepo.UnavailableReason && e.Clock.Since(kube.Current(g, meta.ReadyCondition).LastTransitionTime.Time) > timeout:
		return health.Verdict{State: health.Failed, Message: "its Gate " + g.Name + " cannot read its branch"}
	default:
		return health.Verdict{Message: "its Gate " + g.Name + " has yet to admit a commit of its branch"}
	}
}
