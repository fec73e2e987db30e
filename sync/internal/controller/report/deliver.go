package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/web/page"
)

// reportState is kept in memory from one pass over a Report to the next.
type reportState struct {
	// culprits has what the cause of each failing app speaks of.
	culprits map[string]string
	// mayHavePosted is set while a post may have landed without the status saying so.
	mayHavePosted bool
	// provider is the Provider's UID and generation.
	provider string
	backoff  kube.Backoff
	failure  *kube.Failure
	unsaved  unsavedStatus
	// activeSince is zero while the Report is suspended.
	activeSince time.Time
}

// isDue leaves out a skipped commit that has no verdict yet: nobody waits for it.
func isDue(v v1alpha1.CommitVerdict) bool {
	return v.Posted != v.State && (!v.Skipped || v.State != v1alpha1.Pending)
}

func (p *pass) hasUnposted() bool { return slices.ContainsFunc(p.status.Commits, isDue) }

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
		p.provider, p.backoff = identity, kube.Backoff{}
	}
	if p.hasUnposted() {
		if !p.backoff.Due(time.Now()) {
			return p.failure
		}
		repository, err := p.Providers.Open(ctx, found, provider.Verdict)
		if err == nil {
			err = p.postAll(ctx, repository)
		}
		if err != nil {
			p.mayHavePosted, p.failure = true, &kube.Failure{Reason: provider.ForgeFailedReason, Err: err}
			p.backoff = forge.Backoff(p.backoff, time.Now(), err)
			return p.failure
		}
	}
	p.mayHavePosted, p.backoff = false, kube.Backoff{}
	return nil
}

// postAll begins with the newest commit, for which people are waiting.
func (p *pass) postAll(ctx context.Context, repository forge.Repository) error {
	for i := range p.status.Commits {
		v := &p.status.Commits[i]
		if !isDue(*v) {
			continue
		}
		err := p.post(ctx, repository, v)
		if i > 0 && errors.Is(err, forge.ErrNotFound) {
			// The forge has the newest, so this one went with a force-push.
			v.Posted, err = v.State, nil
		}
		if err != nil {
			return fmt.Errorf("commit %s: %w", forge.ShortCommit(v.Commit), err)
		}
	}
	return nil
}

func (p *pass) post(ctx context.Context, repository forge.Repository, v *v1alpha1.CommitVerdict) error {
	heading := forge.Status{Context: p.status.Context, URL: page.Link(p.PageURL, page.CommitPath(client.ObjectKeyFromObject(p.report), v.Commit))}
	if !v.Skipped {
		return forge.PostVerdict(ctx, repository, heading, &v.Verdict, p.mayHavePosted)
	}
	// After a force-push it may be an old commit, which has a verdict of its own.
	poster := forge.Poster{Commit: v.Commit}
	current, err := poster.Current(ctx, repository, p.status.Context)
	switch {
	case err != nil:
		return err
	case current.State == forge.Success, current.State == forge.Failure:
		v.State, v.Posted, v.Description = v1alpha1.State(current.State), v1alpha1.State(current.State), current.Description
		return nil
	default:
		return forge.PostVerdict(ctx, repository, heading, &v.Verdict, false)
	}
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
			poster := forge.Poster{Commit: v.Commit}
			err = poster.Post(ctx, repository, forge.Status{Context: p.status.Context, State: forge.Failure, Description: description})
		}
		if v.Posted = ""; err != nil {
			log.FromContext(ctx).Error(err, "A status stays pending under its old name", "commit", v.Commit)
		}
	}
}
