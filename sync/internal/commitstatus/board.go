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
)

// board is what should stand on one repository's commits, and what does.
type board map[string]*sheet

// sheet is the board's entry for one commit.
type sheet struct {
	due map[string]forge.Status
	// standing is nil until the forge has been asked.
	standing map[string]forge.Status
	wanted   time.Time // When a verdict last named the commit.
	refused  time.Time // When the forge last failed it.
}

// want notes that a status should stand, in place of an earlier wish.
func (b board) want(commit string, status forge.Status, now time.Time) {
	if b[commit] == nil {
		b[commit] = &sheet{due: map[string]forge.Status{}}
	}
	b[commit].due[status.Context] = status
	b[commit].wanted = now
}

// missing returns what is due and not known to stand, failures first.
func (s *sheet) missing() []forge.Status {
	var missing []forge.Status
	for name, status := range s.due {
		if !agree(s.standing[name], status) {
			missing = append(missing, status)
		}
	}
	slices.SortFunc(missing, func(a, b forge.Status) int {
		return cmp.Or(cmp.Compare(a.State, b.State), cmp.Compare(a.Context, b.Context))
	})
	return missing
}

// unsettled returns the commits that need the forge, the newest first. Those that
// it has refused go last, so that an unknown commit holds up no other.
func (b board) unsettled() []string {
	var commits []string
	for commit, s := range b {
		if len(s.missing()) > 0 {
			commits = append(commits, commit)
		}
	}
	slices.SortFunc(commits, func(x, y string) int {
		return cmp.Or(b[x].refused.Compare(b[y].refused), b[y].wanted.Compare(b[x].wanted))
	})
	return commits
}

// settle posts what is missing.
func (b board) settle(ctx context.Context, repository forge.Repository) error {
	var refusals []error
	for _, commit := range b.unsettled() {
		if err := b[commit].settle(ctx, repository, commit); err != nil {
			// A post without an answer may have landed, so the next try looks first.
			b[commit].standing, b[commit].refused = nil, time.Now()
			refusals = append(refusals, fmt.Errorf("commit %s: %w", commit, err))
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
		if err := repository.Post(ctx, commit, status); err != nil {
			return err
		}
		s.standing[status.Context] = status
	}
	return nil
}

// tidy drops the commits that were last wanted before a round, once they are
// settled or hopeless.
func (b board) tidy(round time.Time) {
	newestFirst := slices.SortedFunc(maps.Keys(b), func(x, y string) int { return b[y].wanted.Compare(b[x].wanted) })
	for rank, commit := range newestFirst {
		s := b[commit]
		if s.wanted.Before(round) && (len(s.missing()) == 0 || rank >= backlogCommits || round.Sub(s.wanted) > backlogAge) {
			delete(b, commit)
		}
	}
}
