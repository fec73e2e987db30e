package artifact

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
)

// A Disk keeps what sources have pulled, by digest, so that a restart needs no network. Each
// owner, a path, has a folder of its own: knowing a digest gives nobody another's content.
type Disk struct{ Dir string }

// Write stores what a function writes, and returns its digest and size.
func (d Disk) Write(owner string, write func(io.Writer) error) (digest.Digest, int64, error) {
	return writeFile(filepath.Join(d.Dir, owner), write, digest.Digest.Encoded)
}

// WriteNamed stores content under a name. A reader finds the file whole, or its predecessor.
func (d Disk) WriteNamed(owner, name string, content []byte) error {
	_, _, err := writeFile(filepath.Join(d.Dir, owner), (&Archive{Packed: content}).Write, func(digest.Digest) string { return name })
	return err
}

// Open returns the content with a digest, unless it is missing or damaged.
func (d Disk) Open(owner string, sum digest.Digest) (*os.File, error) {
	if err := sum.Validate(); err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(d.Dir, owner, sum.Encoded()))
	if err != nil {
		return nil, err
	}
	found, err := sum.Algorithm().FromReader(file)
	if err == nil && found != sum {
		err = fmt.Errorf("%s is damaged", file.Name())
	}
	if _, seekErr := file.Seek(0, io.SeekStart); err != nil || seekErr != nil {
		return nil, errors.Join(err, seekErr, file.Close())
	}
	return file, nil
}

// Retain removes all that an owner has but the content with a digest. A failure only costs space.
func (d Disk) Retain(owner string, sum digest.Digest) {
	dir := filepath.Join(d.Dir, owner)
	if sum.Validate() != nil {
		_ = os.RemoveAll(dir)
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != sum.Encoded() {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Owners returns those that match a pattern.
func (d Disk) Owners(pattern string) []string {
	owners, _ := fs.Glob(os.DirFS(d.Dir), pattern) // It fails only on a malformed pattern.
	return owners
}

// writeFile makes a file that is either whole or absent. Its name may depend on its digest.
func writeFile(dir string, write func(io.Writer) error, name func(digest.Digest) string) (digest.Digest, int64, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", 0, err
	}
	file, err := os.CreateTemp(dir, "packing-*")
	if err != nil {
		return "", 0, err
	}
	defer os.Remove(file.Name())
	sum := digest.SHA256.Digester()
	err = write(io.MultiWriter(file, sum.Hash()))
	size, seekErr := file.Seek(0, io.SeekCurrent)
	if err := errors.Join(err, seekErr, file.Close()); err != nil {
		return "", 0, err
	}
	return sum.Digest(), size, os.Rename(file.Name(), filepath.Join(dir, name(sum.Digest())))
}
