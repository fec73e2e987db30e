package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"
)

var (
	giteaErrors = errorFormat{name: "Gitea", permissions: "the scope write:repository, and for comments write:issue and read:user"}
	// Gitea sets no limits. These fit a text column of any of its databases.
	giteaLimits = limits{context: 1000, description: 4000, url: 2000}
	// A job that was skipped has built nothing, so it is pending.
	giteaStates = stateNames{Pending: {"pending"}, Success: {"success"}, Failure: {"failure", "error", "warning"}, Superseded: {"pending"}}
)

type giteaRepository struct {
	client      *gitea.Client
	cache       *Cache
	owner, name string
}

var _ PullRequests = (*giteaRepository)(nil)

// NewGitea returns a repository on Gitea or Forgejo.
func NewGitea(config Config) (Repository, error) {
	base, owner, name, addressErr := splitAddress(config.Address)
	token, tokenErr := config.Credential.token()
	if err := errors.Join(addressErr, tokenErr); err != nil {
		return nil, err
	}
	httpClient := newClient(asciiOnly{apiTransport{config, giteaErrors, fixed("token " + token)}})
	client, err := gitea.NewClient(base, gitea.SetHTTPClient(httpClient), gitea.SetGiteaVersion(""))
	if err != nil {
		return nil, explain("setting up the client", err)
	}
	return &giteaRepository{client, config.Cache, owner, name}, nil
}

func (g *giteaRepository) api(ctx context.Context) *gitea.Client {
	g.client.SetContext(ctx)
	return g.client
}

func giteaPages[T any](list func(gitea.ListOptions) ([]T, *gitea.Response, error)) ([]T, error) {
	return allPages(1, func(page int) ([]T, int, error) {
		items, response, err := list(gitea.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, 0, err
		}
		return items, response.NextPage, nil
	})
}

func (*giteaRepository) Fit(status Status) Status {
	return readSuperseded(giteaLimits.fit(markSuperseded(status)))
}

func (g *giteaRepository) Statuses(ctx context.Context, commit string) (map[string]Status, error) {
	history, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.Status, *gitea.Response, error) {
		return g.api(ctx).ListStatuses(g.owner, g.name, commit, gitea.ListStatusesOption{ListOptions: page})
	})
	if err != nil {
		return nil, explainStatus("listing statuses", err)
	}
	// Gitea orders the history only to the second.
	return byContext(ordered(history, func(s *gitea.Status) int64 { return s.ID }), func(s *gitea.Status) Status {
		return readSuperseded(Status{ID: s.ID, Context: s.Context, State: giteaStates.state(string(s.State)), Description: s.Description, URL: s.TargetURL})
	}), nil
}

func (g *giteaRepository) Post(ctx context.Context, commit string, status Status) error {
	s := g.Fit(status)
	_, _, err := g.api(ctx).CreateStatus(g.owner, g.name, commit, gitea.CreateStatusOption{
		Context: s.Context, State: gitea.StatusState(giteaStates.name(s.State)), Description: s.Description, TargetURL: s.URL,
	})
	return explainStatus("posting a status", orMissing(err, func() error {
		_, _, err := g.api(ctx).GetSingleCommit(g.owner, g.name, commit)
		if f, ok := errors.AsType[*failureError](err); ok && f.code == http.StatusNotFound {
			f.unknownCommit = true // A hidden repository would have answered the post with 404.
		}
		return err
	}))
}

// orMissing checks whether a 500 means "not found": that is how Gitea answers on some routes
// when the commit or the pull request does not exist.
func orMissing(err error, lookUp func() error) error {
	if refused(err, http.StatusInternalServerError, "") {
		if missing := lookUp(); errors.Is(missing, ErrNotFound) {
			return missing
		}
	}
	return err
}

func (g *giteaRepository) orMissingPull(ctx context.Context, number int, err error) error {
	return orMissing(err, func() error {
		_, err := g.PullRequest(ctx, number)
		return err
	})
}

