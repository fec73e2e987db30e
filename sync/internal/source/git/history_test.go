package git

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/merge"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
)

func (c *client) history() *History {
	c.t.Helper()
	url, err := remote.ParseURL(c.url)
	require.NoError(c.t, err)
	repository, err := remote.New(url, c.credentials)
	require.NoError(c.t, err)
	h, err := c.mirrors.OpenHistory(repository)
	require.NoError(c.t, err)
	c.t.Cleanup(h.Close)
	return h
}

// merge returns the files that merging a commit into main would give.
func (c *client) merge(head string) (gittest.Files, error) {
	c.t.Helper()
	h := c.history()
	tip, err := h.Tip(c.t.Context(), "main")
	require.NoError(c.t, err)
	_, after, err := h.Merge(c.t.Context(), tip, plumbing.NewHash(head), CheckoutOptions{})
	if err != nil {
		return nil, err
	}
	return gittest.Read(c.t, after), nil
}

func TestSinceNamesWhatPassedBetweenTwoPolls(t *testing.T) {
	repo, _, c := served(t, gittest.Files{"a": "0"})
	last := c.poll().Revision.Commit
	since := func(limit int) []string {
		tip := c.poll().Revision.Commit
		passed, err := c.history().Since(t.Context(), tip, func(hash plumbing.Hash) bool { return hash == last }, limit)
		require.NoError(t, err)
		last = tip
		names := []string{}
		for _, hash := range slices.Backward(passed) {
			names = append(names, hash.String())
		}
		return names
	}
	commit := func(n int) (commits []string) {
		for i := range n {
			commits = append(commits, repo.Commit("main", gittest.Files{"a": fmt.Sprint(last, i)}))
		}
		return commits
	}

	commit(1)
	packs := len(c.packs())
	assert.Empty(t, since(5))
	assert.Len(t, c.packs(), packs+1, "the poll's pack is enough")

	pushed := commit(4)
	assert.Equal(t, pushed[:3], since(5))
	pushed = commit(9)
	assert.Equal(t, pushed[3:8], since(5))

	repo.Git("branch", "side", "main")
	side := repo.Commit("side", gittest.Files{"b": "1"})
	repo.Commit("main", gittest.Files{"b": "1"}, "merge "+side)
	assert.Empty(t, since(5), "a merged branch's commits were never on main")
}

func TestMergeShowsOnlyTheBranchsOwnChanges(t *testing.T) {
	repo, _, c := served(t, gittest.Files{"app/list": "a\nb\nc\nd\n", "app/old": "x", "gone/file": "x"})
	repo.Git("branch", "topic", "main")
	for i := range 40 {
		repo.Commit("main", gittest.Files{"app/list": fmt.Sprintf("a%d\nb\nc\nd\n", i), "other": "main"})
	}
	c.poll()
	head := repo.Commit("topic", gittest.Files{"app/list": "a\nb\nc\nd\ne\n", "new/file": "topic"}, "D gone", "D app/old")

	merged, err := c.merge(head)
	require.NoError(t, err)
	assert.Equal(t, gittest.Files{"app/list": "a39\nb\nc\nd\ne\n", "other": "main", "new/file": "topic"}, merged)

	// Once main is merged into the branch, that is where the two part.
	head = repo.Commit("topic", merged, "merge "+repo.Git("rev-parse", "main"))
	repo.Commit("main", gittest.Files{"other": "later"})
	merged, err = c.merge(head)
	require.NoError(t, err)
	assert.Equal(t, "later", merged["other"])

	_, err = c.merge(repo.Commit("topic", gittest.Files{"other": "mine"}))
	assert.Equal(t, &merge.ConflictError{Paths: []string{"other"}}, err)
	_, err = c.merge(repo.Commit("unrelated", gittest.Files{"x": "y"}))
	assert.ErrorIs(t, err, ErrNoMergeBase)
}

func TestMergeAgreesWithGit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	base := gittest.Files{}
	for _, name := range []string{"a", "d/b", "d/e/c"} {
		for line := range 8 {
			base[name] += fmt.Sprintln(name, line)
		}
	}
	repo, _, c := served(t, base)
	root := repo.Git("rev-parse", "main")
	edit := func(branch string) string {
		repo.Git("update-ref", "refs/heads/"+branch, root)
		name := slices.Sorted(maps.Keys(base))[1+random.IntN(2)]
		if random.IntN(6) == 0 {
			return repo.Commit(branch, nil, "D "+name)
		}
		lines, at := strings.SplitAfter(base[name], "\n"), random.IntN(7)
		added := []string{branch + "\n"}[:random.IntN(2)]
		return repo.Commit(branch, gittest.Files{name: strings.Join(slices.Replace(lines, at, at+random.IntN(3), added...), "")})
	}

	conflicts := 0
	const rounds = 40
	for round := range rounds {
		edit("main")
		head := edit("topic")
		merged, err := c.merge(head)
		tree, clean := repo.TryGit("merge-tree", "--write-tree", "main", "topic")
		require.Equal(t, clean, err == nil, "round %d: %v", round, err)
		if !clean {
			conflicts++
			continue
		}
		require.ElementsMatch(t, strings.Fields(repo.Git("ls-tree", "-r", "--name-only", tree)), slices.Collect(maps.Keys(merged)))
		for name, content := range merged {
			require.Equal(t, repo.Git("show", tree+":"+name), strings.TrimSpace(content), "round %d", round)
		}
	}
	assert.InDelta(t, rounds/2, conflicts, rounds/2-4, "both outcomes must occur")
}
