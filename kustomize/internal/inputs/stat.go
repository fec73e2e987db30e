package inputs

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// Type is what a path leads to.
type Type int

// The types of an Entry.
const (
	// Missing also stands for what a build cannot use: a device, a loop of links.
	Missing Type = iota
	File
	Folder
	// Outside is a path that leaves the filesystem, by ".." or by a link.
	Outside
	// Unfetched is a remote path in a filesystem that fetches nothing.
	Unfetched
)

// Entry describes a path.
type Entry struct {
	Type Type
	// Path is that of the file or folder itself, with every link resolved.
	Path string
}

// maxLinks is how many links one path may pass through, as on Linux.
const maxLinks = 40

func stat(files fs.FS, name string) (Entry, error) {
	if remote, inner, ok := SplitRemote(name); ok {
		return statRemote(files, remote, inner)
	}
	return statLocal(files, name)
}

func statLocal(files fs.FS, name string) (Entry, error) {
	if escapes(name) {
		return Entry{Type: Outside}, nil
	}
	if linked, ok := files.(fs.ReadLinkFS); ok {
		return resolve(linked, name)
	}
	info, err := fs.Stat(files, name)
	if err != nil {
		return Entry{}, unlessAbsent(err)
	}
	return entryOf(name, info.Mode()), nil
}

// resolve follows links itself, because kustomize takes ".." in a linked folder
// from the link's target, and because os.DirFS would follow one anywhere.
func resolve(files fs.ReadLinkFS, name string) (Entry, error) {
	reached, mode := ".", fs.ModeDir
	pending := strings.Split(name, "/")
	for links := 0; len(pending) > 0; {
		next := path.Join(reached, pending[0])
		pending = pending[1:]
		if escapes(next) {
			return Entry{Type: Outside}, nil
		}
		info, err := files.Lstat(next)
		if err != nil {
			return Entry{}, unlessAbsent(err)
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			reached, mode = next, info.Mode()
			continue
		}
		if links++; links > maxLinks {
			return Entry{}, nil
		}
		target, err := files.ReadLink(next)
		if err != nil {
			return Entry{}, err
		}
		if path.IsAbs(target) {
			return Entry{Type: Outside}, nil
		}
		pending = append(strings.Split(target, "/"), pending...)
	}
	return entryOf(reached, mode), nil
}

func escapes(name string) bool {
	return path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../")
}

func entryOf(name string, mode fs.FileMode) Entry {
	switch {
	case mode.IsDir():
		return Entry{Type: Folder, Path: name}
	case mode.IsRegular():
		return Entry{Type: File, Path: name}
	default:
		return Entry{}
	}
}

// unlessAbsent drops the errors that only say that nothing has such a name.
func unlessAbsent(err error) error {
	for _, absent := range []error{fs.ErrNotExist, fs.ErrInvalid, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.EINVAL} {
		if errors.Is(err, absent) {
			return nil
		}
	}
	return err
}
