package git

import (
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

// A Holder is a user of commits, such as a source known by its UID.
type Holder string

// holds records who needs which commits of a mirror. Each hold is an empty file,
// so that after a restart a holder finds its mirror without the credentials,
// which may have changed.
type holds struct {
	dir string

	mu      sync.Mutex
	commits map[Holder][]plumbing.Hash
}

func loadHolds(dir string) *holds {
	h := &holds{dir: dir, commits: map[Holder][]plumbing.Hash{}}
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed is a cold cache.
	for _, entry := range entries {
		commit, escaped, _ := strings.Cut(entry.Name(), ".")
		if holder, err := url.PathUnescape(escaped); err == nil && plumbing.IsHash(commit) {
			h.commits[Holder(holder)] = append(h.commits[Holder(holder)], plumbing.NewHash(commit))
		}
	}
	return h
}

func (h *holds) file(holder Holder, commit plumbing.Hash) string {
	return filepath.Join(h.dir, commit.String()+"."+url.PathEscape(string(holder)))
}

func (h *holds) add(holder Holder, commits []plumbing.Hash) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, commit := range commits {
		// The disk is asked even about known holds, as it may have been wiped.
		if err := touch(h.file(holder, commit)); err != nil {
			return err
		}
		if !slices.Contains(h.commits[holder], commit) {
			h.commits[holder] = append(h.commits[holder], commit)
		}
	}
	return nil
}

func touch(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}

func (h *holds) remove(holder Holder, commit plumbing.Hash) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := os.Remove(h.file(holder, commit)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	h.commits[holder] = slices.DeleteFunc(h.commits[holder], func(held plumbing.Hash) bool { return held == commit })
	if len(h.commits[holder]) == 0 {
		delete(h.commits, holder)
	}
	return nil
}

func (h *holds) of(holder Holder) []plumbing.Hash {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.commits[holder])
}

// all lists each held commit once.
func (h *holds) all() []plumbing.Hash {
	h.mu.Lock()
	defer h.mu.Unlock()
	commits := slices.Concat(slices.Collect(maps.Values(h.commits))...)
	plumbing.HashesSort(commits)
	return slices.Compact(commits)
}

func (h *holds) holders() []Holder {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.commits))
}

func (h *holds) empty() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.commits) == 0
}
