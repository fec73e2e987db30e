package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
)

// holds asks the guard about each app that stays, as the controller will.
func (j *job) holds(differences []difference, effects []*Effect, base, merged *tree) (holds []Hold) {
	deleted := map[types.NamespacedName][]cluster.Ref{}
	for i, d := range differences {
		if effects[i] != nil && effects[i].Action == Delete {
			deleted[d.node.key()] = append(deleted[d.node.key()], d.ref)
		}
	}
	if len(deleted) == 0 {
		return nil
	}
	holdings := j.holdings(merged)
	for _, n := range merged.sorted() {
		if len(deleted[n.key()]) == 0 {
			continue
		}
		loss := prune.Loss{Had: len(j.items(base.nodes[n.key()])), Empty: len(j.items(n)) == 0}
		for _, ref := range deleted[n.key()] {
			loss.Deletions = append(loss.Deletions, prune.Deletion{Ref: ref, Takes: j.goingWith(ref, deleted, merged, sets.New(n.key()))})
		}
		for at, holders := range holdings {
			if at.cluster == placeOf(n, cluster.Ref{}).cluster {
				loss.Rendered = append(loss.Rendered, holders[0].item.ref)
			}
		}
		slices.SortFunc(loss.Rendered, func(a, b cluster.Ref) int { return strings.Compare(a.ID(), b.ID()) })
		if hold := j.PruneGuard.Judge(loss); hold != nil {
			holds = append(holds, Hold{app.Name(n.key(), j.live.Source.Namespace), hold.Why, len(prune.All(hold.Deletions))})
		}
	}
	return holds
}

// goingWith returns what deleting an object takes with it, if that is an app.
func (j *job) goingWith(ref cluster.Ref, deleted map[types.NamespacedName][]cluster.Ref, merged *tree, visited sets.Set[types.NamespacedName]) (going []cluster.Ref) {
	key := types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
	if ref.GVK.GroupKind() != app.Kind || visited.Has(key) || merged.nodes[key] != nil {
		return nil
	}
	visited.Insert(key)
	objects := deleted[key]
	if live := j.live.All[key]; live != nil && j.own[key] == nil && app.DeletesObjects(live) && !j.maySpellSecrets(live) {
		// Of an app of another source, only the inventory tells.
		inventory, _ := apply.ReadInventory(live.Status.Inventory)
		objects = inventory.Refs()
	}
	for _, object := range objects {
		going = append(append(going, object), j.goingWith(object, deleted, merged, visited)...)
	}
	return going
}
