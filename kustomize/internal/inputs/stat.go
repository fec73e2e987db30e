package inputs

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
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
	// Problem, if set, says why a path that seems to exist leads nowhere.
	Problem string
	// Detour is empty unless there is a link on the way. Then it has the paths of the links, and
	// last the one that was reached, with a zero byte between them.
	Detour string
}

// IsBrokenLink is true of a path that a link keeps from leading anywhere.
func (e Entry) IsBrokenLink() bool { return e.Problem != "" && e.Detour != "" }

func (e Entry) detour() []string {
	if e.Detour == "" {
		return nil
	}
	return strings.Split(e.Detour, "\x00")
}

func stat(files fs.FS, name string) (Entry, error) {
	if remote, inner, ok := SplitRemote(name); ok {
		return statRemote(files, remote, inner)
	}
	return statLocal(files, name)
}

func statLocal(files fs.FS, name string) (entry Entry, _ error) {
	found, err := repofs.Resolve(files, name)
	if len(found.Links) > 0 {
		entry.Detour = strings.Join(append(slices.Clip(found.Links), found.Path), "\x00")
	}
	if link, isBroken := errors.AsType[*repofs.LinkError](err); isBroken {
		entry.Problem = link.Error()
	} else if errors.Is(err, repofs.ErrIgnored) {
		entry.Problem = found.Path + " " + repofs.ErrIgnored.Error()
	}
	switch {
	case errors.Is(err, repofs.ErrOutside):
		entry.Type = Outside
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return Entry{}, err
	case found.Mode.IsDir():
		entry.Type, entry.Path = Folder, found.Path
	case found.Mode.IsRegular():
		entry.Type, entry.Path = File, found.Path
	}
	return entry, nil
}
