package kustomize

import (
	"errors"
	"io/fs"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
)

// ErrRemote means that a build needs a remote base, and its filesystem is no [RemoteFS].
var ErrRemote = errors.New("remote bases are not loaded")

// RemoteFS is a filesystem that can fetch the resources and components which a
// kustomization names by URL. Its methods are called for each read, and must give
// the same answer throughout a build.
type RemoteFS interface {
	fs.FS
	// Clone returns the files of a Git repository at a branch, tag or commit, or at
	// its default branch if ref is empty.
	Clone(url, ref string) (fs.FS, error)
	// Download returns the content of a file.
	Download(url string) ([]byte, error)
}

// remoteAddressError shows remote bases by their addresses.
type remoteAddressError struct {
	error
	lacksRemotes bool
}

func (e *remoteAddressError) Error() string        { return inputs.WithRemoteAddresses(e.error.Error()) }
func (e *remoteAddressError) Unwrap() error        { return e.error }
func (e *remoteAddressError) Is(target error) bool { return e.lacksRemotes && target == ErrRemote }
