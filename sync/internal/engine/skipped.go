package engine

import (
	"context"
	"maps"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// gitMarks are those of an object's last manifest.
type gitMarks struct{ isSpared, isDisposable bool }

// A marksRead finds the marks, by ID, that stale objects had in the commits which were never applied.
// People mark an object in one commit and remove it in the next, and push both at once.
type marksRead = historyRead[map[string]gitMarks]

// heedSkippedMarks corrects what a request says of the live objects' marks, or makes it wait for that.
func (e *engine) heedSkippedMarks(ctx context.Context, j job, refs references, r decide.Request, read *marksRead) (decide.Request, *marksRead) {
	if len(r.Stale) == 0 || j.app.IsRelease() || !j.app.Policy.Prune && !j.app.IsDeleted() || j.app.Policy.Unguarded || !source.MayHaveSkipped(j.app.Source, j.baseline.Revision, j.offer) {
		return r, read
	}
	if read == nil {
		read = &marksRead{}
	}
	read.start(ctx, e, j.app.Key, func(ctx context.Context) (map[string]gitMarks, error) { return e.findSkippedMarks(ctx, j, refs) })
	answer := read.answer()
	if answer == nil || answer.err != nil {
		if r.AreManifestsUnknown = true; answer != nil {
			r.HistoryError = answer.err.Error()
		}
		return r, read
	}
	r.Live = maps.Clone(r.Live)
	for id, marks := range answer.value {
		if live, isAsked := r.Live[id]; isAsked {
			live.Marked, live.Disposable = live.Marked || marks.isSpared, live.Disposable && marks.isDisposable
			r.Live[id] = live
		}
	}
	return r, read
}

func (e *engine) findSkippedMarks(ctx context.Context, j job, refs references) (map[string]gitMarks, error) {
	skipped, err := e.Sources.FilesBetween(ctx, j.app.Source, j.baseline.Revision, j.offer.Revision)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, j.app.Policy.Timeout)
	defer cancel()
	found := map[string]gitMarks{}
	render := e.renderer(ctx, j, j.app, refs)
	var last *kustomize.Result
	for _, files := range skipped {
		built := render(files)
		if built == nil || built == last {
			continue
		}
		last = built
		for _, obj := range built.Objects {
			ref, marks := cluster.RefOf(obj.Unstructured), gitMarks{mark.Spared(obj), mark.Disposable(obj)}
			if !j.inventory.Has(ref) {
				ref.Namespace = "" // Its kind may have none.
			}
			found[ref.ID()] = marks
		}
	}
	return found, ctx.Err()
}
