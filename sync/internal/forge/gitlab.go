package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/time/rate"
)

var (
	gitlabErrors = errorFormat{
		name: "GitLab", permissions: "the scope api, and a role that may push to the commit's branch",
		unknownCommit: []string{"404 Commit Not Found", "404 References for commit Not Found"},
	}
	gitlabLimits = limits{context: 255, description: 255, url: 255}
	// A job that is manual or skipped may yet run, so it is pending. Superseded is not
	// "skipped", with which the pipeline would pass.
	gitlabStates = stateNames{Pending: {"pending"}, Success: {"success"}, Failure: {"failed"}, Superseded: {"canceled"}}
)

type gitlabRepository struct {
	api   *gitlab.Client
	cache *Cache
	// path is the project's as the address gives it, which may be an ID.
	path string
}

var _ PullRequests = (*gitlabRepository)(nil)

// NewGitLab returns a project on GitLab. The address may end in its ID.
func NewGitLab(config Config) (Repository, error) {
	at := locate(config.Address)
	if len(at.segments) == 0 {
		return nil, malformed("https://gitlab.example.com/group/name")
	}
	token, err := config.Credential.token()
	if err != nil {
		return nil, err
	}
	api, err := gitlab.NewClient(token, gitlab.WithBaseURL(at.url()),
		gitlab.WithHTTPClient(newClient(apiTransport{Config: config, errorFormat: gitlabErrors})),
		// Left to itself, the library retries and paces its requests by sleeping.
		gitlab.WithoutRetries(), gitlab.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)))
	if err != nil {
		return nil, explain("setting up the client", err)
	}
	return &gitlabRepository{api, config.Cache, strings.Join(at.segments, "/")}, nil
}

func gitlabPages[T any](list func(gitlab.ListOptions) ([]T, *gitlab.Response, error)) ([]T, error) {
	return allPages(1, func(page int) ([]T, int, error) {
		items, response, err := list(gitlab.ListOptions{Page: int64(page), PerPage: pageSize})
		if err != nil {
			return nil, 0, err
		}
		return items, int(response.NextPage), nil
	})
}

// project returns what names the project in a request.
func (g *gitlabRepository) project() string {
	id, _ := g.cache.projectIDs.get(g.path)
	return cmp.Or(id, g.path)
}

// gitlabWrite makes a request that is no GET. If the project was renamed or moved, GitLab
// redirects a GET of the old path and refuses all else, so the request is repeated by ID.
func gitlabWrite[T any](ctx context.Context, g *gitlabRepository, write func(project string) (*T, *gitlab.Response, error)) (*T, error) {
	written, _, err := write(g.project())
	if !refused(err, http.StatusMethodNotAllowed, "") {
		return written, err
	}
	moved, _, err := g.api.Projects.GetProject(g.path, nil, gitlab.WithContext(ctx))
	if err != nil || moved == nil {
		return nil, cmp.Or[error](err, errUnexpectedResponse)
	}
	// Not for longer, since a new project may take the path.
	g.cache.projectIDs.set(g.path, strconv.FormatInt(moved.ID, 10), time.Hour)
	written, _, err = write(g.project())
	return written, err
}

func (g *gitlabRepository) OpenPullRequests(ctx context.Context) ([]PullRequest, error) {
	listed, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		options := &gitlab.ListProjectMergeRequestsOptions{ListOptions: page, State: new("opened")}
		return g.api.MergeRequests.ListProjectMergeRequests(g.project(), options, gitlab.WithContext(ctx))
	})
	if err != nil {
		return nil, explain("listing merge requests", err)
	}
	return byNumber(listed, gitlabPull), nil
}

func (g *gitlabRepository) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	request, err := g.mergeRequest(ctx, number)
	if err != nil {
		return PullRequest{}, err
	}
	return gitlabPull(&request.BasicMergeRequest), nil
}

func (g *gitlabRepository) mergeRequest(ctx context.Context, number int) (*gitlab.MergeRequest, error) {
	request, _, err := g.api.MergeRequests.GetMergeRequest(g.project(), int64(number), nil, gitlab.WithContext(ctx))
	if err == nil && (request == nil || request.IID != int64(number)) {
		err = errUnexpectedResponse
	}
	return request, explain("reading a merge request", err)
}

