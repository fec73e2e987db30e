package git

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

var errOwnList = errors.New("no trusted commit has this list")

// A guard keeps a pull request from choosing what is fetched with the source's
// credentials. It may move a submodule to any commit, so the .gitmodules of that
// commit is as little to be trusted as its own.
type guard struct {
	// trusted are trees of the same repository, at the same place.
	trusted []plumbing.Hash
	// strict refuses a list that none of them has. Otherwise the first one's counts.
	strict bool
}

// modules returns the submodules that a tree may have. A nil guard allows any.
func (g *guard) modules(draft *files.Draft, root plumbing.Hash) (map[string]*config.Submodule, error) {
	if g == nil {
		return readModules(draft, root)
	}
	var lists []plumbing.Hash
	for _, tree := range slices.Concat([]plumbing.Hash{root}, g.trusted) {
		list, err := draft.Find(tree, ".gitmodules")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		lists = append(lists, list.Hash)
	}
	switch {
	case lists[0].IsZero(), slices.Contains(lists[1:], lists[0]):
		return readModules(draft, root)
	case g.strict:
		return nil, errOwnList
	case len(g.trusted) > 0:
		return readModules(draft, g.trusted[0])
	default:
		return nil, nil
	}
}

// within returns the guard for a submodule at a commit. What cannot be read vouches
// for nothing.
func (g *guard) within(draft *files.Draft, module *config.Submodule, at plumbing.Hash, repository submodules) *guard {
	if g == nil {
		return nil
	}
	var commits []plumbing.Hash
	for _, tree := range g.trusted {
		listed, _ := readModules(draft, tree)
		if same := listed[module.Name]; same == nil || same.URL != module.URL || same.Path != module.Path {
			continue
		}
		if link, err := draft.Find(tree, inside(module.Path)); err == nil && link.Mode == filemode.Submodule {
			commits = append(commits, link.Hash)
		}
	}
	if slices.Contains(commits, at) {
		return nil
	}
	inner := &guard{strict: g.strict}
	for _, commit := range slices.Compact(commits) {
		if tree, err := repository.root(draft, commit); err == nil {
			inner.trusted = append(inner.trusted, tree)
		}
	}
	return inner
}
