package plan

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const (
	// maxRounds is how long a chain of variables or artifacts, each made from the last, may be.
	maxRounds = 6
	// maxNewApps ends a tree of apps that would grow for ever.
	maxNewApps = 500
)

// A node is one app, rendered from one state of the files.
type node struct {
	*app.App
	// user is the identity of the live app or, for a new one, of its parent.
	user string
	// parent and manifest are nil for an app whose spec does not come from Git.
	parent   *node
	manifest *kustomize.Object
	// sealed is set if the spec may hold a Secret's value. So may all that is
	// rendered with it, down to the objects' names.
	sealed bool

	// files are those of its source. They are nil if that cannot be generated.
	files     fs.FS
	renders   kustomize.Cache
	variables variables
	// isUnsettled is set if its variables were still changing in the last round.
	isUnsettled bool
	// result is nil if there is an error, or the app is suspended.
	result *kustomize.Result
	err    error
	// lastValid is the result or, while there is a problem, the last that had none: what the cluster keeps.
	lastValid *kustomize.Result
	// folder is the hash of the app's folder, if the error came before the render.
	folder string
	// objects names those of the result, unless they are invalid, so that none would be applied.
	objects *cluster.RefSet
	digest  string
	invalid error
	// missingNamespace describes an object that lacks its namespace, and so may be any of its namesakes.
	missingNamespace string

	// release is nil unless its objects come from a chart.
	release *release
}

// problem is why the controller would apply nothing of the app, or nil.
func (n *node) problem() error { return cmp.Or(n.err, n.invalid) }

// A tree is all apps of a source, at one state of the files.
type tree struct {
	// files are the source's. With no cluster, those may be one folder of the repository.
	files, repository fs.FS
	// locations are those of the other sources too. They are nil with a cluster.
	locations locations
	// twins has the files of the other sources that get the same commits.
	twins State
	nodes map[app.Key]*node
	// foreign are the apps of other sources that those render.
	foreign map[app.Key]*app.App
	holders map[holder]kustomize.Object
	// renderers has the app that renders each of those.
	renderers map[holder]*node
	// sources are those that the apps render.
	sources map[snapshot.Source]kustomize.Object
	// generators make the artifacts, from the files and from inputs.
	generators generators
	inputs     State
	artifacts  artifacts
}

func (t *tree) sorted() []*node {
	return slices.SortedFunc(maps.Values(t.nodes), func(a, b *node) int { return a.Compare(b.Key) })
}

// A walk makes a tree.
type walk struct {
	*job
	*tree
	// base is the tree without the change, or nil if this is that one.
	base *tree
	// like supplies earlier renders, and a guess at the variables and the generators in Git.
	like *tree
	// maker is nil until an artifact is needed.
	maker *generator.Maker
	// added counts the apps that are not live.
	added int
	// postponed are the apps that wait for the others, of which one may render their variables.
	postponed    []*node
	hasPostponed bool
}

// isExploring is true in the first round of a cluster that is made up, when no variable is known yet.
// That round takes them from the apps before, so that few are built with stand-ins and then again.
func (w *walk) isExploring() bool { return w.isOffline() && len(w.like.nodes) == 0 }

// grow renders the apps until their variables and generators, which other apps may render, hold still.
func (j *job) grow(ctx context.Context, files fs.FS, base, like *tree) *tree {
	made := j.newArtifacts()
	for range maxRounds {
		w := &walk{job: j, base: base, like: like}
		w.tree = &tree{
			files: files, nodes: map[app.Key]*node{}, foreign: map[app.Key]*app.App{}, holders: map[holder]kustomize.Object{},
			sources:   map[snapshot.Source]kustomize.Object{},
			renderers: map[holder]*node{}, twins: j.state, generators: generators{}, artifacts: made,
		}
		w.locate(ctx, like)
		w.visitAll(ctx)
		// Where two apps render the same object, their order counts. So the last round postpones none.
		isSettled := w.settleLocations(ctx) && !w.hasPostponed
		isSettled = w.settleGenerators(ctx) && isSettled
		for _, n := range w.nodes {
			n.isUnsettled = w.isStale(n)
			isSettled = isSettled && !n.isUnsettled
		}
		if like = w.tree; isSettled {
			break
		}
	}
	return like
}

