package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const (
	// maxChain is how many apps in a row may change each other's variables. More are taken for a
	// loop, such as `x: ${x}y`, which would otherwise write without a pause.
	maxChain            = 16
	variableLoopReason  = "VariableLoop"
	variableLoopMessage = "Its ConfigMaps or Secrets keep changing the variables that they are made from. Their readers get them at their next interval"
)

// referenceNews is what other apps have done to the references of one.
type referenceNews struct {
	// count grows with each write. chain is the number of apps whose writes led to the last.
	count, chain int
}

// outdate makes an app's last turn count no more, until it has read its references again.
func (b *Board) outdate(reader app.Key, chain int) {
	b.edit(reader, func(e *entry) { e.referenceNews = referenceNews{e.referenceNews.count + 1, chain} })
	b.rouse(reader)
}

// follow has one app woken once, at the next turn or status of another.
func (b *Board) follow(followed, follower app.Key) {
	b.rouse(followed)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.followers == nil {
		b.followers = map[app.Key]sets.Set[app.Key]{}
	}
	if b.followers[followed] == nil {
		b.followers[followed] = sets.New[app.Key]()
	}
	b.followers[followed].Insert(follower)
}

func (b *Board) takeFollowers(followed app.Key) []app.Key {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer delete(b.followers, followed)
	return b.followers[followed].UnsortedList()
}

// readersOf returns the apps that take commits, and read one of some objects.
func (e *engine) readersOf(ctx context.Context, ids []string) []*app.App {
	readers := map[app.Key]*app.App{}
	for _, id := range ids {
		for _, reader := range e.indexedOfAllKinds(ctx, readerIndex, id) {
			if !reader.Suspended && !reader.IsDeleted() {
				readers[reader.Key] = reader
			}
		}
	}
	return slices.SortedFunc(maps.Values(readers), func(a, b *app.App) int { return a.Compare(b.Key) })
}

func (e *engine) outdate(readers []*app.App, chain int) {
	for _, reader := range readers {
		if e.Shard.Has(reader.Object) {
			e.Board.outdate(reader.Key, chain)
			e.wakeInTurn(reader.Key)
		}
	}
}

// passOnWrites has the readers of what an app has written read it. That comes before the app's
// status, so that no Report finds the writer done and the readers' last turns still good.
func (e *engine) passOnWrites(ctx context.Context, j job, r result) []*app.App {
	var ids []string
	for _, change := range r.changes() {
		if id := change.Ref.ID(); !j.app.Remote && isReferable(id) {
			ids = append(ids, id)
		}
	}
	readers := e.readersOf(ctx, ids)
	if len(readers) > 0 && j.chain >= maxChain {
		e.emit(ctx, j.app, r, []notice{{severity: warning, reason: variableLoopReason, message: variableLoopMessage}})
		return nil
	}
	e.outdate(readers, j.chain+1)
	return readers
}

// passOnStatus does that for a writer in another shard, of which only the status tells.
func (e *engine) passOnStatus(ctx context.Context, was, is *app.App) {
	if e.Shard.Has(is.Object) || is.IsApplying() {
		return
	}
	fingerprint := func(a *app.App) string { return app.StateOf(a, app.AsLockstep, e.Clock.Now()).Fingerprint }
	if was.IsApplying() || fingerprint(was) != fingerprint(is) {
		e.outdate(e.readersOf(ctx, append(referableIDs(was), referableIDs(is)...)), 1)
	}
}

// A writer answers for the readers of other sources, as no commit of theirs is behind the change.
// It can do so only for those of its own shard.

// awaitedReaders adds to the readers that a writer waits for those that it has just outdated. One
// that was broken before is not its fault.
func (e *engine) awaitedReaders(ctx context.Context, j job, r result, outdated []*app.App, unstored sets.Set[app.Key]) sets.Set[app.Key] {
	awaited := unstored.Clone()
	isFailing := func(a *app.App) bool { return app.StateOf(a, app.AsLockstep, e.Clock.Now()).IsFailure() }
	if j.checkpoint.Readers != "" {
		// A change that has nothing to do with them ends the wait for those that have failed.
		keepsFailed := j.app.Progress().Fingerprint == j.app.Fingerprint(r.render.digest)
		for _, reader := range e.readersOf(ctx, referableIDs(j.app)) {
			if j.checkpoint.Readers.Has(reader.Ref().ID()) && (keepsFailed || !isFailing(reader)) {
				awaited.Insert(reader.Key)
			}
		}
	}
	for _, reader := range outdated {
		if reader.Source != j.app.Source && (!isFailing(reader) || j.checkpoint.Readers.Has(reader.Ref().ID())) {
			awaited.Insert(reader.Key)
		}
	}
	return awaited
}

// judgeReaders also returns the readers that are not yet healthy with the new values.
func (e *engine) judgeReaders(ctx context.Context, j job, r result, awaited sets.Set[app.Key]) (liveness, *v1alpha1.ObjectSet) {
	var objects []apply.Object
	var ids []string
	var changesAt time.Time
	now := e.Clock.Now()
	for _, key := range slices.SortedFunc(maps.Keys(awaited), app.Key.Compare) {
		e.Board.follow(key, j.app.Key)
		reader, err := e.Apps.Get(ctx, key)
		if err != nil || reader.Suspended || reader.IsDeleted() || !e.Shard.Has(reader.Object) {
			continue
		}
		_, hasRead := e.Board.Of(reader)
		state := app.StateOf(reader, app.AsLockstep, now)
		isMutual := hasRead && state.Reason == v1alpha1.VariablesInUseReason && reader.Checkpoint().Readers.Has(j.app.Ref().ID())
		if verdict := readerHealth(state, hasRead); verdict.State != health.Healthy && !isMutual {
			changesAt = kube.Earliest(changesAt, state.ChangesAt)
			objects, ids = append(objects, apply.Object{Ref: key.Ref(), Health: verdict}), append(ids, key.Ref().ID())
		}
	}
	live := liveness{judge(objects, unsettledSince(j.app, v1alpha1.LiveCondition, r.resetsTimeouts, now), j.app.Policy.Timeout, now), v1alpha1.VariablesInUseReason}
	live.wakeAt = kube.Earliest(live.wakeAt, changesAt)
	return live, new(v1alpha1.NewObjectSet(ids...))
}

// readerHealth quotes only the reader's reason, since its message may be another tenant's.
func readerHealth(state app.State, hasRead bool) health.Verdict {
	switch {
	case hasRead && state.Phase == app.Healthy:
		return health.Verdict{State: health.Healthy}
	case hasRead && state.IsFailure():
		return health.Verdict{State: health.Failed, Message: "fails with the new variables (" + state.Reason + ")"}
	default:
		return health.Verdict{State: health.Progressing, Message: "not yet healthy with the new variables"}
	}
}
