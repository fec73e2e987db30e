package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/local"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// ResolveCommit returns the commit that a Git revision names in the clone around a folder.
func ResolveCommit(ctx context.Context, dir, revision string) (string, error) {
	commit, err := local.Commit(ctx, dir, revision)
	if err != nil {
		return "", fmt.Errorf("%q is no commit's name, and no clone here has such a revision", revision)
	}
	return commit, nil
}

// CommitOf returns the commit that a source has published, or "".
func CommitOf(source *sourcev1.GitRepository) string {
	if source.Status.Artifact == nil {
		return ""
	}
	revision, err := git.ParseRevision(source.Status.Artifact.Revision)
	if err != nil {
		return ""
	}
	return revision.Commit.String()
}

// PlanRollback says what the cluster would do if a source went from its commit to another. The files
// come from the clone around a folder if that has both commits. Otherwise they are fetched with the
// source's credentials, which the user must be allowed to read.
func PlanRollback(ctx context.Context, config *rest.Config, api client.Reader, dir string, source *sourcev1.GitRepository, to string, opts PlanOptions) (Changes, error) {
	selection, commits := gitrepo.Observed(source), [2]string{CommitOf(source), to}
	if selection.Submodules || len(selection.Include) > 0 {
		return Changes{}, fmt.Errorf("%s has submodules or includes, which only a pull request's plan can follow", source.Name)
	}
	checkout := git.CheckoutOptions{Ignore: ptr.Deref(selection.Ignore, ""), Sparse: selection.Sparse}
	states, done, err := checkOutOfClone(ctx, dir, commits, checkout)
	if err != nil {
		done()
		states, done, err = checkOutOfRemote(ctx, api, source, commits, checkout)
	}
	defer done()
	if err != nil {
		return Changes{}, fmt.Errorf("no clone here has both commits, and fetching them has failed: %w", err)
	}
	live, err := opts.survey(ctx, api)
	if err != nil {
		return Changes{}, err
	}
	var gates v1alpha1.GateList
	if err := api.List(ctx, &gates, client.InNamespace(source.Namespace)); err != nil {
		return Changes{}, err
	}
	live = live.of(source)
	if kept := gate.Among(gates.Items, client.ObjectKeyFromObject(source)); kept != nil {
		live.KeptGate = client.ObjectKeyFromObject(kept)
	}
	made, err := opts.plan(ctx, config, api, live, states[0], states[1])
	if err != nil {
		return Changes{}, err
	}
	for i := range made.Holds {
		made.Holds[i].NeedsCommand = true // A rollback brings no trailer.
	}
	return changesOf(client.ObjectKeyFromObject(source).String(), made), nil
}

// checkOutOfClone returns files that can be read until done, which is never nil.
func checkOutOfClone(ctx context.Context, dir string, commits [2]string, checkout git.CheckoutOptions) (states [2]fs.FS, done func(), _ error) {
	repository, err := local.Open(ctx, dir)
	if err != nil {
		return states, func() {}, err
	}
	for i, commit := range commits {
		root, rootErr := repository.Root(ctx, commit)
		if err = cmp.Or(err, rootErr); err == nil {
			states[i], err = checkout.Apply(repository, root)
		}
	}
	return states, func() { _ = repository.Close() }, err // It has only read.
}

// checkOutOfRemote is checkOutOfClone for a temporary mirror.
func checkOutOfRemote(ctx context.Context, api client.Reader, source *sourcev1.GitRepository, commits [2]string, checkout git.CheckoutOptions) (states [2]fs.FS, done func(), _ error) {
	dir, err := os.MkdirTemp("", "lockstep-")
	if err != nil {
		return states, func() {}, err
	}
	done = func() { _ = os.RemoveAll(dir) } // The system cleans up what is left.
	access := gitrepo.Access{Secrets: api, Providers: provider.NewPool(api)}
	if access.Mirrors, err = git.Open(dir, git.Limits{}); err != nil {
		return states, done, err
	}
	ctx, cancel := gitrepo.WithTimeout(ctx, source)
	defer cancel()
	history, err := access.OpenHistory(ctx, source)
	for i, commit := range commits {
		if err == nil && !plumbing.IsHash(commit) {
			err = errors.New("that takes all 40 digits of " + commit)
		} else if err == nil {
			states[i], err = history.Files(ctx, plumbing.NewHash(commit), checkout)
		}
	}
	return states, done, err
}