func gitlabPull(m *gitlab.BasicMergeRequest) PullRequest {
	pull := PullRequest{
		Number: int(m.IID), Title: m.Title, HeadCommit: m.SHA, HeadBranch: m.SourceBranch, BaseBranch: m.TargetBranch,
		HeadRef: fmt.Sprintf("refs/merge-requests/%d/head", m.IID), Labels: append([]string(nil), m.Labels...),
		Draft: m.Draft, Fork: m.SourceProjectID == 0 || m.SourceProjectID != m.TargetProjectID,
		// It is locked while a merge is tried, which can fail.
		Open: m.State == "opened" || m.State == "locked",
	}
	if m.Author != nil {
		pull.Author = m.Author.Username
	}
	return pull
}

func (g *gitlabRepository) Comments(ctx context.Context, number int) ([]Comment, error) {
	notes, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.Note, *gitlab.Response, error) {
		options := &gitlab.ListMergeRequestNotesOptions{ListOptions: page, Sort: new("asc")}
		return g.api.Notes.ListMergeRequestNotes(g.project(), int64(number), options, gitlab.WithContext(ctx))
	})
	notes = slices.DeleteFunc(notes, func(n *gitlab.Note) bool { return n.System })
	if err != nil || len(notes) == 0 {
		return nil, explain("listing comments", err)
	}
	self, err := g.cache.self.get(func() (string, time.Duration, error) {
		user, _, err := g.api.Users.CurrentUser(gitlab.WithContext(ctx))
		if err != nil {
			return "", 0, err
		}
		return strconv.FormatInt(user.ID, 10), identityTTL, nil
	})
	if err != nil {
		return nil, explain("asking whose token this is", err)
	}
	comments := make([]Comment, len(notes))
	for i, n := range notes {
		// None counts as edited: besides its author only a Maintainer may edit a note, and
		// anybody's reaction moves its time.
		comments[i] = Comment{ID: n.ID, Author: n.Author.Username, Body: n.Body, Mine: strconv.FormatInt(n.Author.ID, 10) == self}
	}
	return oldestFirst(comments), nil
}

func (g *gitlabRepository) AddComment(ctx context.Context, number int, body string) (int64, error) {
	options := &gitlab.CreateMergeRequestNoteOptions{Body: &body}
	note, err := gitlabWrite(ctx, g, func(project string) (*gitlab.Note, *gitlab.Response, error) {
		return g.api.Notes.CreateMergeRequestNote(project, int64(number), options, gitlab.WithContext(ctx))
	})
	if err != nil {
		return 0, explain("adding a comment", err)
	}
	return note.ID, nil
}

func (g *gitlabRepository) EditComment(ctx context.Context, number int, id int64, body string) error {
	options := &gitlab.UpdateMergeRequestNoteOptions{Body: &body}
	_, err := gitlabWrite(ctx, g, func(project string) (*gitlab.Note, *gitlab.Response, error) {
		return g.api.Notes.UpdateMergeRequestNote(project, int64(number), id, options, gitlab.WithContext(ctx))
	})
	return explain("editing a comment", err)
}

func (*gitlabRepository) CommentLimit() int { return 1_000_000 }

func (g *gitlabRepository) IsMaintainer(ctx context.Context, user string) (bool, error) {
	// The query also matches parts of names, which anybody can choose.
	members, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.ProjectMember, *gitlab.Response, error) {
		options := &gitlab.ListProjectMembersOptions{ListOptions: page, Query: &user}
		return g.api.ProjectMembers.ListAllProjectMembers(g.project(), options, gitlab.WithContext(ctx))
	})
	return slices.ContainsFunc(members, func(m *gitlab.ProjectMember) bool {
		return strings.EqualFold(m.Username, user) && m.State == "active" && m.AccessLevel >= gitlab.DeveloperPermissions
	}), explain("reading a user's rights", err)
}
