package plan

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A location says where the files of a GitRepository or an OCIRepository are, with no cluster to ask.
type location struct {
	// files are nil if they cannot be had, and why then says so.
	files fs.FS
	why   string
	// root is the repository's folder that they are, or empty.
	root   string
	layout layout
	// content differs if the spec asks for other files.
	content string
}

type locations map[snapshot.Source]location

func (p locations) haveSameFiles(other locations) bool {
	covers := func(a, b locations) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(a)), func(source snapshot.Source) bool {
			x, y := a[source], b[source]
			return x.files != nil && (y.files == nil || x.root != y.root || x.root == "" && x.content != y.content)
		})
	}
	return covers(p, other) && covers(other, p)
}

// pathIn returns the path that a file of the repository has in a source, if it is in there.
func (t *tree) pathIn(source snapshot.Source, name string) (string, bool) {
	if t.locations == nil {
		return name, source.IsGit()
	} else if root := t.locations[source].root; root != "" {
		return relativeTo(root, name)
	}
	return "", false
}

// hasRead reports whether a file of the repository went into an app's render, or into an artifact.
func (t *tree) hasRead(file string) bool {
	for _, n := range t.nodes {
		if name, isInside := t.pathIn(n.Source, file); isInside && n.renders.Inputs().Read(name) {
			return true
		}
	}
	return t.hasCopied(file)
}

func (t *tree) hasCopied(file string) bool {
	for source := range t.locations {
		if name, isInside := t.pathIn(source, file); isInside && t.artifacts.copier.HasCopied(name) {
			return true
		}
	}
	return t.locations == nil && t.artifacts.copier.HasCopied(file)
}

// describeUnread says why an app of a source is not rendered.
func (t *tree) describeUnread(source snapshot.Source) string {
	return "its source is " + source.String() + ", which " + cmp.Or(t.locations[source].why, "is not rendered here")
}

// locate gives a walk the files of the sources that a tree declares.
func (w *walk) locate(ctx context.Context, from *tree) {
	if w.repository = w.files; w.locator == nil {
		return
	}
	state := w.locator.before
	if w.base != nil {
		state = w.locator.after
	}
	w.repository, w.locations, w.twins = state.whole, w.locator.locationsIn(ctx, from, state), State{}
	for source, p := range w.locations {
		if p.files != nil && source != w.source {
			w.twins[source] = p.files
		}
	}
}

// settleLocations reports whether the walk has gone by the sources that it has come to declare.
func (w *walk) settleLocations(ctx context.Context) bool {
	guessed := w.locations
	w.locate(ctx, w.tree)
	return guessed.haveSameFiles(w.locations)
}

// A locator finds the locations of one cluster's sources.
type locator struct {
	*Offline
	first start
	// before and after are the whole repository, without the change and with it.
	before, after *folders
}

func (l *locator) locationsIn(ctx context.Context, t *tree, state *folders) locations {
	own, used := l.identity(t.sources[l.first.Source]), t.usedSources()
	found := locations{l.first.Source: state.locationAt(l.first.root, "")}
	for source, obj := range t.sources {
		var p location
		var git sourcev1.GitRepository
		var registry sourcev1.OCIRepository
		switch {
		case source == l.first.Source:
			continue
		case source.IsGit() && decode(obj, &git):
			p = own.locationOf(&git)
		case source.Kind == sourcev1.OCIRepositoryKind && used.Has(source) && decode(obj, &registry):
			p = l.locationOfArtifact(ctx, own, &registry)
		default:
			continue
		}
		if found[source] = p; p.root != "" {
			found[source] = state.locationAt(p.root, p.content)
		}
	}
	return found
}

// usedSources are those that Kustomizations and generators read.
func (t *tree) usedSources() sets.Set[snapshot.Source] {
	used := sets.New[snapshot.Source]()
	for _, n := range t.nodes {
		used.Insert(n.Source)
	}
	for _, a := range t.foreign {
		used.Insert(a.Source)
	}
	for _, g := range t.generators {
		used.Insert(g.Sources()...)
	}
	return used
}

func decode(obj kustomize.Object, into client.Object) bool {
	return obj.Unstructured != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, into) == nil
}

func isUploaded(source snapshot.Source) bool { return layoutByKind(source) == uploaded }
