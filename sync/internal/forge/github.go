package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/google/go-github/v93/github"
)

var (
	githubErrors = errorFormat{
		name:          "GitHub",
		permissions:   "write access to commit statuses, and for pull requests write access to them",
		unknownCommit: []string{"No commit found for SHA", "Ref not found"},
	}
	githubLimits = limits{context: 255, description: 140, url: 2000, basicPlane: true}
	githubStates = stateNames{Pending: {"pending"}, Success: {"success"}, Failure: {"failure", "error"}, Superseded: {"pending"}}
)

type githubRepository struct {
	api         *github.Client
	client      *http.Client // For what the library lacks.
	root        string
	app         *githubApp // nil with a token
	cache       *Cache
	owner, name string
}

var (
	_ PullRequests = (*githubRepository)(nil)
	_ MergeQueue   = (*githubRepository)(nil)
)

// NewGitHub returns a repository on GitHub or GitHub Enterprise Server.
func NewGitHub(config Config) (Repository, error) {
	base, owner, name, err := splitAddress(config.Address)
	if err != nil {
		return nil, err
	}
	g := &githubRepository{cache: config.Cache, owner: owner, name: name}
	root := githubRoot(base)
	var transport http.RoundTripper
	switch token, err := config.Credential.token(); {
	case err == nil:
		transport = apiTransport{config, githubErrors, fixed("Bearer " + token)}
	case config.Credential.App == App{}:
		return nil, fmt.Errorf("%w, or a GitHub App's keys", err)
	default:
		if g.app, err = newGitHubApp(config, root, owner, name); err != nil {
			return nil, err
		}
		transport = g.app
	}
	g.client, g.root = newClient(transport), root
	if g.api, err = newGitHubClient(root, etagTransport{transport, config.Cache}); err != nil {
		return nil, err
	}
	return g, nil
}

// githubRoot returns the API's root, given that of the web pages.
func githubRoot(base string) string {
	_, host, _ := strings.Cut(base, "://")
	if host = strings.TrimPrefix(host, "www."); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "https://api." + host + "/"
	}
	return base + "/api/v3/"
}

func newGitHubClient(root string, transport http.RoundTripper) (*github.Client, error) {
	client, err := github.NewClient(github.WithHTTPClient(newClient(transport)), github.WithURLs(&root, nil), github.WithDisableRateLimitCheck())
	return client, explain("setting up the client", err)
}

func githubPages[T any](list func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	return allPages(1, func(page int) ([]T, int, error) {
		items, response, err := list(github.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return nil, 0, err
		}
		return items, response.NextPage, nil
	})
}

// Fit lowers the context, because GitHub takes no notice of its case.
func (*githubRepository) Fit(status Status) Status {
	status = readSuperseded(githubLimits.fit(markSuperseded(status)))
	status.Context = strings.ToLower(status.Context)
	return status
}

func (g *githubRepository) latest(ctx context.Context, commit string) ([]*github.RepoStatus, error) {
	listed, err := githubPages(func(page github.ListOptions) ([]*github.RepoStatus, *github.Response, error) {
		combined, response, err := g.api.Repositories.GetCombinedStatus(ctx, g.owner, g.name, commit, &page)
		return combined.GetStatuses(), response, err
	})
	return ordered(listed, (*github.RepoStatus).GetID), explainStatus("listing statuses", err)
}

func (g *githubRepository) Statuses(ctx context.Context, commit string) (map[string]Status, error) {
	listed, err := g.latest(ctx, commit)
	if err != nil {
		return nil, err
	}
	return byContext(listed, func(s *github.RepoStatus) Status {
		return readSuperseded(Status{
			Context: strings.ToLower(s.GetContext()), State: githubStates.state(s.GetState()),
			Description: s.GetDescription(), URL: s.GetTargetURL(), ID: s.GetID(),
		})
	}), nil
}

func (g *githubRepository) Post(ctx context.Context, commit string, status Status) error {
	s := githubLimits.fit(markSuperseded(status))
	_, _, err := g.api.Repositories.CreateStatus(ctx, g.owner, g.name, commit, github.RepoStatus{
		Context: &s.Context, State: new(githubStates.name(s.State)), Description: &s.Description, TargetURL: optional(s.URL),
	})
	return explainStatus("posting a status", err)
}

