package engine

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// maxConcerns is how many changed paths are worth holding against what each app reads.
const maxConcerns = 200

type trailerRead = historyRead[[]decide.Trailer]

// trailersAfter is the revision up to which the commits' trailers have had their effect.
func (j job) trailersAfter() string { return cmp.Or(j.checkpoint.Trailers.ReadTo, j.baseline.Revision) }

// approvals gathers what people have allowed so far, and returns the answer that the trailers are from.
func (c pruneCache) approvals(j job) (decide.Approvals, *historyAnswer[[]decide.Trailer]) {
	approvals := decide.Approvals{IDs: c.approved, Set: j.app.Object.GetAnnotations()[v1alpha1.ApprovalAnnotation]}
	// A commit that was applied before the objects left approves nothing.
	if !source.HasHistory(j.app.Source) || j.offer.Availability != source.Available || slices.Contains([]string{j.baseline.Revision, j.trailersAfter()}, j.offer.Revision) {
		return approvals, nil
	}
	answer := c.trailers.answer()
	if answer == nil {
		approvals.AreTrailersUnread = true
	} else if approvals.Trailers = answer.value; answer.err != nil && !errors.Is(answer.err, limit.ErrExceeded) {
		// An outage must not fail a commit that has its approval.
		approvals.AreTrailersUnread = j.started.Before(answer.failingSince.Add(j.app.Policy.Timeout))
	}
	return approvals, answer
}

// readTrailers starts the read that a blocker waits for, or repeats one that has failed.
func (e *engine) readTrailers(ctx context.Context, j job, refs references, b *decide.Blocker, read *trailerRead) *trailerRead {
	if read == nil && b.Reason == decide.AwaitingTrailers {
		read = &trailerRead{}
	}
	if read != nil && (b.Reason == decide.AwaitingTrailers || b.Action == decide.Hold) {
		read.start(ctx, e, j.app.Key, func(ctx context.Context) ([]decide.Trailer, error) { return e.findTrailers(ctx, j, refs) })
	}
	return read
}

// findTrailers returns those that have not counted before, with what their commits did to the app.
func (e *engine) findTrailers(ctx context.Context, j job, refs references) (trailers []decide.Trailer, _ error) {
	found, err := e.Sources.Search(ctx, j.app.Source, source.Search{
		After: j.trailersAfter(), Tip: j.offer.Revision, Baseline: j.baseline.Revision, Matches: decide.Approves, IsSpent: j.checkpoint.Trailers.Spent.Has,
	})
	if err != nil || len(found.Commits) == 0 {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, j.app.Policy.Timeout)
	defer cancel()
	render := e.renderer(ctx, j, j.app, refs)
	baseline := refsOf(render(found.Baseline))
	for _, commit := range found.Commits {
		t := decide.Trailer{Commit: commit.Hash, IsNewest: commit.IsTip || j.app.IsDeleted(), Baseline: baseline}
		t.FollowsChanges = commit.Before != nil && found.Baseline != nil && commit.Before.Digest() != found.Baseline.Digest()
		t.Before, t.After = cmp.Or(refsOf(render(commit.Before)), baseline), refsOf(render(commit.After))
		effects, err := e.effectsOf(ctx, j, commit)
		if err != nil {
			return nil, err
		}
		t.Reshapes, t.Removed = effects.reshapes, effects.removed
		t.RemovesNothing = j.app.IsDeleted() || !effects.removes && !t.Reshapes && !loses(t.Before, t.After)
		trailers = append(trailers, t)
	}
	return trailers, ctx.Err()
}

// commitEffects are what one commit does to the apps of a source.
type commitEffects struct {
	// removes is set if an app loses an object, and reshapes if one changes the spec or the variables of an app.
	removes, reshapes bool
	// removed are the objects that the other apps lose, and none of them gets.
	removed *cluster.RefSet
}

