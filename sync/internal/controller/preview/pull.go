package preview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/preview/environment"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const (
	maxMessage = 1000
	// finalCommentTries is how often the comment of a closed pull request is tried. It
	// may be locked.
	finalCommentTries = 10
)

// pullState is what the forge last said of a pull request.
type pullState int

const (
	// unconfirmed is one that the listing lacks, and that could not be read.
	unconfirmed pullState = iota
	open
	closed
	// missing is one that the forge denies having. That may be an error too.
	missing
)

// A pull is one pull request: its entry in the status, and what is known besides.
type pull struct {
	v1alpha1.PullRequest

	state   pullState
	request forge.PullRequest

	planned
	refused refusedPlan
	// deployed identifies what the environment was last built for.
	deployed   string
	generation int64 // Of the environment's Kustomization.
	// isolated identifies what it was last isolated for.
	isolated string
	// pendingSince is when it began to wait for what confines it to come into force.
	pendingSince time.Time
	// trustedSubmodules is the last commit that was found to have no others.
	trustedSubmodules string
	// checked is the commit whose required checks were last read, and awaitedChecks
	// says what they lacked.
	checked, awaitedChecks string

	// mayHavePosted is set while a post may have landed without the status saying so.
	mayHavePosted bool
	failures      int
	retry         kube.Backoff
}

func (pr *pull) recordResult(err error) {
	if pr.mayHavePosted = err != nil; err == nil {
		pr.Error, pr.failures, pr.retry = "", 0, kube.Backoff{}
		if pr.refused.err != nil {
			pr.Error = pr.refused.err.Error()
		}
		return
	}
	pr.Error = kube.Shorten(strings.ReplaceAll(err.Error(), "\n", "; "), maxMessage)
	pr.failures++
	pr.retry = forge.Backoff(pr.retry, time.Now(), err)
}

func (p *pass) sorted() []*pull {
	return slices.SortedFunc(maps.Values(p.pulls), func(a, b *pull) int { return cmp.Compare(a.Number, b.Number) })
}

// loadState fills a new previewState from the status. A Preview that was restored without
// one finds its environments by their labels.
func (p *pass) loadState(ctx context.Context) error {
	if p.listedFor != "" || len(p.pulls) > 0 {
		return nil
	}
	apps, err := p.Apps.List(ctx, client.InNamespace(p.preview.Namespace))
	if err != nil {
		return err
	}
	for _, a := range apps {
		if preview, number, ok := environment.Of(a.Object); ok && preview == client.ObjectKeyFromObject(p.preview) {
			found := &v1alpha1.Environment{Phase: v1alpha1.Deploying, Namespace: environment.Name(p.preview, number), DeployedAt: a.Object.GetCreationTimestamp()}
			p.pulls[number] = &pull{PullRequest: v1alpha1.PullRequest{Number: number, Environment: found}, mayHavePosted: true}
		}
	}
	for _, stored := range p.preview.Status.PullRequests {
		p.pulls[stored.Number] = &pull{PullRequest: *stored.DeepCopy(), mayHavePosted: true}
	}
	return nil
}

func (p *pass) save(ctx context.Context) error {
	p.preview.Status.PullRequests = nil
	for _, pr := range p.sorted() {
		p.preview.Status.PullRequests = append(p.preview.Status.PullRequests, *pr.DeepCopy())
	}
	return p.workingCopy.Save(ctx)
}

func (p *pass) isAllowed(request forge.PullRequest) bool {
	return request.Open && (!request.Fork || p.preview.Spec.AllowForks) && p.preview.DeletionTimestamp.IsZero()
}

func (p *pass) wantsPlan(request forge.PullRequest) bool {
	return p.isAllowed(request) && p.preview.Spec.Plan != nil && request.BaseBranch == p.branch()
}

func (p *pass) wantsEnvironment(request forge.PullRequest) bool {
	if !p.isAllowed(request) || p.preview.Spec.Environment == nil {
		return false
	}
	filter := p.preview.Spec.Environment.Filter
	return request.BaseBranch == cmp.Or(filter.BaseBranch, p.branch(), request.BaseBranch) && (filter.Drafts || !request.Draft) &&
		!slices.ContainsFunc(filter.Labels, func(label string) bool { return !slices.Contains(request.Labels, label) })
}

func (p *pass) wants(request forge.PullRequest) bool {
	return p.wantsPlan(request) || p.wantsEnvironment(request)
}

// isDone reports whether nothing is left to do or to remember of a pull request.
func (p *pass) isDone(pr *pull) bool {
	switch {
	case pr.state == unconfirmed, pr.hasNamespace(), pr.state == open && p.wants(pr.request):
		return false
	default:
		return pr.failures == 0 || pr.failures >= finalCommentTries
	}
}
