package plan

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
)

// maxReleases bounds the charts that one pull request can have the controller download and render.
const maxReleases = 150

// A release is what a node has if its objects come from a chart. Only one whose spec, chart or
// values the change touches is rendered. Any other keeps its inventory, as it does in the cluster.
type release struct {
	ReleaseSpec
	origin chartOrigin
	// holders has what Git has of the ConfigMaps and Secrets with its values.
	holders map[app.Reference]kustomize.Object

	// predecessor is the removed HelmRelease whose Helm release this new one takes over, and
	// hasSuccessor is set on that one.
	predecessor  *node
	hasSuccessor bool

	// The rest is set once it is rendered.
	chart *Chart
	// hooks are apart from the node's objects, and so are the definitions in the folder crds.
	hooks, definitions []kustomize.Object
	// action is set on the last node of a pair.
	action HelmAction
	notes  []string
	// unknown says why what the change does to it is not, or not wholly, known.
	unknown string
}

// isUnrendered is true of a release that has neither objects nor an error.
func (n *node) isUnrendered() bool {
	return n != nil && n.release != nil && n.result == nil && n.err == nil
}

// addReleases puts the releases into two trees, and renders those that differ. Each round adds the
// ones that the last has declared, as a chart may have HelmReleases too.
func (j *job) addReleases(ctx context.Context, base, merged *tree) {
	if j.Releases == nil {
		return
	}
	was, is := &walk{job: j, tree: base, like: base}, &walk{job: j, tree: merged, like: merged, base: base}
	for round, left := 0, maxReleases; round < maxRounds; round++ {
		keys := was.declareReleases().Union(is.declareReleases())
		if len(keys) == 0 {
			if keys = j.undeclaredReleases(base); len(keys) == 0 {
				return
			}
		}
		var pairs []*releasePair
		for _, pair := range pairUp(ctx, was, is, keys) {
			if pair.isUntouched = !pair.isTouched(); pair.isUntouched && !pair.mayHideReleases(ctx) {
				continue
			}
			if left--; left < 0 && !j.isOffline() {
				pair.last().release.unknown = "a plan renders no more releases"
			} else if pair.prepare(ctx) {
				pairs = append(pairs, pair)
			}
		}
		var running errgroup.Group
		running.SetLimit(parallelApps)
		for _, pair := range pairs {
			running.Go(func() error { pair.render(ctx); return nil })
		}
		_ = running.Wait() // Each pair keeps its own errors.
		for _, pair := range pairs {
			pair.conclude()
		}
	}
}

// declareReleases adds the releases that the tree's apps render, and returns the new ones.
func (w *walk) declareReleases() sets.Set[app.Key] {
	added := sets.New[app.Key]()
	for _, parent := range w.sorted() {
		if !parent.declaresReleases() {
			continue
		}
		for i, obj := range parent.result.Objects {
			a := app.Kinds{w.Releases}.Parse(obj.Unstructured)
			if a == nil || w.nodes[a.Key] != nil || w.staysWithAnother(a, parent) {
				continue
			}
			a.Parent, a.Source = parent.Key, parent.Source
			n := &node{App: a, user: parent.user, parent: parent, manifest: &parent.result.Objects[i]}
			if live := w.graph(a.Key); live != nil && !live.IsDeleted() && (w.own[a.Key] != nil || w.own[live.Parent] != nil && live.IsLinked()) {
				w.own[a.Key], n.user = live, w.User(live.Namespace, live.Policy.ServiceAccount)
			}
			w.nodes[a.Key] = n
			added.Insert(a.Key)
		}
	}
	return added
}

// staysWithAnother is true of a release that a parent declares while the app that has it does so too.
func (w *walk) staysWithAnother(a *app.App, parent *node) bool {
	had := w.graph(a.Key)
	if w.base != nil && w.base.nodes[a.Key] != nil {
		had = w.base.nodes[a.Key].App
	}
	if had == nil || had.Parent == parent.Key {
		return false
	}
	keeper := w.nodes[had.Parent]
	return keeper.declaresReleases() && keeper.objects.Has(a.Ref())
}

func (n *node) declaresReleases() bool {
	return n != nil && n.result != nil && !n.sealed && !n.Remote && n.invalid == nil
}

// undeclaredReleases are the source's live ones that the base does not render.
func (j *job) undeclaredReleases(base *tree) sets.Set[app.Key] {
	keys := sets.New[app.Key]()
	for key, live := range j.own {
		if live.IsRelease() && base.nodes[key] == nil {
			keys.Insert(key)
		}
	}
	return keys
}

// A releasePair is one release without and with the change. Either node may be nil.
type releasePair struct {
	*job
	was, is       *walk
	before, after *node
	// isUntouched is set if it is rendered only to find the releases that it declares.
	isUntouched bool
	// inputs are those of the two nodes, once they are prepared.
	inputs map[*node]*renderInputs
	serves capabilities
}

