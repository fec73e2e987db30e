package forge

import (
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
	// project is a path or an ID.
	project string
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

func (*gitlabRepository) Fit(status Status) Status { return gitlabComparable(gitlabLimits.fit(status)) }

// gitlabComparable drops the details of a pending status. GitLab keeps those of
// the first, so a caller who compared them would post for ever.
func gitlabComparable(status Status) Status {
	if status.State == Pending {
		return Status{Context: status.Context, State: Pending}
	}
	return status
}

func (g *gitlabRepository) Statuses(ctx context.Context, commit string) (map[string]Status, error) {
	jobs, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.CommitStatus, *gitlab.Response, error) {
		return g.api.Commits.GetCommitStatuses(g.project, commit, &gitlab.GetCommitStatusesOptions{ListOptions: page}, gitlab.WithContext(ctx))
	})
	if err != nil {
		return nil, explainStatus("listing statuses", err)
	}
	return byContext(ordered(jobs, func(s *gitlab.CommitStatus) int64 { return s.ID }), func(s *gitlab.CommitStatus) Status {
		return gitlabComparable(Status{Context: s.Name, State: gitlabStates.state(s.Status), Description: s.Description, URL: s.TargetURL})
	}), nil
}

func (g *gitlabRepository) Post(ctx context.Context, commit string, status Status) error {
	s := gitlabLimits.fit(status)
	_, _, err := g.api.Commits.SetCommitStatus(g.project, commit, &gitlab.SetCommitStatusOptions{
		Name: &s.Context, State: gitlab.BuildStateValue(gitlabStates.name(s.State)), Description: &s.Description, TargetURL: optional(s.URL),
	}, gitlab.WithContext(ctx))
	if s.State == Pending && refused(err, http.StatusBadRequest, "Cannot transition status") {
		return nil // It is unfinished already.
	}
	return explainStatus("posting a status", err)
}

// Checks needs no list of jobs, as GitLab has them among the statuses.
func (g *gitlabRepository) Checks(ctx context.Context, commit string) (map[string]State, error) {
	statuses, err := g.Statuses(ctx, commit)
	return statesOf(statuses), err
}

func (g *gitlabRepository) OpenPullRequests(ctx context.Context) ([]PullRequest, error) {
	listed, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		options := &gitlab.ListProjectMergeRequestsOptions{ListOptions: page, State: new("opened")}
		return g.api.MergeRequests.ListProjectMergeRequests(g.project, options, gitlab.WithContext(ctx))
	})
	if err != nil {
		return nil, explain("listing merge requests", err)
	}
	return byNumber(listed, gitlabPull), nil
}

func (g *gitlabRepository) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	request, _, err := g.api.MergeRequests.GetMergeRequest(g.project, int64(number), nil, gitlab.WithContext(ctx))
	if err == nil && (request == nil || request.IID != int64(number)) {
		err = errUnexpectedResponse
	}
	if err != nil {
		return PullRequest{}, explain("reading a merge request", err)
	}
	return gitlabPull(&request.BasicMergeRequest), nil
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
		return g.api.Notes.ListMergeRequestNotes(g.project, int64(number), options, gitlab.WithContext(ctx))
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
		comments[i] = Comment{ID: n.ID, Author: n.Author.Username, Body: n.Body, Mine: strconv.FormatInt(n.Author.ID, 10) == self}
	}
	return oldestFirst(comments), nil
}

func (g *gitlabRepository) AddComment(ctx context.Context, number int, body string) (int64, error) {
	options := &gitlab.CreateMergeRequestNoteOptions{Body: &body}
	note, _, err := g.api.Notes.CreateMergeRequestNote(g.project, int64(number), options, gitlab.WithContext(ctx))
	if err != nil {
		return 0, explain("adding a comment", err)
	}
	return note.ID, nil
}

func (g *gitlabRepository) EditComment(ctx context.Context, number int, id int64, body string) error {
	options := &gitlab.UpdateMergeRequestNoteOptions{Body: &body}
	_, _, err := g.api.Notes.UpdateMergeRequestNote(g.project, int64(number), id, options, gitlab.WithContext(ctx))
	return explain("editing a comment", err)
}

func (*gitlabRepository) CommentLimit() int { return 1_000_000 }

func (g *gitlabRepository) IsMaintainer(ctx context.Context, user string) (bool, error) {
	// The query also matches parts of names, which anybody can choose.
	members, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.ProjectMember, *gitlab.Response, error) {
		options := &gitlab.ListProjectMembersOptions{ListOptions: page, Query: &user}
		return g.api.ProjectMembers.ListAllProjectMembers(g.project, options, gitlab.WithContext(ctx))
	})
	return slices.ContainsFunc(members, func(m *gitlab.ProjectMember) bool {
		return strings.EqualFold(m.Username, user) && m.State == "active" && m.AccessLevel >= gitlab.DeveloperPermissions
	}), explain("reading a user's rights", err)
}