func (*githubRepository) QueuePrefix(base string) string { return "gh-readonly-queue/" + base + "/" }

func (g *githubRepository) OpenPullRequests(ctx context.Context) ([]PullRequest, error) {
	listed, err := githubPages(func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		pulls, response, err := g.api.PullRequests.List(ctx, g.owner, g.name, &github.PullRequestListOptions{State: "open", ListOptions: page})
		// A full page can gain a successor and keep its ETag.
		if err == nil && len(pulls) == pageSize {
			response.NextPage = page.Page + 1
		}
		return pulls, response, err
	})
	if err != nil {
		return nil, explain("listing pull requests", err)
	}
	return byNumber(listed, githubPull), nil
}

func (g *githubRepository) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	pull, _, err := g.api.PullRequests.Get(ctx, g.owner, g.name, number)
	if err == nil && pull.GetNumber() != number {
		err = errUnexpectedResponse
	}
	if err != nil {
		return PullRequest{}, explain("reading a pull request", err)
	}
	return githubPull(pull), nil
}

func githubPull(p *github.PullRequest) PullRequest {
	source := p.GetHead().GetRepo().GetID()
	pull := PullRequest{
		Number: p.GetNumber(), Title: p.GetTitle(), Author: p.GetUser().GetLogin(),
		HeadCommit: p.GetHead().GetSHA(), HeadBranch: p.GetHead().GetRef(), BaseBranch: p.GetBase().GetRef(),
		HeadRef: fmt.Sprintf("refs/pull/%d/head", p.GetNumber()),
		Draft:   p.GetDraft(), Fork: source == 0 || source != p.GetBase().GetRepo().GetID(), Open: p.GetState() == "open",
	}
	for _, label := range p.Labels {
		pull.Labels = append(pull.Labels, label.GetName())
	}
	return pull
}

func (g *githubRepository) Comments(ctx context.Context, number int) ([]Comment, error) {
	listed, err := githubPages(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return g.api.Issues.ListComments(ctx, g.owner, g.name, number, &github.IssueListCommentsOptions{ListOptions: page})
	})
	if err != nil || len(listed) == 0 {
		return nil, explain("listing comments", err)
	}
	self, err := g.self(ctx)
	if err != nil {
		return nil, err
	}
	comments := make([]Comment, len(listed))
	for i, c := range listed {
		// An App is known by a login that no person can take; a person's can change hands.
		author := strconv.FormatInt(c.GetUser().GetID(), 10)
		if g.app != nil {
			author = c.GetUser().GetLogin()
		}
		comments[i] = Comment{
			ID: c.GetID(), Author: c.GetUser().GetLogin(), Body: c.GetBody(), Mine: author == self,
			Edited: !c.GetUpdatedAt().Equal(c.GetCreatedAt()),
		}
	}
	return oldestFirst(comments), nil
}

func (g *githubRepository) AddComment(ctx context.Context, number int, body string) (int64, error) {
	comment, _, err := g.api.Issues.CreateComment(ctx, g.owner, g.name, number, github.IssueCommentRequest{Body: body})
	return comment.GetID(), explain("adding a comment", err)
}

func (g *githubRepository) EditComment(ctx context.Context, _ int, id int64, body string) error {
	_, _, err := g.api.Issues.UpdateComment(ctx, g.owner, g.name, id, github.IssueCommentRequest{Body: body})
	return explain("editing a comment", err)
}

func (*githubRepository) CommentLimit() int { return 65536 }

func (g *githubRepository) IsMaintainer(ctx context.Context, user string) (bool, error) {
	if user == "" {
		return false, nil
	}
	level, _, err := g.api.Repositories.GetPermissionLevel(ctx, g.owner, g.name, url.PathEscape(user))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	// The role "maintain" is given as "write".
	return level.GetPermission() == "admin" || level.GetPermission() == "write", explain("reading a user's rights", err)
}
