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

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// In a tree, an app's Source is the one that its spec names, so that it says where the files are.
// Only the world that is put to a decision has the apps of artifacts as the controller has them.

// generators are the ArtifactGenerators that a cluster would have.
type generators map[types.NamespacedName]generator.Generator

func (j *job) catalogOf(t *tree) generator.Catalog {
	return generator.Catalog{IsConfined: j.NoCrossNamespaceRefs, In: func(namespace string) []generator.Generator {
		return slices.DeleteFunc(slices.Collect(maps.Values(t.generators)), func(g generator.Generator) bool { return g.Namespace != namespace })
	}}
}

// artifacts has the ExternalArtifacts of one state of the files, each from when it is first needed.
type artifacts struct {
	copier *generator.Copier
	made   map[snapshot.Source]*generator.Result
}

func (j *job) newArtifacts() artifacts {
	return artifacts{generator.NewCopier(j.ArtifactLimits), map[snapshot.Source]*generator.Result{}}
}

// identify is empty for a source that has not been generated.
func (a artifacts) identify(source snapshot.Source) string {
	switch made := a.made[source]; {
	case made == nil:
		return ""
	case made.Err != nil:
		return made.Err.Error() + made.InputDigest
	default:
		return made.Files.Digest()
	}
}

func (w *walk) collectGenerators(result *kustomize.Result) {
	for _, obj := range cmp.Or(result, &kustomize.Result{}).Objects {
		if g, isGenerator := generator.Read(obj.Unstructured); isGenerator {
			w.generators[g.Key()] = g
		}
	}
}

// settleGenerators adds the live ones that the files say nothing of, and finds the files of their
// other sources. It reports whether the walk has gone by just these.
func (w *walk) settleGenerators(ctx context.Context) bool {
	for _, g := range w.liveGenerators {
		owner := cluster.OwnerOf(g)
		isRendered := func(t *tree) bool {
			return t != nil && t.nodes[owner] != nil && t.nodes[owner].result != nil && !t.nodes[owner].sealed
		}
		isRemoved := isRendered(w.base) && w.nodes[owner] == nil
		if _, inGit := w.generators[g.Key()]; !inGit && !isRendered(w.tree) && !isRemoved {
			w.generators[g.Key()] = g
		}
	}
	w.inputs = State{}
	for _, g := range w.generators {
		for _, source := range g.Sources() {
			if w.inputs[source] != nil || w.isOwnFiles(source) || w.NoCrossNamespaceRefs && source.Namespace != g.Namespace {
				continue
			}
			if found := w.findInput(ctx, source); found != nil {
				w.inputs[source] = found
			}
		}
	}
	areSame := func(a, b fs.FS) bool { return hashOfRoot(a) == hashOfRoot(b) }
	return maps.EqualFunc(w.generators, w.like.generators, func(a, b generator.Generator) bool { return reflect.DeepEqual(a, b) }) &&
		maps.EqualFunc(w.inputs, w.like.inputs, areSame)
}

func hashOfRoot(files fs.FS) (hash string) {
	if hashed, hasHashes := files.(kustomize.HashFS); hasHashes {
		hash, _ = hashed.Hash(".") // A root always exists.
	}
	return hash
}

// findInput returns the files of a generator's other source, or nil. It takes those that the cluster
// has only if they reach the source's apps already: a change must not show what is none of its business.
func (w *walk) findInput(ctx context.Context, source snapshot.Source) fs.FS {
	var chart chartOrigin
	if source.Kind == sourcev1.HelmChartKind {
		chart = w.originOf(ctx, &node{App: &app.App{Chart: source}, release: &release{}})
	}
	isUnchanged := chart.content == "" && reflect.DeepEqual(specOf(w.sources[source]), specOf(cmp.Or(w.base, w.tree).sources[source]))
	if isUnchanged && w.Snapshots != nil && w.liveInputs.Has(source) && w.Snapshots.Entry(source).Files != nil {
		return w.Snapshots.Entry(source).Files
	}
	var found fs.FS
	err := errors.ErrUnsupported
	switch {
	case source.Kind == sourcev1.OCIRepositoryKind:
		var pulled snapshot.Snapshot
		pulled, err = w.pull(ctx, source)
		found = pulled.Files
	case chart.content != "":
		found, err = w.buildChart(ctx, chart)
	case chart.source.Kind == sourcev1.HelmRepositoryKind:
		found, err = w.downloadChart(ctx, chart)
	}
	if err != nil {
		return nil // The plan names the apps that it could not follow.
	}
	return found
}

