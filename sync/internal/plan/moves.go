package plan

import (
	"path"
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// A place is an object in one cluster.
type place struct{ cluster, id string }

func placeOf(n *node, ref cluster.Ref) place {
	at := place{id: ref.ID()}
	if k := n.ks.Spec.KubeConfig; k != nil && k.SecretRef != nil {
		at.cluster = path.Join(n.ks.Namespace, k.SecretRef.Name, k.SecretRef.Key)
	}
	return at
}

// A holding is one app's render of an object.
type holding struct {
	node *node
	item *item
}

// holdings finds who renders each object of a tree. A sealed app may not be named for one.
func (j *job) holdings(t *tree) map[place][]holding {
	found := map[place][]holding{}
	for _, n := range t.sorted() {
		if n.result == nil || n.sealed {
			continue
		}
		for _, rendered := range j.items(n) {
			at := placeOf(n, rendered.ref)
			found[at] = append(found[at], holding{n, rendered})
		}
	}
	return found
}

// pairMoves makes one difference of an object's removal from an app and its place in
// another, and marks the additions that would clash.
func (j *job) pairMoves(differences []difference, base, merged *tree) ([]difference, error) {
	if !slices.ContainsFunc(differences, func(d difference) bool { return d.before == nil || d.after == nil }) {
		return differences, nil
	}
	holdings, moved := j.holdings(merged), map[place]*node{}
	var paired []difference
	for _, d := range differences {
		at := placeOf(d.node, d.ref)
		if d.after == nil && len(holdings[at]) > 0 {
			heir := holdings[at][0]
			client, err := j.clientOf(heir.node)
			if err != nil {
				return nil, err
			}
			moved[at] = heir.node
			d = difference{node: heir.node, client: client, ref: heir.item.ref, before: d.before, after: heir.item, from: d.node}
		}
		paired = append(paired, d)
	}
	paired = slices.DeleteFunc(paired, func(d difference) bool { return d.from == nil && moved[placeOf(d.node, d.ref)] == d.node })
	for i, d := range paired {
		if d.before == nil {
			paired[i].rival = j.rivalOf(d, holdings[placeOf(d.node, d.ref)], base)
		}
	}
	return paired, nil
}

// rivalOf returns the app that would keep an object which another adds. Of two that add
// it at once, the first stands for whichever is quicker.
func (j *job) rivalOf(d difference, holdings []holding, base *tree) *node {
	if len(holdings) < 2 || mark.IfNotPresent.On(d.after.manifest) || mark.HandsOff(d.after.manifest) {
		return nil
	}
	had := slices.IndexFunc(holdings, func(h holding) bool { return j.items(base.nodes[h.node.key()])[d.ref.ID()] != nil })
	if keeper := holdings[max(had, 0)].node; keeper != d.node {
		return keeper
	}
	return nil
}
