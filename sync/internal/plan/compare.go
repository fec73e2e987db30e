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
	"sync"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/manifests"
)

const (
	sealedNote     = "its spec may hold a Secret's value, so nothing more is shown"
	incompleteNote = "it is encrypted, or needs a variable whose value is withheld"
	standInNote    = "it has a stand-in for a withheld or a random value"
	suspendedNote  = "it is suspended, and gets the change when it is resumed"
	resumedNote    = "it is resumed, and also gets what was committed while it was suspended"
	removedNote    = "it is suspended, and deletes nothing until it is resumed"

	// maxAsked bounds the objects about which one pull request can have the API server asked.
	maxAsked = 2000
)

// An item is an object of an app. Its manifest is nil if only the inventory has it.
type item struct {
	ref      cluster.Ref
	manifest *kustomize.Object
	// isUnnamed is set if its name may be news to a reader of the repository.
	isUnnamed bool
}

// A difference is an object that the change adds, edits or removes.
type difference struct {
	// node is the app after the change or, if that deletes it, before.
	node *node
	ref  cluster.Ref
	// before is nil for an addition, and after for a removal.
	before, after *item
	// from is the app that hands the object to this one, if any.
	from app.Key
	// asks is set if the cluster may be asked about it. If not, unchecked may say why.
	asks      bool
	unchecked string
}

// name is the object's, or only its kind if that is all that a plan may tell.
func (d difference) name() string {
	if d.after == nil && d.before.isUnnamed {
		return d.ref.GVK.Kind + "/" + redact.Mask
	}
	return d.ref.String()
}

// A comparison holds two trees against each other.
type comparison struct {
	*job
	base, merged *tree
	// world is made only if an object changes hands or goes.
	world func() decide.World
	// planned finds the apps of that world.
	planned func() app.Graph
	// renderers has the unsealed apps of the merged tree that apply each object, by ID.
	renderers func() map[string][]*node

	// finder searches the merged files, once an object goes.
	finder *manifests.Finder

	mu sync.Mutex
	// rendered remembers the items of apps.
	rendered map[*node]map[string]*item
}

func (j *job) compare(ctx context.Context, base, merged *tree) (*Plan, error) {
	c := &comparison{
		job: j, base: base, merged: merged, rendered: map[*node]map[string]*item{},
		world: sync.OnceValue(func() decide.World { return j.world(base, merged) }),
	}
	c.planned, c.renderers = sync.OnceValue(func() app.Graph { return app.GraphOf(c.world().Apps) }), sync.OnceValue(c.indexRenderers)
	if j.isOffline() {
		j.learnScopes(base, merged)
	}
	plan := &Plan{LacksDownloads: j.lacksDownloads}
	all := &tree{nodes: maps.Clone(base.nodes)}
	maps.Copy(all.nodes, merged.nodes)
	var differences []difference
	for _, n := range all.sorted() {
		before, after := base.nodes[n.Key], merged.nodes[n.Key]
		whole := Effect{App: j.name(n.Key)}
		if problem := j.dependencyProblem(merged, after); problem != "" && problem != j.dependencyProblem(base, before) {
			plan.Effects = append(plan.Effects, Effect{App: whole.App, Problem: problem})
		}
		if n.release != nil && !n.Suspended {
			if release, isNews := c.releaseOf(before, after); isNews {
				plan.Releases, plan.Effects = append(plan.Releases, release), append(plan.Effects, c.definitionEffects(before, after)...)
			}
		}
		switch {
		case n.Suspended, after.isUnrendered(), j.lacksRemote(after), after == nil && merged.foreign[n.Key] != nil:
			continue
		case isUntouched(before, after):
			if n.problem() != nil {
				plan.Broken++
			}
			continue
		case n.sealed && after != nil && n.problem() != nil:
			whole.Problem = "it cannot be built; " + sealedNote
		case n.sealed, before != nil && before.sealed:
			whole.Action, whole.Unchecked = Change, sealedNote
		case after != nil && n.problem() != nil:
			whole.Problem = n.problem().Error()
		default:
			differences = append(differences, c.differences(n, before, after)...)
			continue
		}
		plan.Effects = append(plan.Effects, whole)
	}
	differences = j.keepGate(differences)
	j.ration(differences)

	removed, err := c.planRemovals(ctx, differences)
	if err != nil {
		return nil, err
	}
	written, held, err := c.planWrites(ctx, removed.pair(differences))
	plan.Effects, plan.Holds = slices.Concat(plan.Effects, removed.effects, written), slices.Concat(removed.holds, held, c.reinstalls())
	plan.Effects = c.foldGenerated(plan.Effects, differences)
	plan.Unfollowed = c.unfollowed(plan.Effects)
	plan.Effects = c.foldShared(plan.Effects, differences)
	return plan, err
}

// lacksRemote is true of an app that may be fine, and cannot be rendered here.
func (j *job) lacksRemote(n *node) bool {
	return n != nil && errors.Is(n.err, kustomize.ErrRemote) && (j.RemoteBases || j.isOffline())
}

