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

func TestAPullRequestGetsOnlyTheSubmodulesThatTheBranchHasNow(t *testing.T) {
	t.Parallel()
	// Each case returns a repository with the branches main and topic.
	for name, prepare := range map[string]func(t *testing.T, private module) module{
		"an entry that was left behind": func(t *testing.T, private module) module {
			top := newModule(t, private.listedAt("loot"))
			top.Git("branch", "topic", "main")
			top.Commit("topic", nil, private.link("loot", "main"))
			return top
		},
		"a submodule that only the merge base has": func(t *testing.T, private module) module {
			top := newModule(t, private.listedAt("loot"), private.link("loot", "main"))
			top.Git("branch", "topic", "main")
			top.Commit("topic", gittest.Files{"file": "1"})
			top.Commit("main", nil, "D loot", "D .gitmodules")
			return top
		},
		"an entry that was left behind in a submodule": func(t *testing.T, private module) module {
			outer := newModule(t, private.listedAt("loot"))
			top := newModule(t, outer.listedAt("outer"), outer.link("outer", "main"))
			outer.Git("branch", "topic", "main")
			outer.Commit("topic", nil, private.link("loot", "main"))
			top.Git("branch", "topic", "main")
			top.Commit("topic", nil, outer.link("outer", "topic"))
			return top
		},
		"a nested submodule that only the merge base has": func(t *testing.T, private module) module {
			outer := newModule(t, private.listedAt("loot"), private.link("loot", "main"))
			top := newModule(t, outer.listedAt("outer"), outer.link("outer", "main"))
			top.Git("branch", "topic", "main")
			top.Commit("topic", gittest.Files{"file": "1"})
			outer.Commit("main", nil, "D loot")
			top.Commit("main", nil, outer.link("outer", "main"))
			return top
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			private := newModule(t, gittest.Files{"secret": "hidden"})
			top := prepare(t, private)
			c := newClient(t, top.forge.URL)
			tip, head := plumbing.NewHash(top.Git("rev-parse", "main")), plumbing.NewHash(top.Git("rev-parse", "topic"))

			untrusted, err := c.history().HasUntrustedSubmodules(t.Context(), tip, head)
			require.NoError(t, err)
			_, merged, err := c.history().Merge(t.Context(), tip, head, CheckoutOptions{Submodules: true})
			require.NoError(t, err)

			assert.True(t, untrusted)
			assert.NotContains(t, fmt.Sprint(gittest.Read(t, merged)), "hidden")
			assert.Zero(t, private.forge.Traffic())
		})
	}
}

func TestAnEntryThatWasLeftBehindHoldsUpNoPullRequest(t *testing.T) {
	t.Parallel()
	top := newModule(t, newModule(t, gittest.Files{"file": "1"}).listedAt("gone"))
	top.Git("branch", "topic", "main")
	head := plumbing.NewHash(top.Commit("topic", gittest.Files{"file": "1"}))

	untrusted, err := newClient(t, top.forge.URL).history().HasUntrustedSubmodules(t.Context(), plumbing.NewHash(top.Git("rev-parse", "main")), head)

	require.NoError(t, err)
	assert.False(t, untrusted)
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
