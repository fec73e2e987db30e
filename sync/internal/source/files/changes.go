package files

import (
	"errors"
	"iter"
	"path"
	"slices"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// errTooMany ends a comparison early.
var errTooMany = errors.New("too many changes")

// ChangesSince lists the paths, ignored or not, at which two trees differ. A folder that
// has come or gone stands for all that it holds. It reads only the folders that differ, and
// returns nil if one cannot be read, or there are more than most paths.
func (f *FS) ChangesSince(old *FS, most int) []string {
	paths := []string{}
	var compare func(was, is node) error
	compare = func(was, is node) error {
		if !was.isDir() || !is.isDir() {
			if len(paths) == most {
				return errTooMany
			}
			paths = append(paths, path.Join(is.path...))
			return nil
		}
		before, beforeErr := old.reader.enter(was)
		after, afterErr := f.reader.enter(is)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		for a, b := range paired(before.entries, after.entries) {
			if err := compare(before.child(a), after.child(b)); err != nil {
				return err
			}
		}
		return nil
	}
	if compare(old.root, f.root) != nil {
		return nil
	}
	return paths
}

// VisibleChangesSince is [FS.ChangesSince] for asking what a build would see. It is also nil if
// other files are ignored than before, since any path may have come or gone with that.
func (f *FS) VisibleChangesSince(old *FS, most int) []string {
	paths := f.ChangesSince(old, most)
	isIgnoreFile := func(name string) bool { return path.Base(name) == sourceignore.IgnoreFile }
	if f.root.rules.key != old.root.rules.key || slices.ContainsFunc(paths, isIgnoreFile) {
		return nil
	}
	return paths
}

// paired yields the entries of two trees that differ, by name. A missing one has only that.
func paired(a, b tree) iter.Seq2[object.TreeEntry, object.TreeEntry] {
	return func(yield func(_, _ object.TreeEntry) bool) {
		for len(a)+len(b) > 0 {
			var was, is object.TreeEntry
			switch {
			case len(b) == 0 || len(a) > 0 && a[0].Name < b[0].Name:
				was, is.Name, a = a[0], a[0].Name, a[1:]
			case len(a) == 0 || b[0].Name < a[0].Name:
				was.Name, is, b = b[0].Name, b[0], b[1:]
			default:
				was, is, a, b = a[0], b[0], a[1:], b[1:]
			}
			if was != is && !yield(was, is) {
				return
			}
		}
	}
}
