package kustomization

import (
	"cmp"
	"context"
	"slices"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

const trailerRetry = 10 * time.Second

// approvals are what people have allowed the present prune to delete.
type approvals struct {
	ids sets.Set[string]
	// trailers are what has been read of this snapshot's history, by where that began.
	trailers map[string]trailer
	// trouble is why it could not be read, until retryAt.
	trouble string
	retryAt time.Time
}

// A trailer covers what had left Git by the commit that has it.
type trailer struct {
	all bool
	// before and after are the app's renders at the baseline and at that commit.
	before, after *apply.Set
}

func (t trailer) covers(ref cluster.Ref) bool { return t.all || t.before.Has(ref) && !t.after.Has(ref) }

func (a *approvals) add(deletions ...prune.Deletion) {
	if a.ids == nil {
		a.ids = sets.New[string]()
	}
	for _, ref := range prune.All(deletions) {
		a.ids.Insert(ref.ID())
	}
}

// keepOnly ends the approval of an object that has come back.
func (a *approvals) keepOnly(deletions []prune.Deletion) {
	var kept approvals
	kept.add(deletions...)
	a.ids = a.ids.Intersection(kept.ids)
}

// lacking returns the deletions that are not approved whole.
func (a *approvals) lacking(deletions []prune.Deletion) []prune.Deletion {
	return slices.DeleteFunc(slices.Clone(deletions), func(d prune.Deletion) bool {
		return !slices.ContainsFunc(prune.All([]prune.Deletion{d}), func(ref cluster.Ref) bool { return !a.ids.Has(ref.ID()) })
	})
}

func (a *approvals) forgetHistory() { *a = approvals{ids: a.ids} }

func (p *pass) isApprovedByHand(hold *prune.Hold) bool {
	approved := p.ks.Annotations[v1alpha1.ApprovalAnnotation] == hold.Set(p.baseline.Revision)
	if approved {
		p.memory.approvals.add(hold.Deletions...)
	}
	return approved
}

// readTrailers approves the deletions that a commit after some revision allows. The newest
// commit always counts, unless it was applied before the objects left.
func (p *pass) readTrailers(ctx context.Context, after string, deletions []prune.Deletion) {
	a := &p.memory.approvals
	if !app.Source(p.ks).IsGit() || p.snapshot.Files == nil || p.baseline.Revision == p.offered || time.Now().Before(a.retryAt) {
		return
	}
	found, known := a.trailers[after]
	if !known {
		var err error
		if found, err = p.findTrailer(ctx, after); err != nil {
			a.trouble, a.retryAt = err.Error(), time.Now().Add(trailerRetry)
			return
		}
		if a.trailers == nil {
			a.trailers = map[string]trailer{}
		}
		a.trailers[after], a.trouble, a.retryAt = found, "", time.Time{}
	}
	for _, d := range deletions {
		if found.covers(d.Ref) {
			a.add(d)
		}
	}
}

func (p *pass) findTrailer(ctx context.Context, after string) (trailer, error) {
	var source sourcev1.GitRepository
	tip, err := git.ParseRevision(p.offered)
	if err := cmp.Or(err, p.reconciler.cache.Get(ctx, app.Source(p.ks).NamespacedName, &source)); err != nil {
		return trailer{}, err
	}
	ctx, cancel := gitrepo.WithTimeout(ctx, &source)
	defer cancel()
	visit, err := p.reconciler.Git.Visit(ctx, &source)
	if err != nil {
		return trailer{}, err
	}
	defer visit.Close()

	start, _ := git.ParseRevision(after) // Without one, the tip alone is looked at.
	base, unknown := git.ParseRevision(p.baseline.Revision)
	approving, err := visit.Newest(ctx, git.Span{Base: start.Commit, Tip: tip.Commit, Spent: base.Commit}, prune.Approves)
	if err != nil || approving.IsZero() {
		return trailer{}, err
	}
	if approving == tip.Commit || p.ks.DeletionTimestamp != nil {
		return trailer{all: true}, nil
	}

	// Later commits have come with it, and may have removed more.
	if unknown != nil {
		return trailer{}, nil // Nothing is known to have been there.
	}
	shape, _, err := p.reconciler.Git.Shape(ctx, &source, gitrepo.Observed(&source))
	var renders []*apply.Set
	for _, commit := range []plumbing.Hash{base.Commit, approving} {
		var earlier *files.FS
		if err == nil {
			earlier, err = visit.Files(ctx, commit, shape)
		}
		if err != nil {
			return trailer{}, err
		}
		set := p.renderEarlier(ctx, earlier)
		if set == nil {
			return trailer{}, ctx.Err()
		}
		renders = append(renders, set)
	}
	return trailer{before: renders[0], after: renders[1]}, nil
}
