package plan

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan/diskcache"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// OfflineDownloads also tell where an artifact comes from.
type OfflineDownloads interface {
	Downloads
	// Origin is the URL of the repository that the artifact names, or empty.
	Origin(context.Context, *sourcev1.OCIRepository) string
}

// Offline follows apps from a folder, with no cluster. It remembers its renders,
// and is for one goroutine.
type Offline struct {
	Kinds app.Kinds
	// Releases is nil to render no chart, and Downloads to fetch nothing.
	Releases  ReleaseKind
	Downloads OfflineDownloads
	// AppOf makes up the app of a folder that has none of its own.
	AppOf func(source snapshot.Source, name, dir string) *app.App
	// Source is the name of the source that the files are, or empty to have it found.
	Source string
	// Remotes are the repository's URLs, as far as its clone knows them.
	Remotes     []string
	Limits      kustomize.Limits
	ChartLimits artifact.Limits
	// Rendering, if set, gives the [Planner.Rendering] of the cluster that applies a folder.
	Rendering func(dir string) func(types.NamespacedName)
	// Renders, if set, keeps renders for later runs.
	Renders *diskcache.Cache

	builds   *sharedBuilds
	planners map[string]*Planner
	scans    []*scan
	roles    map[string]role
	// oldProblems say why apps of any cluster cannot be built without the change.
	oldProblems sets.Set[string]
	// firstBuilds are of each folder as it is, with no app's spec.
	firstBuilds map[string]*kustomize.Cache
	// appliers has the app that applies a folder, if the folder leads to that only through other apps.
	appliers map[string]*app.App
	// uploadedFolders has the folder that each artifact was made from, by its digest.
	uploadedFolders map[string]string
}

// App is a Kustomization or a HelmRelease, and what it renders to.
type App struct {
	Key  app.Key
	Path string
	// Result is nil if there is an error, or it is not rendered.
	Result *kustomize.Result
	Err    error
	// Gaps say what could not be known of it.
	Gaps []string
}

const notRendered = "not rendered: "

func (o *Offline) planner(dir string) *Planner {
	if o.planners == nil {
		o.planners, o.firstBuilds, o.appliers = map[string]*Planner{}, map[string]*kustomize.Cache{}, map[string]*app.App{}
		o.builds = newSharedBuilds(o.Renders)
	}
	if o.planners[dir] == nil {
		o.firstBuilds[dir] = &kustomize.Cache{}
		o.planners[dir] = &Planner{
			Kinds: o.Kinds, Releases: o.Releases, Downloads: o.Downloads, PruneGuard: decide.Strict,
			RenderLimits: o.Limits, ChartLimits: o.ChartLimits, builds: o.builds,
		}
		if o.Rendering != nil {
			o.planners[dir].Rendering = o.Rendering(dir)
		}
	}
	return o.planners[dir]
}

// imagine prepares the planner of a cluster in which one app applies a folder.
func (o *Offline) imagine(ctx context.Context, dir string, before, after fs.FS) (*Planner, Live) {
	p := o.planner(dir)
	first := o.findStart(ctx, dir, after, before)
	p.locator = &locator{Offline: o, first: first, before: foldersOf(before), after: foldersOf(after)}
	return p, Live{Source: first.Source, Apps: []*app.App{first.App}}
}

// Compare is [Planner.Plan] for the cluster that has a folder applied, without dry runs.
func (o *Offline) Compare(ctx context.Context, dir string, before, after fs.FS) (*Plan, error) {
	if o.roles[dir] != 0 && !isFolder(after, dir) {
		delete(o.planners, dir)
		return &Plan{Unfollowed: []Unfollowed{{dir, "the folder is removed; a cluster that still applies it will fail, and keep its objects"}}}, nil
	}
	if isFolder(before, dir) {
		o.outline(ctx, dir, before)
	} else {
		o.outline(ctx, dir, after)
	}
	p, live := o.imagine(ctx, dir, before, after)
	made, err := p.Plan(ctx, live, p.locator.before.at(p.locator.first.root), p.locator.after.at(p.locator.first.root))
	if err == nil && o.roles[dir] == newEntrance {
		delete(o.planners, dir)
		return &Plan{
			Effects:    slices.DeleteFunc(made.Effects, func(e Effect) bool { return e.Problem == "" || o.oldProblems.Has(e.Problem) }),
			Unfollowed: []Unfollowed{{dir, "the folder is new, and leads to the objects of another cluster; name it to see it as a cluster of its own"}},
		}, nil
	} else if err != nil || !isFolder(before, dir) {
		return made, err
	}
	note := func(key app.Key, why string) {
		made.Unfollowed = append(made.Unfollowed, Unfollowed{app.Name(key, live.Source.Namespace), why})
	}
	for _, n := range p.latest.sorted() {
		if was := p.base.nodes[n.Key]; n.result != nil && n.release == nil && (was != nil && was.result == nil || p.base.foreign[n.Key] != nil) {
			note(n.Key, "it is not rendered without the change, so all that it leads to shows as new")
		}
	}
	if a := o.appliers[dir]; a != nil && slices.ContainsFunc(made.Effects, func(e Effect) bool { return e.Object == a.Ref().String() && (e.Diff != "" || e.Action == Delete) }) {
		note(a.Key, "it is the cluster's first app, and is rendered with the spec that it has without the change")
	}
	slices.SortStableFunc(made.Unfollowed, func(a, b Unfollowed) int { return cmp.Compare(a.Name, b.Name) })
	return made, nil
}

