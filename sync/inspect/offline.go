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
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/local"
)

// Options say how to render.
type Options struct {
	// Source is the name of the GitRepository that the files are. If it is empty, it is guessed.
	Source string
	Limits kustomize.Limits
	// Progress, if set, hears of each app as its turn comes.
	Progress func(app types.NamespacedName)
}

func (o Options) offline() *plan.Offline {
	return &plan.Offline{Kinds: planKinds, AppOf: kustomization.OfFolder, Source: o.Source, Limits: o.Limits, Rendering: o.Progress}
}

// App is a Flux Kustomization, and what it renders to.
type App struct {
	Namespace string                       `json:"namespace"`
	Name      string                       `json:"name"`
	Path      string                       `json:"path"`
	Objects   []*unstructured.Unstructured `json:"objects"`
	// Error is why its build fails.
	Error string `json:"error,omitempty"`
	// Notes say what could not be known without the cluster, and what is probably a slip.
	Notes []string `json:"notes,omitempty"`
}

// Build renders a folder, and every Flux Kustomization of the same files that it leads to.
// Unless the folder has a Kustomization of its own, its app is named after it, in brackets.
func Build(ctx context.Context, files fs.FS, dir string, opts Options) ([]App, error) {
	rendered, err := opts.offline().Render(ctx, dir, files)
	apps := make([]App, len(rendered))
	for i, one := range rendered {
		result := cmp.Or(one.Result, &kustomize.Result{})
		apps[i] = App{
			Namespace: one.Key.Namespace, Name: one.Key.Name, Path: one.Path,
			Objects: []*unstructured.Unstructured{}, Notes: slices.Concat(one.Gaps, result.Warnings, UnknownFields(result.Objects)),
		}
		for _, obj := range result.Objects {
			apps[i].Objects = append(apps[i].Objects, obj.Unstructured)
		}
		if one.Err != nil {
			apps[i].Error = one.Err.Error()
		}
	}
	return apps, err
}

// Diff compares two revisions of the repository around a folder, or the current one. They are
// written as for `git diff`: BASE..HEAD, BASE...HEAD, or BASE for the work tree. If dir is
// empty, there is a result for each cluster that the repository seems to have.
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
	offline, dirs := opts.offline(), []string{repository.Dir}
	if dir == "" {
		if dirs, err = entrances(ctx, offline, after, before); err != nil {
			return nil, err
		}
	}
	for _, dir := range dirs {
		made, err := offline.Compare(ctx, dir, before, after)
		if err != nil {
			return nil, err
		}
		made.Approved = span.approves(ctx, repository)
		for _, submodule := range submodules {
			made.Unfollowed = append(made.Unfollowed, plan.Unfollowed{Name: submodule, Why: "it is a submodule, whose files are not read"})
		}
		changes := changesOf(dir, made)
		changes.Skipped = offline.Skipped(dir)
		all = append(all, changes)
	}
	return all, nil
}

func entrances(ctx context.Context, offline *plan.Offline, states ...fs.FS) ([]string, error) {
	dirs := sets.New[string]()
	for _, files := range states {
		found, err := offline.Entrances(ctx, files)
		if err != nil {
			return nil, err
		}
		dirs.Insert(found...)
	}
	if len(dirs) == 0 {
		return nil, errors.New("the repository has no Flux Kustomization; name the folder that the cluster applies")
	}
	return sets.List(dirs), nil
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
