// Package forge speaks to Git forges about commit statuses and pull requests,
// with one file a forge.
//
// Nothing here retries or sleeps. Errors hold no credential, no address and no
// text of the forge's, and are the same for the same failure, so they suit a condition.
package forge

import (
	"context"
	"slices"
)

// State is a commit status's verdict, in the words that most forges use.
type State string

// The states that Lockstep posts. A forge's other states are read as one of these.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
	// Superseded is neither green nor red: a later commit replaced this one's change before
	// it was healthy. It is the forge's neutral state, or see [SupersededPrefix].
	Superseded State = "superseded"
)

// Status is what a commit shows under one context.
type Status struct {
	Context     string
	State       State
	Description string
	// Headline is optional. The description begins with it, and may go on with ": " and a
	// cause. A [Poster] does not post again for a new cause, whose counts can change by the second.
	Headline string
	// IsExplained is set if a pending status says why, so that another pending one does not stand for it.
	IsExplained bool
	// URL may be empty. A forge that needs one gets the repository's page.
	URL string
	// Name is optional. Bitbucket shows it in place of the context. On Azure
	// DevOps it is the end of the context, whose start is the genre.
	Name string
	// Target is optional, and is not read back.
	Target Target
	// ID is only read. It differs from one post to the next, except on Bitbucket.
	ID int64
}

// Target says which of a commit's pipelines a status is for. Only GitLab needs it.
type Target struct {
	// Branch is the branch on which the commit is judged. It is never a fork's.
	Branch string
	// PullRequest is the number of the pull request whose head the commit is.
	PullRequest int
	// WasPending says that the commit shows a pending status, which this one must end.
	WasPending bool
}

// Repository is one repository on a forge. It is not safe for concurrent use.
type Repository interface {
	// Statuses returns the newest status of each context of a commit, keyed by
	// the context as Fit gives it. An unknown commit has none, or is ErrNotFound.
	Statuses(ctx context.Context, commit string) (map[string]Status, error)
	// Post sets a status, cut to the forge's limits. Give it the status as it was
	// before Fit, which drops what the forge shows but cannot be compared by.
	// Like Statuses, it returns a [RefusedError] if trying again soon is of no use.
	Post(ctx context.Context, commit string, status Status) error
	// Fit returns a status as Statuses would after Post. It is pure and idempotent.
	Fit(status Status) Status
}

// PullRequest is a pull request, or a merge request on GitLab.
type PullRequest struct {
	Number                             int
	Title, Author                      string
	HeadCommit, HeadBranch, BaseBranch string
	// HeadRef is where the base repository keeps the head, such as refs/pull/7/head.
	HeadRef string
	Labels  []string
	Draft   bool
	// Fork is false only if the head is known to be a branch of the repository itself.
	Fork bool
	Open bool
}

// Comment is a comment in a pull request's conversation.
type Comment struct {
	ID           int64
	Author, Body string
	// Mine says that our own credential wrote it.
	Mine bool
	// Edited says that the body may not be the author's. On GitHub and Gitea, somebody who
	// may not push can have the right to edit any comment.
	Edited bool
}

// PullRequests is implemented by the Repository of GitHub, GitLab, Gitea and Forgejo.
type PullRequests interface {
	// OpenPullRequests returns every page, by number, or an error. One that closes
	// meanwhile shifts the pages, so confirm an absence with PullRequest.
	OpenPullRequests(ctx context.Context) ([]PullRequest, error)
	// PullRequest returns one, open or not.
	PullRequest(ctx context.Context, number int) (PullRequest, error)
	// Comments returns the oldest first, without the forge's own notes.
	Comments(ctx context.Context, number int) ([]Comment, error)
	// AddComment writes a comment. GitLab runs a line that starts with a slash as a
	// command, so text from a pull request belongs in a code block.
	AddComment(ctx context.Context, number int, body string) (id int64, err error)
	// EditComment replaces a comment's body. A deleted one is ErrNotFound.
	EditComment(ctx context.Context, number int, id int64, body string) error
	// CommentLimit is the number of bytes that are certain to fit in a comment.
	CommentLimit() int
	// IsMaintainer reports whether a user is known to have the right to push.
	IsMaintainer(ctx context.Context, user string) (bool, error)
	// Checks returns the states of the statuses, check runs and jobs of a pull request's
	// commit, by name. It may leave out those that are not required.
	Checks(ctx context.Context, number int, commit string, required []string) (map[string]State, error)
}

// MergeQueue is implemented by the Repository of GitHub, whose queue wants each required
// status again, on a commit of its own.
type MergeQueue interface {
	// QueuePrefix begins the names of the branches that hold the queue of a base branch.
	QueuePrefix(base string) string
}

// stateNames are a forge's names for each state. The first of each is the one to post.
type stateNames map[State][]string

func (v stateNames) name(state State) string {
	if words := v[state]; len(words) > 0 {
		return words[0]
	}
	return string(state) // For the forge to refuse.
}

// state reads a forge's name for a state. One that is unknown, or that Superseded shares
// with Pending, counts as pending.
func (v stateNames) state(word string) State {
	for _, state := range []State{Pending, Success, Failure, Superseded} {
		if slices.Contains(v[state], word) {
			return state
		}
	}
	return Pending
}
