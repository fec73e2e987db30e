package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
)

const (
	maxSubmoduleDepth = 10
	// maxSubmodules ends a tree in which each level names the next many times.
	maxSubmodules = 1000
)

// ErrSubmodule marks the failures that a commit can cure, whatever else they are.
var ErrSubmodule = errors.New("submodule")

// submodules are those of one repository.
type submodules struct {
	// parent is nil if nothing is to be fetched.
	parent *remote.Remote
	open   opener
	// policy is nil if the tree may choose what is fetched.
	policy *submodulePolicy
	depth  int
	// count is shared by all levels.
	count *int
}

// An opener returns the contents that have a commit of a repository.
type opener func(repository *remote.Remote, commit plumbing.Hash) (*contents, error)

// graft returns a tree that has the submodules' files in their places.
func (s submodules) graft(builder *files.TreeBuilder, root plumbing.Hash) (plumbing.Hash, error) {
	listed, err := s.policy.modules(builder, root)
	if err != nil {
		return root, fmt.Errorf(".gitmodules: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		module := listed[name]
		link, err := builder.Find(root, inside(module.Path))
		if errors.Is(err, fs.ErrNotExist) || err == nil && link.Mode != filemode.Submodule {
			continue // Git too passes over a line that was left behind.
		}
		var tree plumbing.Hash
		if err == nil {
			tree, err = s.tree(builder, module, link.Hash)
		}
		if err == nil {
			root, err = builder.Put(root, inside(module.Path), object.TreeEntry{Mode: filemode.Dir, Hash: tree})
		}
		if err != nil {
			return root, fmt.Errorf("%w %s: %w", ErrSubmodule, module.Path, err)
		}
	}
	return root, nil
}

func readModules(builder *files.TreeBuilder, root plumbing.Hash) (map[string]*config.Submodule, error) {
	file, err := builder.Find(root, ".gitmodules")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	content, err := builder.Blob(file.Hash)
	if err != nil {
		return nil, err
	}
	text, err := files.Text(content)
	modules := config.NewModules()
	return modules.Submodules, errors.Join(err, modules.Unmarshal([]byte(text)))
}

func (s submodules) tree(builder *files.TreeBuilder, module *config.Submodule, at plumbing.Hash) (tree plumbing.Hash, err error) {
	if s.depth == maxSubmoduleDepth {
		return tree, fmt.Errorf("submodules are nested more than %d deep", maxSubmoduleDepth)
	}
	if *s.count++; *s.count > maxSubmodules {
		return tree, fmt.Errorf("there are more than %d submodules", maxSubmodules)
	}
	nested := submodules{open: s.open, depth: s.depth + 1, count: s.count}
	if s.parent != nil {
		if nested.parent, err = s.parent.Submodule(module.URL); err != nil {
			return tree, err
		}
	}
	if tree, err = nested.root(builder, at); err != nil {
		return tree, err
	}
	if nested.policy, err = s.policy.within(builder, module, at, nested); err != nil {
		return tree, err
	}
	return nested.graft(builder, tree)
}

// root returns the tree of one of the repository's commits, which the builder can then read.
func (s submodules) root(builder *files.TreeBuilder, at plumbing.Hash) (plumbing.Hash, error) {
	c, err := s.open(s.parent, at)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	commit, err := c.store.Commit(at)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	builder.Use(c.store)
	return commit.TreeHash, nil
}

// downloader opens commits for an owner, fetches those that are not stored, and notes
// all as needed.
func (ms *Mirrors) downloader(ctx context.Context, owner Owner, needed neededCommits) opener {
	return func(repository *remote.Remote, commit plumbing.Hash) (*contents, error) {
		m, err := ms.pin(repository, owner, []plumbing.Hash{commit})
		if err != nil {
			return nil, err
		}
		needed[m] = append(needed[m], commit)
		c := m.loadUndamaged()
		if c.store.Has(commit) {
			return c, nil
		}
		session, err := repository.Connect(ctx)
		if err != nil {
			return nil, fmt.Errorf("unable to list '%s': %w", repository, err)
		}
		defer session.Close()
		return c, m.download(ctx, session, c, owner, []remote.Target{{Commit: commit, Want: commit}})
	}
}

// pinned returns the contents in which an owner has pinned a commit.
func (ms *Mirrors) pinned(owner Owner, commit plumbing.Hash) (*contents, error) {
	for _, m := range ms.all() {
		if !slices.Contains(m.pins.of(owner), commit) {
			continue
		}
		if c := m.load(); !c.store.Damaged() && c.store.Has(commit) {
			return c, nil
		}
	}
	return nil, errNotStored
}
