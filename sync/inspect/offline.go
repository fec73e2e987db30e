package inspect

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/helmrelease"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan/diskcache"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/local"
)

// renderCacheSize fits about 4,000 apps of 20 objects.
const renderCacheSize = 128 << 20

// Options say how to render.
type Options struct {
	// Source is the name of the GitRepository or OCIRepository that the files are. If it is
	// empty, it is found.
	Source string
	Limits kustomize.Limits
	// Downloads say how charts and OCI artifacts are fetched.
	Downloads Downloads
	// RenderCache is a folder of the user's own, in which [Diff] keeps renders for later runs. If
	// it is empty, none are kept.
	RenderCache string
	// Clone is the top folder of the Git work tree that [Build] is given, if it is one. The whole
	// of it is then searched for its clusters, and its remotes tell its own sources from others.
	Clone string
	// Progress, if set, hears of each app as its turn comes.
	Progress func(Step)
}

// A Step is the render of one app. Cluster is the folder that leads to it, and is empty in the plan
// for a real cluster.
type Step struct {
	Cluster string
	App     types.NamespacedName
}

// rendering is what a planner tells of its progress in a cluster.
func (o Options) rendering(cluster string) func(types.NamespacedName) {
	if o.Progress == nil {
		return nil
	}
	return func(app types.NamespacedName) { o.Progress(Step{cluster, app}) }
}

func (o Options) offline(ctx context.Context, clone string, states ...fs.FS) *plan.Offline {
	downloader := o.Downloads.downloader()
	offline := &plan.Offline{
		Kinds: planKinds, Releases: helmrelease.Planned{}, Downloads: downloader, AppOf: kustomization.OfFolder,
		Source: o.Source, Limits: o.Limits, ChartLimits: downloader.Limits.Chart, Rendering: o.rendering,
	}
	if clone != "" {
		offline.Remotes = local.Remotes(ctx, clone)
		offline.Scan(states...)
	}
	return offline
}

// clusters returns a folder, or those that the repository's clusters seem to apply if that is empty.
func clusters(ctx context.Context, offline *plan.Offline, dir string) ([]string, error) {
	if dir != "" {
		return []string{dir}, nil
	}
	dirs, err := offline.Clusters(ctx)
	if err == nil && len(dirs) == 0 {
		err = errors.New("the repository has no Flux Kustomization; name the folder that the cluster applies")
	}
	return dirs, err
}

