package source

import (
	"context"
	"errors"
	"slices"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// maxBetween bounds the commits that FilesBetween looks through.
const maxBetween = 500

// HasHistory reports whether a source's revisions are commits, with messages.
func HasHistory(src snapshot.Source) bool { return src.IsGit() }

// IsCommit reports whether a revision names one.
func IsCommit(revision string) bool { return !commitOf(revision).IsZero() }

func commitOf(revision string) plumbing.Hash {
	parsed, _ := git.ParseRevision(revision) // It is zero for any other revision.
	return parsed.Commit
}

// Follows is equal for sources that get the same commits, over whichever protocol. It is empty if
// that cannot be told.
func (s Sources) Follows(ctx context.Context, src snapshot.Source) string {
	var repository sourcev1.GitRepository
	if !src.IsGit() || s.Cache.Get(ctx, src.NamespacedName, &repository, client.UnsafeDisableDeepCopy) != nil {
		return ""
	}
	return gitrepo.Follows(&repository)
}

// A Search looks for the commits whose messages say something. Its strings are revisions.
type Search struct {
	// After and Tip bound it. If After is empty, the tip alone is looked at.
	After, Tip string
	// Baseline was applied before, so neither it nor its ancestors count.
	Baseline string
	Matches  func(message string) bool
	// IsSpent is true of the hashes of commits that must not count again.
	IsSpent func(commit string) bool
}

// Found is what a Search has found.
type Found struct {
	Commits []Commit
	// Baseline has the files at that revision. It is nil if there are no commits, or it cannot be had.
	Baseline *files.FS
}

// A Commit is one of a source's branch.
type Commit struct {
	Hash  string
	IsTip bool
	// Before and After are the files of its first parent, if it has one, and its own.
	Before, After *files.FS
}

// Search may have to fetch history. It finds nothing if the branch has had one of the matching
// commits before, and has come back to it after a reset: the others may be as old.
func (s Sources) Search(ctx context.Context, src snapshot.Source, search Search) (found Found, _ error) {
	revisions := s.Snapshots.Revisions(src)
	for len(revisions) > 0 && revisions[len(revisions)-1] != search.After {
		revisions = revisions[:len(revisions)-1]
	}
	isOld := func(commit *object.Commit) bool {
		return search.IsSpent(commit.Hash.String()) || slices.ContainsFunc(revisions, func(revision string) bool { return commitOf(revision) == commit.Hash })
	}
	span := git.Span{Base: commitOf(search.After), Tip: commitOf(search.Tip), Applied: commitOf(search.Baseline)}
	err := s.withHistory(ctx, src, func(ctx context.Context, history *git.History, opts git.CheckoutOptions) error {
		matches, err := history.Matching(ctx, span, search.Matches)
		if err != nil || len(matches) == 0 || slices.ContainsFunc(matches, isOld) {
			return err
		}
		for _, match := range matches {
			commit := Commit{Hash: match.Hash.String(), IsTip: match.Hash == span.Tip}
			if commit.After, err = history.Files(ctx, match.Hash, opts); err == nil && len(match.ParentHashes) > 0 {
				commit.Before, err = history.Files(ctx, match.ParentHashes[0], opts)
			}
			if err != nil {
				return err
			}
			found.Commits = append(found.Commits, commit)
		}
		if !span.Applied.IsZero() {
			found.Baseline, _ = history.Files(ctx, span.Applied, opts) // A force-push may have taken it away.
		}
		return ctx.Err()
	})
	return found, err
}

// FilesAt returns a source's files at an earlier revision. It may have to fetch them.
func (s Sources) FilesAt(ctx context.Context, src snapshot.Source, revision string) (earlier *files.FS, _ error) {
	err := s.withHistory(ctx, src, func(ctx context.Context, history *git.History, opts git.CheckoutOptions) (err error) {
		earlier, err = history.Files(ctx, commitOf(revision), opts)
		return err
	})
	return earlier, err
}

// MayHaveSkipped is false if an offer is known to be the commit right after a revision, or that one itself.
func MayHaveSkipped(src snapshot.Source, revision string, offer Offer) bool {
	from, to := commitOf(revision), commitOf(offer.Revision)
	return HasHistory(src) && !from.IsZero() && !to.IsZero() && from != to && from.String() != offer.Parent
}

// FilesBetween returns the files of the commits between two revisions, along first parents and oldest
// first. It may have to fetch them, and returns none if the second has not come from the first.
func (s Sources) FilesBetween(ctx context.Context, src snapshot.Source, from, to string) (between []*files.FS, _ error) {
	err := s.withHistory(ctx, src, func(ctx context.Context, history *git.History, opts git.CheckoutOptions) error {
		var isReached bool
		isFrom := func(commit plumbing.Hash) bool {
			isReached = commit == commitOf(from)
			return isReached
		}
		passed, err := history.Since(ctx, commitOf(to), isFrom, maxBetween)
		if err != nil || !isReached {
			return err
		}
		for _, commit := range slices.Backward(passed) {
			at, err := history.Files(ctx, commit, opts)
			if err != nil {
				return err
			}
			between = append(between, at)
		}
		return nil
	})
	if errors.Is(err, limit.ErrExceeded) {
		return between, nil // No source would have taken that commit.
	}
	return between, err
}

// withHistory calls a function with a source's history, and the options of its checkouts.
func (s Sources) withHistory(ctx context.Context, src snapshot.Source, use func(context.Context, *git.History, git.CheckoutOptions) error) error {
	var repository sourcev1.GitRepository
	if err := s.Cache.Get(ctx, src.NamespacedName, &repository); err != nil {
		return err
	}
	ctx, cancel := gitrepo.WithTimeout(ctx, &repository)
	defer cancel()
	opts, _, err := s.Git.CheckoutOptions(ctx, &repository, gitrepo.Observed(&repository))
	if err != nil {
		return err
	}
	history, err := s.Git.OpenHistory(ctx, &repository)
	if err != nil {
		return err
	}
	defer history.Close()
	return use(ctx, history, opts)
}
