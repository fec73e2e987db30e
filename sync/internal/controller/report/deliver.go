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
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/link"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/web/page"
)

// memory is what passes leave for each other.
type memory struct {
	// unsure is set while a post may have landed without the status saying so.
	unsure bool
	// provider is the Provider's UID and generation.
	provider string
	backoff  link.Backoff
	trouble  *kube.Trouble
	putOff   putOff
	// activeSince is zero while the Report is suspended.
	activeSince time.Time
}

// isDue leaves out a skipped commit that has no verdict yet: nobody waits for it.
func isDue(v v1alpha1.CommitVerdict) bool {
	return v.Posted != v.State && (!v.Skipped || v.State != v1alpha1.Pending)
}

func (p *pass) hasNews() bool { return slices.ContainsFunc(p.status.Commits, isDue) }

// deliver posts what is due, and returns what stands in the way.
func (p *pass) deliver(ctx context.Context) *kube.Trouble {
	found, trouble := p.Links.Provider(ctx, p.report.Namespace, p.report.Spec.Repository)
	if trouble != nil {
		p.backoff = link.Backoff{}
		return trouble
	}
	if identity := fmt.Sprint(found.UID, found.Generation); identity != p.provider {
		if p.provider != "" && len(p.status.Commits) > 0 {
			// It may lead to another repository now.
			p.status.Commits[0].Posted, p.unsure = "", true
		}
		p.provider, p.backoff = identity, link.Backoff{}
	}
	if p.hasNews() {
		if !p.backoff.Due() {
			return p.trouble
		}
		repository, err := p.Links.Providers.Open(ctx, found, provider.Verdict)
		if err == nil {
			err = p.postAll(ctx, repository)
		}
		if err != nil {
			p.unsure, p.trouble = true, &kube.Trouble{Reason: link.ForgeReason, Err: err}
			p.backoff.Fail(err)
			return p.trouble
		}
	}
	p.unsure, p.backoff = false, link.Backoff{}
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
			return fmt.Errorf("commit %s: %w", link.Short(v.Commit), err)
		}
	}
	return nil
}

func (p *pass) post(ctx context.Context, repository forge.Repository, v *v1alpha1.CommitVerdict) error {
	heading := forge.Status{Context: p.status.Context, URL: page.Link(p.PageURL, page.CommitPath(client.ObjectKeyFromObject(p.report), v.Commit))}
	if !v.Skipped {
		return link.Post(ctx, repository, heading, &v.Verdict, p.unsure)
	}
	// After a force-push it may be an old commit, which has a verdict of its own.
	standing, err := link.Standing(ctx, repository, p.status.Context, v.Commit)
	switch {
	case err != nil:
		return err
	case standing.State == forge.Success, standing.State == forge.Failure:
		v.State, v.Posted, v.Description = v1alpha1.State(standing.State), v1alpha1.State(standing.State), standing.Description
		return nil
	default:
		return link.Post(ctx, repository, heading, &v.Verdict, false)
	}
}

// closePending has one try at ending what is pending under a context that is given up.
func (p *pass) closePending(ctx context.Context, description string) {
	found, trouble := p.Links.Provider(ctx, p.report.Namespace, p.report.Spec.Repository)
	for i := range p.status.Commits {
		v := &p.status.Commits[i]
		if v.Posted != v1alpha1.Pending || trouble != nil {
			continue
		}
		repository, err := p.Links.Providers.Open(ctx, found, provider.Verdict)
		if err == nil {
			err = repository.Post(ctx, v.Commit, forge.Status{Context: p.status.Context, State: forge.Failure, Description: description})
		}
		if v.Posted = ""; err != nil {
			log.FromContext(ctx).Error(err, "A status stays pending under its old name", "commit", v.Commit)
		}
	}
}