func (w *walk) isStale(n *node) bool {
	now, _ := w.variablesFor(n, w.tree)
	return !n.Suspended && !reflect.DeepEqual(now, n.variables)
}

// visitAll starts from the apps that nothing renders. Then come those that their
// parent does not render now, and that go on all the same.
func (w *walk) visitAll(ctx context.Context) {
	starts := w.liveNodes()
	if w.base != nil {
		starts = w.base.sorted()
	}
	levels := map[int][]*node{}
	for _, start := range starts {
		levels[w.depth(start)] = append(levels[w.depth(start)], start)
	}
	for _, depth := range slices.Sorted(maps.Keys(levels)) {
		leaving := sync.OnceValue(func() sets.Set[app.Key] { return decide.Leaving(w.world(w.base, w.tree)) })
		for _, start := range levels[depth] {
			switch {
			case w.nodes[start.Key] != nil, w.foreign[start.Key] != nil, start.parent != nil && leaving().Has(start.Key):
			case w.follows(start.Source):
				w.visit(ctx, &node{App: start.App, user: start.user, sealed: start.sealed, parent: start.parent, manifest: start.manifest})
			default:
				w.foreign[start.Key] = start.App
			}
		}
	}
	for ; len(w.postponed) > 0; w.postponed = w.postponed[1:] { // Their children may join them.
		if n := w.postponed[0]; w.nodes[n.Key] == nil {
			w.visit(ctx, n)
		}
	}
}

func (w *walk) liveNodes() (nodes []*node) {
	for _, live := range slices.SortedFunc(maps.Values(w.own), func(a, b *app.App) int { return a.Compare(b.Key) }) {
		if !live.IsRelease() {
			nodes = append(nodes, w.liveNode(live))
		}
	}
	return nodes
}

func (j *job) liveNode(live *app.App) *node {
	// A pause by hand only delays what the plan shows.
	return &node{App: asResumed(live), user: j.User(live.Namespace, live.Policy.ServiceAccount), sealed: j.specMayHoldSecrets(live)}
}

// depth counts an app's ancestors.
func (w *walk) depth(n *node) int {
	if n.parent != nil {
		return w.depth(n.parent) + 1
	}
	return len(w.ancestors(n.App))
}

// ancestors returns the live apps above one. The last is nil if it is unknown.
func (j *job) ancestors(a *app.App) (chain []*app.App) {
	for key := range j.graph.Walk(a, app.Parents) {
		chain = append(chain, j.graph(key))
	}
	return chain
}

