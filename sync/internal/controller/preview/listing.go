package preview

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// list asks the forge for the pull requests, if it is time. A new commit on the
// source is reason enough, since it is probably a merge. So is a webhook for it.
func (p *pass) list(ctx context.Context, requestedAt string) *kube.Failure {
	snap, _ := p.Snapshots.Current(p.source)
	if reason := fmt.Sprint(p.preview.Generation, requestedAt, snap.Revision); reason != p.listedFor {
		p.listedFor, p.listAt = reason, time.Time{}
	}
	if requested, _ := meta.ReconcileAnnotationValue(p.source.Annotations); requested != p.sourceRequestedAt {
		p.sourceRequestedAt, p.listAt = requested, time.Time{}
	}
	defer func() { p.wakeBy(p.listAt) }()
	if time.Now().Before(p.listAt) {
		return p.failure
	}

	listed, err := p.requests.OpenPullRequests(ctx)
	if err != nil {
		p.listing = forge.Backoff(p.listing, time.Now(), err)
		p.listAt, p.failure = p.listing.At, &kube.Failure{Reason: provider.ForgeFailedReason, Err: err}
		return p.failure
	}
	p.listAt, p.listing, p.failure, p.justListed = time.Now().Add(p.preview.Spec.Interval.Duration), kube.Backoff{}, nil, true
	for _, pr := range p.pulls {
		pr.state = unconfirmed
	}
	for _, request := range listed {
		if p.pulls[request.Number] == nil && p.wants(request) {
			p.pulls[request.Number] = &pull{PullRequest: v1alpha1.PullRequest{Number: request.Number}}
		}
		if pr := p.pulls[request.Number]; pr != nil {
			pr.state, pr.request = open, request
		}
	}
	return nil
}

// admit finds out whether a pull request is still open, and which of its commits may be
// used.
func (p *pass) admit(ctx context.Context, pr *pull) error {
	if pr.state == unconfirmed {
		switch request, err := p.requests.PullRequest(ctx, pr.Number); {
		case errors.Is(err, forge.ErrNotFound):
			pr.state = missing
		case err != nil:
			return err
		case request.Open:
			pr.state, pr.request = open, request
		default:
			pr.state, pr.request = closed, request
		}
	}
	switch {
	case pr.state != open || !p.wants(pr.request) || pr.Commit == pr.request.HeadCommit:
	case !pr.request.Fork:
		pr.Commit = pr.request.HeadCommit
	case p.justListed || pr.failures > 0:
		return p.seekApproval(ctx, pr)
	}
	return nil
}
