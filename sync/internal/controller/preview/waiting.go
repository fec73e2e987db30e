package preview

import (
	"context"
	"errors"
	"fmt"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// waitingFor says what keeps the newest commit from being deployed, if anything.
func (p *pass) waitingFor(ctx context.Context, pr *pull) (string, error) {
	spec := p.preview.Spec.Environment
	if pr.hasNamespace() && pr.Environment.Commit == pr.Commit {
		if p.source.Spec.RecurseSubmodules && !p.fetchesSubmodules(ctx, pr) {
			return p.waitingForSubmodules(ctx, pr) // The source has turned them on since.
		}
		return "", nil
	}
	if len(spec.RequiredChecks) > 0 && (p.justListed || pr.checked != pr.Commit) {
		checks, err := p.requests.Checks(ctx, pr.Number, pr.Commit, spec.RequiredChecks)
		pr.checked, pr.awaitedChecks = pr.Commit, unmet(spec.RequiredChecks, checks)
		if err != nil {
			pr.checked = ""
			return pr.awaitedChecks, err
		}
	}
	switch {
	case len(spec.RequiredChecks) > 0 && pr.awaitedChecks != "":
		return pr.awaitedChecks, nil
	case !pr.hasNamespace() && p.slotsInUse() >= spec.Limit:
		return fmt.Sprintf("a free place: the limit is %d", spec.Limit), nil
	case p.source.Spec.RecurseSubmodules:
		return p.waitingForSubmodules(ctx, pr)
	default:
		return "", nil
	}
}

// waitingForSubmodules keeps a pull request from choosing what is fetched with the source's
// credentials.
func (p *pass) waitingForSubmodules(ctx context.Context, pr *pull) (string, error) {
	const unknown = "a look at its submodules"
	snap, _ := p.Snapshots.Current(p.source)
	trusted, err := git.ParseRevision(snap.Revision)
	if err != nil {
		return unknown, errors.New("the source has no commit yet")
	}
	ctx, cancel := gitrepo.WithTimeout(ctx, p.source)
	defer cancel()
	history, err := p.Git.OpenHistory(ctx, p.source)
	if err != nil {
		return unknown, err
	}
	defer history.Close()
	switch own, err := history.HasUntrustedSubmodules(ctx, trusted.Commit, plumbing.NewHash(pr.Commit)); {
	case err != nil:
		return unknown, err
	case own:
		return "the source to have its change to .gitmodules or to the submodules, or else a rebase", nil
	default:
		pr.trustedSubmodules = pr.Commit
		return "", nil
	}
}

// fetchesSubmodules reports whether the source wants submodules, and those of the commit
// that is deployed were found to be trusted. Its GitRepository is the lasting record of that.
func (p *pass) fetchesSubmodules(ctx context.Context, pr *pull) bool {
	if !p.source.Spec.RecurseSubmodules {
		return false
	}
	var own sourcev1.GitRepository
	key := types.NamespacedName{Namespace: p.preview.Namespace, Name: p.desired(pr).SourceName()}
	return pr.trustedSubmodules == pr.Environment.Commit || p.Cache.Get(ctx, key, &own) == nil && own.Spec.RecurseSubmodules
}

func unmet(required []string, checks map[string]forge.State) string {
	for _, name := range required {
		if state := checks[name]; state == forge.Failure {
			return "the check " + name + ", which has failed"
		} else if state != forge.Success {
			return "the check " + name
		}
	}
	return ""
}
