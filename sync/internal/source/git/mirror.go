package git

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

// maxPacks is how many packs, one for each fetch, a store gathers before it is
// replaced by a compact one.
const maxPacks = 64

// A mirror is what has been fetched from one URL with one credential.
type mirror struct {
	packDir   string
	limits    Limits
	pins      *pins
	downloads commitLocks
	// compacting is held by the one caller that compacts; others don't wait.
	compacting sync.Mutex

	mu      sync.Mutex
	current *contents // nil until first used
}

// contents is a store with the reader that remembers what was parsed from it.
// Replacing a mirror's contents leaves the old ones to their checkouts.
type contents struct {
	store  *store.Store
	reader *files.Reader
	limits Limits
}

func (m *mirror) newContents(s *store.Store) *contents {
	return &contents{store: s, reader: files.NewReader(s), limits: m.limits}
}

// among returns those of the commits that are stored.
func (c *contents) among(commits []plumbing.Hash) []plumbing.Hash {
	return slices.DeleteFunc(commits, func(commit plumbing.Hash) bool { return !c.store.Has(commit) })
}

func newMirror(dir string, limits Limits) *mirror {
	return &mirror{packDir: filepath.Join(dir, "packs"), limits: limits, pins: loadPins(filepath.Join(dir, "holds"))}
}

// load returns the contents, reading them from disk the first time.
func (m *mirror) load() *contents {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.current == nil {
		m.current = m.newContents(store.Open(m.packDir))
		// A failure marks the store as damaged, which every caller checks.
		_ = m.current.store.Verify(m.current.among(m.pins.all()))
	}
	return m.current
}

// loadUndamaged is load, but starts afresh if the store is damaged.
func (m *mirror) loadUndamaged() *contents {
	c := m.load()
	if c.store.Damaged() {
		m.replace(c, store.New(m.packDir))
		return m.load()
	}
	return c
}

// replace puts next in the place of old, unless another caller was quicker.
func (m *mirror) replace(old *contents, next *store.Store) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.current != old {
		next.Discard()
		return
	}
	m.current = m.newContents(next)
	old.store.Discard()
}

// compact drops the commits that nobody has pinned, once packs have piled up. It
// copies rather than clones, so it needs no forge and keeps the commits of
// owners that are not polling.
func (m *mirror) compact() error {
	if !m.compacting.TryLock() {
		return nil
	}
	defer m.compacting.Unlock()
	old := m.load()
	if old.store.Packs() < maxPacks {
		return nil
	}
	next, err := old.store.Compact(old.among(m.pins.all()))
	if err != nil {
		return fmt.Errorf("compacting the Git store: %w", err)
	}
	// A commit that arrived meanwhile would be lost. A later poll tries again.
	if slices.ContainsFunc(old.among(m.pins.all()), func(commit plumbing.Hash) bool { return !next.Has(commit) }) {
		next.Discard()
		return nil
	}
	m.replace(old, next)
	return nil
}