func (w *walk) isOwnFiles(source snapshot.Source) bool {
	return source == w.source || w.twins[source] != nil
}

// follows reports whether a source's files are known: it is the plan's own or a twin, or is generated
// from sources that are known. An artifact that the change takes away is known to have none.
func (w *walk) follows(source snapshot.Source) bool {
	if !generator.IsArtifact(source) || w.isOwnFiles(source) {
		return w.isOwnFiles(source)
	}
	lineage := w.catalogOf(w.like).LineageOf(source)
	if !lineage.IsGenerated() {
		return w.base != nil && w.base.artifacts.made[source] != nil
	}
	return !slices.ContainsFunc(lineage.Sources, func(from snapshot.Source) bool { return !w.isOwnFiles(from) && w.like.inputs[from] == nil })
}

// filesOf is for a source that the walk follows.
func (w *walk) filesOf(ctx context.Context, source snapshot.Source) (fs.FS, error) {
	if source == w.source {
		return w.files, nil
	} else if files := w.twins[source]; files != nil {
		return files, nil
	}
	if w.maker == nil {
		w.maker = &generator.Maker{Catalog: w.catalogOf(w.like), Copier: w.artifacts.copier, Files: func(from snapshot.Source) (fs.FS, error) {
			if w.isOwnFiles(from) {
				return w.filesOf(ctx, from)
			} else if files := w.like.inputs[from]; files != nil {
				return files, nil
			}
			return nil, fmt.Errorf("%s is not read here", from)
		}}
	}
	made := w.maker.Make(ctx, source)
	if w.artifacts.made[source] = made; made.Err != nil {
		return nil, made.Err
	}
	return made.Files, nil
}

// asNamed returns live apps with the sources that their specs name.
func asNamed(live []*app.App) []*app.App {
	named := slices.Clone(live)
	for i, a := range live {
		if a.HasArtifact() {
			unlinked := *a
			unlinked.Source, unlinked.Artifact, named[i] = a.Artifact, snapshot.Source{}, &unlinked
		}
	}
	return named
}

// noteArtifacts learns from the live apps what reaches the source's own, and which artifacts are Flux's.
func (j *job) noteArtifacts(live []*app.App) {
	for _, a := range live {
		if j.Uses(a, j.source) {
			j.liveInputs.Insert(a.Lineage.Sources...)
		}
		if generator.IsArtifact(a.Source) && !a.IsRelease() && !a.Lineage.IsDisabled && a.Status.LastAttemptedRevision != "" {
			j.withoutCommits.Insert(a.Source)
		}
	}
}

// passesCommits reports whether a source is an artifact whose apps follow the plan's source, in the
// first of some trees that generates it.
func (j *job) passesCommits(source snapshot.Source, trees ...*tree) bool {
	for _, t := range trees {
		if lineage := j.catalogOf(t).LineageOf(source); lineage.IsGenerated() {
			return lineage.Followed == j.source && !j.withoutCommits.Has(source)
		}
	}
	return false
}

// losesGenerator reports whether the change removes the only generator of an artifact.
func (j *job) losesGenerator(source snapshot.Source, base, merged *tree) bool {
	isRemoved := func(g generator.Generator) bool { return merged.generators[g.Key()].ArtifactGenerator == nil }
	return len(j.catalogOf(merged).Candidates(source)) == 0 && slices.ContainsFunc(j.catalogOf(base).Candidates(source), isRemoved)
}

// viewOf is zero for the plan's own source, and for an artifact whose apps do not follow that.
func (j *job) viewOf(source snapshot.Source, t *tree, earlier ...*tree) generator.View {
	if made := t.artifacts.made[source]; made != nil && j.passesCommits(source, append([]*tree{t}, earlier...)...) {
		return generator.View{Result: made, Source: j.source, Files: t.files}
	}
	return generator.View{}
}

// adoptArtifactApps counts as the source's own the live apps of the artifacts that source-watcher
// generates from it, and reports whether there are new ones. Only the parent that did apply such an
// app can vouch for it, so that no file lends a plan another tenant's account.
func (j *job) adoptArtifactApps(base *tree) (found bool) {
	for key, n := range base.nodes {
		live := j.graph(key)
		if j.own[key] == nil && live != nil && !live.IsDeleted() && n.parent != nil && live.Parent == n.parent.Key && n.Source != j.source && j.Uses(live, n.Source) {
			j.own[key], found = live, true
		}
	}
	return found
}
