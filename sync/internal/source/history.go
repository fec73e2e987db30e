package source

import (
	"cmp"
	"context"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// HasHistory reports whether a source's revisions are commits, with messages.
func HasHistory(src snapshot.Source) bool { return src.IsGit() }

// A Search looks for the newest commit whose message says something. Its fields are revisions.
type Search struct {
	// After and Tip bound it. If After is empty, the tip alone is looked at.
	After, Tip string
	// Baseline was applied before, so neither it nor its ancestors count.
	Baseline string
	Matches  func(message string) bool
}

// A Match is the commit that a Search has found.
type Match struct {
	IsTip bool
	// Baseline and Files are the files at the baseline and at the commit. They are nil if the
	// commit is the tip, or if there is no baseline.
	Baseline, Files *files.FS
}

// Search returns nil if no commit matches. It may have to fetch history.
func (s Sources) Search(ctx context.Context, src snapshot.Source, search Search) (*Match, error) {
	var repository sourcev1.GitRepository
	tip, err := git.ParseRevision(search.Tip)
	if err := cmp.Or(err, s.Cache.Get(ctx, src.NamespacedName, &repository)); err != nil {
		return nil, err
	}
	ctx, cancel := gitrepo.WithTimeout(ctx, &repository)
	defer cancel()
	history, err := s.Git.OpenHistory(ctx, &repository)
	if err != nil {
		return nil, err
	}
	defer history.Close()
	after, _ := git.ParseRevision(search.After) // These two may be empty.
	baseline, _ := git.ParseRevision(search.Baseline)
	found, err := history.Newest(ctx, git.Span{Base: after.Commit, Tip: tip.Commit, Applied: baseline.Commit}, search.Matches)
	if err != nil || found.IsZero() {
		return nil, err
	}
	match := &Match{IsTip: found == tip.Commit}
	if match.IsTip || baseline.Commit.IsZero() {
		return match, nil
	}
	opts, _, err := s.Git.CheckoutOptions(ctx, &repository, gitrepo.Observed(&repository))
	if err == nil {
		match.Baseline, err = history.Files(ctx, baseline.Commit, opts)
	}
	if err == nil {
		match.Files, err = history.Files(ctx, found, opts)
	}
	return match, err
}
