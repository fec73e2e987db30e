package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
)

// usualSource is that of a bootstrapped repository.
var usualSource = types.NamespacedName{Namespace: "flux-system", Name: "flux-system"}

// Offline follows Kustomizations from a folder, with no cluster. It remembers its renders,
// and is for one goroutine.
type Offline struct {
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
		o.planners[dir] = &Planner{PruneGuard: prune.On, RenderLimits: o.Limits, Rendering: o.Rendering}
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
		one := App{Key: n.key(), Path: n.ks.Spec.Path, Result: n.result, Err: n.err, Gaps: gapsOf(n)}
		if errors.Is(n.err, kustomize.ErrRemote) {
			one.Err, one.Gaps = nil, []string{"not rendered: " + n.err.Error()}
		}
		apps = append(apps, one)
		for _, child := range declaredBy(n.result) {
			if key := client.ObjectKeyFromObject(child); t.nodes[key] == nil {
				apps = append(apps, App{Key: key, Path: child.Spec.Path, Gaps: []string{whyNotFollowed(n, child)}})
			}
		}
	}
	slices.SortStableFunc(apps, func(a, b App) int { return cmp.Compare(a.Key.String(), b.Key.String()) })
	return apps
}

func whyNotFollowed(parent *node, child *kustomizev1.Kustomization) string {
	if parent.isRemote() {
		return "not rendered: it belongs to another cluster"
	}
	return fmt.Sprintf("not rendered: its source is %s, and these files are taken for %s", app.Source(child), app.Source(parent.ks))
}

func gapsOf(n *node) (gaps []string) {
	if n.ks.Spec.Suspend {
		return []string{"not rendered: it is suspended"}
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

// declaredBy returns the Kustomizations of a render, which may be nil.
func declaredBy(result *kustomize.Result) (apps []*kustomizev1.Kustomization) {
	for _, obj := range cmp.Or(result, &kustomize.Result{}).Objects {
		if ks := asApp(obj.Unstructured); ks != nil {
			apps = append(apps, ks)
		}
	}
	return apps
}

// asApp returns nil for another kind, and for what is no valid Kustomization.
func asApp(obj *unstructured.Unstructured) *kustomizev1.Kustomization {
	var ks kustomizev1.Kustomization
	if obj.GroupVersionKind().GroupKind() != app.Kind || runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &ks) != nil {
		return nil
	}
	return &ks
}

// imagine returns a cluster in which one app applies a folder. It goes by the first state of
// the files in which that can be built.
func (o *Offline) imagine(ctx context.Context, dir string, states ...fs.FS) Live {
	root := &kustomizev1.Kustomization{Spec: kustomizev1.KustomizationSpec{Path: dir, Prune: true}}
	source := usualSource
	for _, files := range states {
		result, err := kustomize.Build(ctx, files, dir, kustomize.Options{Limits: o.Limits})
		if err != nil {
			continue
		}
		children := declaredBy(result)
		source = o.guessSource(files, children)
		// A bootstrapped folder has its own Kustomization.
		if i := slices.IndexFunc(children, func(ks *kustomizev1.Kustomization) bool { return app.Folder(ks) == dir && app.Uses(ks, source) }); i >= 0 {
			root = children[i]
		}
		break
	}
	if root.Name == "" {
		// No real app can have this name.
		root.Namespace, root.Name = source.Namespace, "("+dir+")"
		root.Spec.SourceRef = kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: source.Name}
	}
	return Live{Source: source, Own: []*kustomizev1.Kustomization{root}}
}

// guessSource takes the GitRepository whose apps most often find their folder among the files.
func (o *Offline) guessSource(files fs.FS, apps []*kustomizev1.Kustomization) types.NamespacedName {
	best, votes := types.NamespacedName{Namespace: usualSource.Namespace, Name: cmp.Or(o.Source, usualSource.Name)}, map[types.NamespacedName]int{}
	for _, ks := range apps {
		source := app.Source(ks)
		_, err := fs.Stat(files, app.Folder(ks))
		// Any repository has a top folder.
		fits := source.Name == o.Source || o.Source == "" && err == nil && (app.Folder(ks) != "." || len(apps) == 1)
		if !fits || !source.IsGit() {
			continue
		}
		if votes[source.NamespacedName]++; votes[source.NamespacedName] > votes[best] {
			best = source.NamespacedName
		}
	}
	return best
}
