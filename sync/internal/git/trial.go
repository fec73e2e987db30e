package git

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/sync/internal/git/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/git/merge"
)

// Merge returns the files of a branch's tip, and those that merging head into it
// would give. A conflict is a *merge.ConflictError.
func (v *Visit) Merge(ctx context.Context, tip, head plumbing.Hash, shape Shape) (before, after *files.FS, err error) {
	base, err := v.mergeBase(ctx, tip, head)
	if err != nil {
		return nil, nil, err
	}
	var trees [3]plumbing.Hash
	for i, hash := range []plumbing.Hash{base, tip, head} {
		commit, err := v.contents.store.Commit(hash)
		if err != nil {
			return nil, nil, err
		}
		trees[i] = commit.TreeHash
	}
	merged, err := merge.Trees(v.contents.store, trees[0], trees[1], trees[2])
	if err != nil {
		return nil, nil, err
	}
	// Head is untrusted, and must not choose what is fetched with the credentials.
	modules := submodules{parent: v.remote, open: v.mirrors.downloader(ctx, v.holder, needs{}), listedIn: trees[1]}
	if before, err = shape.files(v.contents.store, v.contents.reader, trees[1], modules); err != nil {
		return nil, nil, err
	}
	after, err = shape.files(merged, files.NewReader(merged), merged.Root, modules)
	return before, after, err
}

// ListsOwnSubmodules reports whether head has a .gitmodules that neither a trusted commit
// nor their merge base has.
func (v *Visit) ListsOwnSubmodules(ctx context.Context, trusted, head plumbing.Hash) (bool, error) {
	base, err := v.mergeBase(ctx, trusted, head)
	if err != nil {
		return false, err
	}
	var lists [3]plumbing.Hash
	for i, hash := range []plumbing.Hash{head, trusted, base} {
		commit, err := v.contents.store.Commit(hash)
		if err != nil {
			return false, err
		}
		list, err := files.NewDraft(v.contents.store).Find(commit.TreeHash, ".gitmodules")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		lists[i] = list.Hash
	}
	return !lists[0].IsZero() && !slices.Contains(lists[1:], lists[0]), nil
}
