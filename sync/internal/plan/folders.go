package plan

import (
	"bytes"
	"io/fs"
	"path"
	"strings"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// folders gives the folders of one state of the repository, each as the top of a source.
type folders struct {
	whole fs.FS
	made  map[string]fs.FS
}

func foldersOf(whole fs.FS) *folders { return &folders{whole, map[string]fs.FS{".": whole}} }

// at has no files for a folder that is missing.
func (f *folders) at(root string) fs.FS {
	if f.made[root] != nil {
		return f.made[root]
	}
	builder := files.NewTreeBuilder()
	f.made[root] = files.NewReader(builder).WholeFS(builder.AddFolder(nil))
	if hashed, isHashed := f.whole.(*files.FS); !isHashed {
		if sub, err := fs.Sub(f.whole, root); err == nil {
			f.made[root] = sub
		}
	} else if folder, err := builder.Copy(hashed, root); err == nil && isFolder(hashed, root) {
		f.made[root] = files.NewReader(builder).WholeFS(folder.Hash)
	}
	return f.made[root]
}

// locationAt is for a source that holds one of the folders.
func (f *folders) locationAt(root, content string) location {
	p := location{files: f.at(root), root: root, layout: rearranged, content: content}
	if root == "." {
		p.layout = sameLayout
	}
	return p
}

// A likeness counts the files of an artifact that a folder has too, and those with the same content.
type likeness struct{ names, contents int }

func (l likeness) score() int { return l.names + l.contents }

// folderLike returns the folder of the repository from which an artifact was made, or "". That is
// the one most like it, which must have most of its files. Unless the artifact names the repository
// as its origin, one of those must be the same too.
func (o *Offline) folderLike(artifact snapshot.Snapshot, isFromHere bool) string {
	if root, isKnown := o.uploadedFolders[artifact.Digest]; isKnown {
		return root
	}
	contents := map[string][]byte{}
	// An artifact is in memory, so nothing fails.
	_ = fs.WalkDir(artifact.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			contents[name], err = artifact.Files.ReadFile(name)
		}
		return err
	})
	var root string
	var best likeness
	for _, s := range o.scans {
		for folder, l := range s.likenesses(contents) {
			switch {
			case 2*l.names <= len(contents), l.contents == 0 && !isFromHere:
			case l.score() > best.score():
				root, best = folder, l
			case l.score() == best.score() && folder != root:
				root = "" // It could be either.
			}
		}
	}
	if o.uploadedFolders == nil {
		o.uploadedFolders = map[string]string{}
	}
	o.uploadedFolders[artifact.Digest] = root
	return root
}

func (s *scan) likenesses(contents map[string][]byte) map[string]likeness {
	found := map[string]likeness{}
	for _, name := range s.names {
		for rest, hasMore := name, true; hasMore; _, rest, hasMore = strings.Cut(rest, "/") {
			theirs, isShared := contents[rest]
			if !isShared {
				continue
			}
			folder := path.Clean(strings.TrimSuffix(name, rest))
			l := found[folder]
			l.names++
			if ours, err := fs.ReadFile(s.files, name); err == nil && bytes.Equal(ours, theirs) {
				l.contents++
			}
			found[folder] = l
		}
	}
	return found
}
