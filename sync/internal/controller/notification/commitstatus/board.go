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
)

const (
	// A verdict on a superseded commit is given up after this long, or once this
	// many commits are newer.
	backlogAge     = 24 * time.Hour
	backlogCommits = 200

	// maxRefusals ends a round. A forge that fails this many commits is down.
	maxRefusals = 3

	// A commit that the forge does not know is most often another repository's. Asking
	// for it spends the rate limit, so the pause doubles from a second to this.
	maxUnknownPause = 10 * time.Minute
	// maxUnknown is how often a superseded commit is asked for.
	maxUnknown = 10
)

// board is what should stand on one repository's commits, and what does.
type board map[string]*sheet

// sheet is the board's entry for one commit.
type sheet struct {
	due map[string]forge.Status
	// met holds what was due and is known to stand.
	met map[string]forge.Status
	// standing is in the forge's own terms, and nil until it has been asked.
	standing map[string]forge.Status
	wanted   time.Time // When a verdict last named the commit.
	refused  time.Time // When the forge last failed it.

	// unknown is the forge's word that it lacks the commit, given misses times in a row.
	unknown error
	misses  int
}

func newSheet(due map[string]forge.Status, wanted time.Time) *sheet {
	return &sheet{due: due, met: map[string]forge.Status{}, wanted: wanted}
}

// want notes that a status should stand, in place of an earlier wish.
func (b board) want(commit string, status forge.Status, now time.Time) {
	if b[commit] == nil {
		b[commit] = newSheet(map[string]forge.Status{}, now)
	}
	b[commit].due[status.Context] = status
	b[commit].wanted = now
}

// missing returns what is due and not known to stand, failures first.
func (s *sheet) missing() []forge.Status {
	var missing []forge.Status
	for name, status := range s.due {
		if !agree(s.met[name], status) {
			missing = append(missing, status)
		}
	}
	slices.SortFunc(missing, func(a, b forge.Status) int {
		return cmp.Or(cmp.Compare(a.State, b.State), cmp.Compare(a.Context, b.Context))
	})
	return missing
}

// pausedUntil returns when to ask for an unknown commit again.
func (s *sheet) pausedUntil() time.Time {
	if s.unknown == nil {
		return time.Time{}
	}
	return s.refused.Add(min(time.Second<<min(s.misses-1, maxUnknown), maxUnknownPause))
}

// unknown returns an error for each commit that the forge lacks, and when to ask for the first again.
func (b board) unknown() (errs []error, next time.Time) {
	for _, commit := range slices.Sorted(maps.Keys(b)) {
		if s := b[commit]; s.unknown != nil {
			errs = append(errs, s.unknown)
			if next.IsZero() || s.pausedUntil().Before(next) {
				next = s.pausedUntil()
			}
		}
	}
	return errs, next
}

// unsettled returns the commits that need the forge now, the newest first. Those
// that it has refused go last, so that they hold up no other.
func (b board) unsettled(now time.Time) []string {
	var commits []string
	for commit, s := range b {
		if len(s.missing()) > 0 && !now.Before(s.pausedUntil()) {
			commits = append(commits, commit)
		}
	}
	slices.SortFunc(commits, func(x, y string) int {
		return cmp.Or(b[x].refused.Compare(b[y].refused), b[y].wanted.Compare(b[x].wanted))
	})
	return commits
}

// settle posts what is missing. A rate limit ends it at once, with that error.
func (b board) settle(ctx context.Context, repository forge.Repository, now time.Time) error {
	var refusals []error
	for _, commit := range b.unsettled(now) {
		s := b[commit]
		err := s.settle(ctx, repository, commit)
		if _, limited := forge.RetryAt(err); limited {
			return err
		}
		if err == nil {
			s.unknown, s.misses = nil, 0
			continue
		}
		// A post without an answer may have landed, so the next try looks first.
		clear(s.met)
		s.standing, s.refused, err = nil, now, fmt.Errorf("commit %s: %w", commit, err)
		if errors.Is(err, forge.ErrNotFound) {
			s.unknown, s.misses = err, s.misses+1
		} else {
			s.unknown, refusals = nil, append(refusals, err)
		}
		if len(refusals) == maxRefusals {
			break
		}
	}
	return errors.Join(refusals...)
}

func (s *sheet) settle(ctx context.Context, repository forge.Repository, commit string) error {
	if s.standing == nil {
		var err error
		if s.standing, err = repository.Statuses(ctx, commit); err != nil {
			return err
		}
	}
	for _, status := range s.missing() {
		if fitted := repository.Fit(status); !agree(s.standing[fitted.Context], fitted) {
			if err := repository.Post(ctx, commit, status); err != nil {
				return err
			}
			s.standing[fitted.Context] = fitted
		}
		s.met[status.Context] = status
	}
	return nil
}

// tidy drops the commits that were last wanted before a round, once they are
// settled or hopeless.
func (b board) tidy(round time.Time) {
	newestFirst := slices.SortedFunc(maps.Keys(b), func(x, y string) int { return b[y].wanted.Compare(b[x].wanted) })
	for rank, commit := range newestFirst {
		s := b[commit]
		hopeless := rank >= backlogCommits || round.Sub(s.wanted) > backlogAge || s.misses >= maxUnknown
		if s.wanted.Before(round) && (len(s.missing()) == 0 || hopeless) {
			delete(b, commit)
		}
	}
}
