package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
)

// A symbolic link is followed where a path names it, and never out of the tree. Listings leave it
// out, as Flux's artifacts do, so no walk can run in a circle.

// errLinkOnTheWay ends a search that knows no links.
var errLinkOnTheWay = errors.New("the path has a symbolic link")

func (n node) isLink() bool { return n.Mode == filemode.Symlink }

// Resolve implements repofs.Resolver.
func (f *FS) Resolve(name string) (repofs.Resolved, error) {
	n, err := f.reader.find(f.root, name)
	switch {
	case errors.Is(err, errLinkOnTheWay), errors.Is(err, repofs.ErrIgnored), err == nil && n.isLink():
		return repofs.Follow(f, name)
	case err != nil:
		return repofs.Resolved{Path: name}, err
	default:
		return repofs.Resolved{Path: name, Mode: info{entry: n.TreeEntry}.Mode()}, nil
	}
}

// follow returns the file or folder that a valid path leads to.
func (f *FS) follow(name string) (node, error) {
	n, err := f.reader.find(f.root, name)
	if !errors.Is(err, errLinkOnTheWay) && (err != nil || !n.isLink()) {
		return n, err
	}
	found, err := repofs.Follow(f, name)
	if err != nil {
		return node{}, err
	}
	return f.reader.find(f.root, found.Path)
}

// findUnfollowed is follow, but stops at a link that the path ends in.
func (f *FS) findUnfollowed(name string) (node, error) {
	n, err := f.reader.find(f.root, name)
	if !errors.Is(err, errLinkOnTheWay) {
		return n, err
	}
	parent, err := f.follow(path.Dir(name))
	if err != nil {
		return node{}, err
	}
	return f.reader.find(parent, path.Base(name))
}

// Lstat implements fs.ReadLinkFS.
func (f *FS) Lstat(name string) (fs.FileInfo, error) {
	return with(f.findUnfollowed, "lstat", name, func(n node) (fs.FileInfo, error) {
		return info{n.TreeEntry, f.reader.objects}, nil
	})
}

// ReadLink implements fs.ReadLinkFS. A target that no disk could hold is empty.
func (f *FS) ReadLink(name string) (string, error) {
	return with(f.findUnfollowed, "readlink", name, func(n node) (string, error) {
		if !n.isLink() {
			return "", fs.ErrInvalid
		}
		return f.reader.targets.get(n.Hash, func() (string, error) {
			if size, err := f.reader.objects.Size(n.Hash); err != nil || size > repofs.MaxTarget {
				return "", err
			}
			target, err := f.reader.objects.Blob(n.Hash)
			return string(target), err
		})
	})
}

// Links names a folder's symbolic links, less the ignored.
func (f *FS) Links(dir string) ([]string, error) {
	return at(f, "links", dir, func(n node) (names []string, _ error) {
		if !n.isDir() {
			return nil, errNotFolder
		}
		links, err := f.reader.links(n)
		for _, link := range links {
			names = append(names, link.Name)
		}
		return names, err
	})
}

func (r *Reader) links(n node) (links []node, _ error) {
	parent, err := r.enter(n)
	for _, entry := range parent.entries {
		if entry.Mode == filemode.Symlink && !r.excludes(parent.child(entry)) {
			links = append(links, parent.child(entry))
		}
	}
	return links, err
}

// hasLinks reports whether a tree has a link at any depth, ignored or not.
func (r *Reader) hasLinks(hash plumbing.Hash) (bool, error) {
	return r.linked.get(hash, func() (found bool, _ error) {
		entries, err := r.tree(hash)
		for i := 0; i < len(entries) && !found && err == nil; i++ {
			if found = entries[i].Mode == filemode.Symlink; entries[i].Mode == filemode.Dir {
				found, err = r.hasLinks(entries[i].Hash)
			}
		}
		return found, err
	})
}

// hashWithTargets mixes into a folder's hash those of all that its links lead to, and their links
// in turn. It visits each folder once.
func (f *FS) hashWithTargets(root node) (string, error) {
	if !root.isDir() {
		return root.contentHash(), nil
	}
	var targets []byte
	visited := sets.New[string]()
	for queue := []node{root}; len(queue) > 0; queue = queue[1:] {
		dir := path.Join(queue[0].path...)
		if linked, err := f.reader.hasLinks(queue[0].Hash); err != nil {
			return "", err
		} else if !linked || visited.Has(dir) {
			continue
		}
		visited.Insert(dir)
		reached, hashes, err := f.reachedFrom(queue[0])
		if err != nil {
			return "", err
		}
		queue, targets = append(queue, reached...), append(targets, hashes...)
	}
	if targets == nil {
		return root.contentHash(), nil
	}
	return fmt.Sprintf("%x", sha256.Sum256(append(targets, root.contentHash()...))), nil
}

// reachedFrom returns a folder's subfolders with those that its links lead to, and a line for each link.
func (f *FS) reachedFrom(n node) (folders []node, hashes []byte, _ error) {
	children, childErr := f.reader.children(n)
	links, err := f.reader.links(n)
	if err := errors.Join(childErr, err); err != nil {
		return nil, nil, err
	}
	for _, link := range links {
		target, err := f.follow(path.Join(link.path...))
		if errors.Is(err, fs.ErrNotExist) {
			target = node{}
		} else if err != nil {
			return nil, nil, err
		}
		children, hashes = append(children, target), fmt.Appendln(hashes, target.contentHash())
	}
	for _, child := range children {
		if child.isDir() {
			folders = append(folders, child)
		}
	}
	return folders, hashes, nil
}

// leaves reports whether a link beneath a folder leads out of that.
func (f *FS) leaves(folder, link node) bool {
	_, err := repofs.Follow(&FS{reader: f.reader, root: folder}, path.Join(link.path[len(folder.path):]...))
	return errors.Is(err, repofs.ErrOutside)
}
