package report

import (
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

const (
	// historyPatience is how long a commit waits for a history that cannot be read.
	historyPatience = 10 * time.Second
	historyRetry    = time.Second
)

// followState is what a Report remembers of its way along the branch.
type followState struct {
	// isAccounted is set once it is known which apps the current commit affects.
	isAccounted bool
	planner     *plan.Planner
	// failingSince is zero unless the last attempt to read the history failed.
	failingSince time.Time
	retry        kube.Backoff
}

// follow makes the survey's commit the current one, by way of those before it, and gives each the
// apps that it affects. It returns false if that has to wait.
func (p *pass) follow(ctx context.Context, s survey) bool {
	known := applied(p.status)
	if len(known) == 0 {
		// There is nothing to compare with, so it affects every app.
		advance(p.status, s.commit, false)
		p.isAccounted = true
		return true
	}
	isAccounted := p.isAccounted || len(known) == 1 || p.status.Current().State == v1alpha1.Success
	if known[0] == s.commit && (isAccounted || p.status.Current().State != v1alpha1.Pending || !s.hasPausedApps()) {
		return true
	}
	if !p.retry.Due(s.now) {
		return false
	}

	steps, isTraced, err := p.stepsTo(ctx, s, known, isAccounted && (len(known) == 1 || !hasPresumed(p.status)))
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell which apps each commit affects")
		p.planner, p.failingSince = nil, kube.Earliest(p.failingSince, s.now)
		if ctx.Err() != nil || s.now.Sub(p.failingSince) < historyPatience && !errors.Is(err, limit.ErrExceeded) {
			p.retry = p.retry.Next(time.Now(), historyRetry, historyPatience)
			return false
		}
		// Then each counts as changing all, and none but the last can be green.
		for i := range steps {
			steps[i].affected = s.unbrokenApps(p.status)
		}
	}
	p.followState = followState{isAccounted: isTraced, planner: p.planner}
	take(p.status, steps, s.byName())
	return true
}

// take goes through some steps, of which the first may be the current commit.
func take(status *v1alpha1.ReportStatus, steps []step, live map[string]*app.App) {
	if len(steps) > 0 && steps[0].commit != status.Current().Commit {
		confirmPresumed(status)
	}
	// A refused commit stays red, and the one that brings its changes answers for them.
	var affected, resumed []string
	for i, s := range steps {
		isSkipped, known := i < len(steps)-1, indexOf(status, s.commit)
		switch affected, resumed = append(affected, s.affected...), append(resumed, s.resumed...); {
		case s.commit == status.Current().Commit:
		case s.refusal != "", isSkipped && known >= 0 && status.Commits[known].NotApplied && !status.Commits[known].Gated:
			refuse(status, v1alpha1.Refusal{Commit: s.commit, Cause: s.refusal})
			continue
		default:
			advance(status, s.commit, isSkipped)
		}
		affect(status, affected, live)
		resume(status, resumed, live)
		if affected, resumed = nil, nil; s.approves {
			release(status)
		}
		// An app that is removed before it was made will not come.
		status.Apps = slices.DeleteFunc(status.Apps, func(a v1alpha1.App) bool { return a.Generation == 0 && slices.Contains(s.removed, a.Name) })
	}
}

// stepsTo returns the commits whose apps are not known yet, oldest first. It traces them, unless
// there is one only, whose apps will tell by themselves.
func (p *pass) stepsTo(ctx context.Context, s survey, known []string, isAccounted bool) (steps []step, isTraced bool, _ error) {
	base := known[0]
	if !isAccounted {
		base, steps = known[1], []step{{commit: known[0]}}
	}
	var tip []step
	if known[0] != s.commit {
		tip = []step{{commit: s.commit}}
	}

	ctx, cancel := gitrepo.WithTimeout(ctx, s.sources[0].repository)
	defer cancel()
	history, err := p.Git.OpenHistory(ctx, s.sources[0].repository)
	if err != nil {
		return append(steps, tip...), true, err
	}
	defer history.Close()
	if p.planner == nil {
		p.planner = p.newPlanner()
	}
	t := tracer{survey: s, history: history, planner: p.planner}

	parent, firstNew := known[0], len(steps)
	if !slices.Contains(known, s.commit) {
		var skipped []string
		parent, skipped, err = t.skipped(ctx, known[:min(len(known), keptCommits)], s.commit)
		for _, commit := range skipped {
			steps = append(steps, step{commit: commit})
		}
		if err == nil && slices.ContainsFunc(p.status.Apps, func(a v1alpha1.App) bool { return a.HeldSet != "" }) {
			err = t.readTrailers(ctx, steps[firstNew:])
		}
	}
	isRewritten := parent != "" && parent != known[0]
	switch steps = append(steps, tip...); {
	case err != nil:
		return steps, true, err
	case isRewritten:
		err = t.trace(ctx, base, steps)
		leaveToLater(steps[firstNew:])
		// An amended commit also answers for the changes that it shares with the one that it replaces.
		err = errors.Join(err, t.trace(ctx, parent, steps[firstNew:firstNew+1]))
		return steps, true, errors.Join(err, t.leaveToMerged(ctx, known[0], steps[firstNew:]))
	case len(steps) == 1 && !s.needsTrace(p.status):
		p.planner = nil
		return steps, false, nil
	}
	return steps, true, t.trace(ctx, base, steps)
}

// needsTrace reports whether some app cannot tell by itself what a new commit does to it.
func (s survey) needsTrace(status *v1alpha1.ReportStatus) bool {
	return s.hasPausedApps() || slices.ContainsFunc(status.Apps, cannotTell)
}

// cannotTell is true of an app whose next fingerprint may differ for other reasons than a new commit.
func cannotTell(a v1alpha1.App) bool { return isAwaited(a) || wasPaused(a) }

func isAwaited(a v1alpha1.App) bool { return isOwed(a) && a.State == v1alpha1.Pending }

func (o Options) newPlanner() *plan.Planner {
	return &plan.Planner{Tenancy: o.Tenancy, Kinds: o.PlanKinds, Apply: o.Apply, RenderLimits: o.RenderLimits, Snapshots: o.Snapshots, ArtifactLimits: o.ArtifactLimits}
}

// leaveToLater takes from the first step the apps that a later one affects. That step differs from the
// last applied commit also by what it lacks, as when `git pull` merges that commit in afterwards.
func leaveToLater(steps []step) {
	steps[0].affected = slices.DeleteFunc(steps[0].affected, func(name string) bool { return anyAffects(steps[1:], name) })
}

// unbrokenApps names all but those that have failed, which show by themselves whether they change.
func (s survey) unbrokenApps(status *v1alpha1.ReportStatus) (names []string) {
	for _, a := range s.own {
		name := app.Name(a.Key, s.namespace)
		if !slices.ContainsFunc(status.Apps, func(a v1alpha1.App) bool { return a.Name == name && a.State == v1alpha1.Failure }) {
			names = append(names, name)
		}
	}
	return names
}

func (s survey) byName() map[string]*app.App {
	live := make(map[string]*app.App, len(s.own))
	for _, a := range s.own {
		live[app.Name(a.Key, s.namespace)] = a
	}
	return live
}
