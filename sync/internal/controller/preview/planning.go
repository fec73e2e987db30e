package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/download"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/merge"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const (
	planTimeout = 2 * time.Minute
	// planTries is how often a plan may fail to be made before its status says so.
	planTries      = 4
	maxDescription = 300
)

var errPlanTimeout = fmt.Errorf("it took more than %s", planTimeout)

// planned is the last attempt at a pull request's plan.
type planned struct {
	// plannedFor identifies all that the plan was made from, and is empty without one.
	plannedFor string
	// commit is the head that it speaks of.
	commit string
	// Either of these is set.
	plan    *plan.Plan
	problem string
}

// planning makes the plans of one pass, which share one look at the repository.
type planning struct {
	*pass

	history *git.History
	tip     plumbing.Hash
}

func (p *planning) openHistory(ctx context.Context) (err error) {
	if p.history == nil {
		p.history, err = p.Git.OpenHistory(ctx, p.source)
	}
	return err
}

func (p *planning) close() {
	if p.history != nil {
		p.history.Close()
	}
	p.planner.Downloads = nil
}

func (p *pass) planContext() string {
	return cmp.Or(ptr.Deref(p.preview.Spec.Plan, v1alpha1.PlanSpec{}).Context, "lockstep/"+p.clusterName+"/plan")
}

// updatePlanContext has the verdicts posted again if their name has changed.
func (p *pass) updatePlanContext() {
	for _, pr := range p.pulls {
		if pr.Plan != nil && p.preview.Status.PlanContext != p.planContext() {
			pr.Plan.Posted, pr.mayHavePosted, pr.refused = "", true, refusedPlan{}
		}
	}
	if p.preview.Status.PlanContext != p.planContext() {
		p.queue = mergeQueue{}
	}
	p.preview.Status.PlanContext = p.planContext()
}

func (p *pass) isPlanned(pr *pull) bool {
	return pr.state == open && p.wantsPlan(pr.request) && pr.Commit == pr.request.HeadCommit
}

// markPlanPending notes a pending plan for a new head.
func (p *planning) markPlanPending(ctx context.Context, pr *pull) error {
	if pr.state == unconfirmed || p.isPlanned(pr) && pr.Plan != nil && pr.Plan.Commit == pr.Commit {
		return nil
	}
	if err := p.withdrawPlan(ctx, pr); err != nil {
		return err
	}
	if p.isPlanned(pr) {
		pr.Plan, pr.planned = &v1alpha1.Verdict{Commit: pr.Commit, State: v1alpha1.Pending, Description: "Planning"}, planned{}
	}
	return nil
}

// plan makes the plan anew if anything that it was made from has changed. One that fails or lacks a
// chart is also tried at each listing, as the cluster or the server may have been put right.
func (p *planning) plan(ctx context.Context, pr *pull) error {
	if !p.isPlanned(pr) || pr.Plan == nil || pr.Plan.Commit != pr.Commit {
		return nil
	}
	live, inputs, err := p.live(ctx)
	if err != nil {
		return err
	}
	if inputs != pr.plannedFor || p.justListed && pr.plan != nil && (pr.plan.Fails() || pr.plan.LacksDownloads) {
		// A status that cannot be posted holds up neither the plan nor the comment. The post
		// after the plan tells of the error, and must find out whether this one has arrived.
		if p.postPlan(ctx, pr) != nil {
			pr.mayHavePosted = true
		}
		err = p.replan(ctx, pr, live, inputs)
	}
	return errors.Join(err, p.postPlan(ctx, pr))
}

// outcome takes an error that another try would meet again for the reason why there is no plan.
func (p *planning) outcome(made *plan.Plan, err error) (planned, error) {
	switch conflict, conflicts := errors.AsType[*merge.ConflictError](err); {
	case err == nil:
		return planned{plan: made}, nil
	case conflicts:
		return planned{problem: fmt.Sprintf("it conflicts with %s in %s", p.branch(), strings.Join(conflict.Paths, ", "))}, nil
	case errors.Is(err, errPlanTimeout), errors.Is(err, git.ErrNoMergeBase):
		return planned{problem: err.Error()}, nil
	default:
		return planned{}, err
	}
}

func (p *planning) replan(ctx context.Context, pr *pull, live plan.Live, inputs string) error {
	outcome, err := p.outcome(p.make(ctx, pr.Commit, live))
	switch {
	case err == nil:
		pr.planned = outcome
		pr.plannedFor = inputs
	case pr.Plan.State == v1alpha1.Pending && pr.failures+1 >= planTries:
		pr.planned = planned{problem: err.Error()}
	case pr.plan == nil && pr.failures+1 >= planTries:
		// The verdict from before a restart stays, and the comment must not wait for ever.
		pr.planned = planned{commit: pr.Commit, problem: err.Error()}
		return err
	default:
		return err // The last verdict on this commit stays.
	}
	pr.commit = pr.Commit
	pr.Plan.Set(pr.verdict())
	p.sharePlans()
	return err
}

