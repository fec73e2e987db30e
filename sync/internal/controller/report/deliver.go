package report

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/web/page"
)

// reportState is kept in memory from one pass over a Report to the next.
type reportState struct {
	followState
	artifacts recentArtifacts
	// culprits has what the cause of each failing app speaks of.
	culprits map[string]string
	// mayHavePosted is set while a post may have landed without the status saying so.
	mayHavePosted bool
	// provider is the Provider's UID and generation.
	provider string
	backoff  kube.Backoff
	failure  *kube.Failure
	// refusals is by commit.
	refusals map[string]refusal
	unsaved  unsavedStatus
	// activeSince is zero while the Report is suspended.
	activeSince time.Time
}

func isDue(v v1alpha1.CommitVerdict) bool {
	return v.Posted != v.State && v.Refused == "" && !namesNoCommit(v.Commit)
}

func (p *pass) hasUnposted() bool {
	return slices.ContainsFunc(p.status.Commits, func(v v1alpha1.CommitVerdict) bool { return isDue(v) && !p.isWaiting(v) })
}

// retryNow ends the pauses after the forge's errors and refusals.
func (p *pass) retryNow() {
	p.backoff = kube.Backoff{}
	for commit, r := range p.refusals {
		r.retry = kube.Backoff{}
		p.refusals[commit] = r
	}
}

// deliver posts the verdicts that are due, and returns why it could not.
func (p *pass) deliver(ctx context.Context) *kube.Failure {
	found, failure := provider.LookUpForge(ctx, p.Cache, p.report.Namespace, p.report.Spec.ProviderRef)
	if failure != nil {
		p.backoff = kube.Backoff{}
		return failure
	}
	if identity := fmt.Sprint(found.UID, found.Generation); identity != p.provider {
		if p.provider != "" && len(p.status.Commits) > 0 {
			// It may lead to another repository now.
			p.status.Commits[0].Posted, p.mayHavePosted = "", true
		}
		p.provider = identity
		p.retryNow()
	}
	if p.hasUnposted() {
		if !p.backoff.Due(time.Now()) {
			return p.failure
		}
		repository, err := p.Providers.Open(ctx, found, provider.Verdict)
		if err == nil {
			err = p.postAll(ctx, repository, p.heading(ctx))
		}
		if err != nil {
			p.mayHavePosted, p.failure = true, &kube.Failure{Reason: provider.ForgeFailedReason, Err: err}
			p.backoff = forge.Backoff(p.backoff, time.Now(), err)
			return p.failure
		}
	}
	p.mayHavePosted, p.backoff = false, kube.Backoff{}
	if err := p.awaitRefusals(); err != nil {
		return &kube.Failure{Reason: provider.ForgeFailedReason, Err: withOrigin(err, p.originURL)}
	}
	return nil
}

// heading returns what all of the Report's statuses share.
func (p *pass) heading(ctx context.Context) forge.Status {
	heading := forge.Status{Context: p.status.Context}
	if !sourceOf(p.report).IsGit() {
		return heading
	}
	if source, failure := p.Git.LookUp(ctx, p.report.Namespace, p.report.Spec.SourceRef); failure == nil {
		heading.Target.Branch = gitrepo.Ref(source).FollowedBranch()
	}
	return heading
}

// post makes the forge show a verdict. It reports whether the forge has accepted a write for that.
func (p *pass) post(ctx context.Context, repository forge.Repository, status forge.Status, v *v1alpha1.CommitVerdict) (bool, error) {
	status.URL = page.Link(p.PageURL, page.CommitPath(client.ObjectKeyFromObject(p.report), v.Commit))
	status.IsExplained = v.Description != pendingDescription
	_, wasRefused := p.refusals[v.Commit]
	poster := forge.Poster{Commit: v.Commit, ReadFirst: p.mayHavePosted || wasRefused}
	if v.Skipped && v.Posted == "" && !v.RolledBack {
		// After a force-push it may be an old commit, which has a verdict of its own.
		current, err := poster.Current(ctx, repository, p.status.Context)
		if err != nil {
			return false, err
		}
		if current.State == forge.Success || current.State == forge.Failure {
			v.State, v.Posted, v.Description = v1alpha1.State(current.State), v1alpha1.State(current.State), current.Description
			return false, nil
		}
	}
	err := poster.PostVerdict(ctx, repository, status, &v.Verdict)
	return poster.HasWritten, err
}

// closePending has one try at ending what is pending under a context that is given up.
func (p *pass) closePending(ctx context.Context, description string) {
	found, failure := provider.LookUpForge(ctx, p.Cache, p.report.Namespace, p.report.Spec.ProviderRef)
	for i := range p.status.Commits {
		v := &p.status.Commits[i]
		if v.Posted != v1alpha1.Pending || failure != nil {
			continue
		}
		repository, err := p.Providers.Open(ctx, found, provider.Verdict)
		if err == nil {
			closed := v1alpha1.Verdict{Commit: v.Commit, State: v1alpha1.Failure, Description: description, Posted: v.Posted}
			err = forge.PostVerdict(ctx, repository, p.heading(ctx), &closed, false)
		}
		if v.Posted = ""; err != nil {
			log.FromContext(ctx).Error(err, "A status stays pending under its old name", "commit", v.Commit)
		}
	}
}
