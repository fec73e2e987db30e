package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A TreeBuilder makes new trees in memory, out of those in some stores. Once nothing
// more is added to it, it is safe for concurrent use.
type TreeBuilder struct {
	stores []Objects
	trees  map[plumbing.Hash][]object.TreeEntry
	blobs  map[plumbing.Hash][]byte
}

// NewTreeBuilder returns a builder on top of stores.
func NewTreeBuilder(stores ...Objects) *TreeBuilder {
	return &TreeBuilder{stores: stores, trees: map[plumbing.Hash][]object.TreeEntry{}, blobs: map[plumbing.Hash][]byte{}}
}

// Use lets the builder's trees refer to the objects of another store.
func (b *TreeBuilder) Use(store Objects) {
	if !slices.Contains(b.stores, store) {
		b.stores = append(b.stores, store)
	}
}

// AddFile returns the hash of a new file.
func (b *TreeBuilder) AddFile(content []byte) plumbing.Hash {
	hash := plumbing.ComputeHash(plumbing.BlobObject, content)
	b.blobs[hash] = content
	return hash
}

// AddFolder returns the hash of a new folder. The hash depends on the content, but need not
// be Git's, since the folder is never stored or sent.
func (b *TreeBuilder) AddFolder(entries []object.TreeEntry) plumbing.Hash {
	slices.SortFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
	var listing []byte
	for _, entry := range entries {
		listing = fmt.Appendf(listing, "%s %s %s\x00", entry.Mode, entry.Hash, entry.Name)
	}
	hash := plumbing.ComputeHash(plumbing.TreeObject, listing)
	b.trees[hash] = entries
	return hash
}

// AddFiles returns the hash of a new folder with files at these paths. A path that
// ends in a slash makes only the folder.
func (b *TreeBuilder) AddFiles(contents map[string][]byte) plumbing.Hash {
	return b.AddFilesAndLinks(contents, nil)
}

// AddFilesAndLinks is AddFiles with symbolic links, each with its target. A file or a folder
// at the same path takes a link's place.
func (b *TreeBuilder) AddFilesAndLinks(contents map[string][]byte, links map[string]string) plumbing.Hash {
	leaves := make(map[string]object.TreeEntry, len(contents)+len(links))
	for name, target := range links {
		leaves[name] = object.TreeEntry{Mode: filemode.Symlink, Hash: b.AddFile([]byte(target))}
	}
	for name, content := range contents {
		leaves[name] = object.TreeEntry{Mode: filemode.Regular, Hash: b.AddFile(content)}
	}
	return b.addLeaves(leaves)
}

func (b *TreeBuilder) addLeaves(leaves map[string]object.TreeEntry) plumbing.Hash {
	entries, folders := map[string]object.TreeEntry{}, map[string]map[string]object.TreeEntry{}
	for name, leaf := range leaves {
		switch folder, rest, nested := strings.Cut(name, "/"); {
		case name == "":
		case !nested:
			entries[name] = object.TreeEntry{Name: name, Mode: leaf.Mode, Hash: leaf.Hash}
		case folders[folder] == nil:
			folders[folder] = map[string]object.TreeEntry{rest: leaf}
		default:
			folders[folder][rest] = leaf
		}
	}
	for name, inside := range folders {
		entries[name] = object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: b.addLeaves(inside)}
	}
	return b.AddFolder(slices.Collect(maps.Values(entries)))
}

// Copy returns a file or folder of another filesystem, as that shows it. A link that leaves the
// folder becomes absolute, so that it leads nowhere, and not to whatever lies around the copy.
func (b *TreeBuilder) Copy(from *FS, name string) (object.TreeEntry, error) {
	b.Use(from.reader.objects)
	return at(from, "copy", name, func(top node) (object.TreeEntry, error) { return b.copy(from, top, top) })
}

// CopyFile is Copy for a file of any filesystem. It reads the file only if that is in no store.
func (b *TreeBuilder) CopyFile(from fs.FS, name string) (object.TreeEntry, error) {
	if stored, err := Of(from); err == nil {
		return b.Copy(stored, name)
	}
	content, err := fs.ReadFile(from, name)
	if err != nil {
		return object.TreeEntry{}, err
	}
	return object.TreeEntry{Name: path.Base(name), Mode: filemode.Regular, Hash: b.AddFile(content)}, nil
}

