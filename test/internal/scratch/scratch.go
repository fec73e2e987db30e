// Package scratch makes temporary folders that do not pile up when their
// owners crash: making a new one removes those that were abandoned.
package scratch

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const (
	pattern  = "lockstep-scratch-*"
	lockName = ".owner"
)

// Dir is a temporary folder, locked for as long as its owner lives.
type Dir struct {
	Path string
	lock *flock.Flock
}

// New makes a folder in parent, which is usually [os.TempDir].
func New(parent string) (*Dir, error) {
	removeAbandoned(parent)
	path, err := os.MkdirTemp(parent, pattern)
	if err != nil {
		return nil, err
	}
	// The lock gets its name only once it is held, lest the folder look abandoned.
	dir := &Dir{Path: path, lock: flock.New(filepath.Join(path, lockName+".new"))}
	if err := dir.lock.Lock(); err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	if err := os.Rename(dir.lock.Path(), dir.Join(lockName)); err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	return dir, nil
}

// Join returns the path of name in the folder.
func (d *Dir) Join(name string) string { return filepath.Join(d.Path, name) }

// Remove deletes the folder with all in it.
func (d *Dir) Remove() error {
	return errors.Join(os.RemoveAll(d.Path), d.lock.Close())
}

// removeAbandoned does what it can: some folders belong to other users.
func removeAbandoned(parent string) {
	locks, _ := filepath.Glob(filepath.Join(parent, pattern, lockName))
	for _, path := range locks {
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		if abandoned, _ := lock.TryLock(); abandoned {
			_ = os.RemoveAll(filepath.Dir(path))
		}
		_ = lock.Close()
	}
}
