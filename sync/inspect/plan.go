package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/helmrelease"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/local"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/merge"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// PlanOptions add what a plan needs to know of the Lockstep that runs.
type PlanOptions struct {
	Options
	// Namespace limits the search for the source. Empty is all. A user with rights only there
	// gets a plan of what is in it.
	Namespace string
	// DefaultServiceAccount and PruneGuard are the flags of `lockstep run`.
	DefaultServiceAccount, PruneGuard string
	// These are as in the options of package sync.
	OwnNamespace             string
	OwnDefinitions, Replaces []string
	CheckKind                crd.KindCheck
	// BesideHelmController is set if that has the releases. Their charts are not rendered then.
	BesideHelmController bool
}

// Plan says what the cluster would do if the work tree around a folder were committed, and
// merged into the revision that its source has. Its dry runs are made with the config's rights.
func Plan(ctx context.Context, config *rest.Config, api client.Reader, dir string, opts PlanOptions) (_ Changes, err error) {
	repository, err := local.Open(ctx, dir)
	if err != nil {
		return Changes{}, err
	}
	defer func() { err = errors.Join(err, repository.Close()) }()
	live, err := opts.survey(ctx, api)
	if err != nil {
		return Changes{}, err
	}
	source, tip, err := opts.findSource(live.Repositories, repository)
	if err != nil {
		return Changes{}, err
	}
	before, after, err := merged(ctx, repository, source, tip)
	if err != nil {
		return Changes{}, err
	}
	made, err := opts.plan(ctx, config, api, live.of(source), before, after)
	if err != nil {
		return Changes{}, err
	}
	made.Approved = span{base: tip}.approves(ctx, repository)
	if g, _ := GateOf(ctx, api, client.ObjectKeyFromObject(source)); g != nil {
		made.Waits = gate.Describe(g.Spec)
	}
	return changesOf(client.ObjectKeyFromObject(source).String(), made), nil
}

func (o PlanOptions) survey(ctx context.Context, api client.Reader) (survey, error) {
	lister := app.Lister{Reader: api, Kinds: kinds, Following: app.FollowAsStored}
	if o.BesideHelmController {
		lister.Kinds = kindsBesideHelm
	}
	return surveyCluster(ctx, lister, o.Namespace)
}

func (s survey) of(source *sourcev1.GitRepository) survey {
	s.Source = snapshot.Git(client.ObjectKeyFromObject(source))
	return s
}

func (o PlanOptions) plan(ctx context.Context, config *rest.Config, api client.Reader, live survey, before, after fs.FS) (*plan.Plan, error) {
	o.CheckKind = live.checkKind(o.CheckKind)
	planner, err := o.planner(config, api)
	if err != nil {
		return nil, err
	}
	unseen := live.detachFromUnseen()
	made, err := planner.Plan(ctx, live.Live, before, after)
	if err == nil {
		made.Unseen = append(made.Unseen, unseen...)
	}
	return made, err
}

func (o PlanOptions) planner(config *rest.Config, api client.Reader) (*plan.Planner, error) {
	guard, guardErr := decide.ParseGuard(o.PruneGuard)
	httpClient, err := rest.HTTPClientFor(config)
	if err := cmp.Or(guardErr, err); err != nil {
		return nil, err
	}
	target, err := cluster.New(config, httpClient)
	downloader := o.Downloads.downloader()
	planner := &plan.Planner{
		Releases: helmrelease.Planned{}, Downloads: downloader, ChartLimits: downloader.Limits.Chart,
		Tenancy: app.Tenancy{DefaultServiceAccount: o.DefaultServiceAccount}, Cluster: target, API: api,
		Kinds: planKinds, Apply: apply.Settings{CheckKind: o.CheckKind, Protection: &apply.Protection{Namespace: o.OwnNamespace, Definitions: o.OwnDefinitions, Replaced: o.Replaces}},
		PruneGuard: guard, RenderLimits: o.Limits, RemoteBases: true, Rendering: o.rendering(""),
	}
	if o.BesideHelmController {
		planner.Kinds, planner.Releases = kindsBesideHelm, nil
	}
	return planner, err
}

// findSource knows a source by its commit, which is surer than by its URL.
func (o PlanOptions) findSource(sources []sourcev1.GitRepository, repository *local.Repository) (source *sourcev1.GitRepository, tip string, _ error) {
	var names []string
	for i, candidate := range sources {
		// A preview environment's source is pinned.
		if candidate.Status.Artifact == nil || candidate.Name != o.Source && (o.Source != "" || gitrepo.Ref(&candidate).Commit != "") {
			continue
		}
		if revision, err := git.ParseRevision(candidate.Status.Artifact.Revision); err == nil && repository.Has(revision.Commit) {
			source, tip, names = &sources[i], revision.Commit.String(), append(names, client.ObjectKeyFromObject(&candidate).String())
		}
	}
	switch len(names) {
	case 0:
		return nil, "", errors.New("this clone has the commit of no such GitRepository; run `git fetch`, and check the cluster with `lockstep status`")
	case 1:
		return source, tip, nil
	default:
		return nil, "", fmt.Errorf("%s all follow this repository; choose one with --source and --namespace", strings.Join(names, ", "))
	}
}

// merged returns the source's files at its commit, and with the work tree merged in.
func merged(ctx context.Context, repository *local.Repository, source *sourcev1.GitRepository, tip string) (before, after fs.FS, err error) {
	selection := gitrepo.Desired(source)
	if selection.Submodules || len(selection.Include) > 0 {
		return nil, nil, fmt.Errorf("%s has submodules or includes, which only a pull request's plan can follow", source.Name)
	}
	parted, err := repository.MergeBase(ctx, tip, "HEAD")
	var roots [3]plumbing.Hash
	for i, revision := range []string{parted, tip, ""} {
		if err == nil {
			roots[i], err = rootAt(ctx, repository, revision)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	result, err := merge.Trees(repository, roots[0], roots[1], roots[2])
	if err != nil {
		return nil, nil, fmt.Errorf("merging the work tree into %s: %w", source.Status.Artifact.Revision, err)
	}
	checkout := git.CheckoutOptions{Ignore: ptr.Deref(selection.Ignore, ""), Sparse: selection.Sparse}
	before, beforeErr := checkout.Apply(repository, roots[1])
	after, err = checkout.Apply(result, result.Root)
	return before, after, cmp.Or(beforeErr, err)
}