func (w *walk) visit(ctx context.Context, n *node) {
	if w.nodes[n.Key] = n; w.Rendering != nil {
		w.Rendering(n.ObjectKey())
	}
	last := cmp.Or(w.like.nodes[n.Key], &node{})
	n.renders = last.renders
	w.render(ctx, n)
	if self := w.ownSpec(n); self != nil {
		// The root of a bootstrapped repository applies its own spec.
		n.App = self
		w.render(ctx, n)
	}
	w.validate(n, last)
	if n.lastValid = n.result; n.problem() != nil {
		n.lastValid = last.lastValid
	}
	if n.sealed || n.Remote {
		return
	}
	// What an app has applied stays in the cluster while it cannot be rendered.
	w.collectHolders(n, cmp.Or(n.result, last.result))
	w.collectSources(cmp.Or(n.result, last.result))
	w.collectGenerators(cmp.Or(n.result, last.result))
	for _, child := range w.children(n) {
		if w.nodes[child.Key] != nil {
			continue
		}
		if !w.follows(child.Source) {
			w.foreign[child.Key] = child.App
			continue
		}
		if live := w.own[child.Key]; live != nil {
			child.user = w.User(live.Namespace, live.Policy.ServiceAccount)
		} else if w.added++; w.added > w.mostNewApps() {
			n.result, n.objects, n.err = nil, nil, fmt.Errorf("it leads to more than %d new Kustomizations", w.mostNewApps())
			return
		}
		if w.isExploring() && w.lacksHolder(child) {
			w.postponed, w.hasPostponed = append(w.postponed, child), true
		} else {
			w.visit(ctx, child)
		}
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
	var sourceErr error
	n.result = nil
	if n.files, sourceErr = w.filesOf(ctx, n.Source); n.Suspended && !w.rendersSuspended && !w.resumed.Has(n.Key) {
		return
	} else if n.Suspended {
		n.App = asResumed(n.App)
	}
	guess := w.like
	if w.isExploring() {
		guess = w.tree
	}
	n.variables, n.err = w.variablesFor(n, guess)
	n.err = cmp.Or(sourceErr, n.err)
	// An expression with a stand-in for a variable may be right once it has the value.
	isPartial := n.manifest != nil && n.manifest.Incomplete
	if _, invalid := w.Validate(n.App); invalid != nil && (!isPartial || invalid.Reason != meta.InvalidCELExpressionReason) {
		n.err = invalid
	}
	if hashed, ok := n.files.(kustomize.HashFS); ok && n.err != nil {
		n.folder, _ = hashed.Hash(n.Folder()) // It may be missing too.
	} else if n.err == nil {
		n.result, n.err = w.build(ctx, n)
	}
}

func (w *walk) build(ctx context.Context, n *node) (*kustomize.Result, error) {
	in := app.Inputs{Files: n.files, Data: n.variables.data, Partial: n.variables.partial, Withhold: true, Limits: w.RenderLimits}
	render := func() (*kustomize.Result, error) { return w.Kinds.Of(n.Key).Render(ctx, n.App, in, &n.renders) }
	if w.builds == nil {
		return render()
	}
	return w.builds.through(recipeOf(n.Object, fmt.Sprintf("%#v", n.variables), in.Limits), n.files, &n.renders, render)
}

// validate makes the checks that the controller makes of a render, unless the last has had them.
func (w *walk) validate(n, last *node) {
	switch {
	case n.result == nil:
	case n.result == last.result && reflect.DeepEqual(n.Policy.Ignore, last.Policy.Ignore):
		n.objects, n.digest, n.invalid, n.missingNamespace = last.objects, last.digest, last.invalid, last.missingNamespace
	default:
		var set *apply.Set
		if set, n.invalid = apply.NewSet(w.withLiveStatus(n.App), n.result.Objects, w.Apply); n.invalid == nil {
			n.objects, n.digest, n.missingNamespace = set.Objects, set.Digest, w.missingNamespace(n, set)
		}
	}
}

// missingNamespace is empty where no cluster can be asked which kinds have namespaces.
func (j *job) missingNamespace(n *node, set *apply.Set) string {
	if j.isOffline() || n.Remote {
		return ""
	}
	applier, err := j.applierOf(n)
	if err != nil {
		return "" // The app's dry runs meet the same error, and report it.
	}
	return applier.MissingNamespace(set)
}

// withLiveStatus returns a copy of an app with the status that its live namesake has, if any.
func (j *job) withLiveStatus(a *app.App) *app.App {
	planned := *a
	if live := j.graph(a.Key); live != nil {
		planned.Status = live.Status
	}
	return &planned
}

func (w *walk) ownSpec(n *node) *app.App {
	for _, child := range w.children(n) {
		if n.parent == nil && !n.Remote && child.Key == n.Key && child.Source == n.Source {
			child.Parent = n.Parent
			return child.App
		}
	}
	return nil
}

// children returns the apps that one renders. One that cannot be read is left to the dry
// run to reject.
func (j *job) children(n *node) (children []*node) {
	for i, obj := range cmp.Or(n.result, &kustomize.Result{}).Objects {
		if child := j.Kinds.Parse(obj.Unstructured); child != nil {
			child.Parent = n.Key
			children = append(children, &node{App: child, user: n.user, parent: n, manifest: &n.result.Objects[i]})
		}
	}
	return children
}
