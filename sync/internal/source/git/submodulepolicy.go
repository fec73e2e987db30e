package git

import (
	"errors"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

var errUntrustedSubmodule = errors.New("the trusted commit lacks this submodule")

// A submodulePolicy keeps a pull request from choosing what is fetched with the source's
// credentials: it gets only the submodules that a trusted tree has. An entry that was left
// behind in .gitmodules is no submodule, since the tree has no link for it.
//
// A pull request can point a submodule at any commit, so that commit's .gitmodules is no
// more trusted than the pull request's own.
type submodulePolicy struct {
	// trusted is a tree of the same repository, at the same place.
	trusted plumbing.Hash
	// strict refuses any other submodule. Otherwise it is left out.
	strict bool
}

// modules returns the submodules that a tree may have. A nil policy allows any.
func (p *submodulePolicy) modules(builder *files.TreeBuilder, root plumbing.Hash) (map[string]*config.Submodule, error) {
	wanted, err := readModules(builder, root)
	if p == nil || err != nil {
		return wanted, err
	}
	listed, err := readModules(builder, p.trusted)
	if err != nil {
		return nil, err
	}
	allowed := map[string]*config.Submodule{}
	for name, module := range wanted {
		trusted := listed[name]
		if trusted != nil && !linkAt(builder, p.trusted, trusted.Path).IsZero() {
			allowed[name] = trusted
		}
		isChanged := trusted == nil || trusted.URL != module.URL || trusted.Path != module.Path
		isRevived := allowed[name] == nil && !linkAt(builder, root, module.Path).IsZero()
		if p.strict && (isChanged || isRevived) {
			return nil, errUntrustedSubmodule
		}
	}
	return allowed, nil
}

// within returns the policy for an allowed submodule at a commit.
func (p *submodulePolicy) within(builder *files.TreeBuilder, module *config.Submodule, at plumbing.Hash, repository submodules) (*submodulePolicy, error) {
	if p == nil {
		return nil, nil
	}
	commit := linkAt(builder, p.trusted, module.Path)
	if commit == at {
		return nil, nil
	}
	tree, err := repository.root(builder, commit)
	return &submodulePolicy{trusted: tree, strict: p.strict}, err
}

// linkAt returns the commit of the submodule at a path, or zero if there is none.
func linkAt(builder *files.TreeBuilder, root plumbing.Hash, path string) plumbing.Hash {
	if link, err := builder.Find(root, inside(path)); err == nil && link.Mode == filemode.Submodule {
		return link.Hash
	}
	return plumbing.ZeroHash
}
