package report

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// keptArtifacts are enough to tell what the newest changes, and the one before it.
const keptArtifacts = 3

// recentArtifacts stand in for the history that an OCIRepository lacks. They are oldest first, and
// do not outlast a restart.
type recentArtifacts []snapshot.Snapshot

func (r recentArtifacts) with(newest snapshot.Snapshot) recentArtifacts {
	if len(r) > 0 && r[len(r)-1].Revision == newest.Revision {
		r = r[:len(r)-1]
	}
	return append(slices.Clone(r[max(0, len(r)+1-keptArtifacts):]), newest)
}

// leadingTo returns the artifact of a revision with the one before it, or nil.
func (r recentArtifacts) leadingTo(revision string) []snapshot.Snapshot {
	for i := len(r) - 1; i > 0; i-- {
		if r[i].Revision == revision {
			return r[i-1 : i+1]
		}
	}
	return nil
}

// followArtifact is follow for an OCIRepository. As with Git, the apps tell by themselves what an
// artifact changes, unless one is paused or is still busy with an earlier change.
func (p *pass) followArtifact(ctx context.Context, s survey, newest snapshot.Snapshot) {
	p.artifacts = p.artifacts.with(newest)
	last, live := p.status.Current(), s.byName()
	if last == nil {
		// There is nothing to compare with, so it affects every app.
		takeArtifact(p.status, step{commit: s.commit}, newest.Revision, live)
		p.isAccounted = true
		return
	}

	isNew, isAccounted := last.Artifact != newest.Revision, p.isAccounted || last.State == v1alpha1.Success
	if isNew && p.artifacts.leadingTo(last.Artifact) == nil {
		confirmPresumed(p.status)
	}
	if isNew && hasPresumed(p.status) || !isAccounted && (isNew || last.State == v1alpha1.Pending && s.hasPausedApps()) {
		take(p.status, []step{p.traceArtifact(ctx, s, last.Commit, last.Artifact)}, live)
		p.isAccounted = true
	}
	if isNew {
		next := step{commit: s.commit}
		if p.isAccounted = s.needsTrace(p.status); p.isAccounted {
			next = p.traceArtifact(ctx, s, s.commit, newest.Revision)
		}
		takeArtifact(p.status, next, newest.Revision, live)
	}
}

// traceArtifact renders the apps with an artifact and with the one before. Without those it counts
// as changing all, so that no commit is green by omission.
func (p *pass) traceArtifact(ctx context.Context, s survey, commit, revision string) step {
	steps, err := []step{{commit: commit}}, errors.New("the artifact before it is not at hand")
	if pair := p.artifacts.leadingTo(revision); pair != nil {
		t, source := tracer{survey: s, planner: p.newPlanner()}, s.sources[0].Source
		span := span{versions: sets.New(pair[0].Revision), paths: sets.New[string]()}
		span.add(revision, pair[0].Files, pair[1].Files)
		err = t.compare(ctx, []plan.State{{source: t.withBases(pair[0].Files)}, {source: t.withBases(pair[1].Files)}}, span, steps)
	}
	if err != nil {
		log.FromContext(ctx).Info("An artifact counts as changing every app", "revision", revision, "cause", err.Error())
		steps[0].affected = s.unbrokenApps(p.status)
	}
	return steps[0]
}

// takeArtifact makes an artifact's commit the current one, and pending. It may be current already,
// since a commit can be built twice.
func takeArtifact(status *v1alpha1.ReportStatus, s step, revision string, live map[string]*app.App) {
	if last := status.Current(); last == nil {
		advance(status, s.commit, false)
	} else if left := last.Commit; left != s.commit {
		advance(status, s.commit, false)
		if namesNoCommit(left) {
			inherit(status, left)
		}
	}

	// What an app made of another artifact is no verdict on this one.
	for i := range status.Apps {
		if a := &status.Apps[i]; isAtFault(*a) || a.Affected && slices.Contains(s.affected, a.Name) {
			*a = v1alpha1.App{Name: a.Name, Generation: a.Generation, Affected: true, MustStay: a.MustStay, State: v1alpha1.Pending}
		}
	}
	current := status.Current()
	*current = v1alpha1.CommitVerdict{Verdict: current.Verdict, Artifact: revision}
	current.Set(v1alpha1.Pending, pendingDescription)
	take(status, []step{s}, live)
}

// inherit has the current commit answer for those changes of an artifact without an origin that are
// not healthy. Otherwise pushing a broken artifact again, with its origin, would make that green.
func inherit(status *v1alpha1.ReportStatus, digest string) {
	takeOverWaits(status, digest)
	status.Commits = slices.DeleteFunc(status.Commits, func(v v1alpha1.CommitVerdict) bool { return v.Commit == digest })
}
