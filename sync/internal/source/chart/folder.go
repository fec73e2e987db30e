package chart

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// A folderCopier takes the files of a chart's folder that Helm would. Like Helm, it puts what a
// symbolic link leads to in the link's place.
type folderCopier struct {
	to    *files.TreeBuilder
	from  fs.FS
	rules *ignore.Rules
	// most bounds the files and folders, of which a few links to folders can make billions.
	most, visited int
	// open are the source's folders that are being copied, outermost first.
	open []string
}

// copy takes a folder of the source, whose path has no link, to dir within the chart. It drops
// modes and empty folders, which Helm does not see, so that they change no hash.
func (c *folderCopier) copy(folder, dir string) (plumbing.Hash, error) {
	c.open = append(c.open, folder)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	listing, listErr := fs.ReadDir(c.from, folder)
	names, err := repofs.Links(c.from, folder)
	if err := errors.Join(listErr, err); err != nil {
		return plumbing.ZeroHash, err
	}
	for _, item := range listing {
		if item.IsDir() || item.Type().IsRegular() {
			names = append(names, item.Name())
		}
	}
	if c.visited += len(names); c.visited > c.most {
		return plumbing.ZeroHash, limit.Errorf("--max-artifact-files", "with all that its links lead to, the chart has more than %d files and folders", c.most)
	}
	var entries []object.TreeEntry
	for _, name := range names {
		entry, err := c.copyEntry(path.Join(folder, name), path.Join(dir, name))
		if err != nil {
			return plumbing.ZeroHash, err
		}
		if entry.Name = name; !entry.Hash.IsZero() {
			entries = append(entries, entry)
		}
	}
	return c.to.AddFolder(entries), nil
}

// copyEntry returns no hash for what is left out.
func (c *folderCopier) copyEntry(from, to string) (entry object.TreeEntry, _ error) {
	found, broken := repofs.Resolve(c.from, from)
	if broken != nil {
		found.Path = from
	}
	info, err := fs.Lstat(c.from, found.Path)
	switch {
	case err != nil, c.rules.Ignore(to, info):
		return entry, err
	case broken != nil:
		return entry, broken
	case !info.IsDir():
		return c.copyFile(found.Path, to)
	case slices.Contains(c.open, found.Path):
		return entry, fmt.Errorf("symbolic links lead from %s back to itself, in a loop", found.Path)
	}
	hash, err := c.copy(found.Path, to)
	if err != nil || hash == c.to.AddFolder(nil) {
		return entry, err
	}
	return object.TreeEntry{Mode: filemode.Dir, Hash: hash}, nil
}

// copyFile keeps a file's bytes, but for values in UTF-16, which Helm cannot read.
func (c *folderCopier) copyFile(from, to string) (object.TreeEntry, error) {
	entry, err := c.to.CopyFile(c.from, from)
	if entry.Mode = filemode.Regular; err != nil || path.Base(to) != valuesFile {
		return entry, err
	}
	content, err := fs.ReadFile(c.from, from)
	if err != nil || utf8.Valid(content) {
		return entry, err
	}
	text, err := files.Text(content)
	entry.Hash = c.to.AddFile([]byte(text))
	return entry, err
}

// isAbsent is false of a link that leads nowhere, which is a fault of its own.
func isAbsent(err error) bool {
	_, isBroken := errors.AsType[*repofs.LinkError](err)
	return errors.Is(err, fs.ErrNotExist) && !isBroken
}
