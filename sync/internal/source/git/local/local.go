// Package local reads the repository around a folder on this machine. It asks the git
// program, which knows every spelling of a revision and every layout of a clone.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// A Repository is an open clone. Nothing is written to it.
type Repository struct {
	// Dir is the path in the repository of the folder that was opened.
	Dir string
	objects

	root string
	// scratch has the index and the objects that stand for the work tree.
	scratch string
	env     []string
}

// Open opens the repository around a folder, until Close or the end of ctx.
func Open(ctx context.Context, dir string) (_ *Repository, err error) {
	r := &Repository{root: dir}
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("%s: no such folder", dir)
	}
	found, err := r.git(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-path", "objects", "--git-path", "index", "--show-prefix")
	if err != nil {
		return nil, err
	}
	places := append(strings.Split(found, "\n"), "")
	r.root, r.Dir = places[0], path.Join(".", places[3])
	if r.scratch, err = os.MkdirTemp("", "lockstep-"); err != nil {
		return nil, err
	}
	index := filepath.Join(r.scratch, "index")
	r.env = []string{"GIT_INDEX_FILE=" + index, "GIT_OBJECT_DIRECTORY=" + r.scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strconv.Quote(places[1])}
	if err := cmp.Or(copyIndex(places[2], index), r.start(r.command(ctx, "cat-file", "--batch"))); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// copyIndex keeps the index's time, by which Git tells that an entry may be out of date.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	content, readErr := os.ReadFile(from)
	if err := cmp.Or(err, readErr); err != nil {
		return err
	}
	return cmp.Or(os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// Close ends the use of all files that came from the repository.
func (r *Repository) Close() error {
	r.stop()
	return os.RemoveAll(r.scratch)
}

func (r *Repository) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.splitIndex=false"}, args...)...)
	cmd.Dir, cmd.Env = r.root, append(os.Environ(), r.env...)
	return cmd
}

func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	output, err := r.command(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimPrefix(strings.TrimSpace(string(exit.Stderr)), "fatal: "))
	}
	return strings.TrimSuffix(string(output), "\n"), err
}

// Root returns the tree of a revision.
func (r *Repository) Root(ctx context.Context, revision string) (plumbing.Hash, error) {
	tree, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return plumbing.ZeroHash, fmt.Errorf("this clone has no revision %q; fetch it first", revision)
	}
	return plumbing.NewHash(tree), nil
}

// WorkTree returns the tree that `git add --all` and a commit would make.
func (r *Repository) WorkTree(ctx context.Context) (plumbing.Hash, error) {
	if _, err := r.git(ctx, "add", "--all"); err != nil {
		return plumbing.ZeroHash, err
	}
	tree, err := r.git(ctx, "write-tree")
	return plumbing.NewHash(tree), err
}

// MergeBase returns the commit at which two revisions parted.
func (r *Repository) MergeBase(ctx context.Context, a, b string) (string, error) {
	base, err := r.git(ctx, "merge-base", "--end-of-options", a, b)
	if err != nil {
		return "", fmt.Errorf("this clone has no commit that %s and %s share; fetch their history first", a, b)
	}
	return base, nil
}

// Messages returns those of the commits that head has and base lacks, as one text.
func (r *Repository) Messages(ctx context.Context, base, head string) (string, error) {
	return r.git(ctx, "log", "--format=%B", "--end-of-options", base+".."+head, "--")
}

// Remotes returns the URLs from which the clone around a folder fetches. There are none if Git
// cannot tell.
func Remotes(ctx context.Context, dir string) (urls []string) {
	listing, _ := (&Repository{root: dir}).git(ctx, "config", "--get-regexp", `^remote\..*\.url$`)
	for line := range strings.Lines(listing) {
		_, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		urls = append(urls, url)
	}
	return urls
}

// Commit returns the full name of the commit that a revision names in the clone around a folder.
func Commit(ctx context.Context, dir, revision string) (string, error) {
	return (&Repository{root: dir}).git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
}