// pairUp completes the trees: a live release is there though the base lacks it, and one that the
// change does not render goes on unless it is pruned.
func pairUp(ctx context.Context, was, is *walk, keys sets.Set[app.Key]) (pairs []*releasePair) {
	sorted := slices.SortedFunc(slices.Values(keys.UnsortedList()), app.Key.Compare)
	for _, key := range sorted {
		if live := was.own[key]; live != nil && was.nodes[key] == nil {
			was.nodes[key] = was.liveNode(live)
		}
		was.describeRelease(ctx, was.nodes[key])
		is.describeRelease(ctx, is.nodes[key])
	}
	leaving := sync.OnceValue(func() sets.Set[app.Key] { return decide.Leaving(is.world(was.tree, is.tree)) })
	for _, key := range sorted {
		if before := was.nodes[key]; is.nodes[key] == nil && !leaving().Has(key) {
			is.nodes[key] = &node{App: before.App, user: before.user, sealed: before.sealed, parent: before.parent, manifest: before.manifest}
			is.describeRelease(ctx, is.nodes[key])
		} else if is.nodes[key] == nil && before.Suspended {
			before.App, is.resumed = asResumed(before.App), is.resumed.Union(sets.New(key))
		}
		pairs = append(pairs, &releasePair{job: is.job, was: was, is: is, before: was.nodes[key], after: is.nodes[key]})
	}
	linkRenamed(pairs)
	return pairs
}

// linkRenamed finds the Helm releases that go on under a HelmRelease of another name.
func linkRenamed(pairs []*releasePair) {
	removed := map[helm.Identity]*node{}
	for _, p := range pairs {
		if p.after == nil {
			removed[p.before.release.Identity] = p.before
		}
	}
	for _, p := range pairs {
		if old := removed[p.last().release.Identity]; p.before == nil && old != nil && old.SharesKubeconfig(p.after.App) {
			p.after.release.predecessor, old.release.hasSuccessor = old, true
		}
	}
}

// describeRelease notes what a release, which may be nil, is made from. It downloads nothing.
func (w *walk) describeRelease(ctx context.Context, n *node) {
	if n == nil || n.release != nil {
		return
	}
	n.release = &release{ReleaseSpec: w.Releases.SpecOf(n.App), holders: map[app.Reference]kustomize.Object{}}
	n.release.origin = w.originOf(ctx, n)
	for _, reference := range n.ReferencesFor(app.Values) {
		if obj, inGit := w.holders[holderOf(n.App, reference)]; inGit {
			n.release.holders[reference] = obj
		}
	}
	// An expression with a stand-in for a variable may be right once it has the value.
	if _, invalid := w.Validate(n.App); invalid != nil && (n.manifest == nil || !n.manifest.Incomplete) {
		n.err = invalid
	}
}

func (p *releasePair) last() *node { return cmp.Or(p.after, p.before) }

// isTouched reports whether the change may give Helm something to do.
func (p *releasePair) isTouched() bool {
	if p.before == nil || p.after == nil {
		return true
	}
	isMended := p.before.err != nil && p.after.err == nil
	if isMended || p.before.sealed && !p.after.sealed || p.isResumed() || turnsTestsOn(p.before, p.after) {
		return true
	}
	was, is := p.before.release, p.after.release
	return was.Identity != is.Identity || !reflect.DeepEqual(was.origin, is.origin) || !reflect.DeepEqual(was.Values, is.Values) ||
		!reflect.DeepEqual(was.PostRenderer, is.PostRenderer) || !reflect.DeepEqual(was.entries(), is.entries())
}

// mayHideReleases is true of a chart in the repository that has HelmReleases among its templates,
// unless a cluster lists those. The change may touch them and leave their parent alone.
func (p *releasePair) mayHideReleases(ctx context.Context) (found bool) {
	n, origin := p.last(), p.last().release.origin
	if !p.isOffline() || origin.content == "" || n.Suspended || n.err != nil || n.manifest == nil {
		return false
	}
	own, err := p.is.filesOf(ctx, origin.source)
	if err != nil {
		return false
	}
	// What cannot be read declares nothing.
	_ = fs.WalkDir(own, path.Join(".", path.Clean("/"+origin.name), "templates"), func(name string, _ fs.DirEntry, _ error) error {
		text, _ := fs.ReadFile(own, name)
		found = found || bytes.Contains(text, []byte(helmRelease.Group))
		return nil
	})
	return found
}

func (p *releasePair) isResumed() bool {
	return p.before != nil && p.after != nil && p.before.Suspended && !p.after.Suspended
}

// prepare gets the charts and the values, and reports whether there is something to render.
func (p *releasePair) prepare(ctx context.Context) bool {
	last := p.last()
	if p.Rendering != nil {
		p.Rendering(last.ObjectKey())
	}
	switch {
	case last.Suspended:
		last.release.unknown = suspendedNote
	case p.after != nil && p.after.manifest == nil:
		last.release.unknown = "its chart or values change, and its spec is not in Git"
	case p.before != nil && p.before.sealed:
		last.release.unknown = sealedNote
	case p.before == nil && p.graph(last.Key) != nil:
		last.release.unknown = "it exists already, and no app of this source has applied it"
	case last.err == nil:
		p.fetchCharts(ctx)
		p.gatherInputs(ctx)
		p.serves = p.capabilitiesOf(ctx)
		return true
	}
	return false
}
