package git

import (
	"context"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/sync/internal/git/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/git/merge"
)

// Merge returns the files of a branch's tip, and those that merging head into it
// would give. A conflict is a *merge.ConflictError.
func (v *Visit) Merge(ctx context.Context, tip, head plumbing.Hash, ignore string) (before, after *files.FS, err error) {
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
	if before, err = v.contents.reader.FS(trees[1], ignore); err != nil {
		return nil, nil, err
	}
	after, err = files.NewReader(merged).FS(merged.Root, ignore)
	return before, after, err
}
