package git

import (
	"context"
	"errors"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/merge"
)

// Merge returns the files of a branch's tip, and those that merging head into it
// would give. A conflict is a *merge.ConflictError.
func (v *Visit) Merge(ctx context.Context, tip, head plumbing.Hash, shape Shape) (before, after *files.FS, err error) {
	c := v.contents
	base, ours, theirs, err := v.trees(ctx, tip, head)
	if err != nil {
		return nil, nil, err
	}
	// Head chooses the base, and the merge may visit all of that.
	if err := c.reader.CheckSize(base, c.limits.Files); err != nil {
		return nil, nil, err
	}
	modules := v.submodules(ctx)
	if before, err = shape.files(c.store, c.reader, ours, modules, c.limits); err != nil {
		return nil, nil, err
	}
	merged, err := merge.Trees(c.store, base, ours, theirs)
	if err != nil {
		return nil, nil, err
	}
	modules.policy = &submodulePolicy{trusted: []plumbing.Hash{ours}}
	after, err = shape.files(merged, files.NewReader(merged), merged.Root, modules, c.limits)
	return before, after, err
}

// ListsOwnSubmodules reports whether head, or a submodule of it at any depth, has a
// .gitmodules that neither a trusted commit nor their merge base has in that place.
// It fetches nothing that such a file names.
func (v *Visit) ListsOwnSubmodules(ctx context.Context, trusted, head plumbing.Hash) (bool, error) {
	base, ours, theirs, err := v.trees(ctx, trusted, head)
	if err != nil {
		return false, err
	}
	modules := v.submodules(ctx)
	modules.policy, modules.count = &submodulePolicy{trusted: []plumbing.Hash{ours, base}, strict: true}, new(int)
	if _, err = modules.graft(files.NewTreeBuilder(v.contents.store), theirs); errors.Is(err, errUntrustedGitmodules) {
		return true, nil
	}
	return false, err
}

func (v *Visit) submodules(ctx context.Context) submodules {
	return submodules{parent: v.remote, open: v.mirrors.downloader(ctx, v.owner, neededCommits{})}
}

// trees returns those of two commits' merge base, and of the two.
func (v *Visit) trees(ctx context.Context, a, b plumbing.Hash) (base, ofA, ofB plumbing.Hash, err error) {
	if base, err = v.mergeBase(ctx, a, b); err != nil {
		return base, a, b, err
	}
	for _, hash := range []*plumbing.Hash{&base, &a, &b} {
		commit, err := v.contents.store.Commit(*hash)
		if err != nil {
			return base, a, b, err
		}
		*hash = commit.TreeHash
	}
	return base, a, b, nil
}
