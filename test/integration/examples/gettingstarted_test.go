package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

var (
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	outputBlock = regexp.MustCompile("(?s)```text\n(.*?)```")
	commitHash  = regexp.MustCompile(`\b[0-9a-f]{7,40}\b`)
)

// The rig stands in for the first three steps, and a shell runs the others as they are written.
// `make check-install` runs this one on each kind of installation.
func TestGettingStartedLeadsToAGreenCommitWithAChart(t *testing.T) {
	_, steps, found := strings.Cut(pages(t)[filepath.Join(root, "docs/getting-started.md")], "\n## 4. ")
	require.True(t, found)
	var script strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(steps, -1) {
		script.WriteString(block[1])
	}

	r := rig.New(t)
	// Another test may have left objects of the embedded kinds in the cluster.
	r.Start("--watch-all-namespaces=true", "--cluster-name=dev", "--hazelcast=false", "--akka=false", "--instaclustr=false")
	forge := r.Repo().Server
	repo, err := forge.CreateRepo(t.Context(), "fleet")
	require.NoError(t, err)

	lockstep, bin := r.Command(r.AdminKubeconfig()), r.TempDir()
	require.NoError(t, os.Symlink(lockstep.Path, filepath.Join(bin, "lockstep")))
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script.String())
	shell.Dir = repo.Dir
	shell.Env = append(lockstep.Environ(), repo.GitEnv()...)
	shell.Env = append(shell.Env, "PATH="+bin+":"+os.Getenv("PATH"), "REPO="+repo.URL, "LOCKSTEP_TOKEN="+forge.Token)
	output, err := shell.CombinedOutput()
	require.NoError(t, err, string(output))

	printed := commitHash.ReplaceAllString(string(output), "")
	for _, block := range outputBlock.FindAllStringSubmatch(steps, -1) {
		for line := range strings.Lines(commitHash.ReplaceAllString(block[1], "")) {
			assert.Contains(t, printed, strings.TrimSuffix(strings.TrimSpace(line), "..."))
		}
	}
	assert.Equal(t, "Hello again", r.Kubectl("--namespace=hello", "get", "configmap", "hello", `--output=jsonpath={.data.index\.html}`))
	commits, err := repo.Git(t.Context(), "rev-list", "HEAD")
	require.NoError(t, err)
	for commit := range strings.FieldsSeq(commits) {
		r.Eventually(func(c *assert.CollectT) {
			statuses, err := repo.Statuses(t.Context(), commit)
			require.NoError(c, err)
			assert.Equal(c, gitea.Success, statuses["lockstep/dev"].State)
		})
	}
}
