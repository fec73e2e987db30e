package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Pull describes a pull request into [Branch].
type Pull struct {
	// Head is a branch that has been pushed.
	Head string
	// Title is the branch's name if empty.
	Title  string
	Draft  bool
	Labels []string
}

// Comment is a comment on a pull request.
type Comment struct {
	ID           int64
	Author, Body string
}

// call runs a call of the API as an account, and says what failed.
func (r *Repo) call(ctx context.Context, as Account, doing string, call func(*sdk.Client) error) error {
	api, err := r.Server.APIAs(ctx, as)
	if err == nil {
		err = call(api)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return nil
}

// AwaitPulls waits until the repository has pull requests to list. For a moment
// after the first push, Gitea takes it for empty and answers 404.
func (r *Repo) AwaitPulls(ctx context.Context) error {
	return r.retry(ctx, Account{}, "listing pull requests", http.StatusNotFound, func(api *sdk.Client) (*sdk.Response, error) {
		_, response, err := api.ListRepoPullRequests(r.Server.User, r.Name, sdk.ListPullRequestsOptions{})
		return response, err
	})
}

// OpenPull opens a pull request as the administrator, and returns its number.
func (r *Repo) OpenPull(ctx context.Context, pull Pull) (int, error) {
	return r.openPull(ctx, Account{}, pull.Head, pull)
}

// OpenForkPull pushes the work tree's commit to the branch pull.Head of the author's
// fork, which it makes if need be, and opens a pull request from there. The author
// must have been granted reading.
func (r *Repo) OpenForkPull(ctx context.Context, author Account, pull Pull) (int, error) {
	if err := r.AwaitPulls(ctx); err != nil {
		return 0, err
	}
	err := r.call(ctx, author, "forking", func(api *sdk.Client) error {
		_, response, err := api.CreateFork(r.Server.User, r.Name, sdk.CreateForkOption{})
		if response != nil && response.StatusCode == http.StatusConflict {
			return nil
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	if err := r.PushToFork(ctx, author, pull.Head); err != nil {
		return 0, err
	}
	return r.openPull(ctx, author, author.User+":"+pull.Head, pull)
}

// PushToFork pushes the work tree's commit to a branch of a user's fork.
func (r *Repo) PushToFork(ctx context.Context, owner Account, branch string) error {
	_, err := r.Git(ctx, "push", "--force", r.Server.URL+"/"+owner.User+"/"+r.Name, "HEAD:refs/heads/"+branch)
	return err
}

func (r *Repo) openPull(ctx context.Context, author Account, head string, pull Pull) (int, error) {
	title := pull.Title
	if title == "" {
		title = pull.Head
	}
	if pull.Draft {
		title = "WIP: " + title // Gitea has no other mark.
	}
	var opened *sdk.PullRequest
	// Gitea learns of a push from a queue, and until then knows no such branch.
	err := r.retry(ctx, author, "opening a pull request", http.StatusNotFound, func(api *sdk.Client) (response *sdk.Response, err error) {
		opened, response, err = api.CreatePullRequest(r.Server.User, r.Name, sdk.CreatePullRequestOption{Head: head, Base: Branch, Title: title})
		return response, err
	})
	if err != nil {
		return 0, err
	}
	if len(pull.Labels) > 0 {
		err = r.SetLabels(ctx, int(opened.Index), pull.Labels...)
	}
	return int(opened.Index), err
}

// retry repeats a call for as long as Gitea answers it with a code that means "not yet".
func (r *Repo) retry(ctx context.Context, as Account, doing string, notYet int, call func(*sdk.Client) (*sdk.Response, error)) error {
	return r.call(ctx, as, doing, func(api *sdk.Client) (last error) {
		timeout := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			var response *sdk.Response
			response, last = call(api)
			return response == nil || response.StatusCode != notYet, nil
		})
		return errors.Join(last, timeout)
	})
}

// SetLabels replaces a pull request's labels, and makes those that are new.
func (r *Repo) SetLabels(ctx context.Context, number int, names ...string) error {
	return r.call(ctx, Account{}, "setting labels", func(api *sdk.Client) error {
		labels, _, err := api.ListRepoLabels(r.Server.User, r.Name, sdk.ListLabelsOptions{})
		if err != nil {
			return err
		}
		ids := []int64{}
		for _, name := range names {
			var label *sdk.Label
			if i := slices.IndexFunc(labels, func(l *sdk.Label) bool { return l.Name == name }); i >= 0 {
				label = labels[i]
			} else if label, _, err = api.CreateLabel(r.Server.User, r.Name, sdk.CreateLabelOption{Name: name, Color: "#336699"}); err != nil {
				return err
			}
			ids = append(ids, label.ID)
		}
		_, _, err = api.ReplaceIssueLabels(r.Server.User, r.Name, int64(number), sdk.IssueLabelsOption{Labels: ids})
		return err
	})
}

// ClosePull closes a pull request without merging it.
func (r *Repo) ClosePull(ctx context.Context, number int) error {
	return r.call(ctx, Account{}, "closing a pull request", func(api *sdk.Client) error {
		_, _, err := api.EditPullRequest(r.Server.User, r.Name, int64(number), sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
		return err
	})
}

// MergePull merges a pull request, and returns the merge commit. The work tree is left as it is.
func (r *Repo) MergePull(ctx context.Context, number int) (commit string, err error) {
	// Gitea refuses until it has looked for conflicts.
	err = r.retry(ctx, Account{}, "merging", http.StatusMethodNotAllowed, func(api *sdk.Client) (*sdk.Response, error) {
		merged, response, err := api.MergePullRequest(r.Server.User, r.Name, int64(number), sdk.MergePullRequestOption{Style: sdk.MergeStyleMerge})
		if err == nil && !merged {
			err = errors.New(response.Status)
		}
		return response, err
	})
	if err != nil {
		return "", err
	}
	ref, err := r.Git(ctx, "ls-remote", "origin", "refs/heads/"+Branch)
	commit, _, _ = strings.Cut(ref, "\t")
	return commit, err
}

// Comments returns a pull request's comments, oldest first.
func (r *Repo) Comments(ctx context.Context, number int) (comments []Comment, err error) {
	err = r.call(ctx, Account{}, "listing comments", func(api *sdk.Client) error {
		// Gitea does not page these.
		listed, _, err := api.ListIssueComments(r.Server.User, r.Name, int64(number), sdk.ListIssueCommentOptions{})
		for _, c := range listed {
			comments = append(comments, Comment{c.ID, c.Poster.UserName, c.Body})
		}
		return err
	})
	return comments, err
}

// AddComment comments on a pull request, and returns the comment's ID.
func (r *Repo) AddComment(ctx context.Context, author Account, number int, body string) (id int64, err error) {
	err = r.call(ctx, author, "commenting", func(api *sdk.Client) error {
		comment, _, err := api.CreateIssueComment(r.Server.User, r.Name, int64(number), sdk.CreateIssueCommentOption{Body: body})
		if err == nil {
			id = comment.ID
		}
		return err
	})
	return id, err
}

// EditComment replaces a comment's body. Gitea keeps times to the second, so this edits until
// the comment's time has moved.
func (r *Repo) EditComment(ctx context.Context, editor Account, id int64, body string) error {
	return r.call(ctx, editor, "editing a comment", func(api *sdk.Client) error {
		edit := func(body string) (*sdk.Comment, error) {
			comment, _, err := api.EditIssueComment(r.Server.User, r.Name, id, sdk.EditIssueCommentOption{Body: body})
			return comment, err
		}
		err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			comment, err := edit(time.Now().String())
			return err == nil && comment.Updated.After(comment.Created), err
		})
		if err == nil {
			_, err = edit(body)
		}
		return err
	})
}

// DeleteComment removes a comment.
func (r *Repo) DeleteComment(ctx context.Context, id int64) error {
	return r.call(ctx, Account{}, "deleting a comment", func(api *sdk.Client) error {
		_, err := api.DeleteIssueComment(r.Server.User, r.Name, id)
		return err
	})
}
