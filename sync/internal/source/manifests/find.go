// Package manifests finds the files in which a repository still declares an object that has left
// an app's render. It looks at all files, also those that the source ignores.
package manifests

import (
	"errors"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

var errUnreadable = errors.New("the repository's files cannot be compared")

// An Origin is where an object was declared when its app last rendered it.
type Origin struct {
	Files *files.FS
	// Path is empty if it is unknown.
	Path string
}

// Found is what a repository still has of an object.
type Found struct {
	// Origin is the path that the object was last rendered from.
	Origin    string
	Manifests []Manifest
	// Kustomizations are the kustomization files that have changed since then.
	Kustomizations []string
}

// A Manifest is a file that declares the object.
type Manifest struct {
	Path string
	// IsNew is set if it did not when the object was last rendered.
	IsNew bool
}

// A Finder searches one snapshot, and parses each file once. It is for one goroutine.
type Finder struct {
	now *files.FS
	// changes are by the digest of the snapshot that they start from.
	changes map[string][]string
	folders map[string][]string
	parsed  map[string]declarations
}

// NewFinder returns a Finder of a snapshot's files.
func NewFinder(now *files.FS) *Finder {
	return &Finder{now: now.Whole(), changes: map[string][]string{}, folders: map[string][]string{}, parsed: map[string]declarations{}}
}

// Find looks for an object in its origin, in the files that have changed since, and in some folders.
func (f *Finder) Find(ref cluster.Ref, origin Origin, folders []string) (Found, error) {
	before := origin.Files.Whole()
	changed, err := f.changesSince(before)
	if err != nil {
		return Found{}, err
	}
	original, err := f.declarationsIn(before, origin.Path)
	if err != nil {
		return Found{}, err
	}
	others, err := f.filesUnder(folders...)
	if err != nil {
		return Found{}, err
	}

	found := Found{Origin: origin.Path, Kustomizations: slices.DeleteFunc(slices.Clone(changed), func(name string) bool {
		return !slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
	})}
	wanted := original.of(ref)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat([]string{origin.Path}, changed, others)))) {
		is, err := f.declarationsIn(f.now, name)
		if err != nil {
			return Found{}, err
		}
		if !is.haveAny(wanted) && (name != origin.Path || !f.isLink(name)) {
			continue
		}
		was, err := f.declarationsIn(before, name)
		if err != nil {
			return Found{}, err
		}
		isNew := name != origin.Path && !was.haveAny(wanted)
		// A namesake that was there before, such as another cluster's, is no trace of this object.
		if name == origin.Path || isNew || slices.Contains(others, name) {
			found.Manifests = append(found.Manifests, Manifest{Path: name, IsNew: isNew})
		}
	}
	return found, nil
}

// IsUnder reports whether a path is in a folder, at any depth.
func IsUnder(name, folder string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") }

func (f *Finder) changesSince(before *files.FS) ([]string, error) {
	if changed, known := f.changes[before.Digest()]; known {
		return changed, nil
	}
	paths := f.now.ChangesSince(before, math.MaxInt)
	if paths == nil {
		return nil, errUnreadable
	}
	// What a new link leads to is no new file.
	changed, err := f.filesUnder(slices.DeleteFunc(paths, f.isLink)...)
	if err == nil {
		f.changes[before.Digest()] = changed
	}
	return changed, err
}

// filesUnder lists the files at or beneath some paths, which need not exist.
func (f *Finder) filesUnder(paths ...string) (all []string, _ error) {
	for _, root := range paths {
		names, known := f.folders[root]
		if !known {
			err := fs.WalkDir(f.now, root, func(name string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					names = append(names, name)
				}
				return err
			})
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			f.folders[root] = names
		}
		all = append(all, names...)
	}
	return all, nil
}

func (f *Finder) isLink(name string) bool {
	info, err := f.now.Lstat(name)
	return err == nil && info.Mode().Type() == fs.ModeSymlink
}

// declarationsIn returns none for a path at which there is no file.
func (f *Finder) declarationsIn(tree *files.FS, name string) (declarations, error) {
	info, err := tree.Stat(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) || err == nil && (info.IsDir() || info.Size() > maxFileSize) {
		return nil, nil
	}
	hash, err := tree.Hash(name)
	if parsed, known := f.parsed[hash]; known || err != nil {
		return parsed, err
	}
	content, err := tree.ReadFile(name)
	if err != nil {
		return nil, err
	}
	f.parsed[hash] = parse(content)
	return f.parsed[hash], nil
}