// effectsOf renders, before and after a commit, the source's apps that it may touch.
func (e *engine) effectsOf(ctx context.Context, j job, commit source.Commit) (effects commitEffects, _ error) {
	if commit.Before == nil || commit.Before.Digest() == commit.After.Digest() {
		return effects, nil
	}
	var were, are []cluster.Ref
	apps, err := e.Apps.List(ctx)
	shapers := sets.New[string]()
	for _, a := range apps {
		shapers.Insert(a.Ref().ID()).Insert(a.LineageIDs()...)
		for _, reference := range a.ReferencesFor(app.Variables) {
			shapers.Insert(reference.Ref(a.Namespace).ID())
		}
		if a.IsRelease() {
			shapers.Insert(a.ReferenceIDs()...)
		}
	}
	changes := commit.After.VisibleChangesSince(commit.Before, maxConcerns)
	for _, a := range apps {
		inputs := e.Board.peek(a.Key).inputs
		if isUntouched := commit.IsTip && changes != nil && inputs != nil && !a.HasArtifact() && !slices.ContainsFunc(changes, inputs.Concern); isUntouched || a.IsRelease() || !e.Uses(a, j.app.Source) {
			continue
		}
		refs, _ := e.readReferences(ctx, a, references{}) // An app that cannot be rendered prunes nothing.
		render := e.renderer(ctx, j, a, refs)
		before, after := render(commit.Before), render(commit.After)
		effects.removes = effects.removes || a.Policy.Prune && loses(refsOf(before), refsOf(after))
		effects.reshapes = effects.reshapes || edits(before, after, shapers)
		if are = append(are, refsOf(after).Refs()...); a.Key != j.app.Key && a.Policy.Prune && after != nil && a.SharesKubeconfig(j.app) {
			were = append(were, refsOf(before).Refs()...)
		}
	}
	effects.removed = cluster.NewRefSet(slices.DeleteFunc(were, cluster.NewRefSet(are).Has))
	return effects, err
}

// edits reports whether one of some objects, given by ID, is in two renders and differs.
func edits(before, after *kustomize.Result, ids sets.Set[string]) bool {
	if before == nil || after == nil {
		return false
	}
	was := map[string]kustomize.Object{}
	for _, obj := range before.Objects {
		was[cluster.RefOf(obj.Unstructured).ID()] = obj
	}
	return slices.ContainsFunc(after.Objects, func(obj kustomize.Object) bool {
		id := cluster.RefOf(obj.Unstructured).ID()
		earlier, existed := was[id]
		return existed && ids.Has(id) && !reflect.DeepEqual(earlier.Object, obj.Object)
	})
}

// renderer returns a function that renders an app at some commit. That gives nil if there are no
// files, or they cannot be rendered.
func (e *engine) renderer(ctx context.Context, j job, a *app.App, refs references) func(*files.FS) *kustomize.Result {
	var cache kustomize.Cache
	return func(at *files.FS) *kustomize.Result {
		if at, _ = e.filesAt(ctx, a, at); at == nil {
			return nil
		}
		built, err := e.Apps.Kinds.Of(a.Key).Render(ctx, a, e.inputs(ctx, j, at, refs), &cache)
		if err != nil {
			return nil
		}
		return built
	}
}

func refsOf(built *kustomize.Result) *cluster.RefSet {
	if built == nil {
		return nil
	}
	return apply.RefsOf(built.Objects)
}

func loses(before, after *cluster.RefSet) bool { return after != nil && decide.Loses(before, after) }

// spendTrailers makes sure that the trailers which a prune has read never count again. It does so
// once they have had their whole effect: when the prune is finished, or is held all the same.
func (p pruning) spendTrailers(j job, c pruneCache) pruning {
	isHeld := p.blocker != nil && p.blocker.Action == decide.Hold && p.trailers != nil && p.trailers.err == nil && p.blocker.Reason != decide.AwaitingHistory
	if isHeld || p.blocker == nil && len(c.readCommits) > 0 {
		p.spent = v1alpha1.Trailers{Spent: j.checkpoint.Trailers.Spent.With(c.readCommits...), ReadTo: j.offer.Revision}
	}
	return p
}
