package files

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
)

// A node is a file, a folder or a link at a place in a tree.
type node struct {
	object.TreeEntry
	path []string
	// rules are those of the folder that holds the node.
	rules rules
}

func (n node) isDir() bool { return n.Mode == filemode.Dir }

// contentHash mixes into a folder's hash what else decides its visible content.
func (n node) contentHash() string {
	if !n.isDir() || n.rules.onlyDefaults() {
		return n.Hash.String()
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q %s", n.Hash, n.path, n.rules.key)))
}

// A folder is a node's entries, ignored or not, and the rules that judge them.
type folder struct {
	entries tree
	path    []string
	rules   rules
}

func (r *Reader) enter(n node) (folder, error) {
	entries, err := r.tree(n.Hash)
	if err != nil {
		return folder{}, err
	}
	file, patterns, err := r.ignoreFile(entries)
	return folder{entries, n.path, n.rules.with(file, len(n.path), patterns)}, err
}

func (f folder) child(entry object.TreeEntry) node {
	return node{TreeEntry: entry, path: append(slices.Clip(f.path), entry.Name), rules: f.rules}
}

// find returns the visible node at a valid path, and follows no link. Only the last element is
// judged, because a visible node makes the folders above it visible.
func (r *Reader) find(root node, name string) (node, error) {
	if name == "." {
		return root, nil
	}
	n := root
	for element := range strings.SplitSeq(name, "/") {
		if n.isLink() {
			return node{}, errLinkOnTheWay
		} else if !n.isDir() {
			return node{}, fs.ErrNotExist
		}
		parent, err := r.enter(n)
		if err != nil {
			return node{}, err
		}
		entry, found := parent.entries.find(element)
		if !found {
			return node{}, fs.ErrNotExist
		}
		n = parent.child(entry)
	}
	visible, err := r.visible(n)
	if err == nil && !visible {
		err = repofs.ErrIgnored
	}
	return n, err
}

func (r *Reader) list(n node) ([]fs.DirEntry, error) {
	children, err := r.children(n)
	listing := make([]fs.DirEntry, len(children))
	for i, child := range children {
		listing[i] = info{child.TreeEntry, r.objects}
	}
	return listing, err
}

// children returns a folder's visible files and folders.
func (r *Reader) children(n node) ([]node, error) {
	parent, err := r.enter(n)
	if err != nil {
		return nil, err
	}
	children := make([]node, 0, len(parent.entries))
	for _, entry := range parent.entries {
		child := parent.child(entry)
		visible, err := r.visible(child)
		if err != nil {
			return nil, err
		}
		if visible && !child.isLink() {
			children = append(children, child)
		}
	}
	return children, nil
}

// visible mirrors Flux's tarball, which judges each path on its own: a folder
// that no pattern excludes exists even if all its files are ignored, and an
// excluded one exists if anything beneath it is included again.
func (r *Reader) visible(n node) (bool, error) {
	if !r.excludes(n) {
		return true, nil
	}
	if !n.isDir() || n.rules.onlyDefaults() {
		return false, nil
	}
	return r.reincluded.get(n.contentHash(), func() (bool, error) {
		listing, err := r.list(n)
		return len(listing) > 0, err
	})
}
