package files

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"

	"github.com/go-git/go-git/v5/plumbing"
)

var (
	errIsFolder  = errors.New("is a directory")
	errNotFolder = errors.New("not a directory")
)

// FS is one Git tree. It never changes, is safe for concurrent use, and reads
// from the store only what is asked for. An error matches fs.ErrNotExist only if
// the path is absent, is ignored or has a link that leads nowhere, never because the store is damaged.
type FS struct {
	reader *Reader
	root   node
	digest string
	// whole is the tree of which a sparse checkout has kept only root, or zero.
	whole plumbing.Hash
}

var _ interface {
	fs.StatFS
	fs.ReadDirFS
	fs.ReadFileFS
	fs.ReadLinkFS
} = (*FS)(nil)

// Of returns the files of a source, also from within what adds remote bases to them.
func Of(fsys fs.FS) (*FS, error) {
	if own, isSource := fsys.(interface{ self() *FS }); isSource {
		return own.self(), nil
	}
	return nil, errors.ErrUnsupported
}

func (f *FS) self() *FS { return f }

// Digest has the form sha256:<hex>, and changes whenever the content does.
func (f *FS) Digest() string { return f.digest }

// IsDamaged reports whether the store has lost something, so that an error may say nothing about the tree.
func (f *FS) IsDamaged() bool {
	store, canTell := f.reader.objects.(interface{ Damaged() bool })
	return canTell && store.Damaged()
}

// Whole returns the same tree with nothing ignored or left out.
func (f *FS) Whole() *FS { return f.reader.WholeFS(cmp.Or(f.whole, f.root.Hash)) }

// Ignoring returns the same tree, less what its .sourceignore files and then some further patterns exclude.
func (f *FS) Ignoring(patterns string) (*FS, error) { return f.reader.FS(f.root.Hash, patterns) }

// PartOf returns the same files, as a selection from a larger tree of the same store.
func (f *FS) PartOf(whole plumbing.Hash) *FS {
	part := *f
	part.whole = whole
	return &part
}

// Hash identifies the content of a file, or of a folder and all beneath it,
// without reading it. A folder's hash also follows the ignore rules in force, the
// files they hide, and what its links lead to.
func (f *FS) Hash(name string) (string, error) {
	return at(f, "hash", name, f.hashWithTargets)
}

// Stat implements fs.StatFS.
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	return at(f, "stat", name, func(n node) (fs.FileInfo, error) {
		n.Name = path.Base(name)
		return info{n.TreeEntry, f.reader.objects}, nil
	})
}

// ReadDir implements fs.ReadDirFS.
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	return at(f, "readdir", name, func(n node) ([]fs.DirEntry, error) {
		if !n.isDir() {
			return nil, errNotFolder
		}
		return f.reader.list(n)
	})
}

// ReadFile implements fs.ReadFileFS.
func (f *FS) ReadFile(name string) ([]byte, error) {
	return at(f, "read", name, func(n node) ([]byte, error) {
		if n.isDir() {
			return nil, errIsFolder
		}
		return f.reader.objects.Blob(n.Hash)
	})
}

// Open implements fs.FS. It reads the whole file or listing at once.
func (f *FS) Open(name string) (fs.File, error) {
	return at(f, "open", name, func(n node) (fs.File, error) {
		n.Name = path.Base(name)
		opened := handle{info{n.TreeEntry, f.reader.objects}}
		if n.isDir() {
			listing, err := f.reader.list(n)
			return &openFolder{opened, listing}, err
		}
		content, err := f.reader.objects.Blob(n.Hash)
		return openFile{opened, bytes.NewReader(content)}, err
	})
}

// at runs an operation on the file or folder that a path leads to.
func at[T any](f *FS, op, name string, operation func(node) (T, error)) (T, error) {
	return with(f.follow, op, name, operation)
}

// with runs an operation on the node that find returns, and gives errors the form that
// package fs prescribes.
func with[T any](find func(string) (node, error), op, name string, operation func(node) (T, error)) (T, error) {
	var none T
	if !fs.ValidPath(name) {
		return none, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	n, err := find(name)
	if err != nil {
		return none, &fs.PathError{Op: op, Path: name, Err: err}
	}
	result, err := operation(n)
	if err != nil {
		return none, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return result, nil
}
