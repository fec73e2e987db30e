package plan

import (
	"cmp"
	"context"
	"io/fs"
	"reflect"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A generated artifact has files, or the error that its generator would have.
type generated struct {
	definition generator.Artifact
	files      fs.FS
	err        error
}

// artifacts makes the ExternalArtifacts of one state of the files, each when an app first needs it.
type artifacts struct {
	copier *generator.Copier
	made   map[snapshot.Source]generated
}

func newArtifacts(files fs.FS) artifacts {
	return artifacts{generator.NewCopier(files), map[snapshot.Source]generated{}}
}

func (w *walk) collectGenerators(result *kustomize.Result) {
	for _, obj := range cmp.Or(result, &kustomize.Result{}).Objects {
		for _, artifact := range generator.Parse(obj.Unstructured) {
			w.generators[artifact.Source] = artifact
		}
	}
}

// follows reports whether a source's files are known: it is the plan's own or a twin, or a
// generator in Git copies it from the plan's own.
func (w *walk) follows(source snapshot.Source) bool {
	return source == w.source || w.twins[source] != nil || w.like.generators[source].IsPlainCopyOf(w.source)
}

// filesOf is for a source that the walk follows.
func (w *walk) filesOf(ctx context.Context, source snapshot.Source) (fs.FS, error) {
	if source == w.source {
		return w.files, nil
	} else if files := w.twins[source]; files != nil {
		return files, nil
	}
	g, definition := w.artifacts.made[source], w.like.generators[source]
	if !reflect.DeepEqual(g.definition, definition) {
		g = generated{definition: definition}
		if made, err := w.artifacts.copier.Make(ctx, definition); err != nil {
			g.err = err
		} else {
			g.files = made
		}
		w.artifacts.made[source] = g
	}
	return g.files, g.err
}

// adoptArtifactApps counts as the source's own the live apps of the artifacts that it generates,
// and reports whether there are new ones. Only the parent that did apply such an app can vouch
// for it, so that no file lends a plan another tenant's account.
func (j *job) adoptArtifactApps(base *tree) (found bool) {
	for key, n := range base.nodes {
		live := j.graph(key)
		if j.own[key] == nil && live != nil && !live.IsDeleted() && n.parent != nil && live.Parent == n.parent.Key && n.Source != j.source && j.Uses(live, n.Source) {
			j.own[key], found = live, true
		}
	}
	return found
}
