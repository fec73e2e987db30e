package merge

import (
	"cmp"
	"io/fs"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A change is to a file, a link or a submodule. A folder at its path counts as an absence.
type change struct{ before, after version }

// A side is what one branch has done since the base.
type side struct {
	changed map[string]change
	// emptied are the folders of the base that it no longer has.
	emptied sets.Set[string]
	// renames has the new path by the old one.
	renames map[string]string
}

// at returns the side's version of a path, given that of the base.
func (s *side) at(name string, base version) version {
	if c, isChanged := s.changed[name]; isChanged {
		return c.after
	}
	return base
}

// changes reads only the folders that differ.
func (r *Result) changes(base, tip plumbing.Hash) (*side, error) {
	s := &side{changed: map[string]change{}, emptied: sets.New[string](), renames: map[string]string{}}
	return s, r.compare(s, "", version{filemode.Dir, base}, version{filemode.Dir, tip})
}

func (r *Result) compare(s *side, at string, before, after version) error {
	if before == after {
		return nil
	}
	if c := (change{leaf(before), leaf(after)}); c.before != c.after {
		s.changed[at] = c
	}
	if before.isFolder() && !after.isFolder() {
		s.emptied.Insert(at)
	}
	was, wasErr := r.list(before)
	is, err := r.list(after)
	if err := cmp.Or(wasErr, err); err != nil {
		return err
	}
	for name := range sets.KeySet(was).Union(sets.KeySet(is)) {
		if err := r.compare(s, path.Join(at, name), was[name], is[name]); err != nil {
			return err
		}
	}
	return nil
}

func leaf(v version) version {
	if v.isFolder() {
		return version{}
	}
	return v
}

// list is empty for what is no folder. It leaves out the names that no path can address.
func (r *Result) list(folder version) (map[string]version, error) {
	children := map[string]version{}
	if !folder.isFolder() {
		return children, nil
	}
	entries, err := r.Tree(folder.hash)
	for _, entry := range entries {
		if _, repeats := children[entry.Name]; !repeats && fs.ValidPath(entry.Name) && entry.Name != "." && !strings.Contains(entry.Name, "/") {
			children[entry.Name] = version{entry.Mode, entry.Hash}
		}
	}
	return children, err
}

// edit returns a folder with new versions at some paths within it, or zero if that leaves a
// subfolder empty. A path that would be both a file and a folder is a conflict.
func (r *Result) edit(at string, folder version, edits map[string]version) (plumbing.Hash, error) {
	old, err := r.list(folder)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	names, nested := sets.KeySet(old), map[string]map[string]version{}
	for name, v := range edits {
		first, rest, isNested := strings.Cut(name, "/")
		if names.Insert(first); isNested && nested[first] == nil {
			nested[first] = map[string]version{rest: v}
		} else if isNested {
			nested[first][rest] = v
		}
	}
	var entries []object.TreeEntry
	for name := range names {
		file, isEdited := edits[name]
		if !isEdited {
			file = leaf(old[name])
		}
		subfolder, err := r.editSubfolder(path.Join(at, name), old[name], nested[name])
		if err != nil {
			return plumbing.ZeroHash, err
		}
		if file.exists() && subfolder.exists() {
			r.conflicts.Insert(path.Join(at, name))
		}
		if v := cmp.Or(file, subfolder); v.exists() {
			entries = append(entries, object.TreeEntry{Name: name, Mode: v.mode, Hash: v.hash})
		}
	}
	if len(entries) == 0 && at != "" {
		return plumbing.ZeroHash, nil
	}
	return r.AddFolder(entries), nil
}

func (r *Result) editSubfolder(at string, old version, edits map[string]version) (version, error) {
	if len(edits) == 0 && old.isFolder() {
		return old, nil
	} else if len(edits) == 0 {
		return version{}, nil
	}
	hash, err := r.edit(at, old, edits)
	if hash.IsZero() {
		return version{}, err
	}
	return version{filemode.Dir, hash}, nil
}
