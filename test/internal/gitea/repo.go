package gitea

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// Branch is the default branch of every repository.
const Branch = "main"

// Files maps slash-separated paths in a repository to their content.
type Files = map[string]string

// Repo is a private repository, with a work tree from which to push to it.
type Repo struct {
	Server *Server
	Name   string
	// URL is where to clone from and, in a browser, the repository's page.
	URL string
	// Dir is the work tree.
	Dir string
}

// CreateRepo makes an empty repository.
func (s *Server) CreateRepo(ctx context.Context, name string) (*Repo, error) {
	api, err := s.API(ctx)
	if err != nil {
		return nil, err
	}
	if _, _, err := api.CreateRepo(sdk.CreateRepoOption{Name: name, Private: true, DefaultBranch: Branch}); err != nil {
		return nil, fmt.Errorf("creating repository %s: %w", name, err)
	}
	r := &Repo{Server: s, Name: name, URL: s.URL + "/" + s.User + "/" + name, Dir: s.home.Join("clone-" + name)}
	if err := os.Mkdir(r.Dir, 0o755); err != nil {
		return nil, err
	}
	if _, err := r.Git(ctx, "init", "--initial-branch", Branch); err != nil {
		return nil, err
	}
	if _, err := r.Git(ctx, "remote", "add", "origin", r.URL); err != nil {
		return nil, err
	}
	return r, nil
}

// Write puts files into the work tree, for the next commit.
func (r *Repo) Write(files Files) error {
	for name, content := range files {
		path := filepath.Join(r.Dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Push commits the work tree as it is, changed or not, pushes the current
// branch, and returns the commit's SHA.
func (r *Repo) Push(ctx context.Context, message string) (string, error) {
	for _, args := range [][]string{
		{"add", "--all", "--force"},
		{"commit", "--allow-empty", "--message", message},
		{"push", "origin", "HEAD"},
	} {
		if _, err := r.Git(ctx, args...); err != nil {
			return "", err
		}
	}
	return r.Git(ctx, "rev-parse", "HEAD")
}

// Git runs git in the work tree and returns its trimmed output. The remote is
// "origin". The user's own Git configuration has no say.
func (r *Repo) Git(ctx context.Context, args ...string) (string, error) {
	return r.GitWithInput(ctx, nil, args...)
}

// MoveBranch puts [Branch] at a commit that the server has, behind Gitea's back. That
// spares the half second that its hooks take.
func (r *Repo) MoveBranch(commit string) error {
	name := filepath.Join(r.bareDir(), "refs", "heads", Branch)
	home := r.Server.home
	return errors.Join(home.writeFile(name+".lock", []byte(commit+"\n")), os.Rename(home.Join(name+".lock"), home.Join(name)))
}

// GitWithInput is [Repo.Git] with a standard input.
func (r *Repo) GitWithInput(ctx context.Context, input io.Reader, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stdin = r.Dir, input
	cmd.Env = r.GitEnv()
	output, err := process.Output(cmd)
	if err != nil {
		return "", fmt.Errorf("running git %s: %w", strings.Join(args, " "), err)
	}
	return strings.TrimSpace(output), nil
}

// GitEnv is an environment in which git can commit and push, and reads none of the user's settings.
func (r *Repo) GitEnv() []string {
	const name, email = "Developer", "developer@example.invalid"
	credentials := base64.StdEncoding.EncodeToString([]byte(r.Server.User + ":" + r.Server.Token))
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=" + name, "GIT_AUTHOR_EMAIL=" + email,
		"GIT_COMMITTER_NAME=" + name, "GIT_COMMITTER_EMAIL=" + email,
		// In the environment, the token shows in no error and no process list.
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=http." + r.Server.URL + ".extraHeader",
		"GIT_CONFIG_VALUE_0=Authorization: Basic " + credentials,
	}
}