func isUntouched(before, after *node) bool {
	return before != nil && after != nil && before.Suspended == after.Suspended &&
		fmt.Sprint(before.problem()) == fmt.Sprint(after.problem()) &&
		(before.result == after.result && before.err == nil ||
			before.err != nil && before.folder == after.folder && before.renders.Inputs().Digest() == after.renders.Inputs().Digest())
}

func (c *comparison) differences(n, before, after *node) (differences []difference) {
	if live := c.graph(n.Key); before == nil && c.base.foreign[n.Key] != nil && live != nil && !c.objectsMayHoldSecrets(live) {
		before = &node{App: live} // It comes from another source, with its inventory.
	}
	was, is := c.items(before), c.items(after)
	for _, id := range sets.List(sets.KeySet(was).Union(sets.KeySet(is))) {
		d := difference{node: n, ref: cmp.Or(is[id], was[id]).ref, before: was[id], after: is[id]}
		if d.before == nil || d.after == nil || d.before.manifest == nil || d.isReinstalled() || !reflect.DeepEqual(d.before.manifest.Object, d.after.manifest.Object) {
			differences = append(differences, d)
		}
	}
	slices.SortStableFunc(differences, func(a, b difference) int { return strings.Compare(a.ref.String(), b.ref.String()) })
	return differences
}

// ration says which differences the cluster is asked about.
func (j *job) ration(differences []difference) {
	for i := range differences {
		switch d := &differences[i]; {
		case j.isOffline():
		case d.isReinstalled(): // It will be gone by then.
		case d.node.Remote:
			d.unchecked = "it is for another cluster, which a plan does not ask"
		case j.hiddenNote(*d) != "":
			d.unchecked = j.hiddenNote(*d)
		case i >= maxAsked:
			d.unchecked = fmt.Sprintf("only %d objects get a dry run", maxAsked)
		default:
			d.asks = true
		}
	}
}

// byApp groups differences, and keeps their order.
func byApp(differences []difference, wanted func(difference) bool) (groups [][]difference) {
	places := map[app.Key]int{}
	for _, d := range differences {
		if !wanted(d) {
			continue
		}
		if _, known := places[d.node.Key]; !known {
			places[d.node.Key], groups = len(groups), append(groups, nil)
		}
		groups[places[d.node.Key]] = append(groups[places[d.node.Key]], d)
	}
	return groups
}

// items returns an app's objects by ID: those of its render or, failing that, of
// its inventory.
func (j *job) items(n *node) map[string]*item {
	items := map[string]*item{}
	switch {
	case n == nil:
	case n.result == nil:
		isUnnamed := j.unnamedIn(n)
		for id, ref := range j.inventory(n.Key) {
			items[id] = &item{ref: ref, isUnnamed: isUnnamed(ref)}
		}
	default:
		for i, obj := range n.result.Objects {
			ref := cluster.RefOf(obj.Unstructured)
			if j.isClusterWide(ref.GVK) {
				ref.Namespace = ""
			}
			items[ref.ID()] = &item{ref: ref, manifest: &n.result.Objects[i]}
		}
	}
	return items
}

func (c *comparison) indexRenderers() map[string][]*node {
	renderers := map[string][]*node{}
	for _, n := range c.merged.sorted() {
		if n.sealed || n.objects == nil {
			continue
		}
		for id, it := range c.itemsOf(n) {
			if !n.objects.Ignores(it.ref) {
				renderers[id] = append(renderers[id], n)
			}
		}
	}
	return renderers
}

// renderersOf returns the apps that apply a difference's object after the change, in its cluster.
func (c *comparison) renderersOf(d difference) []*node {
	return slices.DeleteFunc(slices.Clone(c.renderers()[d.ref.ID()]), func(n *node) bool { return !n.SharesKubeconfig(d.node.App) })
}

func (c *comparison) itemsOf(n *node) map[string]*item {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rendered[n] == nil {
		c.rendered[n] = c.items(n)
	}
	return c.rendered[n]
}

// learnScopes notes the kinds that the trees' CRDs define as cluster-wide.
func (j *job) learnScopes(trees ...*tree) {
	for _, t := range trees {
		for _, n := range t.nodes {
			for _, obj := range slices.Concat(cmp.Or(n.result, &kustomize.Result{}).Objects, cmp.Or(n.release, &release{}).definitions) {
				if scope, _, _ := unstructured.NestedString(obj.Object, "spec", "scope"); scope == "Cluster" && ssautils.IsCRD(obj.Unstructured) {
					j.clusterWide.Insert(apply.DefinedKind(obj.Unstructured))
				}
			}
		}
	}
}

// isClusterWide goes by the cluster or, offline, by the CRDs in Git.
func (j *job) isClusterWide(gvk schema.GroupVersionKind) bool {
	if j.isOffline() {
		return j.clusterWide.Has(gvk.GroupKind())
	}
	namespaced, err := j.Cluster.Namespaced(gvk)
	return err == nil && !namespaced
}
