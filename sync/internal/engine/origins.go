package engine

import (
	"context"
	"maps"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/manifests"
)

// originCache remembers from which file each stale object was last rendered, so that a decision
// can ask what has become of that manifest.
type originCache struct {
	last   renderedFrom
	byID   map[string]manifests.Origin
	finder *manifests.Finder
	// baseline is rendered for objects that left while this process was not running.
	baseline *historyRead[renderedFrom]
}

// renderedFrom is a render, and the commit's files that it was made of.
type renderedFrom struct {
	set   *apply.Set
	files *files.FS
	view  generator.View
}

func (r renderedFrom) originOf(ref cluster.Ref) manifests.Origin {
	return manifests.Origin{Files: r.files, Path: r.view.Origin(r.set.FileOf(ref))}
}

// after notes the origins of the objects that a new render lacks.
func (c originCache) after(j job, set *apply.Set) originCache {
	next := c
	if next.last = (renderedFrom{set, j.offer.Repository(), j.offer.View}); next.last.files != c.last.files {
		next.finder = nil
	}
	if c.last.set == nil || c.last.set == set {
		return next
	}
	next.byID = map[string]manifests.Origin{}
	for id, ref := range j.inventory {
		if origin, isKnown := c.byID[id]; !set.Objects.Has(ref) && c.last.set.Objects.Has(ref) {
			next.byID[id] = c.last.originOf(ref)
		} else if isKnown && !set.Objects.Has(ref) {
			next.byID[id] = origin
		}
	}
	return next
}

// findManifests adds to a request what the source still has of the objects at stake.
func (e *engine) findManifests(ctx context.Context, j job, refs references, stakes decide.Stakes, r decide.Request, c originCache) (decide.Request, originCache, error) {
	if len(stakes.MayBeDeclared) == 0 || j.offer.Availability != source.Available {
		return r, c, nil
	}
	origins := maps.Collect(maps.All(c.byID))
	for _, ref := range stakes.MayBeDeclared {
		if _, isKnown := origins[ref.ID()]; isKnown {
			continue
		}
		if c.last.set != nil && c.last.set.Objects.Has(ref) { // The app itself is being deleted.
			origins[ref.ID()] = c.last.originOf(ref)
			continue
		}
		var baseline *historyAnswer[renderedFrom]
		if baseline, c.baseline = e.renderBaseline(ctx, j, refs, c.baseline); baseline == nil || baseline.err != nil {
			if r.AreManifestsUnknown = true; baseline != nil {
				r.HistoryError = baseline.err.Error()
			}
			return r, c, nil
		}
		origins[ref.ID()] = baseline.value.originOf(ref)
	}

	if c.finder == nil || c.last.files != j.offer.Repository() {
		c.finder = manifests.NewFinder(j.offer.Repository())
	}
	r.Manifests = map[string]manifests.Found{}
	for _, ref := range stakes.MayBeDeclared {
		found, err := c.finder.Find(ref, origins[ref.ID()], stakes.Folders)
		if err != nil {
			// The store may have been replaced. The next attempt asks the history.
			return r, originCache{}, err
		}
		r.Manifests[ref.ID()] = found
	}
	return r, c, nil
}

// renderBaseline returns no answer while the read is under way.
func (e *engine) renderBaseline(ctx context.Context, j job, refs references, read *historyRead[renderedFrom]) (*historyAnswer[renderedFrom], *historyRead[renderedFrom]) {
	if !source.HasHistory(j.app.Source) || !source.IsCommit(j.baseline.Revision) || j.baseline.Revision == j.offer.Revision {
		return &historyAnswer[renderedFrom]{value: renderedFrom{files: j.offer.Repository()}}, read
	}
	if read == nil {
		read = &historyRead[renderedFrom]{}
	}
	read.start(ctx, e, j.app.Key, func(ctx context.Context) (renderedFrom, error) {
		earlier, err := e.Sources.FilesAt(ctx, j.app.Source, j.baseline.Revision)
		if err != nil {
			return renderedFrom{}, err
		}
		ctx, cancel := context.WithTimeout(ctx, j.app.Policy.Timeout)
		defer cancel()
		own, view := e.filesAt(ctx, j.app, earlier)
		baseline := renderedFrom{files: earlier, view: view}
		// With today's spec and variables it may not render. New manifests are found all the same.
		if own == nil {
			return baseline, ctx.Err()
		} else if built, err := e.kind.Render(ctx, j.app, e.inputs(ctx, j, own, refs), &kustomize.Cache{}); err == nil {
			baseline.set, _ = apply.NewSet(j.app, built.Objects, e.Apply)
		}
		return baseline, ctx.Err()
	})
	return read.answer(), read
}
