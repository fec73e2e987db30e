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

var errUntrustedGitmodules = errors.New("no trusted commit has this list")

// A submodulePolicy keeps a pull request from choosing what is fetched with the source's
// credentials. A pull request can point a submodule at any commit, so that commit's
// .gitmodules is no more trusted than the pull request's own.
type submodulePolicy struct {
	// trusted are trees of the same repository, at the same place.
	trusted []plumbing.Hash
	// strict refuses a list that none of them has. Otherwise the first one's counts.
	strict bool
}

// modules returns the submodules that a tree may have. A nil policy allows any.
func (p *submodulePolicy) modules(builder *files.TreeBuilder, root plumbing.Hash) (map[string]*config.Submodule, error) {
	if p == nil {
		return readModules(builder, root)
	}
	var lists []plumbing.Hash
	for _, tree := range slices.Concat([]plumbing.Hash{root}, p.trusted) {
		list, err := builder.Find(tree, ".gitmodules")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		lists = append(lists, list.Hash)
	}
	switch {
	case lists[0].IsZero(), slices.Contains(lists[1:], lists[0]):
		return readModules(builder, root)
	case p.strict:
		return nil, errUntrustedGitmodules
	case len(p.trusted) > 0:
		return readModules(builder, p.trusted[0])
	default:
		return nil, nil
	}
}

// within returns the policy for a submodule at a commit. A trusted tree that cannot be read
// is left out.
func (p *submodulePolicy) within(builder *files.TreeBuilder, module *config.Submodule, at plumbing.Hash, repository submodules) *submodulePolicy {
	if p == nil {
		return nil
	}
	var commits []plumbing.Hash
	for _, tree := range p.trusted {
		listed, _ := readModules(builder, tree)
		if same := listed[module.Name]; same == nil || same.URL != module.URL || same.Path != module.Path {
			continue
		}
		if link, err := builder.Find(tree, inside(module.Path)); err == nil && link.Mode == filemode.Submodule {
			commits = append(commits, link.Hash)
		}
	}
	if slices.Contains(commits, at) {
		return nil
	}
	inner := &submodulePolicy{strict: p.strict}
	for _, commit := range slices.Compact(commits) {
		if tree, err := repository.root(builder, commit); err == nil {
			inner.trusted = append(inner.trusted, tree)
		}
	}
	return inner
}
