package git

import (
	"context"
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

// maxSearched is how many commits of a branch Matching looks at.
const maxSearched = 50

// searchDepths are the steps in which more history is fetched.
var searchDepths = []int{4, 32, 256}

// A Span is the commits after Base, up to Tip.
type Span struct {
	Base, Tip plumbing.Hash
	// Applied and the commits before it do not count, though a merge may bring them again,
	// as that of `git pull` does.
	Applied plumbing.Hash
}

// Matching returns the commits of a span whose messages say something, or that merge one whose
// message does, newest first. If the base is not among the last commits of the tip's line, only
// the tip is looked at. After a force-push, not even that counts: its message was written for
// another history.
func (h *History) Matching(ctx context.Context, span Span, matches func(message string) bool) (found []*object.Commit, _ error) {
	var passed []plumbing.Hash
	var reached bool
	if !span.Base.IsZero() {
		var err error
		if passed, err = h.Since(ctx, span.Tip, func(commit plumbing.Hash) bool { reached = commit == span.Base; return reached }, maxSearched); err != nil {
			return nil, err
		}
	}
	if !reached {
		passed = nil
	}
	for _, hash := range append([]plumbing.Hash{span.Tip}, passed...) {
		commit, err := h.commit(ctx, hash)
		if err != nil {
			return nil, err
		}
		counts, err := h.introduces(ctx, commit, span.Applied, matches)
		if counts && !reached && !span.Base.IsZero() {
			counts, err = h.descends(ctx, span)
		}
		if err != nil {
			return nil, err
		} else if counts {
			found = append(found, commit)
		}
	}
	return found, nil
}

// descends reports whether the base or the applied commit is a near ancestor of the tip. It asks
// the server for neither, which a force-push may have taken away.
func (h *History) descends(ctx context.Context, span Span) (bool, error) {
	for depths := searchDepths; ; depths = depths[1:] {
		seen := map[plumbing.Hash]bool{}
		_, err := ancestry(h.contents.store, span.Tip, seen)
		switch delete(seen, span.Tip); {
		case seen[span.Base] || seen[span.Applied]:
			return true, nil
		case !errors.Is(err, errTooShallow):
			return false, err
		case len(depths) == 0:
			return false, nil
		}
		if err := h.deepen(ctx, depths[0], span.Tip); err != nil {
			return false, err
		}
	}
}

// Says reports whether a commit's message says something, or that of one which it merges.
func (h *History) Says(ctx context.Context, hash plumbing.Hash, matches func(message string) bool) (bool, error) {
	commit, err := h.commit(ctx, hash)
	if err != nil {
		return false, err
	}
	return h.introduces(ctx, commit, plumbing.ZeroHash, matches)
}

func (h *History) introduces(ctx context.Context, commit *object.Commit, applied plumbing.Hash, matches func(string) bool) (found bool, err error) {
	found = matches(commit.Message)
	for i := 1; i < len(commit.ParentHashes) && !found && err == nil; i++ {
		found, err = h.brings(ctx, Span{commit.ParentHashes[0], commit.ParentHashes[i], applied}, matches)
	}
	return found, err
}

// MergeBrings reports whether merging head into trunk brings a commit whose message says
// something. It is false for a branch too long to look through.
func (h *History) MergeBrings(ctx context.Context, trunk, head plumbing.Hash, matches func(message string) bool) (bool, error) {
	return h.brings(ctx, Span{Base: trunk, Tip: head}, matches)
}

func (h *History) brings(ctx context.Context, span Span, matches func(message string) bool) (bool, error) {
	brought, err := between(h.contents.store, span)
	for _, depth := range searchDepths {
		if !errors.Is(err, errTooShallow) {
			break
		}
		if err := h.deepen(ctx, depth, slices.Compact([]plumbing.Hash{span.Base, span.Tip})...); err != nil {
			return false, err
		}
		brought, err = between(h.contents.store, span)
	}
	if errors.Is(err, errTooShallow) {
		return false, nil
	}
	return slices.ContainsFunc(brought, func(commit *object.Commit) bool { return matches(commit.Message) }), err
}

// between returns the commits that the tip has, and the base and the applied one lack.
func between(s *store.Store, span Span) ([]*object.Commit, error) {
	seen := map[plumbing.Hash]bool{}
	_, trunkErr := ancestry(s, span.Base, seen)
	if trunkErr != nil && !errors.Is(trunkErr, errTooShallow) {
		return nil, trunkErr
	}
	if _, err := ancestry(s, span.Applied, seen); err != nil && !errors.Is(err, errTooShallow) {
		return nil, err
	}
	brought, err := ancestry(s, span.Tip, seen)
	// A gap in the trunk hides where the branch left it.
	if err == nil && slices.ContainsFunc(brought, func(commit *object.Commit) bool { return len(commit.ParentHashes) == 0 }) {
		err = trunkErr
	}
	if err != nil {
		return nil, err
	}
	return brought, nil
}

// ancestry returns a commit and those before it that are not seen yet. It goes on past a
// commit that is not stored.
func ancestry(s *store.Store, from plumbing.Hash, seen map[plumbing.Hash]bool) (commits []*object.Commit, shallow error) {
	for pending := []plumbing.Hash{from}; len(pending) > 0; pending = pending[1:] {
		if seen[pending[0]] {
			continue
		}
		seen[pending[0]] = true
		switch commit, err := storedCommit(s, pending[0]); {
		case errors.Is(err, errTooShallow):
			shallow = err
		case err != nil:
			return nil, err
		default:
			commits, pending = append(commits, commit), append(pending, commit.ParentHashes...)
		}
	}
	return commits, shallow
}

// Files returns those of a commit that the source's branch has had.
func (h *History) Files(ctx context.Context, hash plumbing.Hash, opts CheckoutOptions) (*files.FS, error) {
	commit, err := h.commit(ctx, hash)
	if err != nil {
		return nil, err
	}
	return opts.files(h.contents.store, h.contents.reader, commit.TreeHash, submodules{parent: h.remote, open: h.mirrors.downloader(ctx, h.owner, neededCommits{})}, h.contents.limits)
}

func (h *History) commit(ctx context.Context, hash plumbing.Hash) (*object.Commit, error) {
	if !h.contents.store.Has(hash) {
		if err := h.deepen(ctx, 1, hash); err != nil {
			return nil, err
		}
	}
	return h.contents.store.Commit(hash)
}
