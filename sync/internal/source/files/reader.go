// Package files presents a Git tree as a read-only filesystem, with the content
// that Flux would put in its artifact, and the symbolic links that Flux would leave out.
package files

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Objects reads Git objects. It must be safe for concurrent use, and none of its
// errors may match fs.ErrNotExist.
type Objects interface {
	Has(plumbing.Hash) bool
	Tree(plumbing.Hash) ([]object.TreeEntry, error)
	Blob(plumbing.Hash) ([]byte, error)
	Size(plumbing.Hash) (int64, error)
}

// memoBudget, in entries, fits a repository of 100,000 files in about 10 MB.
const memoBudget = 1 << 17

// Reader makes the filesystems of one store. They share what it has parsed, so
// that a new commit costs only the folders it changed.
type Reader struct {
	objects  Objects
	trees    memo[plumbing.Hash, tree]
	patterns memo[plumbing.Hash, []gitignore.Pattern]
	// customised tells whether a tree has a pattern in any .sourceignore.
	customised memo[plumbing.Hash, bool]
	// reincluded tells, by folder hash, whether an ignored folder has content that
	// a later pattern includes again.
	reincluded memo[string, bool]
	sizes      memo[plumbing.Hash, treeSize]
	// linked tells whether a tree has a link at any depth, and targets what each link says.
	linked  memo[plumbing.Hash, bool]
	targets memo[plumbing.Hash, string]
	// byDefault tells whether the built-in patterns exclude a name.
	byDefault memo[entryName, bool]
}

// NewReader returns a Reader of objects.
func NewReader(objects Objects) *Reader {
	r := &Reader{objects: objects}
	r.trees.budget, r.trees.weigh = memoBudget, func(t tree) int { return len(t) }
	r.patterns.budget, r.patterns.weigh = memoBudget, func(p []gitignore.Pattern) int { return len(p) }
	r.customised.budget = memoBudget
	r.reincluded.budget = memoBudget
	r.sizes.budget = memoBudget
	r.linked.budget = memoBudget
	r.targets.budget, r.targets.weigh = memoBudget, func(target string) int { return len(target) }
	r.byDefault.budget = memoBudget / 16
	return r
}

// FS returns the tree root, less what its .sourceignore files and then the
// patterns in ignore exclude.
func (r *Reader) FS(root plumbing.Hash, ignore string) (*FS, error) {
	rules, err := r.rootRules(root, ignore)
	if err != nil {
		return nil, err
	}
	return r.newFS(root, rules, ignore), nil
}

// WholeFS returns the tree root with nothing ignored.
func (r *Reader) WholeFS(root plumbing.Hash) *FS {
	return r.newFS(root, rules{off: true}, "\x00whole")
}

func (r *Reader) newFS(root plumbing.Hash, rules rules, ignore string) *FS {
	return &FS{
		reader: r,
		root:   node{TreeEntry: object.TreeEntry{Name: ".", Mode: filemode.Dir, Hash: root}, rules: rules},
		digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(root.String()+ignore))),
	}
}

// A tree is a folder's files, folders and links, sorted by name.
type tree []object.TreeEntry

func (r *Reader) tree(hash plumbing.Hash) (tree, error) {
	return r.trees.get(hash, func() (tree, error) {
		entries, err := r.objects.Tree(hash)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, omitted)
		// Git sorts a folder as if its name ended in a slash.
		slices.SortStableFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
		return slices.CompactFunc(entries, func(a, b object.TreeEntry) bool { return a.Name == b.Name }), nil
	})
}

// omitted is true of submodules, and of names that no path can address.
func omitted(entry object.TreeEntry) bool {
	return entry.Mode == filemode.Submodule || !fs.ValidPath(entry.Name) || entry.Name == "." || strings.Contains(entry.Name, "/")
}

func (t tree) find(name string) (object.TreeEntry, bool) {
	i, found := slices.BinarySearchFunc(t, name, func(entry object.TreeEntry, name string) int {
		return strings.Compare(entry.Name, name)
	})
	if !found {
		return object.TreeEntry{}, false
	}
	return t[i], true
}
