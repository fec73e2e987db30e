// Package merge merges Git trees in memory, as Git would without following renames.
package merge

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// ConflictError names the paths that both sides changed in different ways.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string { return "both sides changed " + strings.Join(e.Paths, ", ") }

// Result is a merged tree. It has the objects that the merge made, on top of
// those that it read.
type Result struct {
	*files.TreeBuilder

	Root      plumbing.Hash
	conflicts []string
}

// Trees merges what ours and theirs each made of base.
func Trees(stored files.Objects, base, ours, theirs plumbing.Hash) (*Result, error) {
	r := &Result{TreeBuilder: files.NewTreeBuilder(stored)}
	root, err := r.folders("", versions{{Mode: filemode.Dir, Hash: base}, {Mode: filemode.Dir, Hash: ours}, {Mode: filemode.Dir, Hash: theirs}})
	if err == nil && len(r.conflicts) > 0 {
		err = &ConflictError{r.conflicts}
	}
	r.Root = root.Hash
	return r, err
}

// versions has one path in base, ours and theirs. The zero entry is an absence.
type versions [3]object.TreeEntry

func (r *Result) entry(at string, v versions) (object.TreeEntry, error) {
	base, ours, theirs := v[0], v[1], v[2]
	switch {
	case ours == theirs, theirs == base:
		return ours, nil
	case ours == base:
		return theirs, nil
	case isFolderOrAbsent(ours) && isFolderOrAbsent(theirs):
		merged, err := r.folders(at, v)
		if merged.Hash == r.AddFolder(nil) {
			return object.TreeEntry{}, err
		}
		return merged, err
	case isFile(base) && isFile(ours) && isFile(theirs):
		return r.files(at, v)
	}
	r.conflicts = append(r.conflicts, at)
	return ours, nil
}

func isFolderOrAbsent(e object.TreeEntry) bool { return e.Mode == filemode.Dir || e.Hash.IsZero() }

func isFile(e object.TreeEntry) bool { return e.Mode.IsFile() && e.Mode != filemode.Symlink }

func (r *Result) folders(at string, v versions) (object.TreeEntry, error) {
	children := map[string]versions{}
	for side, folder := range v {
		if folder.Mode != filemode.Dir {
			continue
		}
		entries, err := r.Tree(folder.Hash)
		if err != nil {
			return object.TreeEntry{}, err
		}
		for _, entry := range entries {
			child := children[entry.Name]
			child[side] = entry
			children[entry.Name] = child
		}
	}
	var merged []object.TreeEntry
	for _, name := range slices.Sorted(maps.Keys(children)) {
		entry, err := r.entry(path.Join(at, name), children[name])
		if err != nil {
			return object.TreeEntry{}, err
		}
		if !entry.Hash.IsZero() {
			merged = append(merged, entry)
		}
	}
	return object.TreeEntry{Name: path.Base(at), Mode: filemode.Dir, Hash: r.AddFolder(merged)}, nil
}

func (r *Result) files(at string, v versions) (object.TreeEntry, error) {
	var texts [3]string
	for side, file := range v {
		content, err := r.Blob(file.Hash)
		if err != nil {
			return object.TreeEntry{}, err
		}
		texts[side] = string(content)
	}
	text, ok := lines(texts[0], texts[1], texts[2])
	if !ok {
		r.conflicts = append(r.conflicts, at)
	}
	merged := v[1]
	merged.Hash = r.AddFile([]byte(text))
	return merged, nil
}
