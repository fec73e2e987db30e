package plan

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// A candidate is a folder with a file that declares Kustomizations.
type candidate struct {
	dir, file string
	// isBootstrapped is set if one of those applies that file.
	isBootstrapped bool
}

// Entrances returns the folders from which all of a repository's Kustomizations are reached:
// as a rule, one for each cluster.
func (o *Offline) Entrances(ctx context.Context, files fs.FS) ([]string, error) {
	candidates, err := o.findCandidates(files)
	if err != nil {
		return nil, err
	}
	trees := map[string]*tree{}
	reached := func(c candidate) bool {
		for dir, t := range trees {
			if dir != c.dir && t.reads(c.file) {
				return true
			}
		}
		return false
	}
	var entrances []candidate
	for _, c := range candidates {
		if trees[c.dir] == nil && (c.isBootstrapped || !reached(c)) {
			trees[c.dir] = o.grow(ctx, c.dir, files)
			entrances = append(entrances, c)
		}
	}
	// One may turn out to be reached from a later one.
	for _, c := range entrances {
		if !c.isBootstrapped && reached(c) {
			delete(trees, c.dir)
		}
	}
	return slices.Sorted(maps.Keys(trees)), context.Cause(ctx)
}

func (t *tree) reads(file string) bool {
	return t.artifacts.copier.HasCopied(file) ||
		slices.ContainsFunc(t.sorted(), func(n *node) bool { return n.Source.IsGit() && n.renders.Inputs().Concern(file) })
}

// findCandidates puts first those that are likeliest to reach the others.
func (o *Offline) findCandidates(files fs.FS) (candidates []candidate, err error) {
	users := overlays{}
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !isYAML(name) {
			return err
		}
		raw, err := fs.ReadFile(files, name)
		users.note(name, raw)
		for _, a := range appsIn(o.Kinds, raw) {
			c := candidate{dir: path.Dir(name), file: name}
			if own := a.Folder(); a.Source.IsGit() && own != "." && strings.HasPrefix(name, own+"/") {
				c.dir, c.isBootstrapped = own, true
			}
			candidates = append(candidates, c)
		}
		return err
	})
	candidates = users.climb(candidates)
	rank := func(c candidate) int {
		if c.isBootstrapped {
			return 0
		}
		return 1 + strings.Count(c.file, "/")
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(rank(a), rank(b)) })
	return candidates, err
}

// overlays has, for a file or a folder, the kustomization files that list it.
type overlays map[string][]string

func (o overlays) note(name string, raw []byte) {
	var listed struct{ Resources, Bases, Components []string }
	text, err := files.Text(raw)
	if !strings.HasPrefix(path.Base(name), "kustomization.") || err != nil || yaml.Unmarshal([]byte(text), &listed) != nil {
		return
	}
	for _, entry := range slices.Concat(listed.Resources, listed.Bases, listed.Components) {
		used := path.Join(path.Dir(name), entry)
		o[used] = append(o[used], name)
	}
}

// climb puts the outermost overlays in the place of what they are built on.
func (o overlays) climb(pending []candidate) (outermost []candidate) {
	for visited := sets.New[candidate](); len(pending) > 0; pending = pending[1:] {
		c := pending[0]
		if visited.Has(c) {
			continue
		}
		visited.Insert(c)
		above := slices.Concat(o[c.file], o[c.dir])
		if c.isBootstrapped || len(above) == 0 {
			outermost = append(outermost, c)
			continue
		}
		for _, name := range above {
			pending = append(pending, candidate{dir: path.Dir(name), file: name})
		}
	}
	return outermost
}

func isYAML(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

// appsIn reads a file as it is written. One that is no YAML, as a chart's template is, has none.
func appsIn(kinds app.Kinds, raw []byte) (apps []*app.App) {
	text, err := files.Text(raw)
	isNamed := func(kind app.Kind) bool {
		return strings.Contains(text, kind.GroupVersionKind().GroupVersion().String())
	}
	if err != nil || !slices.ContainsFunc(kinds, isNamed) {
		return nil
	}
	objects, _ := ssautils.ReadObjects(strings.NewReader(text))
	for _, obj := range objects {
		// A patch has no source.
		if a := kinds.Parse(obj); a != nil && a.Source.Kind != "" {
			apps = append(apps, a)
		}
	}
	return apps
}
