package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/manifests"
)

// removals are what becomes of the objects that the change takes out of their apps.
type removals struct {
	effects []Effect
	holds   []Hold
	// moves are those that another app of the tree takes, as differences of that app.
	moves []difference
}

// holdsData also counts the kinds that may take such objects with them.
func holdsData(ref cluster.Ref) bool {
	_, isApp := ref.AsOwner()
	return isApp || decide.MayCarryData(ref)
}

// planRemovals asks for each app's decision, as the controller will.
func (c *comparison) planRemovals(ctx context.Context, differences []difference) (r removals, _ error) {
	groups := byApp(differences, func(d difference) bool { return d.after == nil })
	requests := make([]decide.Request, len(groups))
	// A parent's decision depends on the objects of the children that it drops.
	ofDropped := map[string]decide.Live{}
	for i, group := range groups {
		var err error
		if requests[i], err = c.removalRequest(ctx, group); err != nil {
			return r, err
		}
		if requests[i].Dropped && !requests[i].App.Remote {
			maps.Copy(ofDropped, requests[i].Live)
		}
	}

	for i, group := range groups {
		decision, err := c.decideRemovals(ctx, group[0], requests[i], ofDropped)
		if err != nil {
			return r, err
		}
		deletes := false
		for _, d := range group {
			if outcome, isStale := decision.Objects[d.ref.ID()]; isStale && !c.isKeptByAnother(d, requests[i].Live[d.ref.ID()].Owner) {
				deletes = c.noteRemoval(&r, d, outcome) || deletes
			}
		}
		if b := decision.Blocker; deletes && b != nil && b.Action == decide.Hold && !group[0].node.isReinstalled() {
			r.holds = append(r.holds, c.holdOf(group[0].node.Key, b))
		}
	}
	return r, nil
}

// decideRemovals completes a request with what is known of the objects of dropped apps, and with
// what the guard needs.
func (c *comparison) decideRemovals(ctx context.Context, first difference, request decide.Request, ofDropped map[string]decide.Live) (_ decide.Decision, err error) {
	if !request.Dropped && len(request.App.ChildrenAmong(request.Stale)) > 0 {
		own := request.Live
		request.Live = maps.Clone(ofDropped)
		maps.Copy(request.Live, own)
	}
	if !request.Dropped && first.asks {
		if request.Live, err = c.weigh(ctx, first.node, request); err != nil {
			return decide.Decision{}, err
		}
	}
	if request.Manifests, err = c.findManifests(first.node.Key, decide.AtStake(c.world(), request)); err != nil {
		return decide.Decision{}, err
	}
	return decide.Decide(c.world(), request), nil
}

// A gitFS can show the files that its source ignores.
type gitFS interface{ Whole() *files.FS }