func (b *TreeBuilder) copy(from *FS, top, n node) (object.TreeEntry, error) {
	if n.isLink() && from.leaves(top, n) {
		target, err := from.ReadLink(path.Join(n.path...))
		return object.TreeEntry{Name: n.Name, Mode: n.Mode, Hash: b.AddFile([]byte("/" + strings.TrimPrefix(target, "/")))}, err
	} else if !n.isDir() {
		return n.TreeEntry, nil
	}
	children, childErr := from.reader.children(n)
	links, err := from.reader.links(n)
	children, err = append(children, links...), cmp.Or(childErr, err)
	entries := make([]object.TreeEntry, len(children))
	for i := 0; i < len(children) && err == nil; i++ {
		entries[i], err = b.copy(from, top, children[i])
	}
	return object.TreeEntry{Name: n.Name, Mode: filemode.Dir, Hash: b.AddFolder(entries)}, err
}

// Find returns what a tree has at a path, be it a link or a submodule. If there is
// nothing, the error is fs.ErrNotExist.
func (b *TreeBuilder) Find(root plumbing.Hash, name string) (object.TreeEntry, error) {
	entry := object.TreeEntry{Mode: filemode.Dir, Hash: root}
	if name == "." {
		return entry, nil
	}
	for element := range strings.SplitSeq(name, "/") {
		if entry.Mode != filemode.Dir {
			return object.TreeEntry{}, fs.ErrNotExist
		}
		entries, err := b.Tree(entry.Hash)
		if err != nil {
			return object.TreeEntry{}, err
		}
		i := slices.IndexFunc(entries, func(e object.TreeEntry) bool { return e.Name == element })
		if i < 0 {
			return object.TreeEntry{}, fs.ErrNotExist
		}
		entry = entries[i]
	}
	return entry, nil
}

// Put returns a tree like root that has the entry at a path.
func (b *TreeBuilder) Put(root plumbing.Hash, name string, entry object.TreeEntry) (plumbing.Hash, error) {
	if name == "." {
		if entry.Mode != filemode.Dir {
			return root, errors.New("a file cannot be the root")
		}
		return entry.Hash, nil
	}
	entries, err := b.Tree(root)
	if err != nil {
		return root, err
	}
	first, rest, nested := strings.Cut(name, "/")
	i := slices.IndexFunc(entries, func(e object.TreeEntry) bool { return e.Name == first })
	if i < 0 {
		i, entries = len(entries), append(entries, object.TreeEntry{Mode: filemode.Dir, Hash: b.AddFolder(nil)})
	}
	if nested {
		if entries[i].Mode != filemode.Dir {
			return root, fmt.Errorf("%s is no folder", first)
		}
		hash, err := b.Put(entries[i].Hash, rest, entry)
		if err != nil {
			return root, err
		}
		entry = object.TreeEntry{Mode: filemode.Dir, Hash: hash}
	}
	entry.Name = first
	entries[i] = entry
	return b.AddFolder(entries), nil
}

// Has implements Objects.
func (b *TreeBuilder) Has(hash plumbing.Hash) bool {
	_, isTree := b.trees[hash]
	_, isBlob := b.blobs[hash]
	return isTree || isBlob || slices.ContainsFunc(b.stores, func(s Objects) bool { return s.Has(hash) })
}

// Tree implements Objects.
func (b *TreeBuilder) Tree(hash plumbing.Hash) ([]object.TreeEntry, error) {
	if entries, ok := b.trees[hash]; ok {
		return slices.Clone(entries), nil
	}
	return b.storeOf(hash).Tree(hash)
}

// Blob implements Objects.
func (b *TreeBuilder) Blob(hash plumbing.Hash) ([]byte, error) {
	if content, ok := b.blobs[hash]; ok {
		return slices.Clone(content), nil
	}
	return b.storeOf(hash).Blob(hash)
}

// Size implements Objects.
func (b *TreeBuilder) Size(hash plumbing.Hash) (int64, error) {
	if content, ok := b.blobs[hash]; ok {
		return int64(len(content)), nil
	}
	return b.storeOf(hash).Size(hash)
}

// storeOf returns the store that has an object. If none has, it returns one whose read will
// report the damage.
func (b *TreeBuilder) storeOf(hash plumbing.Hash) Objects {
	return b.stores[max(0, slices.IndexFunc(b.stores, func(s Objects) bool { return s.Has(hash) }))]
}
