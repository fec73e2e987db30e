package engine

import (
	"context"
	"maps"
	"slices"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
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

// referencesAmong returns the IDs of those of some objects that apps can read, and of the charts that are made from them.
func (e *engine) referencesAmong(ctx context.Context, objects []cluster.Ref) (ids []string) {
	for _, ref := range objects {
		if id := ref.ID(); isReferable(id) {
			ids = append(ids, id)
		} else if ref.GVK.Group == sourcev1.GroupVersion.Group {
			ids = append(ids, e.chartIDsOf(ctx, app.SourceOf(ref))...)
		}
	}
	return ids
}

func (e *engine) chartIDsOf(ctx context.Context, src snapshot.Source) (ids []string) {
	for _, chart := range e.Sources.ChartsOf(ctx, src) {
		ids = append(ids, cluster.Ref{GVK: sourcev1.GroupVersion.WithKind(sourcev1.HelmChartKind), Namespace: chart.Namespace, Name: chart.Name}.ID())
	}
	return ids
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
func (e *engine) passOnWrites(ctx context.Context, j job, r result) (isPassedOn bool) {
	if j.app.Remote {
		return true
	}
	written := r.takingEffect(j)
	for _, change := range r.changes() {
		if isReferable(change.Ref.ID()) {
			written = append(written, change.Ref)
		}
	}
	readers := e.readersOf(ctx, e.referencesAmong(ctx, written))
	if len(readers) > 0 && j.chain >= maxChain {
		e.emit(ctx, j.app, r, []notice{{severity: warning, reason: variableLoopReason, message: variableLoopMessage}})
		return false
	}
	e.outdate(readers, j.chain+1)
	return true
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
