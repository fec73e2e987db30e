package git

import (
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

const hashPrefix = "sha1:"

// Revision is a commit and the branch, tag or ref that led to it, if any.
type Revision struct {
	Label  string
	Commit plumbing.Hash
}

// ParseRevision is the inverse of Revision.String.
func ParseRevision(text string) (Revision, error) {
	// Git allows "@" in a ref's name, but no colon.
	label, commit, _ := strings.Cut(text, hashPrefix)
	if !plumbing.IsHash(commit) {
		return Revision{}, fmt.Errorf("revision %q names no SHA-1 commit", text)
	}
	return Revision{Label: strings.TrimSuffix(label, "@"), Commit: plumbing.NewHash(commit)}, nil
}

// String has Flux's form: main@sha1:<hex>, or sha1:<hex> without a label.
func (r Revision) String() string {
	if r.Label == "" {
		return hashPrefix + r.Commit.String()
	}
	return r.Label + "@" + hashPrefix + r.Commit.String()
}

// Checkout is the files of one commit. They stay readable whatever becomes of the
// mirror, and nothing has to be closed.
type Checkout struct {
	Revision Revision
	// Subject is the first line of the commit's message.
	Subject string
	Files   *files.FS

	// Commit and Tag are there for their signatures. Tag is nil unless the query asked
	// for it and an annotated tag led to the commit.
	Commit *object.Commit
	Tag    *object.Tag

	needs neededCommits
}

// neededCommits are the commits without which the next poll would download again.
type neededCommits map[*mirror][]plumbing.Hash

func (c *contents) checkout(revision Revision, opts CheckoutOptions, modules submodules) (*Checkout, error) {
	commit, err := c.store.Commit(revision.Commit)
	if err != nil {
		return nil, err
	}
	tree, err := opts.files(c.store, c.reader, commit.TreeHash, modules, c.limits)
	if err != nil {
		return nil, err
	}
	subject, _, _ := strings.Cut(commit.Message, "\n")
	return &Checkout{Revision: revision, Subject: subject, Files: tree, Commit: commit}, nil
}
