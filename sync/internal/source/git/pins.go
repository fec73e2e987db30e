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

// An Owner pins commits, which keeps them in their mirror. A source is one, known by its
// UID.
type Owner string

// pins records who needs which commits of a mirror. Each pin is an empty file,
// so that after a restart an owner finds its mirror without the credentials,
// which may have changed.
type pins struct {
	dir string

	mu      sync.Mutex
	commits map[Owner][]plumbing.Hash
}

func loadPins(dir string) *pins {
	p := &pins{dir: dir, commits: map[Owner][]plumbing.Hash{}}
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed is a cold cache.
	for _, entry := range entries {
		commit, escaped, _ := strings.Cut(entry.Name(), ".")
		if owner, err := url.PathUnescape(escaped); err == nil && plumbing.IsHash(commit) {
			p.commits[Owner(owner)] = append(p.commits[Owner(owner)], plumbing.NewHash(commit))
		}
	}
	return p
}

func (p *pins) file(owner Owner, commit plumbing.Hash) string {
	return filepath.Join(p.dir, commit.String()+"."+url.PathEscape(string(owner)))
}

func (p *pins) add(owner Owner, commits []plumbing.Hash) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, commit := range commits {
		// The disk is asked even about known pins, as it may have been wiped.
		if err := touch(p.file(owner, commit)); err != nil {
			return err
		}
		if !slices.Contains(p.commits[owner], commit) {
			p.commits[owner] = append(p.commits[owner], commit)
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

func (p *pins) remove(owner Owner, commit plumbing.Hash) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := os.Remove(p.file(owner, commit)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p.commits[owner] = slices.DeleteFunc(p.commits[owner], func(pinned plumbing.Hash) bool { return pinned == commit })
	if len(p.commits[owner]) == 0 {
		delete(p.commits, owner)
	}
	return nil
}

func (p *pins) of(owner Owner) []plumbing.Hash {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.commits[owner])
}

// all lists each pinned commit once.
func (p *pins) all() []plumbing.Hash {
	p.mu.Lock()
	defer p.mu.Unlock()
	commits := slices.Concat(slices.Collect(maps.Values(p.commits))...)
	plumbing.HashesSort(commits)
	return slices.Compact(commits)
}

func (p *pins) owners() []Owner {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.commits))
}

func (p *pins) empty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.commits) == 0
}
