package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
)

// An app that applies a ConfigMap or a Secret is its writer, and one that refers to it a reader.
// A reader lets the writers of its source go first with each commit. So no status, in any shard,
// shows the commit applied with the values of the one before.

// referableIDs are those of an app's objects that apps of this cluster can read, or have their charts from.
func referableIDs(a *app.App) (ids []string) {
	for _, entry := range a.Status.Inventory {
		if !a.Remote && (isReferable(entry.ID) || strings.Contains(entry.ID, "_"+sourcev1.GroupVersion.Group+"_")) {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

// referableSuffixes end the IDs of the kinds that hold values, of those that a chartRef can name, and of generators.
var referableSuffixes = []string{
	"__ConfigMap", "__Secret",
	sourcev1.GroupVersion.Group + "_" + sourcev1.OCIRepositoryKind, sourcev1.GroupVersion.Group + "_" + sourcev1.HelmChartKind,
	generator.Kind.Group + "_" + generator.Kind.Kind,
}

func isReferable(id string) bool {
	return slices.ContainsFunc(referableSuffixes, func(suffix string) bool { return strings.HasSuffix(id, suffix) })
}

// writersOf are the edges to the other apps of an app's source that apply what it reads.
func (e *engine) writersOf(ctx context.Context) app.Edges {
	return func(a *app.App) (keys []app.Key) {
		for _, id := range a.InputIDs() {
			for _, writer := range e.indexedOfAllKinds(ctx, writerIndex, id) {
				if writer.Key != a.Key && e.Uses(writer, a.Source) && !slices.Contains(keys, writer.Key) {
					keys = append(keys, writer.Key)
				}
			}
		}
		return keys
	}
}

// writersBefore leaves out the writers that wait for the reader, and those that its parent or its
// dependencies put first anyway.
func writersBefore(reader *app.App, graph app.Graph, writersOf app.Edges) []app.Key {
	waitsFor := func(a *app.App) []app.Key { return append(app.Prerequisites(a), writersOf(a)...) }
	return slices.DeleteFunc(writersOf(reader), func(key app.Key) bool {
		writer := graph(key)
		return writer == nil || writer.Suspended || writer.IsDeleted() || key == reader.Parent ||
			graph.DependsOn(reader, key) || graph.Path(writer, reader.Key, waitsFor) != nil
	})
}

// awaitsWriters is [engine.awaitsParent] for an app's writers.
func (e *engine) awaitsWriters(ctx context.Context, j job, deadline time.Time) bool {
	revision := j.offer.Revision
	if len(j.app.References) == 0 && !j.app.IsRelease() && !j.app.HasArtifact() || j.app.Status.LastAttemptedRevision == revision || j.started.After(deadline) {
		return false
	}
	graph := e.Apps.Graph(ctx)
	writers := writersBefore(j.app, graph, e.writersOf(ctx))
	e.Board.noteWriters(j.app.Key, writers)
	return slices.ContainsFunc(writers, func(key app.Key) bool {
		e.Board.follow(key, j.app.Key)
		writer := graph(key)
		if writer == nil {
			return false
		}
		if turn, known := e.Board.Of(writer); known && turn.Revision == revision && (turn.Leaving || turn.StaysAt != "" && !writer.IsRelease()) {
			return false // Its objects stay as they are.
		}
		return e.isAboutToApply(ctx, writer, revision)
	})
}

// A missingReferenceError is about a ConfigMap or a Secret that does not exist.
type missingReferenceError struct {
	error
	ref cluster.Ref
}

func (e missingReferenceError) Unwrap() error { return e.error }

// missingReference is zero unless a render has failed for want of one.
func (r rendering) missingReference() cluster.Ref {
	missing, _ := errors.AsType[missingReferenceError](r.err)
	return missing.ref
}

// awaitsReference reports whether a render has failed for want of a reference that the same
// commit may be about to create. No inventory names its writer yet.
func (e *engine) awaitsReference(ctx context.Context, j job, missing cluster.Ref, deadline time.Time) bool {
	if missing == (cluster.Ref{}) || j.started.After(deadline) || slices.Contains([]string{meta.BuildFailedReason, ValuesErrorReason}, j.app.Condition(meta.ReadyCondition).Reason) {
		return false
	}
	w, err := e.world(ctx, j.app)
	return err == nil && decide.MayYetAppear(w.World, j.app, missing)
}

func (b *Board) noteWriters(reader app.Key, writers []app.Key) {
	b.edit(reader, func(e *entry) { e.writers = writers })
}
