package worktree

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
)

// ReadDir lists a folder as a source would have it: without what is ignored, and without links.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := t.list(name)
	return slices.DeleteFunc(entries, isLink), err
}

// Links names a folder's symbolic links, less the ignored.
func (t *Tree) Links(dir string) (names []string, _ error) {
	entries, err := t.list(dir)
	for _, entry := range entries {
		if isLink(entry) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Lstat fails for what is ignored. A build asks it about each name on the way to a file.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	info, err := t.ReadLinkFS.Lstat(name)
	if err != nil {
		return nil, err
	}
	if visible, err := t.isVisible(name, info.IsDir()); err != nil {
		return nil, err
	} else if !visible {
		return nil, &fs.PathError{Op: "lstat", Path: name, Err: repofs.ErrIgnored}
	}
	return info, nil
}

// ReadLink gives the target with slashes, as Git stores it.
func (t *Tree) ReadLink(name string) (string, error) {
	target, err := t.ReadLinkFS.ReadLink(name)
	return filepath.ToSlash(target), err
}

func isLink(entry fs.DirEntry) bool { return entry.Type() == fs.ModeSymlink }

func (t *Tree) list(dir string) (visible []fs.DirEntry, _ error) {
	entries, err := fs.ReadDir(t.ReadLinkFS, dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if ok, err := t.isVisible(path.Join(dir, entry.Name()), entry.IsDir()); err != nil {
			return nil, err
		} else if ok {
			visible = append(visible, entry)
		}
	}
	return visible, nil
}

// isVisible is also true of an ignored folder beneath which a pattern brings a file back.
func (t *Tree) isVisible(name string, isDir bool) (bool, error) {
	ignores, err := t.ignores()
	switch {
	case err != nil, path.Base(name) == gitDir:
		return false, err
	case name == ".", !ignores.Match(segments(name), isDir):
		return true, nil
	case !isDir:
		return false, nil
	}
	within, err := t.ReadDir(name)
	return len(within) > 0, err
}
