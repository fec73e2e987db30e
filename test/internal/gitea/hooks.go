package gitea

import (
	"errors"
	"os"
	"path/filepath"
)

// postReceive tells Gitea of a push, unless the push only moved the repository's one ref.
const postReceive = `#!/bin/sh
updates=$(cat)
case $updates in
0000000000000000000000000000000000000000*) ;;
*" 0000000000000000000000000000000000000000 "*) ;;
*) [ "$(git for-each-ref --count=2 --format=x)" = x ] && exit 0 ;;
esac
echo "$updates" | exec hooks/post-receive.d/gitea
`

// TrimHooks makes pushes cheap. Each of Gitea's three hooks starts the whole of
// Gitea, which together costs more than all that Lockstep does with a commit.
//
// Two of them enforce branch protection, and are removed. The third updates
// pull requests and the list of branches, so it is skipped while the repository
// has one branch and nothing else. Such a push sends no webhook.
func (r *Repo) TrimHooks() error {
	hooks := r.Server.home.Join(filepath.Join(r.bareDir(), "hooks"))
	return errors.Join(
		os.Remove(filepath.Join(hooks, "pre-receive")),
		os.Remove(filepath.Join(hooks, "update")),
		os.WriteFile(filepath.Join(hooks, "post-receive"), []byte(postReceive), 0o755),
	)
}

// bareDir is where Gitea keeps the repository, relative to its home.
func (r *Repo) bareDir() string {
	return filepath.Join("data", "gitea-repositories", r.Server.User, r.Name+".git")
}
