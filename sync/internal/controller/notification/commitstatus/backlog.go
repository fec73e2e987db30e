package commitstatus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const (
	// A verdict on a superseded commit is given up after this long, or once this
	// many commits are newer.
	backlogAge     = 24 * time.Hour
	backlogCommits = 200

	// maxFailures ends a round. A forge that fails this many commits is down.
	maxFailures = 3

	// A commit that the forge does not know is most often another repository's. Asking
	// for it spends the rate limit, so the pause grows longer than usual.
	firstNotFoundPause = time.Second
	maxNotFoundPause   = 10 * time.Minute
	// maxNotFound is how often a superseded commit is asked for.
	maxNotFound = 10
)

// backlog has the statuses that one repository should show, by commit.
type backlog map[string]*commitStatuses

// commitStatuses are the statuses of one commit, by context.
type commitStatuses struct {
	desired map[string]forge.Status
	// posted has those that the forge is known to show.
	posted map[string]forge.Status
	poster forge.Poster

	desiredAt time.Time // When a verdict last named the commit.
	failedAt  time.Time // When the forge last failed it.
	notFound  notFound
}

// notFound is the forge's answer that it lacks a commit, given count times in a row.
type notFound struct {
	err   error
	count int
	retry kube.Backoff
}

func newCommitStatuses(commit string, desired map[string]forge.Status, at time.Time) *commitStatuses {
	return &commitStatuses{
		desired: desired, desiredAt: at, posted: map[string]forge.Status{},
		// Nothing here outlasts a restart, so any status may have been posted before.
		poster: forge.Poster{Commit: commit, ReadFirst: true},
	}
}

// add replaces the status that is desired under a context.
func (b backlog) add(commit string, status forge.Status, now time.Time) {
	if b[commit] == nil {
		b[commit] = newCommitStatuses(commit, map[string]forge.Status{}, now)
	}
	b[commit].desired[status.Context] = status
	b[commit].desiredAt = now
}

// forgetForge drops what is known of the forge, and keeps what is desired.
func (b backlog) forgetForge() {
	for commit, c := range b {
		b[commit] = newCommitStatuses(commit, c.desired, c.desiredAt)
	}
}

// unposted returns the statuses that the forge is not known to show, failures first.
func (c *commitStatuses) unposted() []forge.Status {
	var unposted []forge.Status
	for name, status := range c.desired {
		if posted := c.posted[name]; posted.State != status.State || posted.Headline != status.Headline {
			unposted = append(unposted, status)
		}
	}
	slices.SortFunc(unposted, func(a, b forge.Status) int {
		return cmp.Or(cmp.Compare(a.State, b.State), cmp.Compare(a.Context, b.Context))
	})
	return unposted
}

// notFound returns an error for each commit that the forge lacks, and when to ask for the first again.
func (b backlog) notFound() (errs []error, next time.Time) {
	for _, commit := range slices.Sorted(maps.Keys(b)) {
		if missing := b[commit].notFound; missing.err != nil {
			errs, next = append(errs, missing.err), kube.Earliest(next, missing.retry.At)
		}
	}
	return errs, next
}

// due returns the commits that need the forge now, the newest first. Those that it
// has failed go last, so that they delay no other.
func (b backlog) due(now time.Time) []string {
	var commits []string
	for commit, c := range b {
		if len(c.unposted()) > 0 && c.notFound.retry.Due(now) {
			commits = append(commits, commit)
		}
	}
	slices.SortFunc(commits, func(x, y string) int {
		return cmp.Or(b[x].failedAt.Compare(b[y].failedAt), b[y].desiredAt.Compare(b[x].desiredAt))
	})
	return commits
}

// post posts what is due. A rate limit ends it at once, with that error.
func (b backlog) post(ctx context.Context, repository forge.Repository, now time.Time) error {
	var failures []error
	for _, commit := range b.due(now) {
		c := b[commit]
		err := c.post(ctx, repository)
		if _, limited := forge.RetryAt(err); limited {
			return err
		}
		if err == nil {
			c.notFound = notFound{}
			continue
		}
		// A post without an answer may have replaced a status that was known.
		clear(c.posted)
		c.failedAt, err = now, fmt.Errorf("commit %s: %w", commit, err)
		if errors.Is(err, forge.ErrNotFound) {
			c.notFound = notFound{err, c.notFound.count + 1, c.notFound.retry.Next(now, firstNotFoundPause, maxNotFoundPause)}
		} else {
			c.notFound.err, failures = nil, append(failures, err)
		}
		if len(failures) == maxFailures {
			break
		}
	}
	return errors.Join(failures...)
}

func (c *commitStatuses) post(ctx context.Context, repository forge.Repository) error {
	for _, status := range c.unposted() {
		if err := c.poster.Post(ctx, repository, status); err != nil {
			return err
		}
		c.posted[status.Context] = status
	}
	return nil
}

// trim drops the commits that no verdict has named since a time, once they are posted
// or given up.
func (b backlog) trim(since time.Time) {
	newestFirst := slices.SortedFunc(maps.Keys(b), func(x, y string) int { return b[y].desiredAt.Compare(b[x].desiredAt) })
	for rank, commit := range newestFirst {
		c := b[commit]
		givenUp := rank >= backlogCommits || since.Sub(c.desiredAt) > backlogAge || c.notFound.count >= maxNotFound
		if c.desiredAt.Before(since) && (len(c.unposted()) == 0 || givenUp) {
			delete(b, commit)
		}
	}
}