// sharePlans lets the page show the plans.
func (p *pass) sharePlans() {
	byCommit := map[string]*plan.Plan{}
	for _, pr := range p.pulls {
		if pr.plan != nil {
			byCommit[pr.commit] = pr.plan
		}
	}
	p.Plans.Set(client.ObjectKeyFromObject(p.preview), byCommit)
}

// gateWaits is what a merge would wait for, or "".
func (p *pass) gateWaits(ctx context.Context) string {
	if g, _ := gate.Of(ctx, p.Git.Gates, client.ObjectKeyFromObject(p.source)); g != nil {
		return gate.Describe(g.Spec)
	}
	return ""
}

func (pl planned) verdict() (v1alpha1.State, string) {
	description := "No plan: " + pl.problem
	switch {
	case pl.plan == nil:
	case pl.plan.Fails():
		first := pl.plan.Failure()
		description = fmt.Sprintf("%s. %s: %s", pl.plan.Summary(), cmp.Or(first.Object, first.App), first.Problem)
	case len(pl.plan.Unfollowed) > 0:
		return v1alpha1.Success, oneLine(pl.plan.Summary() + ": " + pl.plan.UnfollowedNames())
	default:
		return v1alpha1.Success, pl.plan.Summary()
	}
	return v1alpha1.Failure, oneLine(description)
}

func oneLine(description string) string {
	return kube.Shorten(strings.Join(strings.Fields(description), " "), maxDescription)
}

// live returns all apps, and what identifies the source's own and the base.
func (p *planning) live(ctx context.Context) (plan.Live, string, error) {
	apps, err := p.AllApps.List(ctx)
	live, versions := plan.Live{Source: snapshot.Git(client.ObjectKeyFromObject(p.source)), Apps: apps}, []string{p.listedFor, p.gateWaits(ctx)}
	for _, a := range apps {
		if p.Tenancy.Uses(a, live.Source) && !a.IsDeleted() {
			versions = append(versions, fmt.Sprint(a.Object.GetUID(), a.Generation()))
		}
	}
	live.Generators = p.Apps.Generators(ctx, apps)
	for _, g := range live.Generators {
		versions = append(versions, fmt.Sprint(g.UID, g.Generation))
	}
	slices.Sort(versions)
	return live, digest(strings.Join(versions, " ")), err
}

func (p *planning) make(ctx context.Context, head string, live plan.Live) (*plan.Plan, error) {
	before, after, err := p.merge(ctx, head)
	if err != nil {
		return nil, err
	}
	var repositories sourcev1.GitRepositoryList
	if err := p.Apps.Reader.List(ctx, &repositories, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	if live.Repositories = repositories.Items; p.planner.Downloads == nil {
		p.planner.Downloads = &download.Downloader{Access: p.ChartAccess, Limits: p.DownloadLimits}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, planTimeout, errPlanTimeout)
	defer cancel()
	made, err := p.planner.Plan(ctx, live, before, after)
	if err == nil {
		made.Waits = p.gateWaits(ctx)
	}
	if err == nil && len(made.Holds) > 0 {
		made.Approved, err = p.history.MergeBrings(ctx, p.tip, plumbing.NewHash(head), decide.Approves)
	}
	return made, cmp.Or(context.Cause(ctx), err)
}

func (p *planning) merge(ctx context.Context, head string) (before, after fs.FS, err error) {
	ctx, cancel := gitrepo.WithTimeout(ctx, p.source)
	defer cancel()
	if err := p.openHistory(ctx); err != nil {
		return nil, nil, err
	}
	if p.tip.IsZero() {
		// The source may be behind, and then the pull request would seem to bring
		// the commits in between.
		if p.tip, err = p.history.Tip(ctx, p.branch()); err != nil {
			return nil, nil, err
		}
	}
	opts, _, err := p.Git.CheckoutOptions(ctx, p.source, gitrepo.Desired(p.source))
	if err != nil {
		return nil, nil, err
	}
	base, merged, err := p.history.Merge(ctx, p.tip, plumbing.NewHash(head), opts)
	if err != nil || p.RemoteBases == nil {
		return base, merged, err
	}
	return p.RemoteBases.WithKnownBases(base), p.RemoteBases.WithKnownBases(merged), nil
}