// outline renders the apps that a folder leads to, and no chart. If one of them turns out to apply
// that folder, it takes the place of the app that was made up.
func (o *Offline) outline(ctx context.Context, dir string, files fs.FS) (*job, *tree) {
	delete(o.appliers, dir)
	for {
		p, live := o.imagine(ctx, dir, files, files)
		j, first := p.newJob(live), p.locator.first
		p.base = j.grow(ctx, p.locator.before.at(first.root), nil, cmp.Or(p.base, &tree{}))
		p.latest = p.base
		applier := p.base.applierOf(first)
		if applier == nil {
			return j, p.base
		}
		o.appliers[dir] = applier
	}
}

// Render returns the apps that applying a folder leads to, in the order of their names. Each
// release is rendered as for its first install.
func (o *Offline) Render(ctx context.Context, dir string, files fs.FS) ([]App, error) {
	j, t := o.outline(ctx, dir, files)
	j.addReleases(ctx, &tree{}, t)
	return j.latestApps(), context.Cause(ctx)
}

// Skipped says why each app was not rendered that the last work on a folder passed over, or failed
// on with and without the change. A release that the change does not touch needs no render.
func (o *Offline) Skipped(dir string) map[string]string {
	p, skipped := o.planner(dir), map[string]string{}
	if p.latest == nil {
		return skipped
	}
	for _, one := range p.latestApps() {
		switch was := p.base.nodes[one.Key]; {
		case one.Key.Kind != app.DefaultKind:
		case one.Result == nil && one.Err == nil:
			skipped[one.Key.String()] = strings.TrimPrefix(strings.Join(one.Gaps, "; "), notRendered)
		case one.Err != nil && isUntouched(was, p.latest.nodes[one.Key]):
			skipped[one.Key.String()] = "it cannot be built: " + one.Err.Error()
		}
	}
	return skipped
}

func (p *Planner) latestApps() (apps []App) {
	t := p.latest
	for _, n := range t.sorted() {
		one := App{Key: n.Key, Path: n.Path, Result: n.result, Err: n.err, Gaps: gapsOf(n)}
		if errors.Is(n.err, kustomize.ErrRemote) {
			one.Err, one.Gaps = nil, []string{notRendered + n.err.Error()}
		}
		if n.release != nil && n.result != nil {
			one.Result = &kustomize.Result{Objects: slices.Concat(n.release.definitions, n.result.Objects, n.release.hooks)}
		}
		apps = append(apps, one)
		for _, child := range declaredBy(p.Kinds, n.result) {
			if t.nodes[child.Key] == nil {
				apps = append(apps, App{Key: child.Key, Path: child.Path, Gaps: []string{notRendered + t.whyNotFollowed(n, child)}})
			}
		}
	}
	slices.SortStableFunc(apps, func(a, b App) int { return cmp.Compare(a.Key.ObjectKey().String(), b.Key.ObjectKey().String()) })
	return apps
}

func (t *tree) whyNotFollowed(parent *node, child *app.App) string {
	switch {
	case parent.Remote:
		return "it belongs to another cluster"
	case parent.release != nil:
		return "a chart declares it"
	default:
		return t.describeUnread(child.Source)
	}
}

func gapsOf(n *node) (gaps []string) {
	switch {
	case n.Suspended:
		return []string{notRendered + "it is suspended"}
	case n.isUnrendered():
		return []string{notRendered + n.release.unknown}
	case n.release != nil:
		gaps = slices.Clone(n.release.notes)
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
	if len(incomplete) > 0 && n.release != nil {
		gaps = append(gaps, "with a stand-in for a withheld or a random value: "+strings.Join(incomplete, ", "))
	} else if len(incomplete) > 0 {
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
