// Package worktree opens the repository around a folder on disk, for rendering.
package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/sourceignore/gitignore"
)

// Tree is a filesystem that cannot be left. Its listings lack the files that a
// GitRepository would ignore, but any file can be read by name.
type Tree struct {
	fs.ReadLinkFS

	// Root is the tree's place on disk.
	Root string
	// Dir is the path within the tree of the folder that was opened.
	Dir string
	// Guessed is true if Root is neither given nor that of a Git work tree.
	Guessed bool

	handle  *os.Root
	ignores func() (gitignore.Matcher, error)
}

// Open opens the tree at root, which must hold dir. If root is empty, it is the
// Git work tree around dir, or else the nearest folder that holds both dir and
// the current folder.
func Open(dir, root string) (*Tree, error) {
	folder, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	t := &Tree{}
	if root != "" {
		t.Root, err = realPath(root)
	} else {
		t.Root, t.Guessed, err = findRoot(folder)
	}
	if err != nil {
		return nil, err
	}
	var inside bool
	if t.Dir, inside = within(t.Root, folder); !inside {
		return nil, fmt.Errorf("%s is not inside %s", dir, root)
	}
	if t.handle, err = os.OpenRoot(t.Root); err != nil {
		return nil, err
	}
	var ok bool
	if t.ReadLinkFS, ok = t.handle.FS().(fs.ReadLinkFS); !ok {
		return nil, errors.Join(errors.ErrUnsupported, t.Close())
	}
	t.ignores = sync.OnceValues(t.loadIgnores)
	return t, nil
}

// Close releases the tree.
func (t *Tree) Close() error { return t.handle.Close() }

// ReadDir lists a folder without its ignored files. Ignored folders stay,
// because a pattern can bring back a file beneath one.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	ignores, err := t.ignores()
	if err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(t.ReadLinkFS, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == gitDir || !entry.IsDir() && ignores.Match(segments(path.Join(name, entry.Name())), false)
	}), err
}

// ReadLink makes an absolute link into the tree relative, so that it can be
// followed.
func (t *Tree) ReadLink(name string) (string, error) {
	target, err := t.ReadLinkFS.ReadLink(name)
	if err != nil || !filepath.IsAbs(target) {
		return filepath.ToSlash(target), err
	}
	if inTree, ok := within(t.Root, target); ok {
		return strings.Repeat("../", strings.Count(name, "/")) + inTree, nil
	}
	return target, nil
}

const gitDir = ".git"

func findRoot(dir string) (root string, guessed bool, err error) {
	// In a linked work tree or a submodule, .git is a file.
	if root, ok := nearest(dir, func(folder string) bool {
		_, err := os.Lstat(filepath.Join(folder, gitDir))
		return err == nil
	}); ok {
		return root, false, nil
	}
	current, err := realPath(".")
	if err != nil {
		return "", false, err
	}
	root, _ = nearest(dir, func(folder string) bool {
		_, holdsCurrent := within(folder, current)
		return holdsCurrent
	})
	return root, true, nil
}

// nearest returns the first of dir and its parents that fits, or the last.
func nearest(dir string, fits func(string) bool) (string, bool) {
	for !fits(dir) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return dir, false
		}
		dir = parent
	}
	return dir, true
}

// within returns the slash-separated path of name inside root, if it is there.
func within(root, name string) (string, bool) {
	relative, err := filepath.Rel(root, name)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: no such folder", name)
	}
	return resolved, err
}
