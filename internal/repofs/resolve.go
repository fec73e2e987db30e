// Package repofs follows a path through a repository's symbolic links. The controller, the commands
// and charts all use it, so a path means the same in a commit, in an artifact and on a disk.
package repofs

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

const (
	// MaxTarget is the most bytes that a link holds on Linux.
	MaxTarget = 4096
	// maxLinks is how many links one path may pass through, as on Linux, and maxSteps how many
	// names their targets may have together.
	maxLinks = 40
	maxSteps = 1024
)

// An absence is why a path leads nowhere. It matches fs.ErrNotExist.
type absence string

func (a absence) Error() string      { return string(a) }
func (absence) Is(target error) bool { return target == fs.ErrNotExist }

// These follow a path in a sentence, and all match fs.ErrNotExist.
var (
	ErrMissing error = absence("does not exist")
	ErrOutside error = absence("is outside the repository")
	ErrIgnored error = absence("is excluded by the ignore rules; to read it, add a line with ! and its path to .sourceignore")
	ErrLoop    error = absence("leads in a loop, or through too many links")
)

// A LinkError is a link that leads nowhere. It matches fs.ErrNotExist.
type LinkError struct {
	Link, Target string
	Err          error
}

func (e *LinkError) Error() string {
	return fmt.Sprintf("%s is a symbolic link to %.200q, which %s", e.Link, e.Target, e.Err)
}

func (e *LinkError) Unwrap() error { return e.Err }

// Resolved is where a path leads.
type Resolved struct {
	// Path has no link in it. After an error it is as far as the way could be followed.
	Path string
	Mode fs.FileMode
	// Links are those on the way, also after an error.
	Links []string
}

// A Resolver is a filesystem that is quicker than [Follow] at giving the same answer.
type Resolver interface {
	Resolve(name string) (Resolved, error)
}

// Resolve finds what a clean path leads to. Its error matches fs.ErrNotExist if that is nothing.
func Resolve(files fs.FS, name string) (Resolved, error) {
	if escapes(name) {
		return Resolved{}, ErrOutside
	}
	switch files := files.(type) {
	case Resolver:
		return files.Resolve(name)
	case fs.ReadLinkFS:
		return Follow(files, name)
	}
	info, err := fs.Stat(files, name)
	if err != nil {
		return Resolved{Path: name}, classify(err)
	}
	return Resolved{Path: name, Mode: info.Mode()}, nil
}

// A step is one name on the way, and the link whose target has it, if any.
type step struct {
	name string
	from *LinkError
}

func stepsOf(name string, from *LinkError) (steps []step) {
	for element := range strings.SplitSeq(name, "/") {
		steps = append(steps, step{element, from})
	}
	return steps
}

// fail blames the link, unless the error is one of reading.
func (s step) fail(err error) error {
	if s.from == nil || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return &LinkError{s.from.Link, s.from.Target, err}
}

// Follow is Resolve, one name at a time. It never has the filesystem follow a link, since
// os.DirFS would do so anywhere. An absolute link leads outside, wherever the repository is.
func Follow(files fs.ReadLinkFS, name string) (Resolved, error) {
	found, added := Resolved{Path: ".", Mode: fs.ModeDir}, 0
	for pending := stepsOf(name, nil); len(pending) > 0; {
		s, next := pending[0], path.Join(found.Path, pending[0].name)
		if pending = pending[1:]; escapes(next) {
			return found, s.fail(ErrOutside)
		}
		info, err := files.Lstat(next)
		if err != nil {
			found.Path = next
			return found, s.fail(classify(err))
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			found.Path, found.Mode = next, info.Mode()
			continue
		}
		target, err := files.ReadLink(next)
		if err != nil {
			return found, err
		}
		steps := stepsOf(target, &LinkError{Link: next, Target: target})
		found.Links, added, pending = append(found.Links, next), added+len(steps), append(steps, pending...)
		switch {
		case path.IsAbs(target):
			return found, steps[0].fail(ErrOutside)
		case target == "":
			return found, steps[0].fail(ErrMissing)
		case len(found.Links) > maxLinks, added > maxSteps:
			return found, steps[0].fail(ErrLoop)
		}
	}
	return found, nil
}

func escapes(name string) bool {
	return path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../")
}

// classify gives one error for all that only say that nothing has such a name.
func classify(err error) error {
	if errors.Is(err, ErrIgnored) {
		return ErrIgnored
	}
	for _, absent := range []error{fs.ErrNotExist, fs.ErrInvalid, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.EINVAL} {
		if errors.Is(err, absent) {
			return ErrMissing
		}
	}
	return err
}

// A linkLister leaves links out of its listings, as Flux's artifacts do, and names them apart.
type linkLister interface {
	Links(dir string) ([]string, error)
}

// Links names the symbolic links in a folder, whether or not its listing has them.
func Links(files fs.FS, dir string) (names []string, _ error) {
	if lister, ok := files.(linkLister); ok {
		return lister.Links(dir)
	}
	entries, err := fs.ReadDir(files, dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
