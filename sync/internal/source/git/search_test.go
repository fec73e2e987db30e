package git

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
)

func TestMatchingFindsWhatACommitOrItsMergeSays(t *testing.T) {
	repo, _, c := served(t, gittest.Files{"a": "0"})
	count := 0
	commit := func(message string, parents ...string) string {
		count++
		args := []string{"commit-tree", "main^{tree}", "-m", fmt.Sprint(message, count)}
		for _, parent := range parents {
			args = append(args, "-p", parent)
		}
		return repo.Git(args...)
	}
	chain := func(from string, length int) string {
		for range length {
			from = commit("no", from)
		}
		return from
	}
	// newest polls at both ends, so the store lacks what lies between.
	newest := func(base, tip string) string {
		for _, at := range []string{base, tip} {
			repo.Git("update-ref", "refs/heads/main", at)
			c.poll()
		}
		span := Span{Base: plumbing.NewHash(base), Tip: plumbing.NewHash(tip), Applied: plumbing.NewHash(base)}
		found, err := c.history().Matching(t.Context(), span, func(message string) bool { return strings.HasPrefix(message, "yes") })
		require.NoError(t, err)
		if len(found) == 0 {
			return plumbing.ZeroHash.String()
		}
		return found[0].Hash.String()
	}
	none := plumbing.ZeroHash.String()

	old := commit("yes", repo.Git("rev-parse", "main"))
	assert.Equal(t, old, newest(repo.Git("rev-parse", "main"), old))
	assert.Equal(t, none, newest(old, chain(old, 3)), "the base has been dealt with")

	base := chain(old, 6)
	passed := commit("yes", chain(base, 2))
	assert.Equal(t, passed, newest(base, chain(passed, 2)))
	assert.Equal(t, none, newest(chain(old, 1), chain(passed, 1)), "a force-push brings no approval")
	assert.Equal(t, none, newest(chain(old, 1), passed), "not even at its tip")
	assert.Equal(t, none, newest(chain(passed, 2), passed), "nor does a reset")
	far := commit("yes", chain(base, maxSearched+2))
	assert.Equal(t, far, newest(base, far), "the tip counts after many commits")

	assert.Equal(t, none, newest(base, commit("no", base, chain(old, 2))), "the branch began after it")
	assert.Equal(t, none, newest(passed, commit("no", chain(base, 1), passed)), "a pull brings the base as its second parent")
	merge := commit("no", base, chain(commit("yes", old), 5))
	assert.Equal(t, merge, newest(base, chain(merge, 1)))
}
