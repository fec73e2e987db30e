package git

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

// maxHaves bounds the trees that the server must compare with, when many owners
// share a mirror.
const maxHaves = 16

// A CommitError is one for which a commit is at fault, and not the way to it.
type CommitError struct {
	Commit plumbing.Hash
	Err    error
}

func (e *CommitError) Error() string { return e.Err.Error() }
func (e *CommitError) Unwrap() error { return e.Err }

// fetch makes sure that the targets are stored, and checks out the newest.
func (m *mirror) fetch(ctx context.Context, session *remote.Session, owner Owner, targets []remote.Target, query Query, open opener) (*Checkout, error) {
	c := m.loadUndamaged()
	if err := m.download(ctx, session, c, owner, targets); errors.Is(err, limit.ErrExceeded) && len(targets) == 1 {
		return nil, &CommitError{targets[0].Commit, err}
	} else if err != nil {
		return nil, err
	}
	target, err := c.newest(targets)
	if err != nil {
		return nil, err
	}
	checkout, err := c.checkout(Revision{Label: target.Label, Commit: target.Commit}, query.Options, submodules{parent: query.Remote, open: open})
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrDamaged) {
		return nil, &CommitError{target.Commit, err}
	}
	if err == nil && query.WithTag && target.Want != target.Commit {
		checkout.Tag, err = c.tag(ctx, session, target)
	}
	return checkout, err
}

func (c *contents) newest(targets []remote.Target) (newest remote.Target, err error) {
	var latest time.Time
	for _, target := range targets {
		commit, err := c.store.Commit(target.Commit)
		if err != nil {
			return newest, err
		}
		if !commit.Committer.When.Before(latest) {
			newest, latest = target, commit.Committer.When
		}
	}
	return newest, nil
}

// tag fetches a tag whose commit came by another way, or that was compacted away.
func (c *contents) tag(ctx context.Context, session *remote.Session, target remote.Target) (*object.Tag, error) {
	if !c.store.Has(target.Want) {
		request := remote.Request{Wants: []plumbing.Hash{target.Want}, Haves: []plumbing.Hash{target.Commit}}
		if err := c.download(ctx, session, request, []plumbing.Hash{target.Commit}); err != nil {
			return nil, err
		}
	}
	return c.store.Tag(target.Want)
}

func (m *mirror) download(ctx context.Context, session *remote.Session, c *contents, owner Owner, targets []remote.Target) error {
	// Owners that follow one branch would otherwise each download its commit.
	done, err := m.downloads.lock(ctx, targets[0].Commit)
	if err != nil {
		return err
	}
	defer done()

	var wants, commits []plumbing.Hash
	for _, target := range targets {
		if !c.store.Has(target.Commit) {
			wants, commits = append(wants, target.Want), append(commits, target.Commit)
		}
	}
	if len(wants) == 0 {
		return nil
	}
	return c.download(ctx, session, remote.Request{Wants: wants, Haves: slices.Concat(m.pins.of(owner), m.pins.all())}, commits)
}

// download tries the ways to get a pack in turn, until one completes the commits.
func (c *contents) download(ctx context.Context, session *remote.Session, wanted remote.Request, commits []plumbing.Hash) (err error) {
	haves := c.among(wanted.Haves)
	for _, request := range session.Plan(wanted.Wants, haves[:min(len(haves), maxHaves)]) {
		request.Depth = wanted.Depth
		err = c.store.Add(commits, c.limits, func(pack io.Writer) error { return session.Fetch(ctx, request, pack) })
		if err == nil || ctx.Err() != nil || errors.Is(err, store.ErrDamaged) || errors.Is(err, limit.ErrExceeded) {
			break
		}
	}
	return err
}

func commitsOf(targets []remote.Target) []plumbing.Hash {
	commits := make([]plumbing.Hash, len(targets))
	for i, target := range targets {
		commits[i] = target.Commit
	}
	return commits
}

// commitLocks is a lock for each commit, whose waiters can give up.
type commitLocks struct {
	mu    sync.Mutex
	taken map[plumbing.Hash]chan struct{}
}

func (t *commitLocks) lock(ctx context.Context, commit plumbing.Hash) (done func(), err error) {
	for {
		over, mine := t.tryLock(commit)
		if mine {
			return func() {
				t.mu.Lock()
				defer t.mu.Unlock()
				delete(t.taken, commit)
				close(over)
			}, nil
		}
		select {
		case <-over:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (t *commitLocks) tryLock(commit plumbing.Hash) (over chan struct{}, mine bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if over, taken := t.taken[commit]; taken {
		return over, false
	}
	if t.taken == nil {
		t.taken = map[plumbing.Hash]chan struct{}{}
	}
	t.taken[commit] = make(chan struct{})
	return t.taken[commit], true
}
