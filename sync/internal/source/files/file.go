package files

import (
	"bytes"
	"io"
	"io/fs"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// info is both the fs.FileInfo and the fs.DirEntry of a tree entry.
type info struct {
	entry   object.TreeEntry
	objects Objects
}

func (i info) Name() string               { return i.entry.Name }
func (i info) IsDir() bool                { return i.entry.Mode == filemode.Dir }
func (i info) Type() fs.FileMode          { return i.Mode().Type() }
func (i info) Info() (fs.FileInfo, error) { return i, nil }
func (info) ModTime() time.Time           { return time.Time{} }
func (info) Sys() any                     { return nil }

func (i info) Mode() fs.FileMode {
	switch {
	case i.IsDir():
		return fs.ModeDir | 0o555
	case i.entry.Mode == filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case i.entry.Mode == filemode.Executable:
		return 0o555
	}
	return 0o444
}

// Size is looked up on demand, since trees don't record it. It has no way to
// fail: in a damaged store it is zero, and reading the file gives the error.
func (i info) Size() int64 {
	if i.IsDir() {
		return 0
	}
	size, _ := i.objects.Size(i.entry.Hash)
	return size
}

type handle struct{ info info }

func (h handle) Stat() (fs.FileInfo, error) { return h.info, nil }
func (handle) Close() error                 { return nil }

type openFile struct {
	handle
	*bytes.Reader
}

type openFolder struct {
	handle
	unread []fs.DirEntry
}

func (f *openFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.info.Name(), Err: errIsFolder}
}

func (f *openFolder) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.unread) {
		n = len(f.unread)
	}
	batch := f.unread[:n:n]
	f.unread = f.unread[n:]
	return batch, nil
}
