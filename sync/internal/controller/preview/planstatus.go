package preview

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/web/page"
)

// refusedPlan is a plan's status that the forge has refused for good, as GitLab does for a
// fork's commit that has no pipeline in the project. That is no failure of the pull request,
// and is tried again ever more rarely, in case it gets a pipeline.
type refusedPlan struct {
	verdict v1alpha1.Verdict
	err     error
	retry   kube.Backoff
}

func (p *pass) planHeading(number int) forge.Status {
	return forge.Status{Context: p.planContext(), URL: page.Link(p.PageURL, page.PullRequestPath(client.ObjectKeyFromObject(p.preview), number)), Target: forge.Target{PullRequest: number}}
}

func (p *pass) postPlan(ctx context.Context, pr *pull) error {
	if pr.Plan == nil || pr.Plan.Posted == pr.Plan.State {
		return nil
	}
	if pr.refused.verdict != *pr.Plan {
		pr.refused = refusedPlan{}
	} else if !pr.refused.retry.Due(time.Now()) {
		return nil
	}
	err := forge.PostVerdict(ctx, p.repository, p.planHeading(pr.Number), pr.Plan, pr.mayHavePosted)
	if refusal, ok := errors.AsType[*forge.RefusedError](err); ok && refusal.ForGood {
		pr.refused = refusedPlan{*pr.Plan, err, pr.refused.retry.Next(time.Now(), kube.FirstRetry, time.Hour)}
		return nil
	}
	pr.refused = refusedPlan{}
	return err
}

// withdrawPlan leaves no status pending on a commit that will get no plan. If the forge does
// not take that, the next head's plan waits for a few tries at most.
func (p *pass) withdrawPlan(ctx context.Context, pr *pull) error {
	if pr.Plan != nil && pr.Plan.State == v1alpha1.Pending {
		pr.Plan.Set(v1alpha1.Failure, "No plan: the pull request moved on")
	}
	err := p.postPlan(ctx, pr)
	_, refused := errors.AsType[*forge.RefusedError](err)
	if err != nil && !refused && (!p.isPlanned(pr) || pr.failures+1 < planTries) {
		return err
	}
	pr.Plan, pr.refused = nil, refusedPlan{}
	return nil
}
