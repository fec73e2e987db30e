package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

const (
	// maxRounds is how long a chain of variables, each made from the last, may be.
	maxRounds = 5
	// maxNewApps ends a tree of Kustomizations that would grow for ever.
	maxNewApps = 500
)

// A node is one app, rendered from one state of the files.
type node struct {
	ks *kustomizev1.Kustomization
	// user is the identity of the live app or, for a new one, of its parent.
	user string
	// parent and manifest are nil for an app whose spec does not come from Git.
	parent   *node
	manifest *kustomize.Object
	// sealed is set if the spec may hold a Secret's value. So may all that is
	// rendered with it, down to the objects' names.
	sealed bool

	renders      kustomize.Cache
	substitution *kustomize.Substitution
	// result is nil if there is an error, or the app is suspended.
	result *kustomize.Result
	err    error
}

func (n *node) key() types.NamespacedName { return client.ObjectKeyFromObject(n.ks) }

func (n *node) isRemote() bool { return n.ks.Spec.KubeConfig != nil }

// A tree is all apps of a source, at one state of the files.
type tree struct {
	nodes   map[types.NamespacedName]*node
	holders map[holder]kustomize.Object
}

func (t *tree) sorted() []*node {
	return slices.SortedFunc(maps.Values(t.nodes), func(a, b *node) int { return cmp.Compare(a.key().String(), b.key().String()) })
}

// A walk makes a tree.
type walk struct {
	*job
	*tree

	files fs.FS
	// base is the tree without the change, or nil if this is that one.
	base *tree
	// like supplies earlier renders, and a guess at the variables in Git.
	like *tree
	// added counts the apps that are not live.
	added int
}

// grow renders the apps until their variables, which other apps may render, hold still.
func (j *job) grow(ctx context.Context, files fs.FS, base, like *tree) *tree {
	for range maxRounds {
		w := &walk{job: j, files: files, base: base, like: like}
		w.tree = &tree{nodes: map[types.NamespacedName]*node{}, holders: map[holder]kustomize.Object{}}
		w.visitAll(ctx)
		like = w.tree
		if !slices.ContainsFunc(w.sorted(), w.isStale) {
			break
		}
	}
	return like
}

func (w *walk) isStale(n *node) bool {
	substitution, _ := w.substitutionFor(n, w.tree)
	return !n.ks.Spec.Suspend && !reflect.DeepEqual(substitution, n.substitution)
}

// visitAll starts from the apps that nothing renders. Then come those that their
// parent does not render now, and that go on all the same.
func (w *walk) visitAll(ctx context.Context) {
	starts := w.liveNodes()
	if w.base != nil {
		starts = slices.Collect(maps.Values(w.base.nodes))
	}
	slices.SortFunc(starts, func(a, b *node) int {
		return cmp.Or(cmp.Compare(w.depth(a), w.depth(b)), cmp.Compare(a.key().String(), b.key().String()))
	})
	for _, start := range starts {
		if w.nodes[start.key()] == nil && !w.isPruned(start) {
			w.visit(ctx, &node{ks: start.ks, user: start.user, sealed: start.sealed, parent: start.parent, manifest: start.manifest})
		}
	}
}

func (w *walk) liveNodes() []*node {
	nodes := make([]*node, len(w.live.Own))
	for i, live := range w.live.Own {
		ks := live.DeepCopy()
		ks.Spec.Suspend = false // A pause by hand only delays what the plan shows.
		nodes[i] = &node{ks: ks, user: w.User(ks.Namespace, ks.Spec.ServiceAccountName), sealed: w.maySpellSecrets(ks)}
	}
	return nodes
}

// depth counts an app's ancestors.
func (w *walk) depth(n *node) int {
	if n.parent != nil {
		return w.depth(n.parent) + 1
	}
	return len(w.ancestors(n.ks))
}

// ancestors returns the live apps above one. The last is nil if it is unknown.
func (j *job) ancestors(ks *kustomizev1.Kustomization) (chain []*kustomizev1.Kustomization) {
	for ks != nil && len(app.ParentKeys(ks)) > 0 {
		if ks = j.live.All[app.ParentKeys(ks)[0]]; slices.Contains(chain, ks) {
			break
		}
		chain = append(chain, ks)
	}
	return chain
}

// isPruned reports whether the change deletes an app of the base that it no
// longer renders.
func (w *walk) isPruned(n *node) bool {
	if n.parent == nil || mark.Spared(n.manifest.Unstructured) {
		return false
	}
	parent := w.nodes[n.parent.key()]
	if parent == nil {
		return app.DeletesObjects(n.parent.ks)
	}
	return parent.result != nil && parent.ks.Spec.Prune
}

func (w *walk) visit(ctx context.Context, n *node) {
	if w.nodes[n.key()] = n; w.Rendering != nil {
		w.Rendering(n.key())
	}
	last := cmp.Or(w.like.nodes[n.key()], &node{})
	n.renders = last.renders
	w.render(ctx, n)
	if self := w.ownSpec(n); self != nil {
		// The root of a bootstrapped repository applies its own spec.
		n.ks = self
		w.render(ctx, n)
	}
	if n.sealed || n.isRemote() {
		return
	}
	// What an app has applied stays in the cluster while it cannot be rendered.
	w.collectHolders(cmp.Or(n.result, last.result))
	for _, child := range w.children(n) {
		if w.nodes[child.key()] != nil {
			continue
		}
		if live := w.own[child.key()]; live != nil {
			child.user = w.User(live.Namespace, live.Spec.ServiceAccountName)
		} else if w.added++; w.added > w.mostNewApps() {
			n.result, n.err = nil, fmt.Errorf("it leads to more than %d new Kustomizations", w.mostNewApps())
			return
		}
		w.visit(ctx, child)
	}
}

// mostNewApps allows that offline, every app is new.
func (w *walk) mostNewApps() int {
	if w.isOffline() {
		return 40 * maxNewApps
	}
	return maxNewApps
}

func (w *walk) render(ctx context.Context, n *node) {
	n.result = nil
	if n.ks.Spec.Suspend {
		return
	}
	n.substitution, n.err = w.substitutionFor(n, w.like)
	if message := app.Unsupported(n.ks); message != "" {
		n.err = errors.New(message)
	}
	if n.err = cmp.Or(w.CheckSource(n.ks), n.err); n.err == nil {
		options := app.RenderOptions(n.ks, nil)
		options.Substitution, options.Limits = n.substitution, w.RenderLimits
		n.result, n.err = n.renders.Build(ctx, w.files, n.ks.Spec.Path, options)
	}
}

func (w *walk) ownSpec(n *node) *kustomizev1.Kustomization {
	for _, child := range w.children(n) {
		if n.parent == nil && !n.isRemote() && child.key() == n.key() {
			child.ks.Labels = n.ks.Labels
			return child.ks
		}
	}
	return nil
}

// children returns the apps of this source that one renders. One that cannot be
// read is left to the dry run to reject.
func (w *walk) children(n *node) (children []*node) {
	for i, obj := range cmp.Or(n.result, &kustomize.Result{}).Objects {
		if ks := asApp(obj.Unstructured); ks != nil && app.Uses(ks, w.live.Source) {
			children = append(children, &node{ks: ks, user: n.user, parent: n, manifest: &n.result.Objects[i]})
		}
	}
	return children
}
