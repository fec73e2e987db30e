package kustomize

import (
	"io/fs"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
)

// Inputs is what a build saw of its filesystem: the files it read, the paths it
// looked for, and the manifests it found in a folder without a kustomization
// file. It holds no file's content, and is safe for concurrent use.
type Inputs struct {
	log *inputs.Log
}

// Unchanged reports whether a build from files would read exactly the same.
// It is false for the zero Inputs, and if files cannot be read.
func (in Inputs) Unchanged(files fs.FS) bool {
	return in.log != nil && in.log.Matches(files)
}

// Concern reports whether the build passed a path, or listed a folder above it. It
// is a quick guess at what [Inputs.Unchanged] will say after that path has changed.
func (in Inputs) Concern(name string) bool { return in.log != nil && in.log.Concerns(name) }

// Read reports whether the build read a file, or went through a link.
func (in Inputs) Read(name string) bool { return in.log != nil && in.log.HasRead(name) }

// Digest is equal for builds that read the same, and empty for the zero Inputs.
func (in Inputs) Digest() string {
	if in.log == nil {
		return ""
	}
	return in.log.Digest()
}

// HashFS is a filesystem that knows the hash of a file's content without
// reading it, as Git does. It lets [Inputs.Unchanged] skip unchanged files.
type HashFS interface {
	fs.FS
	// Hash returns a string that only files with the same content share.
	Hash(name string) (string, error)
}

// LinkListFS is a filesystem whose listings lack its symbolic links, as a Flux artifact's
// do, but that can name them. It lets a build warn of those that it skips. To have the links
// followed that a kustomization names, implement [fs.ReadLinkFS].
type LinkListFS interface {
	fs.FS
	// Links returns the names of the links in a folder.
	Links(dir string) ([]string, error)
}
