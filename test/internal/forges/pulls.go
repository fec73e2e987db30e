package forges

import (
	"hash/crc32"
	"net/http"
	"slices"
)

// Pull is a pull request, or a merge request on GitLab.
type Pull struct {
	Title, Author, HeadCommit, HeadBranch string
	// BaseBranch is main if empty.
	BaseBranch  string
	Labels      []string
	Draft, Fork bool
	// SourceGone says that the fork has been deleted.
	SourceGone bool
	Closed     bool
}

// Comment is a comment on a pull request.
type Comment struct {
	ID           int64
	Author, Body string
	Edited       bool
}

type pull struct {
	Pull

	number   int
	comments []Comment
}

// OpenPull adds a pull request and returns its number. Its head becomes a known commit.
func (f *Forge) OpenPull(p Pull) int {
	defer f.lock()()
	if p.BaseBranch == "" {
		p.BaseBranch = "main"
	}
	f.add(p.HeadCommit).offBranch = p.Fork
	f.pulls = append(f.pulls, &pull{Pull: p, number: len(f.pulls) + 1})
	return len(f.pulls)
}

// UpdatePull changes a pull request.
func (f *Forge) UpdatePull(number int, change func(*Pull)) {
	defer f.lock()()
	p := &f.pulls[number-1].Pull
	change(p)
	f.add(p.HeadCommit).offBranch = p.Fork
}

// ClosePull closes a pull request.
func (f *Forge) ClosePull(number int) { f.UpdatePull(number, func(p *Pull) { p.Closed = true }) }

// AddComment comments as some user, and returns the comment's ID.
func (f *Forge) AddComment(number int, author, body string) int64 {
	defer f.lock()()
	return f.comment(f.pulls[number-1], author, body).ID
}

func (f *Forge) comment(p *pull, author, body string) Comment {
	c := Comment{f.nextID(), author, body, false}
	p.comments = append(p.comments, c)
	return c
}

// EditComment changes a comment as somebody else than its author, whose name stays on it.
func (f *Forge) EditComment(id int64, body string) {
	defer f.lock()()
	for _, p := range f.pulls {
		if i := slices.IndexFunc(p.comments, func(c Comment) bool { return c.ID == id }); i >= 0 {
			p.comments[i].Body, p.comments[i].Edited = body, true
		}
	}
}

// DeleteComment removes a comment.
func (f *Forge) DeleteComment(id int64) {
	defer f.lock()()
	for _, p := range f.pulls {
		p.comments = slices.DeleteFunc(p.comments, func(c Comment) bool { return c.ID == id })
	}
}

// Comments returns a pull request's comments, oldest first.
func (f *Forge) Comments(number int) []Comment {
	defer f.lock()()
	return slices.Clone(f.pulls[number-1].comments)
}

// Grant lets a user read the repository. With mayPush, the user is a maintainer.
func (f *Forge) Grant(user string, mayPush bool) {
	defer f.lock()()
	f.pushers[user] = mayPush
}

// onPull serves a route that has a pull request's number in it.
func (f *Forge) onPull(serve func(http.ResponseWriter, *http.Request, *pull)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if n := number(r.PathValue("number"), 0); n >= 1 && n <= len(f.pulls) {
			serve(w, r, f.pulls[n-1])
		} else {
			fail(w, http.StatusNotFound, "Not Found")
		}
	}
}

// newestPulls leaves out the closed ones if openOnly.
func (f *Forge) newestPulls(openOnly bool) []*pull {
	pulls := slices.DeleteFunc(slices.Clone(f.pulls), func(p *pull) bool { return openOnly && p.Closed })
	slices.Reverse(pulls)
	return pulls
}

// commenting is how a forge takes comments.
type commenting struct {
	*Forge

	limit   int
	invalid int // The code for a body that is empty or too long.
	render  func(Comment) object
}

func (c commenting) body(w http.ResponseWriter, r *http.Request) (string, bool) {
	var in struct{ Body string }
	if !decode(w, r, &in) {
		return "", false
	}
	if in.Body == "" || longer(in.Body, c.limit) {
		fail(w, c.invalid, "the body is empty or too long")
		return "", false
	}
	return in.Body, true
}

func (c commenting) create(w http.ResponseWriter, r *http.Request, p *pull) {
	if body, ok := c.body(w, r); ok {
		reply(w, http.StatusCreated, c.render(c.comment(p, c.user(), body)))
	}
}

func (c commenting) edit(w http.ResponseWriter, r *http.Request, among ...*pull) {
	for _, p := range among {
		i := slices.IndexFunc(p.comments, func(c Comment) bool { return c.ID == int64(number(r.PathValue("id"), 0)) })
		if i < 0 {
			continue
		}
		if p.comments[i].Author != c.user() {
			fail(w, http.StatusForbidden, "the comment is somebody else's")
		} else if body, ok := c.body(w, r); ok {
			p.comments[i].Body, p.comments[i].Edited = body, true
			reply(w, http.StatusOK, c.render(p.comments[i]))
		}
		return
	}
	fail(w, http.StatusNotFound, "Not Found")
}

func userID(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) }
