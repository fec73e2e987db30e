package plan

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// usualSource is that of a bootstrapped repository.
var usualSource = snapshot.Git(types.NamespacedName{Namespace: "flux-system", Name: "flux-system"})

// A start is a cluster's first app, whose source is taken to be the repository.
type start struct {
	*app.App
	// root is the repository's folder that the source holds.
	root string
	// sync is zero unless a FluxInstance makes the app.
	sync instanceSync
	// isMadeUp is set if nothing says which app applies the folder.
	isMadeUp bool
}

// findStart returns the app that applies a folder. It goes by the first state of the files in which
// that can be built.
func (o *Offline) findStart(ctx context.Context, dir string, states ...fs.FS) start {
	sync, root, isSynced := o.syncOf(dir)
	source := usualSource
	for _, files := range states {
		result, err := o.builds.through(recipeOf(dir, o.Limits), files, o.firstBuilds[dir], func() (*kustomize.Result, error) {
			return o.firstBuilds[dir].Build(ctx, files, dir, kustomize.Options{Limits: o.Limits})
		})
		if err != nil {
			continue
		}
		children := declaredBy(o.Kinds, result)
		// A bootstrapped folder has its own app.
		for _, a := range children {
			if own, isAround := folderAround(a, dir); o.mayBeFirst(a.Source) && (a.Source.IsGit() && a.Folder() == dir || isAround && own == dir) {
				return start{App: a, root: path.Clean(strings.TrimSuffix(dir, a.Folder()))}
			}
		}
		if !isSynced {
			source, root = o.guessSource(files, dir, children, result)
		}
		break
	}
	root = cmp.Or(root, ".")
	folder, _ := relativeTo(root, dir)
	if isSynced {
		return start{App: o.AppOf(sync.source(), sync.source().Name, folder), root: root, sync: sync}
	} else if applier := o.appliers[dir]; applier != nil {
		return start{App: applier, root: root}
	}
	// No real app can have this name.
	return start{App: o.AppOf(source, "("+dir+")", folder), root: root, isMadeUp: true}
}

// applierOf returns a real app that does what a made-up one does, or nil.
func (t *tree) applierOf(first start) *app.App {
	for _, n := range t.sorted() {
		if first.isMadeUp && n.parent != nil && n.result != nil && !n.Remote && n.Source == first.Source && n.Folder() == first.Folder() {
			applier := *n.App
			applier.Parent = app.Key{}
			return &applier
		}
	}
	return nil
}

func (o *Offline) mayBeFirst(source snapshot.Source) bool {
	return o.Source == "" || o.Source == source.Name
}

func (o *Offline) syncOf(dir string) (_ instanceSync, root string, found bool) {
	for _, s := range o.scans {
		for _, sync := range s.syncs {
			if synced, root, _ := sync.locate(s.files); synced == dir && o.mayBeFirst(sync.source()) {
				return sync, root, true
			}
		}
	}
	return instanceSync{}, "", false
}

// guessSource takes the source whose apps and generators most often find their folder among the
// files. One that the folder declares with the URL of a remote comes first, then one that it does
// not declare, then an artifact, and one with another URL last.
func (o *Offline) guessSource(files fs.FS, dir string, apps []*app.App, result *kustomize.Result) (_ snapshot.Source, root string) {
	type guess struct {
		source snapshot.Source
		root   string
	}
	declared, votes := map[snapshot.Source]kustomize.Object{}, map[guess]int{}
	(&walk{tree: &tree{sources: declared}}).collectSources(result)
	best := guess{usualSource, "."}
	best.source.Name = cmp.Or(o.Source, best.source.Name)
	standing := func(g guess) int {
		switch url := urlOf(specOf(declared[g.source])); {
		case votes[g] == 0:
			return 0
		case !g.source.IsGit():
			return 2
		case url == "":
			return 3
		case identity{urls: o.Remotes}.has(url):
			return 4
		default:
			return 1
		}
	}
	vote := func(source snapshot.Source, folder string) {
		g, isHere := guess{source, "."}, isFolder(files, folder)
		// The artifact of a source that is declared can tell what it holds.
		if isUploaded(source) && (specOf(declared[source]) == nil || source.Name == o.Source) && folder != "." {
			g.root, isHere = rootAbove(files, dir, folder)
			isHere = isHere && path.Join(g.root, folder) != dir
		} else if !source.IsGit() {
			return
		}
		// Any repository has a top folder.
		if fits := source.Name == o.Source || o.Source == "" && isHere && (folder != "." || len(apps) == 1); !fits {
			return
		}
		g.root = cmp.Or(g.root, ".")
		if votes[g]++; cmp.Or(standing(g)-standing(best), votes[g]-votes[best]) > 0 {
			best = g
		}
	}
	for _, a := range apps {
		vote(a.Source, a.Folder())
	}
	for _, obj := range result.Objects {
		for _, artifact := range generator.Parse(obj.Unstructured) {
			for _, step := range artifact.Copies {
				vote(step.Source, step.Root())
			}
		}
	}
	return best.source, best.root
}

// relativeTo returns a path as seen from a folder, if it is in there.
func relativeTo(root, name string) (string, bool) {
	if root == "." {
		return name, true
	}
	rest, isInside := strings.CutPrefix(name+"/", root+"/")
	return path.Clean(rest), isInside
}
