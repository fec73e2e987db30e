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

// A module is a repository for use as a submodule.
type module struct {
	*gittest.Repo

	forge *gittest.Forge
}

func newModule(t *testing.T, files gittest.Files, commands ...string) module {
	t.Helper()
	repo := gittest.NewRepo(t)
	repo.Commit("main", files, commands...)
	return module{repo, repo.Serve()}
}

func (m module) listedAt(paths ...string) gittest.Files {
	var list strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&list, "[submodule %q]\npath = %s\nurl = %s\n", path, path, m.forge.URL)
	}
	return gittest.Files{".gitmodules": list.String()}
}

func (m module) link(path, branch string) string {
	return "M 160000 " + m.Git("rev-parse", branch) + " " + path
}

func TestAPullRequestCannotChooseNestedSubmodules(t *testing.T) {
	t.Parallel()
	private := newModule(t, gittest.Files{"secret": "hidden"})
	inner := newModule(t, gittest.Files{"file": "1"})
	outer := newModule(t, inner.listedAt("inner"), inner.link("inner", "main"))
	top := newModule(t, outer.listedAt("outer"), outer.link("outer", "main"))
	c := newClient(t, top.forge.URL)
	tip := plumbing.NewHash(top.Git("rev-parse", "main"))

	// try moves the outer submodule to a branch of its own.
	try := func(branch string, files gittest.Files, commands ...string) (merged gittest.Files, own bool) {
		outer.Git("branch", branch, "main")
		outer.Commit(branch, files, commands...)
		top.Git("branch", branch, "main")
		head := plumbing.NewHash(top.Commit(branch, nil, outer.link("outer", branch)))
		own, err := c.history().HasUntrustedSubmodules(t.Context(), tip, head)
		require.NoError(t, err)
		_, after, err := c.history().Merge(t.Context(), tip, head, CheckoutOptions{Submodules: true})
		require.NoError(t, err)
		return gittest.Read(t, after), own
	}

	inner.Git("branch", "next", "main")
	inner.Commit("next", gittest.Files{"file": "2"})
	merged, own := try("honest", nil, inner.link("inner", "next"))
	assert.False(t, own)
	assert.Equal(t, "2", merged["outer/inner/file"])

	merged, own = try("second-level", private.listedAt("loot"), private.link("loot", "main"))
	assert.True(t, own)
	assert.NotContains(t, merged, "outer/loot/secret")

	inner.Git("branch", "greedy", "main")
	inner.Commit("greedy", private.listedAt("loot"), private.link("loot", "main"))
	merged, own = try("third-level", nil, inner.link("inner", "greedy"))
	assert.True(t, own)
	assert.NotContains(t, merged, "outer/inner/loot/secret")

	assert.Zero(t, private.forge.Traffic())
}

func TestSubmodulesCannotMultiply(t *testing.T) {
	t.Parallel()
	m := newModule(t, gittest.Files{"file": "1"})
	for range 8 {
		paths := []string{"a", "b", "c", "d", "e", "f", "g", "h"}
		var links []string
		for _, path := range paths {
			links = append(links, m.link(path, "main"))
		}
		m.Commit("main", m.listedAt(paths...), links...)
	}
	tip := plumbing.NewHash(m.Git("rev-parse", "main"))
	_, _, err := newClient(t, m.forge.URL).history().Merge(t.Context(), tip, tip, CheckoutOptions{Submodules: true})
	assert.ErrorContains(t, err, "there are more than 1000 submodules")
}
