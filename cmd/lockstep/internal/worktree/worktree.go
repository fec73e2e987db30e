// Package worktree opens the repository around a folder on disk, for rendering.
package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/fluxcd/pkg/sourceignore/gitignore"
)

// Tree is a filesystem that cannot be left. A build sees in it what it would see in a
// GitRepository with the same files.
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
