package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

const (
	sealedNote     = "its spec may hold a Secret's value, so nothing more is shown"
	incompleteNote = "it is encrypted, or needs a variable whose value is withheld"
	remoteNote     = "it needs a remote base that no app has fetched, and a plan fetches none"
)

// An item is an object of an app. Its manifest is nil if only the inventory has it.
type item struct {
	ref      cluster.Ref
	manifest *kustomize.Object
}

// A difference is an object that the change adds, edits or removes.
type difference struct {
	// node is the app after the change or, if that deletes it, before.
	node   *node
	client *cluster.Client
	ref    cluster.Ref
	// before is nil for an addition, and after for a removal.
	before, after *item
	prunes        bool
	// from is the app that hands the object to this one, and rival one that keeps it.
	from, rival *node
}

func (j *job) compare(ctx context.Context, base, merged *tree) (*Plan, error) {
	plan := &Plan{}
	var differences []difference
	all := &tree{nodes: maps.Clone(base.nodes)}
	maps.Copy(all.nodes, merged.nodes)
	for _, n := range all.sorted() {
		before, after := base.nodes[n.key()], merged.nodes[n.key()]
		whole := Effect{App: app.Name(n.key(), j.live.Source.Namespace)}
		if problem := j.dependencyProblem(merged, after); problem != "" && problem != j.dependencyProblem(base, before) {
			plan.Effects = append(plan.Effects, Effect{App: whole.App, Problem: problem})
		}
		switch {
		case n.ks.Spec.Suspend:
		case j.lacksRemote(before, after):
			whole.Action, whole.Unchecked = Change, remoteNote
			plan.Effects = append(plan.Effects, whole)
		case isUntouched(before, after) && n.err != nil:
			plan.Broken++
		case isUntouched(before, after):
		case n.sealed && after != nil && n.err != nil:
			whole.Problem = "it cannot be built; " + sealedNote
			plan.Effects = append(plan.Effects, whole)
		case n.sealed, before != nil && before.sealed:
			whole.Action, whole.Unchecked = Change, sealedNote
			plan.Effects = append(plan.Effects, whole)
		case after != nil && n.err != nil:
			whole.Problem = n.err.Error()
			plan.Effects = append(plan.Effects, whole)
		default:
			found, err := j.differences(n, before, after)
			if err != nil {
				return nil, err
			}
			differences = append(differences, found...)
		}
	}
	differences, err := j.pairMoves(differences, base, merged)
	if err != nil {
		return nil, err
	}
	effects, err := j.rehearse(ctx, differences)
	if err != nil {
		return nil, err
	}
	plan.Holds = j.holds(differences, effects, base, merged)
	for _, effect := range effects {
		if effect != nil {
			plan.Effects = append(plan.Effects, *effect)
		}
	}
	return plan, nil
}

// lacksRemote holds for an app that may be fine, and cannot be rendered here.
func (j *job) lacksRemote(before, after *node) bool {
	return after != nil && errors.Is(after.err, kustomize.ErrRemote) && (j.RemoteBases || j.isOffline() && !isUntouched(before, after))
}

func isUntouched(before, after *node) bool {
	return before != nil && after != nil && before.ks.Spec.Suspend == after.ks.Spec.Suspend &&
		fmt.Sprint(before.err) == fmt.Sprint(after.err) &&
		(before.result == after.result && before.err == nil ||
			before.err != nil && before.renders.Inputs().Digest() == after.renders.Inputs().Digest())
}

func (j *job) differences(n, before, after *node) ([]difference, error) {
	client, err := j.clientOf(n)
	if err != nil {
		return nil, err
	}
	was, is := j.items(before), j.items(after)
	prunes := n.ks.Spec.Prune
	if after == nil {
		prunes = app.DeletesObjects(n.ks)
	}
	var differences []difference
	for _, id := range sets.List(sets.KeySet(was).Union(sets.KeySet(is))) {
		d := difference{node: n, client: client, ref: cmp.Or(is[id], was[id]).ref, before: was[id], after: is[id], prunes: prunes}
		if d.before == nil || d.after == nil || d.before.manifest == nil || !reflect.DeepEqual(d.before.manifest.Object, d.after.manifest.Object) {
			differences = append(differences, d)
		}
	}
	slices.SortStableFunc(differences, func(a, b difference) int { return strings.Compare(a.ref.String(), b.ref.String()) })
	return differences, nil
}

// items returns an app's objects by ID: those of its render or, failing that, of
// its inventory.
func (j *job) items(n *node) map[string]*item {
	items := map[string]*item{}
	switch {
	case n == nil:
	case n.result == nil:
		for id, ref := range j.inventory(n) {
			items[id] = &item{ref: ref}
		}
	default:
		for i, obj := range n.result.Objects {
			ref := cluster.Ref{GVK: obj.GroupVersionKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
			if j.isClusterWide(ref.GVK) {
				ref.Namespace = ""
			}
			items[ref.ID()] = &item{ref, &n.result.Objects[i]}
		}
	}
	return items
}

func (j *job) inventory(n *node) apply.Inventory {
	live := j.own[n.key()]
	if live == nil {
		return nil
	}
	inventory, _ := apply.ReadInventory(live.Status.Inventory) // One that cannot be read vouches for nothing.
	return inventory
}
