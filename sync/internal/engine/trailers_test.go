package engine

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func TestTrailersThatCannotBeReadAreAwaitedUntilTheTimeout(t *testing.T) {
	type answer = historyAnswer[[]decide.Trailer]
	j := job{app: apptest.New("web"), started: time.Now(), offer: source.Offer{Availability: source.Available, Snapshot: snapshot.Snapshot{Revision: "r2"}}}
	outage := errors.New("connection refused")
	for name, c := range map[string]struct {
		answer *answer
		waits  bool
	}{
		"the first read is under way": {nil, true},
		"they are read":               {&answer{}, false},
		"a read has just failed":      {&answer{err: outage, failingSince: j.started.Add(-time.Second)}, true},
		"reads have long failed":      {&answer{err: outage, failingSince: j.started.Add(-j.app.Policy.Timeout)}, false},
		"no read can succeed":         {&answer{err: limit.ErrExceeded, failingSince: j.started}, false},
	} {
		cache := pruneCache{trailers: &trailerRead{}}
		cache.trailers.last.Store(c.answer)
		approvals, _ := cache.approvals(j)
		assert.Equal(t, c.waits, approvals.AreTrailersUnread, name)
	}
}
