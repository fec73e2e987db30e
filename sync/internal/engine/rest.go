package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A healthy app that a commit leaves alone has only the revision to note, so its turn is put off:
// it rests. The commit's verdict does not wait for it, and a burst of commits costs it one status.
// Whoever needs its turn after all rouses it.

const (
	// A rest ends when no commit has come for about as long as the apps' turns would take.
	restPerApp = 2500 * time.Microsecond
	maxRest    = 2 * time.Second
	// maxRenewals bounds how many times as long a steady stream of commits can make it.
	maxRenewals = 10
)

// A rest is that of some apps of one source.
type rest struct {
	apps sets.Set[app.Key]
	// busy are the apps that the commit touches and those that have been roused, until each is through with it.
	busy  sets.Set[app.Key]
	since time.Time
	end   *time.Timer
}

// untouched names a snapshot at which an app reads the same files as in its last turn.
type untouched struct {
	id, revision string
	// keepsClaim is set if it is healthy and has no references, which a turn would read again.
	keepsClaim bool
}

// hearsOfAllChanges is true of an app if all that could change it, besides its files, voids its last turn.
func (e *engine) hearsOfAllChanges(a *app.App) bool {
	// A write in another shard is heard of too late for that.
	mayMissWrites := e.Shard.IsPartial() && (len(a.References) > 0 || a.IsRelease())
	return !mayMissWrites && !a.Lineage.IsGenerated()
}

// putOff notes which apps of a source a change leaves alone, and lets the healthy ones rest. It follows
// [Board.prioritize], which has found the apps that read none of the changed paths.
func (b *Board) putOff(src snapshot.Source, change snapshot.Change, apps []*app.App, hearsOfAllChanges func(*app.App) bool, now time.Time) {
	defer b.wakeReaders() // Some claims may be carried now.
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.rests[src]
	if r == nil {
		r = &rest{apps: sets.New[app.Key](), busy: sets.New[app.Key](), since: now}
	}
	for _, a := range apps {
		e := b.entries[a.Key]
		if e == nil || a.Suspended {
			continue
		}
		if e.dueAt == nil {
			r.busy.Insert(a.Key)
		}
		isUntouched := e.dueAt != nil && e.standsAt(a, change.From) && hearsOfAllChanges(a)
		e.untouchedAt = untouched{}
		r.apps.Delete(a.Key)
		if isUntouched {
			e.untouchedAt = untouched{id: change.To, revision: change.Revision}
		}
		if isUntouched && app.StateOf(a, app.AsLockstep, now).Phase == app.Healthy {
			e.untouchedAt.keepsClaim = len(a.ReferenceIDs()) == 0
			r.apps.Insert(a.Key)
		}
	}

	length := min(max(time.Duration(len(r.apps))*restPerApp, headStart), maxRest)
	switch {
	case r.end != nil && now.Sub(r.since) < maxRenewals*length:
		r.end.Reset(length)
	case r.end == nil && len(r.apps) > 0:
		if b.rests == nil {
			b.rests = map[snapshot.Source]*rest{}
		}
		b.rests[src], r.end = r, time.AfterFunc(length, func() { b.endRest(src) })
	}
}

// standsAt reports whether an app's last turn went through, and is as good as one at a snapshot.
func (e *entry) standsAt(a *app.App, snapshot string) bool {
	p := &e.published
	isBehind := p.StaysAt != "" && !a.IsRelease() // A release's status names no commit that leaves it alone.
	return e.hasTurnOf(a) && !p.Leaving && !isBehind && snapshot != "" && (p.snapshot == snapshot || e.untouchedAt.id == snapshot)
}

// endRest queues the resting apps of a source.
func (b *Board) endRest(src snapshot.Source) {
	b.mu.Lock()
	r := b.rests[src]
	delete(b.rests, src)
	b.mu.Unlock()
	if r != nil {
		r.end.Stop()
		for key := range r.apps {
			b.enqueueOne(key, time.Now())
		}
	}
}

// carriedClaim is the claim that an untouched app will make at its turn, if that is certain. So a
// deletion need not wait for that turn.
func (e *entry) carriedClaim() (_ decide.Claim, isCertain bool) {
	claim, last := e.claim, &e.published
	isSettled := claim.Snapshot == last.snapshot && claim.Error == "" && !claim.Unapplied && !claim.Blocked && !claim.Pruning
	claim.Snapshot, claim.Dropped = e.untouchedAt.id, nil
	return claim, e.untouchedAt.keepsClaim && isSettled && last.referenceNews == e.referenceNews.count
}

func (b *Board) restingWithoutClaim() (keys []app.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.rests {
		for key := range r.apps {
			if _, isCarried := b.entry(key).carriedClaim(); !isCarried {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// rouse queues those of some apps that rest, as if the commit had touched them.
func (b *Board) rouse(keys ...app.Key) {
	for _, key := range keys {
		if b.leaveRest(key) {
			b.enqueueOne(key, time.Now())
		}
	}
}

func (b *Board) leaveRest(key app.Key) (wasResting bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.restWith(key)
	if r != nil {
		r.apps.Delete(key)
		r.busy.Insert(key)
		b.entry(key).dueAt = nil
	}
	return r != nil
}

func (b *Board) isResting(key app.Key) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.restWith(key) != nil
}

func (b *Board) restWith(key app.Key) *rest {
	for _, r := range b.rests {
		if r.apps.Has(key) {
			return r
		}
	}
	return nil
}

// RestOf reports whether some apps of a source rest, and whether any that its commit touches is still at work.
func (b *Board) RestOf(src snapshot.Source) (areResting, areAtWork bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.rests[src]
	return r != nil, r != nil && len(r.busy) > 0
}
