// Package merge merges Git trees in memory, as `git merge` does with its default settings.
package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"k8s.io/apimachinery/pkg/util/sets"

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
	conflicts sets.Set[string]
}

// A version is a file, a link, a submodule or a folder. The zero version is an absence.
type version struct {
	mode filemode.FileMode
	hash plumbing.Hash
}

func (v version) exists() bool   { return v != version{} }
func (v version) isFolder() bool { return v.mode == filemode.Dir }
func (v version) isFile() bool   { return v.mode.IsFile() && v.mode != filemode.Symlink }

// Trees merges what ours and theirs each made of base. It visits all that they changed, so the
// caller must know that the trees are of a bearable size.
func Trees(stored files.Objects, base, ours, theirs plumbing.Hash) (*Result, error) {
	r := &Result{TreeBuilder: files.NewTreeBuilder(stored), conflicts: sets.New[string]()}
	if base == ours || base == theirs {
		r.Root, _ = pick(base, ours, theirs)
		return r, nil
	}
	our, ourErr := r.changes(base, ours)
	their, err := r.changes(base, theirs)
	if err := cmp.Or(ourErr, err); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.findRenames(our, their), r.findRenames(their, our)); err != nil {
		return nil, err
	}
	r.conflicts.Insert(slices.Concat(our.strandedBy(their), their.strandedBy(our))...)
	edits, err := r.editsOf(our, their)
	if err == nil {
		r.Root, err = r.edit("", version{filemode.Dir, ours}, edits)
	}
	if err == nil && len(r.conflicts) > 0 {
		err = &ConflictError{sets.List(r.conflicts)}
	}
	return r, err
}

// editsOf returns the merged version of each path that either side has changed.
func (r *Result) editsOf(our, their *side) (map[string]version, error) {
	base, ours, theirs := map[string]version{}, map[string]version{}, map[string]version{}
	for _, s := range []*side{our, their} {
		for name, c := range s.changed {
			base[name], ours[name], theirs[name] = c.before, our.at(name, c.before), their.at(name, c.before)
		}
	}
	if err := cmp.Or(r.followRenames(our, their, base, ours, theirs), r.followRenames(their, our, base, theirs, ours)); err != nil {
		return nil, err
	}
	edits := map[string]version{}
	for name := range base {
		var err error
		if edits[name], err = r.merge(name, base[name], ours[name], theirs[name]); err != nil {
			return nil, err
		}
	}
	return edits, nil
}

// followRenames takes what the other side did to each file that one has renamed along to the new path.
func (r *Result) followRenames(s, other *side, base, own, others map[string]version) (err error) {
	for from, to := range s.renames {
		c, isChanged := other.changed[from]
		switch {
		case !isChanged:
		case other.renames[from] == to:
			base[to] = c.before
		case !c.after.exists(), c.after.isFile() != c.before.isFile():
			r.conflicts.Insert(from)
		default:
			others[from] = version{}
			if own[to], err = r.merge(to, c.before, own[to], c.after); err != nil {
				return err
			}
		}
	}
	return nil
}

// pick returns the value of the side that changed it. It reports false if both did, differently.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// merge notes a conflict, and then returns our version.
func (r *Result) merge(at string, base, ours, theirs version) (version, error) {
	if picked, ok := pick(base, ours, theirs); ok {
		return picked, nil
	}
	mode, ok := pick(base.mode, ours.mode, theirs.mode)
	if !ok || !ours.isFile() || !theirs.isFile() {
		r.conflicts.Insert(at)
		return ours, nil
	}
	if hash, ok := pick(base.hash, ours.hash, theirs.hash); ok {
		return version{mode, hash}, nil
	}
	var texts [3]string
	for i, file := range []version{base, ours, theirs} {
		if !file.isFile() {
			continue
		}
		content, err := r.Blob(file.hash)
		if err != nil {
			return ours, err
		}
		texts[i] = string(content)
	}
	text, ok := lines(texts[0], texts[1], texts[2])
	if !ok {
		r.conflicts.Insert(at)
		return ours, nil
	}
	return version{mode, r.AddFile([]byte(text))}, nil
}
