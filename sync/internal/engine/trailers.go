package engine

import (
	"context"
	"maps"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

const trailerRetry = 10 * time.Second

// A trailerSearch looks through a source's history for a commit that approves deletions. That
// may need the network, so it runs as a task, and wakes the app when it is done.
type trailerSearch struct {
	running atomic.Bool
	// last is nil until the first attempt has ended.
	last atomic.Pointer[trailerResult]
}

// trailerSearches are by the revision after which they look.
type trailerSearches map[string]*trailerSearch

type trailerResult struct {
	decide.Trailer
	err     error
	retryAt time.Time
}

// approvals gathers what people have allowed so far.
func (c pruneCache) approvals(j job) decide.Approvals {
	approvals := decide.Approvals{IDs: c.approved, Set: j.app.Object.GetAnnotations()[v1alpha1.ApprovalAnnotation]}
	// A commit that was applied before the objects left approves nothing.
	if !source.HasHistory(j.app.Source) || j.offer.Availability != source.Available || j.baseline.Revision == j.offer.Revision {
		return approvals
	}
	approvals.Trailers = map[string]decide.Trailer{}
	for after, search := range c.trailers {
		if last := search.last.Load(); last != nil {
			approvals.Trailers[after] = last.Trailer
		}
	}
	return approvals
}

// searchTrailers starts the search that a blocker waits for, or repeats one that has failed.
// It also returns the last result of that search, if it has one.
func (e *engine) searchTrailers(ctx context.Context, j job, refs references, b *decide.Blocker, searches trailerSearches) (trailerSearches, trailerResult) {
	search := searches[b.TrailersAfter]
	if search == nil && b.Reason == decide.AwaitingTrailers {
		search, searches = &trailerSearch{}, maps.Collect(maps.All(searches))
		searches[b.TrailersAfter] = search
	} else if search == nil || b.Action != decide.Hold {
		return searches, trailerResult{}
	}
	last := ptr.Deref(search.last.Load(), trailerResult{})
	if isDue := b.Action != decide.Hold || last.err != nil && !e.Clock.Now().Before(last.retryAt); !isDue {
		return searches, last
	}
	if search.running.CompareAndSwap(false, true) {
		e.Tasks.Go(kube.Detached(ctx), func(ctx context.Context) {
			found := trailerResult{}
			if found.Trailer, found.err = e.findTrailer(ctx, j, refs, b.TrailersAfter); found.err != nil {
				found.retryAt = e.Clock.Now().Add(trailerRetry)
			}
			search.last.Store(&found)
			search.running.Store(false)
			e.wake(j.app.Key)
		})
	}
	return searches, trailerResult{err: last.err}
}

func (e *engine) findTrailer(ctx context.Context, j job, refs references, after string) (decide.Trailer, error) {
	match, err := e.Sources.Search(ctx, j.app.Source, source.Search{After: after, Tip: j.offer.Revision, Baseline: j.baseline.Revision, Matches: decide.Approves})
	switch {
	case err != nil, match == nil:
		return decide.Trailer{}, err
	case match.IsTip, j.app.IsDeleted():
		return decide.Trailer{All: true}, nil
	case match.Files == nil:
		return decide.Trailer{}, nil // Nothing is known to have been there.
	}

	// Later commits have come with it, and may have removed more.
	ctx, cancel := context.WithTimeout(ctx, j.app.Policy.Timeout)
	defer cancel()
	var objects [2]*cluster.RefSet
	for i, earlier := range []*files.FS{match.Baseline, match.Files} {
		built, err := e.kind.Render(ctx, j.app, e.inputs(ctx, j, earlier, refs), &kustomize.Cache{})
		if err != nil {
			return decide.Trailer{}, ctx.Err() // A commit that cannot be rendered covers nothing.
		}
		objects[i] = apply.RefsOf(built.Objects)
	}
	return decide.Trailer{Before: objects[0], After: objects[1]}, nil
}
