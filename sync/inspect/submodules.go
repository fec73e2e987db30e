package inspect

import (
	"path"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// changedSubmodules returns the paths of the submodules that differ between two trees, which are
// at dir. A zero hash is an empty tree.
func changedSubmodules(store files.Objects, dir string, trees [2]plumbing.Hash) (changed []string, _ error) {
	names, sides := sets.New[string](), [2]map[string]object.TreeEntry{{}, {}}
	for i, tree := range trees {
		if tree.IsZero() {
			continue
		}
		entries, err := store.Tree(tree)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			sides[i][entry.Name] = entry
			names.Insert(entry.Name)
		}
	}
	for _, name := range sets.List(names) {
		was, is := sides[0][name], sides[1][name]
		if was == is {
			continue
		}
		if was.Mode == filemode.Submodule || is.Mode == filemode.Submodule {
			changed = append(changed, path.Join(dir, name))
		}
		within, err := changedSubmodules(store, path.Join(dir, name), [2]plumbing.Hash{folderHash(was), folderHash(is)})
		if err != nil {
			return nil, err
		}
		changed = append(changed, within...)
	}
	return changed, nil
}

func folderHash(entry object.TreeEntry) plumbing.Hash {
	if entry.Mode != filemode.Dir {
		return plumbing.ZeroHash
	}
	return entry.Hash
}
