// Package gittest serves real repositories to tests, with the git executable
// behind HTTP(S) and SSH servers on loopback.
package gittest

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Files maps paths to contents.
type Files map[string]string

// Repo is a bare repository.
type Repo struct {
	Dir string

	t testing.TB
	// clock dates the commits, a second apart.
	clock int
}

// NewRepo returns an empty repository whose HEAD is main.
func NewRepo(tb testing.TB, initFlags ...string) *Repo {
	tb.Helper()
	r := &Repo{Dir: filepath.Join(tb.TempDir(), "repo.git"), t: tb, clock: 1_700_000_000}
	require.NoError(tb, os.Mkdir(r.Dir, 0o700))
	r.Git(append([]string{"init", "--bare", "--template=", "--initial-branch=main"}, initFlags...)...)
	return r
}

// environment keeps the developer's Git configuration out of the tests.
func environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_PARAMETERS='core.fsync=none' 'fastimport.unpackLimit=0'", // for speed
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// Git runs a command in the repository and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return string(bytes.TrimSpace(r.run("", args...)))
}

// Feed is Git for a command that reads its standard input.
func (r *Repo) Feed(input string, args ...string) string {
	r.t.Helper()
	return string(bytes.TrimSpace(r.run(input, args...)))
}

// TryGit is Git for a command that may fail, and reports whether it succeeded.
func (r *Repo) TryGit(args ...string) (string, bool) {
	output, err := r.command(args...).Output()
	return string(bytes.TrimSpace(output)), err == nil
}

func (r *Repo) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(r.t.Context(), "git", args...)
	command.Dir, command.Env = r.Dir, environment()
	return command
}

// Pack returns a pack of the objects that git-rev-list finds for revisions.
func (r *Repo) Pack(revisions ...string) []byte {
	r.t.Helper()
	return r.run(strings.Join(revisions, "\n")+"\n", "pack-objects", "--revs", "--stdout", "--thin", "--delta-base-offset")
}

// Tree stores a tree of lines as git-ls-tree prints them, and returns its hash.
func (r *Repo) Tree(lines ...string) string {
	r.t.Helper()
	return string(bytes.TrimSpace(r.run(strings.Join(lines, "\n")+"\n", "mktree")))
}

func (r *Repo) run(input string, args ...string) []byte {
	r.t.Helper()
	var stderr bytes.Buffer
	command := r.command(args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	require.NoError(r.t, err, "git %s: %s", args, &stderr)
	return output
}

// Commit writes files on top of a branch and returns the commit's hash. Commands
// are further lines for git-fast-import, such as "D path".
func (r *Repo) Commit(branch string, files Files, commands ...string) string {
	r.t.Helper()
	r.clock++
	ref := "refs/heads/" + branch
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter Test <test@example.com> %d +0000\ndata 6\nChange\n", ref, r.clock)
	if parent := r.Git("for-each-ref", "--format=%(objectname)", ref); parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for _, command := range commands {
		fmt.Fprintln(&script, command)
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", path, len(files[path]), files[path])
	}
	return string(bytes.TrimSpace(r.run(script.String()+"\nget-mark :1\n", "fast-import", "--quiet")))
}

// Read returns every file of a filesystem.
func Read(tb testing.TB, fsys fs.FS) Files {
	tb.Helper()
	files := Files{}
	require.NoError(tb, fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(fsys, path)
		files[path] = string(content)
		return err
	}))
	return files
}