// App is a Flux Kustomization or a HelmRelease, and what it renders to.
type App struct {
	// Cluster is the folder that leads to it.
	Cluster   string `json:"cluster"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Path      string `json:"path"`
	// Objects include a chart's CRDs and hooks.
	Objects []*unstructured.Unstructured `json:"objects"`
	// Error is why its build fails.
	Error string `json:"error,omitempty"`
	// Notes say what could not be known without the cluster, and what is probably a slip.
	Notes []string `json:"notes,omitempty"`
}

// Build renders a folder, and every Flux Kustomization and HelmRelease that it leads to. Unless the
// folder has a Kustomization of its own, its app is named after it, in brackets. If dir is empty,
// it renders each cluster that [Options.Clone] seems to have.
func Build(ctx context.Context, files fs.FS, dir string, opts Options) (apps []App, _ error) {
	offline := opts.offline(ctx, opts.Clone, files)
	dirs, err := clusters(ctx, offline, dir)
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		rendered, err := offline.Render(ctx, dir, files)
		if err != nil {
			return nil, err
		}
		for _, one := range rendered {
			apps = append(apps, appOf(dir, one))
		}
	}
	return apps, nil
}

func appOf(cluster string, rendered plan.App) App {
	result := cmp.Or(rendered.Result, &kustomize.Result{})
	a := App{
		Cluster: cluster, Kind: rendered.Key.Kind, Namespace: rendered.Key.Namespace, Name: rendered.Key.Name, Path: rendered.Path,
		Objects: []*unstructured.Unstructured{}, Notes: slices.Concat(rendered.Gaps, result.Warnings, UnknownFields(result.Objects)),
	}
	for _, obj := range result.Objects {
		a.Objects = append(a.Objects, obj.Unstructured)
	}
	if rendered.Err != nil {
		a.Error = rendered.Err.Error()
	}
	return a
}

// Diff compares two revisions of the repository around a folder, or the current one. They are
// written as for `git diff`: BASE..HEAD, BASE...HEAD, or BASE for the work tree. If dir is
// empty, there is a result for each cluster that the repository seems to have, and one for each
// changed folder whose Kustomizations no cluster applies.
func Diff(ctx context.Context, revisions, dir string, opts Options) (all []Changes, err error) {
	repository, err := local.Open(ctx, cmp.Or(dir, "."))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, repository.Close()) }()
	span, err := parseSpan(ctx, repository, revisions)
	if err != nil {
		return nil, err
	}
	before, after, submodules, err := span.open(ctx, repository)
	if err != nil {
		return nil, err
	}
	offline := opts.offline(ctx, cmp.Or(dir, "."), after, before)
	offline.Renders = diskcache.Open(opts.RenderCache, renderCacheSize)
	defer offline.Renders.Trim()
	if dir != "" {
		dir = repository.Dir
	}
	dirs, err := clusters(ctx, offline, dir)
	if err != nil {
		return nil, err
	}
	isApproved := span.approves(ctx, repository)
	for _, dir := range dirs {
		made, err := offline.Compare(ctx, dir, before, after)
		if err != nil {
			return nil, err
		}
		made.Approved = isApproved
		for _, submodule := range submodules {
			made.Unfollowed = append(made.Unfollowed, plan.Unfollowed{Name: submodule, Why: "it is a submodule, whose files are not read"})
		}
		changes := changesOf(dir, made)
		changes.Skipped = offline.Skipped(dir)
		all = append(all, changes)
	}
	for _, dir := range offline.Unapplied(before, after) {
		all = append(all, Changes{Subject: dir, Summary: "Changed, but no cluster that was found applies it", Objects: []Change{}, Unapplied: true})
	}
	return all, nil
}

// A span is two revisions. An empty head is the work tree.
type span struct{ base, head string }

func parseSpan(ctx context.Context, repository *local.Repository, text string) (span, error) {
	if base, head, ok := strings.Cut(text, "..."); ok {
		parted, err := repository.MergeBase(ctx, cmp.Or(base, "HEAD"), cmp.Or(head, "HEAD"))
		return span{parted, cmp.Or(head, "HEAD")}, err
	}
	base, head, ok := strings.Cut(text, "..")
	if ok {
		head = cmp.Or(head, "HEAD")
	}
	return span{cmp.Or(base, "HEAD"), head}, nil
}

// approves reports whether one of the commits is known to have the prune guard's trailer.
func (s span) approves(ctx context.Context, repository *local.Repository) bool {
	messages, err := repository.Messages(ctx, s.base, cmp.Or(s.head, "HEAD"))
	return err == nil && decide.Approves(messages)
}

func rootAt(ctx context.Context, repository *local.Repository, revision string) (plumbing.Hash, error) {
	if revision == "" {
		return repository.WorkTree(ctx)
	}
	return repository.Root(ctx, revision)
}

// open returns the files of both revisions, and the submodules that differ, which those leave out.
func (s span) open(ctx context.Context, repository *local.Repository) (before, after fs.FS, submodules []string, _ error) {
	base, baseErr := rootAt(ctx, repository, s.base)
	head, headErr := rootAt(ctx, repository, s.head)
	if err := cmp.Or(baseErr, headErr); err != nil {
		return nil, nil, nil, err
	}
	before, baseErr = git.CheckoutOptions{}.Apply(repository, base)
	after, headErr = git.CheckoutOptions{}.Apply(repository, head)
	submodules, err := changedSubmodules(repository, ".", [2]plumbing.Hash{base, head})
	return before, after, submodules, cmp.Or(baseErr, headErr, err)
}

// UnknownFields has a line for each object of a built-in kind that would be refused for fields
// which the kind does not have. It names the file, the object and the fields, and no value.
func UnknownFields(objects []kustomize.Object) []string { return apply.DescribeUnknownFields(objects) }
