package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// usualSource is that of a bootstrapped repository.
var usualSource = snapshot.Git(types.NamespacedName{Namespace: "flux-system", Name: "flux-system"})

// Offline follows Kustomizations from a folder, with no cluster. It remembers its renders,
// and is for one goroutine.
type Offline struct {
	Kinds app.Kinds
	// AppOf makes up the app of a folder that has none of its own.
	AppOf func(source snapshot.Source, name, dir string) *app.App
	// Source is the name of the GitRepository that the files are, or empty to have it guessed.
	Source    string
	Limits    kustomize.Limits
	Rendering func(types.NamespacedName)

	planners map[string]*Planner
}

// App is a Kustomization, and what it renders to.
type App struct {
	Key  types.NamespacedName
	Path string
	// Result is nil if there is an error, or it is not rendered.
	Result *kustomize.Result
	Err    error
	// Gaps say what could not be known of it.
	Gaps []string
}

func (o *Offline) planner(dir string) *Planner {
	if o.planners == nil {
		o.planners = map[string]*Planner{}
	}
	if o.planners[dir] == nil {
		o.planners[dir] = &Planner{Kinds: o.Kinds, PruneGuard: decide.Strict, RenderLimits: o.Limits, Rendering: o.Rendering}
	}
	return o.planners[dir]
}

// Compare is [Planner.Plan] for the cluster that has a folder applied, without dry runs.
func (o *Offline) Compare(ctx context.Context, dir string, before, after fs.FS) (*Plan, error) {
	return o.planner(dir).Plan(ctx, o.imagine(ctx, dir, after, before), before, after)
}

func (o *Offline) grow(ctx context.Context, dir string, files fs.FS) *tree {
	p := o.planner(dir)
	p.base = p.newJob(o.imagine(ctx, dir, files)).grow(ctx, files, nil, cmp.Or(p.base, &tree{}))
	p.latest = p.base
	return p.base
}

// Render returns the apps that applying a folder leads to, in the order of their names.
func (o *Offline) Render(ctx context.Context, dir string, files fs.FS) ([]App, error) {
	o.grow(ctx, dir, files)
	return o.planner(dir).latestApps(), context.Cause(ctx)
}

// Skipped says why each app was not rendered that the last work on a folder passed over.
func (o *Offline) Skipped(dir string) map[string]string {
	skipped := map[string]string{}
	for _, one := range o.planner(dir).latestApps() {
		if one.Result == nil && one.Err == nil {
			skipped[one.Key.String()] = strings.Join(one.Gaps, "; ")
		}
	}
	return skipped
}

func (p *Planner) latestApps() (apps []App) {
	t := p.latest
	for _, n := range t.sorted() {
		one := App{Key: n.ObjectKey(), Path: n.Path, Result: n.result, Err: n.err, Gaps: gapsOf(n)}
		if errors.Is(n.err, kustomize.ErrRemote) {
			one.Err, one.Gaps = nil, []string{"not rendered: " + n.err.Error()}
		}
		apps = append(apps, one)
		for _, child := range declaredBy(p.Kinds, n.result) {
			if t.nodes[child.Key] == nil {
				apps = append(apps, App{Key: child.ObjectKey(), Path: child.Path, Gaps: []string{whyNotFollowed(n, child)}})
			}
		}
	}
	slices.SortStableFunc(apps, func(a, b App) int { return cmp.Compare(a.Key.String(), b.Key.String()) })
	return apps
}

func whyNotFollowed(parent *node, child *app.App) string {
	if parent.Remote {
		return "not rendered: it belongs to another cluster"
	}
	if !child.Source.IsGit() || !parent.Source.IsGit() {
		return fmt.Sprintf("not rendered: its source is %s", child.Source)
	}
	return fmt.Sprintf("not rendered: its source is %s, and these files are taken for %s", child.Source, parent.Source)
}

func gapsOf(n *node) (gaps []string) {
	if n.Suspended {
		return []string{"not rendered: it is suspended"}
	}
	if n.invalid != nil {
		gaps = append(gaps, "it would not be applied: "+n.invalid.Error())
	}
	var incomplete []string
	for _, obj := range cmp.Or(n.result, &kustomize.Result{}).Objects {
		if obj.Incomplete {
			incomplete = append(incomplete, obj.GetKind()+"/"+obj.GetName())
		}
	}
	if len(incomplete) > 0 {
		gaps = append(gaps, "still encrypted, or with "+kustomize.StandInPrefix+"... for a variable that is not in Git: "+strings.Join(incomplete, ", "))
	}
	return gaps
}

// declaredBy returns the apps of a render, which may be nil.
func declaredBy(kinds app.Kinds, result *kustomize.Result) (apps []*app.App) {
	for _, obj := range cmp.Or(result, &kustomize.Result{}).Objects {
		if a := kinds.Parse(obj.Unstructured); a != nil {
			apps = append(apps, a)
		}
	}
	return apps
}

// imagine returns a cluster in which one app applies a folder. It goes by the first state of
// the files in which that can be built.
func (o *Offline) imagine(ctx context.Context, dir string, states ...fs.FS) Live {
	source := usualSource
	for _, files := range states {
		result, err := kustomize.Build(ctx, files, dir, kustomize.Options{Limits: o.Limits})
		if err != nil {
			continue
		}
		children := declaredBy(o.Kinds, result)
		source = o.guessSource(files, children, result)
		// A bootstrapped folder has its own app.
		if i := slices.IndexFunc(children, func(a *app.App) bool { return a.Folder() == dir && a.Source == source }); i >= 0 {
			return Live{Source: source, Apps: children[i : i+1]}
		}
		break
	}
	// No real app can have this name.
	return Live{Source: source, Apps: []*app.App{o.AppOf(source, "("+dir+")", dir)}}
}

// guessSource takes the GitRepository whose apps and generators most often find their folder among the files.
func (o *Offline) guessSource(files fs.FS, apps []*app.App, result *kustomize.Result) snapshot.Source {
	best, votes := usualSource, map[snapshot.Source]int{}
	best.Name = cmp.Or(o.Source, best.Name)
	vote := func(source snapshot.Source, folder string) {
		_, err := fs.Stat(files, folder)
		// Any repository has a top folder.
		fits := source.Name == o.Source || o.Source == "" && err == nil && (folder != "." || len(apps) == 1)
		if !fits || !source.IsGit() {
			return
		}
		if votes[source]++; votes[source] > votes[best] {
			best = source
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
	return best
}
