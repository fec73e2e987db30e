package rig

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

// Interval is longer than any test, so that nothing happens thanks to a timer.
const Interval = 10 * time.Minute

// Files maps paths in a repository to their content.
type Files = gitea.Files

// Revision returns Flux's name for a commit on the default branch.
func Revision(sha string) string { return gitea.Branch + "@sha1:" + sha }

// Repo is a private repository on Gitea, with a work tree on branch main.
type Repo struct {
	// URL serves for a GitRepository and for a Provider.
	URL string
	// Name is the repository's; User owns it. Token serves as User's password
	// for Git, and as the token for the API.
	Name, User, Token string
	// Dir is the work tree. Whatever is put there goes into the next commit.
	Dir string
	// Secret names a Secret in the test's namespace with the keys username,
	// password and token, so it suits a GitRepository and a Provider.
	Secret string
	// Server gives access to the rest of Gitea.
	Server *gitea.Server

	rig     *Rig
	repo    *gitea.Repo
	sources []*sourcev1.GitRepository
}

// Repo returns the test's repository, which starts out empty.
func (r *Rig) Repo() *Repo {
	r.t.Helper()
	if r.repo == nil {
		r.repo = r.NewRepo()
	}
	return r.repo
}

// NewRepo returns a further repository.
func (r *Rig) NewRepo() *Repo {
	r.t.Helper()
	server, err := shared.gitea()
	require.NoError(r.t, err)
	repo, err := server.CreateRepo(r.t.Context(), r.uniqueName())
	require.NoError(r.t, err)
	require.NoError(r.t, repo.TrimHooks())
	secret := &corev1.Secret{
		ObjectMeta: r.Meta("gitea-" + repo.Name),
		StringData: map[string]string{"username": server.User, "password": server.Token, "token": server.Token},
	}
	r.Create(secret)
	return &Repo{
		URL: repo.URL, Name: repo.Name, User: server.User, Token: server.Token, Dir: repo.Dir,
		Secret: secret.Name, Server: server, rig: r, repo: repo,
	}
}

// Push writes files, removes the paths in remove, pushes all as one commit on
// the current branch, and returns its SHA. Lockstep learns of it on [Repo.Poll].
func (p *Repo) Push(files Files, remove ...string) string {
	p.rig.t.Helper()
	return p.PushMessage("Change the repository", files, remove...)
}

// PushMessage is Push with a given commit message.
func (p *Repo) PushMessage(message string, files Files, remove ...string) string {
	t := p.rig.t
	t.Helper()
	if len(remove) > 0 {
		p.Git(append([]string{"rm", "-r", "--force", "--"}, remove...)...)
	}
	require.NoError(t, p.repo.Write(files))
	sha, err := p.repo.Push(t.Context(), message)
	require.NoError(t, err)
	return sha
}

// PushEach makes a commit of each change, pushes all at once, and returns their SHAs.
func (p *Repo) PushEach(changes ...Files) (commits []string) {
	p.rig.t.Helper()
	for _, files := range changes {
		require.NoError(p.rig.t, p.repo.Write(files))
		p.Git("add", "--all")
		p.Git("commit", "--message=Change the repository")
	}
	p.Git("push", "origin", "HEAD")
	return strings.Fields(p.Git("rev-list", "--reverse", "--max-count="+strconv.Itoa(len(changes)), "HEAD"))
}

// Git runs git in the work tree, where the remote is "origin", and returns its
// trimmed output. It must succeed.
func (p *Repo) Git(args ...string) string {
	p.rig.t.Helper()
	output, err := p.repo.Git(p.rig.t.Context(), args...)
	require.NoError(p.rig.t, err)
	return output
}

// GitRepository creates a source that follows main every [Interval], after
// passing it to each of adjust.
func (p *Repo) GitRepository(name string, adjust ...func(*sourcev1.GitRepository)) *sourcev1.GitRepository {
	p.rig.t.Helper()
	source := &sourcev1.GitRepository{
		ObjectMeta: p.rig.Meta(name),
		Spec: sourcev1.GitRepositorySpec{
			URL:       p.URL,
			Reference: &sourcev1.GitRepositoryRef{Branch: gitea.Branch},
			SecretRef: &fluxmeta.LocalObjectReference{Name: p.Secret},
			Interval:  metav1.Duration{Duration: Interval},
		},
	}
	for _, change := range adjust {
		change(source)
	}
	p.rig.Create(source)
	p.sources = append(p.sources, source)
	return source
}

// Poll has Lockstep poll the sources made by [Repo.GitRepository], and waits
// until it has, successfully or not. It updates the objects returned there.
func (p *Repo) Poll() {
	p.rig.t.Helper()
	require.NotEmpty(p.rig.t, p.sources, "the repository has no GitRepository to poll")
	for _, source := range p.sources {
		p.rig.Reconcile(source)
	}
}

// Statuses returns the latest commit status of each context.
func (p *Repo) Statuses(sha string) map[string]gitea.Status {
	p.rig.t.Helper()
	statuses, err := p.repo.Statuses(p.rig.t.Context(), sha)
	require.NoError(p.rig.t, err)
	return statuses
}

// StatusHistory returns every status posted on a commit, oldest first.
func (p *Repo) StatusHistory(sha string) []gitea.Status {
	p.rig.t.Helper()
	history, err := p.repo.StatusHistory(p.rig.t.Context(), sha)
	require.NoError(p.rig.t, err)
	return history
}

// AwaitStatus waits until a context of a commit stands at state.
func (p *Repo) AwaitStatus(sha, context string, state gitea.State) gitea.Status {
	p.rig.t.Helper()
	var statuses map[string]gitea.Status
	p.rig.Await(fmt.Sprintf("%s to be %s on commit %s", context, state, sha), func() error {
		if statuses = p.Statuses(sha); statuses[context].State != state {
			return fmt.Errorf("the commit has %+v", statuses)
		}
		return nil
	})
	return statuses[context]
}

// Gitea returns the repository with its pull requests, comments and collaborators.
func (p *Repo) Gitea() *gitea.Repo { return p.repo }
