package plan

import (
	"maps"
	"slices"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A plan knows two revisions of its source.
const (
	baseRevision   = "base"
	mergedRevision = "merged"
)

// world is the cluster as the controller would find it at the merged revision, once every app
// has rendered and before any has written.
func (j *job) world(base, merged *tree) decide.World {
	w := decide.World{
		Claims: map[app.Key]decide.Claim{}, Guard: j.PruneGuard,
		Sources: map[snapshot.Source]decide.Source{j.source: {Snapshot: mergedRevision, Revisions: []string{baseRevision, mergedRevision}}},
	}
	apps := map[app.Key]*app.App{}
	for _, live := range j.apps {
		apps[live.Key] = live
	}
	for key, before := range base.nodes {
		// It stands unless the change renders it anew. Its live marks say whether it is pruned.
		apps[key] = j.withInventory(before.App, before)
		if live := j.own[key]; live != nil {
			apps[key].Object = live.Object
		}
	}
	for key, departed := range merged.foreign {
		if before := base.nodes[key]; before != nil {
			apps[key] = j.withInventory(departed, before)
		}
	}
	for key, after := range merged.nodes {
		w.Sources[after.Source] = w.Sources[j.source] // An artifact that is made from it has its revisions.
		apps[key] = j.withInventory(after.App, base.nodes[key])
		w.Claims[key] = j.claimOf(apps[key], base.nodes[key], after)
	}
	w.Apps = slices.Collect(maps.Values(apps))
	return j.followingCommits(w, base, merged).Indexed()
}

// followingCommits makes the rendered apps of the source's artifacts apps of the source, as
// [app.App.Follow] does.
func (j *job) followingCommits(w decide.World, base, merged *tree) decide.World {
	w.Artifacts = map[app.Key]decide.Artifact{}
	for i, a := range w.Apps {
		isRendered := merged.nodes[a.Key] != nil || base.nodes[a.Key] != nil && merged.foreign[a.Key] == nil
		if !isRendered || !generator.IsArtifact(a.Source) || !j.passesCommits(a.Source, merged, base) {
			continue
		}
		following, view := *a, j.viewOf(a.Source, merged, base)
		if following.Source, w.Apps[i] = j.source, &following; a.IsRelease() {
			continue
		}
		following.Artifact, w.Artifacts[a.Key] = a.Source, decide.Artifact{Snapshot: mergedRevision, View: view}
		claim, isMade := w.Claims[a.Key]
		if claim.Inputs != nil {
			claim.Inputs = view.Translate(claim.Inputs)
		}
		if claim.Error != "" && j.losesGenerator(a.Source, base, merged) {
			claim.Error, claim.Permanent = "", false // It breaks only once its generator has been pruned.
		}
		if isMade {
			w.Claims[a.Key] = claim
		}
	}
	return w
}

// withInventory gives an app the inventory that it will have when the change comes: the live
// one, and the objects of the base if those are not all applied yet.
func (j *job) withInventory(a *app.App, before *node) *app.App {
	planned := j.withLiveStatus(a)
	if before != nil && !before.sealed {
		inventory := j.inventory(a.Key)
		if before.result != nil && slices.ContainsFunc(before.result.Objects, func(obj kustomize.Object) bool { return obj.Incomplete }) {
			clear(inventory) // Its names may have values for which the render has stand-ins.
		}
		for id, it := range j.items(before) {
			inventory[id] = it.ref
		}
		planned.Status.Inventory = inventory.Entries()
	}
	return planned
}

func (j *job) claimOf(a *app.App, before, after *node) decide.Claim {
	claim := decide.Claim{UID: a.Object.GetUID(), Generation: a.Generation(), Snapshot: mergedRevision, Since: mergedRevision, Objects: after.objects}
	if after.result != nil {
		claim.Inputs = after.result.Inputs
	}
	if isUntouched(before, after) {
		claim.Since = baseRevision
	}
	switch {
	case after.Suspended:
	case after.sealed, after.isUnrendered(), j.lacksRemote(after):
		// What it renders is unknown, or must not show in what becomes of other objects.
		claim.Objects = cluster.NewRefSet(a.Objects())
	case after.problem() == nil:
		claim.Dropped, claim.Error, claim.Permanent = j.dropped(before, after), after.missingNamespace, after.missingNamespace != ""
	default:
		claim.Error, claim.Permanent = after.problem().Error(), true
		if before != nil {
			claim.Objects = before.objects
		}
	}
	return claim
}

// dropped returns what the change has an app delete, as its claim would.
func (j *job) dropped(before, after *node) *cluster.RefSet {
	if isUntouched(before, after) || !after.Policy.Prune {
		return nil
	}
	var refs []cluster.Ref
	for _, it := range j.items(before) {
		if facts := factsInGit(it, after.Key); !after.objects.Has(it.ref) && !facts.Marked && !facts.Disposable {
			refs = append(refs, it.ref)
		}
	}
	return cluster.NewRefSet(refs)
}

// inventory is that of a live app, and is empty if there is none.
func (j *job) inventory(key app.Key) cluster.Inventory {
	if live := j.graph(key); live != nil {
		// One that cannot be read vouches for nothing.
		if inventory, err := cluster.ParseInventory(live.Status.Inventory); err == nil {
			return inventory
		}
	}
	return cluster.Inventory{}
}