func (g *giteaRepository) Checks(ctx context.Context, _ int, commit string, _ []string) (map[string]State, error) {
	statuses, err := g.Statuses(ctx, commit)
	checks := make(map[string]State, len(statuses))
	for name, status := range statuses {
		checks[name] = status.State
	}
	return checks, err
}

func (g *giteaRepository) OpenPullRequests(ctx context.Context) ([]PullRequest, error) {
	listed, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.PullRequest, *gitea.Response, error) {
		return g.api(ctx).ListRepoPullRequests(g.owner, g.name, gitea.ListPullRequestsOptions{ListOptions: page, State: gitea.StateOpen})
	})
	if err == nil && slices.Contains(listed, nil) {
		err = errUnexpectedResponse // Gitea lists null for one that it failed to load.
	}
	if err != nil {
		return nil, explain("listing pull requests", err)
	}
	return byNumber(listed, giteaPull), nil
}

func (g *giteaRepository) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	pull, _, err := g.api(ctx).GetPullRequest(g.owner, g.name, int64(number))
	if err == nil && pull.Index != int64(number) {
		err = errUnexpectedResponse
	}
	if err != nil {
		return PullRequest{}, explain("reading a pull request", err)
	}
	return giteaPull(pull), nil
}

func giteaPull(p *gitea.PullRequest) PullRequest {
	pull := PullRequest{
		Number: int(p.Index), Title: p.Title, HeadRef: fmt.Sprintf("refs/pull/%d/head", p.Index),
		Draft: p.Draft, Fork: true, Open: p.State == gitea.StateOpen,
	}
	if p.Poster != nil {
		pull.Author = p.Poster.UserName
	}
	if p.Head != nil && p.Base != nil {
		pull.HeadCommit, pull.HeadBranch, pull.BaseBranch = p.Head.Sha, p.Head.Name, p.Base.Ref
		// Any reader can open one by pushing to refs/for/. Its head then claims to be
		// in the repository, but is no branch.
		pull.Fork = p.Head.RepoID <= 0 || p.Head.RepoID != p.Base.RepoID || strings.HasPrefix(p.Head.Ref, "refs/pull/")
	}
	for _, label := range p.Labels {
		pull.Labels = append(pull.Labels, label.Name)
	}
	return pull
}

func (g *giteaRepository) Comments(ctx context.Context, number int) ([]Comment, error) {
	listed, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.Comment, *gitea.Response, error) {
		return g.api(ctx).ListIssueComments(g.owner, g.name, int64(number), gitea.ListIssueCommentOptions{ListOptions: page})
	})
	if err != nil || len(listed) == 0 {
		return nil, explain("listing comments", g.orMissingPull(ctx, number, err))
	}
	self, err := g.cache.self.get(func() (string, time.Duration, error) {
		user, _, err := g.api(ctx).GetMyUserInfo()
		if err != nil {
			return "", 0, err
		}
		return strconv.FormatInt(user.ID, 10), identityTTL, nil
	})
	if err != nil {
		return nil, explain("asking whose token this is", err)
	}
	comments := make([]Comment, len(listed))
	for i, c := range listed {
		comments[i] = Comment{ID: c.ID, Body: c.Body, Edited: !c.Updated.Equal(c.Created)}
		if c.Poster != nil {
			comments[i].Author, comments[i].Mine = c.Poster.UserName, strconv.FormatInt(c.Poster.ID, 10) == self
		}
	}
	return oldestFirst(comments), nil
}

func (g *giteaRepository) AddComment(ctx context.Context, number int, body string) (int64, error) {
	comment, _, err := g.api(ctx).CreateIssueComment(g.owner, g.name, int64(number), gitea.CreateIssueCommentOption{Body: body})
	if err != nil {
		return 0, explain("adding a comment", g.orMissingPull(ctx, number, err))
	}
	return comment.ID, nil
}

func (g *giteaRepository) EditComment(ctx context.Context, _ int, id int64, body string) error {
	_, _, err := g.api(ctx).EditIssueComment(g.owner, g.name, id, gitea.EditIssueCommentOption{Body: body})
	return explain("editing a comment", err)
}

// CommentLimit is the size of a text column in MySQL.
func (*giteaRepository) CommentLimit() int { return 65535 }
