// Package git mirrors remote repositories on disk and hands out their commits as
// immutable filesystems.
//
// There is one mirror for each URL and credential, because a mirror shared across
// credentials would serve private commits to whoever can name them. A mirror
// lasts as long as an Owner pins one of its commits.
package git

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

// errNotStored means that a commit has to be fetched.
var errNotStored = errors.New("the commit is not in storage")

const mirrorSuffix = ".mirror"

// Limits bound each repository.
type Limits = store.Limits

// Mirrors is the mirrors in one folder. It is safe for concurrent use, provided
// that the calls for any one Owner come one after another.
type Mirrors struct {
	dir    string
	salt   []byte
	limits Limits

	// mu keeps a mirror from being removed while it gains a pin.
	mu      sync.Mutex
	mirrors map[string]*mirror // by folder
}

// Open returns the mirrors in dir, which it creates if need be.
func Open(dir string, limits Limits) (*Mirrors, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	salt, err := loadSalt(filepath.Join(dir, "salt"))
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	ms := &Mirrors{dir: dir, salt: salt, limits: limits.WithDefaults(), mirrors: map[string]*mirror{}}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), mirrorSuffix) {
			ms.mirror(filepath.Join(dir, entry.Name()))
		}
	}
	return ms, ms.removeUnpinned()
}

func loadSalt(path string) ([]byte, error) {
	salt, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		salt = []byte(rand.Text())
		err = os.WriteFile(path, salt, 0o600)
	}
	return salt, err
}

func (ms *Mirrors) mirror(dir string) *mirror {
	if ms.mirrors[dir] == nil {
		ms.mirrors[dir] = newMirror(dir, ms.limits)
	}
	return ms.mirrors[dir]
}

// Query says which files to fetch.
type Query struct {
	Remote  *remote.Remote
	Ref     remote.Ref
	Options CheckoutOptions
	// WithTag asks for the annotated tag that the ref names, if it names one.
	WithTag bool
}

// Fetch lists the remote's refs, and downloads what the mirror lacks of the commit
// selected. The owner then pins that commit, besides those it pinned before.
func (ms *Mirrors) Fetch(ctx context.Context, owner Owner, query Query) (*Checkout, error) {
	session, err := query.Remote.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("unable to list '%s': %w", query.Remote, err)
	}
	defer session.Close()
	checkout, err := ms.fetch(ctx, session, owner, query)
	if err != nil {
		return nil, fmt.Errorf("unable to fetch '%s': %w", query.Remote, err)
	}
	return checkout, nil
}

func (ms *Mirrors) fetch(ctx context.Context, session *remote.Session, owner Owner, query Query) (*Checkout, error) {
	targets, err := session.Resolve(query.Ref)
	if err != nil {
		return nil, err
	}
	m, err := ms.pin(query.Remote, owner, commitsOf(targets))
	if err != nil {
		return nil, err
	}

	needed := neededCommits{m: commitsOf(targets)}
	open := ms.downloader(ctx, owner, needed)
	checkout, err := m.fetch(ctx, session, owner, targets, query, open)
	if errors.Is(err, store.ErrDamaged) {
		// Now that the damage is known, the mirror starts afresh.
		checkout, err = m.fetch(ctx, session, owner, targets, query, open)
	}
	if err != nil {
		return nil, err
	}
	checkout.needs = needed
	return checkout, nil
}

// Restore returns a revision that the owner has pinned, without using the network.
func (ms *Mirrors) Restore(owner Owner, revision Revision, opts CheckoutOptions) (*Checkout, error) {
	c, err := ms.pinned(owner, revision.Commit)
	if err != nil {
		return nil, err
	}
	return c.checkout(revision, opts, submodules{open: func(_ *remote.Remote, commit plumbing.Hash) (*contents, error) {
		return ms.pinned(owner, commit)
	}})
}

// Keep unpins all of the owner's commits but those of a checkout, and reclaims the space. It
// may take seconds, so call it when the checkout has been put to use.
func (ms *Mirrors) Keep(owner Owner, checkout *Checkout) error {
	errs := []error{ms.release(owner, checkout.needs)}
	for m := range checkout.needs {
		errs = append(errs, m.compact())
	}
	return errors.Join(errs...)
}

// Release unpins all of the owner's commits. Checkouts stay readable.
func (ms *Mirrors) Release(owner Owner) error {
	return ms.release(owner, nil)
}

func (ms *Mirrors) release(owner Owner, kept neededCommits) error {
	var errs []error
	for _, m := range ms.all() {
		for _, commit := range m.pins.of(owner) {
			if !slices.Contains(kept[m], commit) {
				errs = append(errs, m.pins.remove(owner, commit))
			}
		}
	}
	return errors.Join(append(errs, ms.removeUnpinned())...)
}

// Owners lists those who have pinned a commit, since this start or an earlier one.
func (ms *Mirrors) Owners() []Owner {
	var owners []Owner
	for _, m := range ms.all() {
		owners = append(owners, m.pins.owners()...)
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

func (ms *Mirrors) all() []*mirror {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	return slices.Collect(maps.Values(ms.mirrors))
}

func (ms *Mirrors) removeUnpinned() error {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	var errs []error
	for dir, m := range ms.mirrors {
		if m.pins.empty() {
			delete(ms.mirrors, dir)
			errs = append(errs, os.RemoveAll(dir))
		}
	}
	return errors.Join(errs...)
}
