package git

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
)

// A History reads a repository beyond the commit that its source follows. It uses
// the network only for what the mirror lacks, and leaves what it fetched there
// until the next compaction. It is for one goroutine.
type History struct {
	mirrors  *Mirrors
	remote   *remote.Remote
	owner    Owner
	mirror   *mirror
	contents *contents
}

// OpenHistory returns the history of a repository, which the caller must Close.
func (ms *Mirrors) OpenHistory(repository *remote.Remote) (*History, error) {
	h := &History{mirrors: ms, remote: repository, owner: Owner("history-" + rand.Text())}
	var err error
	// No commit has this name: the pin only keeps the mirror in being.
	if h.mirror, err = ms.pin(repository, h.owner, []plumbing.Hash{plumbing.ZeroHash}); err != nil {
		return nil, err
	}
	h.contents = h.mirror.loadUndamaged()
	return h, nil
}

// Close unpins what was fetched. The files that were returned stay readable.
func (h *History) Close() {
	_ = h.mirrors.Release(h.owner) // The sweeper makes up for a failure.
}

// pin returns the mirror of a repository, in which the owner then pins the commits.
func (ms *Mirrors) pin(repository *remote.Remote, owner Owner, commits []plumbing.Hash) (*mirror, error) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	m := ms.mirror(filepath.Join(ms.dir, repository.Fingerprint(ms.salt)+mirrorSuffix))
	return m, m.pins.add(owner, commits)
}

// Tip returns the commit that a branch is at.
func (h *History) Tip(ctx context.Context, branch string) (plumbing.Hash, error) {
	session, err := h.remote.Connect(ctx)
	if err != nil {
		return plumbing.ZeroHash, fmt.Errorf("unable to list '%s': %w", h.remote, err)
	}
	defer session.Close()
	targets, err := session.Resolve(remote.Ref{Branch: branch})
	if err != nil {
		return plumbing.ZeroHash, err
	}
	return targets[0].Commit, nil
}

// Branches returns the tip of each branch, by its name.
func (h *History) Branches(ctx context.Context) (map[string]plumbing.Hash, error) {
	session, err := h.remote.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("unable to list '%s': %w", h.remote, err)
	}
	defer session.Close()
	return session.Branches(), nil
}

// deepen downloads commits, and their ancestors down to a depth.
func (h *History) deepen(ctx context.Context, depth int, commits ...plumbing.Hash) error {
	session, err := h.remote.Connect(ctx)
	if err != nil {
		return fmt.Errorf("unable to list '%s': %w", h.remote, err)
	}
	defer session.Close()
	if err := h.contents.download(ctx, session, remote.Request{Wants: commits, Haves: h.mirror.pins.all(), Depth: depth}, commits); err != nil {
		return fmt.Errorf("unable to fetch '%s': %w", h.remote, err)
	}
	return nil
}
