package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// dryRunResume returns a line for each thing that a suspended app would do if it were resumed. It
// writes nothing, and claims nothing on the board.
func (e *engine) dryRunResume(ctx context.Context, a *app.App, c *appCache) (changes []string, _ error) {
	j, err := e.begin(ctx, a, c)
	switch {
	case err != nil:
		return nil, err
	case a.IsDeleted():
		return append([]string{"would go on being deleted, unless its removal is reverted"}, e.wouldDelete(ctx, a, j.inventory.Refs())...), nil
	case e.Apps.Graph(ctx).GoesWhenResumed(a):
		return append([]string{"would be deleted, since it has been removed"}, e.wouldDelete(ctx, a, j.inventory.Refs())...), nil
	case j.invalid != nil:
		return nil, j.invalid
	case j.offer.Availability != source.Available:
		return nil, errors.New(cmp.Or(awaitSource(a, j.offer).message, "its source is not open yet"))
	}
	j.isDryRun = true
	if j.applier, err = e.connect(ctx, a, c); err != nil {
		return nil, err
	}

	var rendered rendering
	var isPutOff bool
	if a.IsRelease() {
		r := e.nextStep(ctx, j, c, false)
		if rendered = r.render; rendered.set == nil {
			return nil, errors.New(cmp.Or(r.message, "its chart is not fetched yet"))
		}
		if r.release.Action != nil {
			// Helm writes every object then, whatever the spec says of drift.
			changes, j.applier.Drift = []string{"would start: " + r.message}, app.RepairDrift
		} else if j.applier.Drift != app.RepairDrift {
			isPutOff, j.applier.Drift = true, app.RepairDrift
		}
	} else if rendered = e.renderCached(ctx, j, c); rendered.err != nil {
		return nil, rendered.err
	}
	j.applier.History = applyHistory(j, rendered.digest)
	for _, change := range e.dryRunSet(ctx, j, rendered.set) {
		if isPutOff {
			change = "at its next upgrade, " + change
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func (e *engine) dryRunSet(ctx context.Context, j job, set *apply.Set) []string {
	var found comparison
	current := cluster.Inventory{}
	for stage := range apply.StageCount {
		batch := j.applier.Prepare(ctx, set, stage)
		_ = e.check(ctx, j, batch) // Each object's check has its error.
		for _, check := range batch.Checks() {
			found = found.with(check, j.inventory)
		}
		current = current.With(batch.Refs()...)
	}
	if !j.app.Policy.Prune {
		return found.differences
	}
	return append(e.wouldDelete(ctx, j.app, j.inventory.Without(current.Refs()...).Refs()), found.differences...)
}

// wouldDelete has a line for each of an app's stale objects, and for each object of the apps among them.
func (e *engine) wouldDelete(ctx context.Context, a *app.App, stale []cluster.Ref) (lines []string) {
	graph := e.Apps.Graph(ctx)
	goingOf := func(owner *app.App) []cluster.Ref {
		switch {
		case owner.Key == a.Key:
			return stale
		case owner.Policy.Deletion == app.Orphan:
			return nil
		default:
			return owner.Objects()
		}
	}
	list := func(owner *app.App) {
		secret := redact.Names(owner.SecretNames())
		for _, ref := range goingOf(owner) {
			if !owner.IsRelease() || !decide.IsDefinition(ref) {
				lines = append(lines, "would delete "+secret.Hide(ref.String())+", unless it moves, is marked or is held")
			}
		}
	}
	list(a)
	for key := range graph.Walk(a, func(owner *app.App) []app.Key { return owner.ChildrenAmong(goingOf(owner)) }) {
		if child := graph(key); child != nil && key != a.Key {
			list(child)
		}
	}
	slices.Sort(lines)
	return lines
}
