package git

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
)

func (c *client) limit(limits Limits) {
	c.t.Helper()
	c.mirrors.limits = limits
	c.restart()
}

func TestARepositoryPastALimitIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	zeros := strings.Repeat("\x00", 1<<20)
	for want, test := range map[string]struct {
		limits Limits
		files  gittest.Files
	}{
		"the download has more than 16Ki; the limit is set by --max-repository-size":                 {Limits{Size: 16 << 10}, apps(100)},
		"the download inflates to more than 4 times 16Ki; the limit is set by --max-repository-size": {Limits{Size: 16 << 10}, gittest.Files{"a": zeros}},
		"a file of the repository has more than 512Ki; the limit is set by --max-blob-size":          {Limits{BlobSize: 512 << 10}, gittest.Files{"a": zeros}},
		"too many for 20 files; the limit is set by --max-repository-files":                          {Limits{Files: 20}, apps(100)},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			repo, forge, c := served(t, gittest.Files{"small": "1"})
			c.limit(test.limits)
			last := c.poll()
			repo.Commit("main", test.files)
			forge.Traffic()

			require.ErrorContains(t, c.failure(), want)
			assert.Equal(t, 1, forge.Traffic().Packs, "no other way is tried")
			assert.Len(t, c.packs(), 1)
			assert.Equal(t, gittest.Files{"small": "1"}, c.restoreFiles(last.Revision))

			c.limit(Limits{})
			assert.Len(t, c.pollFiles(), 1+len(test.files))
		})
	}
}

func TestAnEndlessDownloadIsCutOff(t *testing.T) {
	t.Parallel()
	_, forge, c := served(t, gittest.Files{"a": "1"})
	c.limit(Limits{Size: 1 << 20})
	forge.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		if r.Method == http.MethodGet {
			backend.ServeHTTP(w, r)
			return
		}
		_, err := fmt.Fprint(w, "00000008NAK\n")
		for err == nil {
			_, err = fmt.Fprintf(w, "1005\x01%4096s", "")
		}
	})
	assert.ErrorContains(t, c.failure(), "--max-repository-size")
}

func TestASmallDeltaCannotMakeAGiantFile(t *testing.T) {
	t.Parallel()
	content := strings.Join(slices.Collect(maps.Values(apps(100))), "")
	repo, _, c := served(t, gittest.Files{"a": content})
	c.limit(Limits{BlobSize: 100 << 10})
	c.poll()
	repo.Commit("main", gittest.Files{"a": strings.Repeat(content, 4)})
	assert.ErrorContains(t, c.failure(), "--max-blob-size")
}

// bomb returns a commit on top of main whose folders each name the next ten times.
func bomb(repo *gittest.Repo, levels int) string {
	entry := "100644 blob " + repo.Git("rev-parse", "main:a")
	var tree string
	for range levels {
		var lines []string
		for i := range 10 {
			lines = append(lines, fmt.Sprintf("%s\t%d", entry, i))
		}
		tree = repo.Tree(lines...)
		entry = "040000 tree " + tree
	}
	return repo.Git("commit-tree", "-m", "Bomb", "-p", "main", tree)
}

func TestAGitBombIsRefused(t *testing.T) {
	t.Parallel()
	const want = "the commit has more than 500000 files and folders; the limit is set by --max-repository-files"
	repo, _, c := served(t, gittest.Files{"a": "1"})
	head := bomb(repo, 30)
	repo.Git("branch", "topic", head)
	_, err := c.merge(head)
	require.ErrorContains(t, err, want)

	repo.Git("update-ref", "refs/heads/main", head)
	assert.ErrorContains(t, c.failure(), want)
}