// findManifests says what the merged files still declare of the objects that an app would delete.
func (c *comparison) findManifests(key app.Key, stakes decide.Stakes) (map[string]manifests.Found, error) {
	was, is := c.base.files, c.merged.files
	source := cmp.Or(c.base.nodes[key], &node{App: &app.App{Source: c.source}}).Source
	view := c.viewOf(source, c.base)
	isGenerated := source != c.source && view.Result == nil
	if isGenerated {
		was, is = c.base.nodes[key].files, cmp.Or(c.merged.nodes[key], &node{}).files
	}
	before, isGit := was.(gitFS)
	after, isGitToo := is.(gitFS)
	if !isGit || !isGitToo || len(stakes.MayBeDeclared) == 0 {
		return nil, nil
	}
	finder := c.finder
	if finder == nil || isGenerated {
		finder = manifests.NewFinder(after.Whole())
	}
	if !isGenerated {
		c.finder = finder
	}
	items, found := c.itemsOf(c.base.nodes[key]), map[string]manifests.Found{}
	for _, ref := range stakes.MayBeDeclared {
		// Of an object that only the inventory has, the plan says nothing.
		if it := items[ref.ID()]; it != nil && it.manifest != nil {
			var err error
			if found[ref.ID()], err = finder.Find(ref, manifests.Origin{Files: before.Whole(), Path: view.Origin(it.manifest.File)}, stakes.Folders); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// removalRequest covers all that the app would have to prune, also what it has yet to prune
// of earlier commits.
func (c *comparison) removalRequest(ctx context.Context, group []difference) (decide.Request, error) {
	n, w := group[0].node, c.world()
	a, kept := c.planned()(n.Key), w.Claims[n.Key].Objects
	r := decide.Request{
		App: a, Dropped: c.merged.nodes[n.Key] == nil, AsIfResumed: true, Live: map[string]decide.Live{},
		Baseline: v1alpha1.Baseline{Objects: len(a.Status.Inventory), Revision: baseRevision},
	}
	if checkpoint := a.Checkpoint(); checkpoint.Baseline != nil {
		r.Baseline.Objects = checkpoint.Baseline.Objects
	} else if a.IsRelease() {
		// The definitions of the folder crds are never lost.
		r.Baseline.Objects = len(slices.DeleteFunc(a.Objects(), func(ref cluster.Ref) bool { return checkpoint.Protected.Has(ref.ID()) }))
	}
	r.Stale = slices.DeleteFunc(a.Objects(), kept.Has)

	var asked []cluster.Ref
	applied := c.inventory(n.Key)
	for _, d := range group {
		r.Live[d.ref.ID()] = factsInGit(d.before, n.Key)
		if d.asks && applied.Has(d.ref) {
			asked = append(asked, d.ref)
		}
	}
	if len(asked) == 0 {
		return r, nil
	}
	applier, err := c.applierOf(n)
	if err != nil {
		return r, err
	}
	found := applier.Inspect(ctx, asked)
	for id, facts := range found.Live {
		if facts.IsKnown || facts.NotServed {
			// A mark in Git protects, whether or not it has reached the cluster.
			facts.Marked, facts.Defines = facts.Marked || r.Live[id].Marked, r.Live[id].Defines
			r.Live[id] = facts
		}
	}
	done := cluster.Inventory{}.With(append(found.Gone, slices.Collect(maps.Keys(found.Terminating))...)...)
	r.Stale = slices.DeleteFunc(r.Stale, done.Has)
	return r, nil
}

// isKeptByAnother reports whether an app drops an object that it had lost in a clash, which
// changes nothing for the object.
func (c *comparison) isKeptByAnother(d difference, owner app.Key) bool {
	keeper := c.graph(owner)
	return owner != d.node.Key && keeper != nil && keeper.Lists(d.ref)
}

// factsInGit stand for those of an object about which the cluster is not asked.
func factsInGit(it *item, owner app.Key) decide.Live {
	facts := decide.Live{IsKnown: true, Owner: owner}
	if it.manifest != nil {
		facts.Marked = mark.Spared(it.manifest) || owner.Kind == cluster.ReleaseKind && mark.KeptByHelm(it.manifest)
		facts.Disposable = mark.Disposable(it.manifest)
		facts.Defines = apply.DefinedKind(it.manifest.Unstructured).Kind
	}
	return facts
}

func (c *comparison) weigh(ctx context.Context, n *node, request decide.Request) (map[string]decide.Live, error) {
	applier, err := c.applierOf(n)
	if err != nil {
		return nil, err
	}
	return applier.Weigh(ctx, decide.AtStake(c.world(), request), request.Live)
}

// noteRemoval reports whether the object is deleted, at once or after a wait or an approval.
func (c *comparison) noteRemoval(r *removals, d difference, outcome decide.Outcome) (deletes bool) {
	effect := Effect{App: c.name(d.node.Key), Object: d.name()}
	next := c.merged.nodes[outcome.Other]
	if takers := c.renderersOf(d); len(takers) > 0 && (outcome.Reason == decide.PruneOff || outcome.Reason == decide.Marked) {
		next = takers[0] // What an app leaves behind, another may take.
	}
	switch {
	case next != nil && !next.sealed && outcome.Reason != decide.NotAdopted && next.result != nil && c.itemsOf(next)[d.ref.ID()] != nil:
		moved := d
		moved.node, moved.after, moved.from = next, c.itemsOf(next)[d.ref.ID()], d.node.Key
		moved.ref = moved.after.ref
		r.moves = append(r.moves, moved)
		return false
	case outcome.Action == decide.Leave:
		effect.Action = Abandon
	case outcome.Other == app.Key{}:
		effect.Action, effect.HoldsData = Delete, holdsData(d.ref)
	default:
		effect.Action, effect.App, effect.Other = Move, c.name(outcome.Other), effect.App
	}
	r.effects = append(r.effects, effect)
	return effect.Action == Delete
}

// pair puts each move in the place of its new app's own difference, and drops the removals.
func (r removals) pair(differences []difference) []difference {
	moved := sets.New[string]()
	place := func(d difference) string { return d.node.Ref().String() + " " + d.ref.ID() }
	var paired []difference
	for _, d := range slices.Concat(r.moves, differences) {
		if d.after != nil && !moved.Has(place(d)) {
			moved.Insert(place(d))
			paired = append(paired, d)
		}
	}
	return paired
}

const maxHeldNames = 3

// holdOf names only objects that a reader of the repository knows.
func (c *comparison) holdOf(key app.Key, b *decide.Blocker) Hold {
	isUnknown := func(ref cluster.Ref) bool {
		return !slices.ContainsFunc(slices.Concat(c.base.sorted(), c.merged.sorted()), func(n *node) bool { return !n.sealed && n.objects.Has(ref) })
	}
	// An artifact that follows no repository has no trailers.
	hasTrailers := c.planned()(key).Source.IsGit()
	hold := Hold{App: c.name(key), Why: b.Why, Objects: len(decide.All(b.Deletions)), NeedsCommand: b.NeedsCommand || b.IsOld || !hasTrailers}
	for _, ref := range b.DataFirst() {
		if len(hold.First) < maxHeldNames && !isUnknown(ref) {
			hold.First = append(hold.First, ref.String())
		}
	}
	if b.IsOld {
		hold.Why = "they are held already"
	} else if slices.ContainsFunc(b.Named, isUnknown) {
		hold.Why = "the prune guard says " + string(b.Reason) + " of an object that is not for this page"
	}
	return hold
}
