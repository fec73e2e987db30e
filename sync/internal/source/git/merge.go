package git

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/merge"
)

// Merge returns the files of a branch's tip, and those that merging head into it
// would give. A conflict is a *merge.ConflictError.
func (h *History) Merge(ctx context.Context, tip, head plumbing.Hash, opts CheckoutOptions) (before, after *files.FS, err error) {
	c := h.contents
	base, ours, theirs, err := h.trees(ctx, tip, head)
	if err != nil {
		return nil, nil, err
	}
	// Head chooses the base, and the merge may visit all of both.
	if err := cmp.Or(c.reader.CheckSize(base, c.limits.Files), c.reader.CheckSize(theirs, c.limits.Files)); err != nil {
		return nil, nil, err
	}
	modules := h.submodules(ctx)
	if before, err = opts.files(c.store, c.reader, ours, modules, c.limits); err != nil {
		return nil, nil, err
	}
	merged, err := merge.Trees(c.store, base, ours, theirs)
	if err != nil {
		return nil, nil, err
	}
	modules.policy = &submodulePolicy{trusted: ours}
	after, err = opts.files(merged, files.NewReader(merged), merged.Root, modules, c.limits)
	return before, after, err
}

// HasUntrustedSubmodules reports whether head, or a submodule of it at any depth, has a
// submodule or an entry of .gitmodules that a trusted commit lacks in that place. It fetches
// none of those.
func (h *History) HasUntrustedSubmodules(ctx context.Context, trusted, head plumbing.Hash) (bool, error) {
	_, ours, theirs, err := h.trees(ctx, trusted, head)
	if err != nil {
		return false, err
	}
	modules := h.submodules(ctx)
	modules.policy, modules.count = &submodulePolicy{trusted: ours, strict: true}, new(int)
	if _, err = modules.graft(files.NewTreeBuilder(h.contents.store), theirs); errors.Is(err, errUntrustedSubmodule) {
		return true, nil
	}
	return false, err
}

func (h *History) submodules(ctx context.Context) submodules {
	return submodules{parent: h.remote, open: h.mirrors.downloader(ctx, h.owner, neededCommits{})}
}

// trees returns those of two commits' merge base, and of the two.
func (h *History) trees(ctx context.Context, a, b plumbing.Hash) (base, ofA, ofB plumbing.Hash, err error) {
	if base, err = h.mergeBase(ctx, a, b); err != nil {
		return base, a, b, err
	}
	for _, hash := range []*plumbing.Hash{&base, &a, &b} {
		commit, err := h.contents.store.Commit(*hash)
		if err != nil {
			return base, a, b, err
		}
		*hash = commit.TreeHash
	}
	return base, a, b, nil
}
