package git

import (
	"context"
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

// ErrNoMergeBase means that two commits share no history that is worth fetching.
var ErrNoMergeBase = errors.New("the branches have no common commit among their last 2048")

var errTooShallow = errors.New("more history is needed")

// Since returns the commits that a branch passed through on its way to tip,
// newest first and without tip: the first parents, down to one that is known.
func (h *History) Since(ctx context.Context, tip plumbing.Hash, known func(plumbing.Hash) bool, limit int) ([]plumbing.Hash, error) {
	passed, err := firstParents(h.contents.store, tip, known, limit)
	// As a rule only a few have been passed, and each that is fetched comes with its files.
	for depth := 0; errors.Is(err, errTooShallow) && depth < limit; {
		depth = min(max(8*depth, 8), limit)
		if err := h.deepen(ctx, depth, tip); err != nil {
			return passed, err
		}
		passed, err = firstParents(h.contents.store, tip, known, limit)
	}
	return passed, err
}

// Merges reports whether a commit has another as a parent, but not as its first.
func (h *History) Merges(ctx context.Context, hash, other plumbing.Hash) (bool, error) {
	commit, err := h.commit(ctx, hash)
	return err == nil && slices.Index(commit.ParentHashes, other) > 0, err
}

func firstParents(s *store.Store, at plumbing.Hash, known func(plumbing.Hash) bool, limit int) ([]plumbing.Hash, error) {
	var passed []plumbing.Hash
	for len(passed) < limit {
		commit, err := storedCommit(s, at)
		if err != nil || len(commit.ParentHashes) == 0 || known(commit.ParentHashes[0]) {
			return passed, err
		}
		at = commit.ParentHashes[0]
		passed = append(passed, at)
	}
	return passed, nil
}

// storedCommit asks first, because a store takes a failed read for damage.
func storedCommit(s *store.Store, hash plumbing.Hash) (*object.Commit, error) {
	if !s.Has(hash) {
		return nil, errTooShallow
	}
	return s.Commit(hash)
}

// mergeBase fetches ever more history until it shows where two commits parted.
func (h *History) mergeBase(ctx context.Context, a, b plumbing.Hash) (plumbing.Hash, error) {
	base, err := newestCommon(h.contents.store, a, b)
	for _, depth := range []int{4, 32, 256, 2048} {
		if !errors.Is(err, errTooShallow) {
			return base, err
		}
		if err := h.deepen(ctx, depth, slices.Compact([]plumbing.Hash{a, b})...); err != nil {
			return base, err
		}
		base, err = newestCommon(h.contents.store, a, b)
	}
	if errors.Is(err, errTooShallow) {
		err = ErrNoMergeBase
	}
	return base, err
}

// newestCommon walks back from both commits, the newest commit first, to the
// first that both reach. go-git's own walk cannot stop at a shallow boundary.
func newestCommon(s *store.Store, a, b plumbing.Hash) (plumbing.Hash, error) {
	const fromA, fromB = 1, 2
	reached := map[plumbing.Hash]int{}
	var frontier []*object.Commit
	reach := func(hash plumbing.Hash, from int) error {
		if reached[hash]&from == from {
			return nil
		}
		reached[hash] |= from
		commit, err := storedCommit(s, hash)
		frontier = append(frontier, commit)
		return err
	}
	err := errors.Join(reach(a, fromA), reach(b, fromB))
	for err == nil && len(frontier) > 0 {
		slices.SortStableFunc(frontier, func(x, y *object.Commit) int { return y.Committer.When.Compare(x.Committer.When) })
		next := frontier[0]
		if frontier = frontier[1:]; reached[next.Hash] == fromA|fromB {
			return next.Hash, nil
		}
		for _, parent := range next.ParentHashes {
			err = errors.Join(err, reach(parent, reached[next.Hash]))
		}
	}
	if err == nil {
		err = ErrNoMergeBase
	}
	return plumbing.ZeroHash, err
}
