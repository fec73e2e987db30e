package merge_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/merge"
)

var seeds = flag.Int("merge-seeds", 500, "how many random merges are held against Git's")

// ourMerge returns the merged files, or the conflict.
func ourMerge(t *testing.T, base, ours, theirs gittest.Files) (gittest.Files, error) {
	t.Helper()
	stored := files.NewTreeBuilder()
	var roots []plumbing.Hash
	for _, state := range []gittest.Files{base, ours, theirs} {
		contents := map[string][]byte{}
		for name, content := range state {
			contents[name] = []byte(content)
		}
		roots = append(roots, stored.AddFiles(contents))
	}
	result, err := merge.Trees(stored, roots[0], roots[1], roots[2])
	if err != nil {
		require.ErrorAs(t, err, new(*merge.ConflictError))
		return nil, err
	}
	return gittest.Read(t, files.NewReader(result).WholeFS(result.Root)), nil
}

func text(name string) (lines string) {
	for i := range 12 {
		lines += fmt.Sprintf("%s: %d\n", name, i)
	}
	return lines
}

func TestRenames(t *testing.T) {
	a, b := text("a"), text("b")
	top, bottom, both := "top\n"+a, a+"bottom\n", "top\n"+a+"bottom\n"
	base := gittest.Files{"old/a": a, "old/b": b}
	for name, test := range map[string]struct {
		ours, theirs, want gittest.Files
		conflict           string
	}{
		"an edit follows its folder": {ours: gittest.Files{"new/a": a, "new/b": b}, theirs: gittest.Files{"old/a": top, "old/b": b}, want: gittest.Files{"new/a": top, "new/b": b}},
		"both edit":                  {ours: gittest.Files{"c": top}, theirs: gittest.Files{"old/a": bottom}, want: gittest.Files{"c": both}},
		"both rename alike":          {ours: gittest.Files{"c": top}, theirs: gittest.Files{"c": bottom}, want: gittest.Files{"c": both}},
		"both rename differently":    {ours: gittest.Files{"c": a}, theirs: gittest.Files{"d": a}, conflict: "old/a"},
		"one deletes":                {ours: gittest.Files{"c": a}, theirs: gittest.Files{"old/b": b}, conflict: "old/a"},
		"too little is left":         {ours: gittest.Files{"c": a[:20]}, theirs: gittest.Files{"old/a": top}, conflict: "old/a"},
		"the new name is taken":      {ours: gittest.Files{"c": a}, theirs: gittest.Files{"old/a": top, "c": "other"}, conflict: "c"},
		"a file joins the folder":    {ours: gittest.Files{"new/a": a, "new/b": b}, theirs: gittest.Files{"old/a": a, "old/b": b, "old/c": "c"}, conflict: "old/c"},
	} {
		for _, sides := range [][2]gittest.Files{{test.ours, test.theirs}, {test.theirs, test.ours}} {
			merged, err := ourMerge(t, base, sides[0], sides[1])
			if assert.Equal(t, test.want, merged, name); test.conflict != "" {
				assert.Equal(t, &merge.ConflictError{Paths: []string{test.conflict}}, err, name)
			}
		}
	}
}

// An author changes files at random. No two lines of a file are alike, since Git's diff and ours
// may align such lines differently.
type author struct {
	*rand.Rand
	serial int
}

var (
	folders = []string{".", "apps", "apps/web", "apps/web/base", "apps/db", "infra", "infra/web", "new"}
	names   = []string{"a.yaml", "b.yaml", "c.yaml", "kustomization.yaml", "web"}
)

func (a *author) oneOf(choices []string) string { return choices[a.IntN(len(choices))] }

func (a *author) line() string {
	a.serial++
	return fmt.Sprintf("line %d%s\n", a.serial, strings.Repeat(".", a.serial%23))
}

// put does nothing where a file and a folder would meet.
func put(state gittest.Files, name, content string) bool {
	for other := range state {
		if strings.HasPrefix(other+"/", name+"/") || strings.HasPrefix(name, other+"/") {
			return false
		}
	}
	state[name] = content
	return true
}

// add makes a new file, often like one that is there.
func (a *author) add(state gittest.Files) {
	var content string
	for range 10 {
		content += a.line()
	}
	if len(state) > 0 && a.IntN(3) == 0 {
		content = a.edited(state[a.oneOf(slices.Sorted(maps.Keys(state)))], a.IntN(3))
	}
	put(state, path.Join(a.oneOf(folders), a.oneOf(names)), content)
}

func (a *author) edited(content string, times int) string {
	lines := slices.Collect(strings.Lines(content))
	for range times {
		lines[a.IntN(len(lines))] = a.line()
	}
	return strings.Join(lines, "")
}

func (a *author) change(base gittest.Files) gittest.Files {
	state := maps.Clone(base)
	move := func(from, to string, edits int) {
		if put(state, to, a.edited(state[from], edits)) {
			delete(state, from)
		}
	}
	for range 1 + a.IntN(3) {
		all := slices.Sorted(maps.Keys(state))
		switch name := a.oneOf(all); a.IntN(10) {
		case 0:
			a.add(state)
		case 1:
			delete(state, name)
		case 2, 3:
			move(name, path.Join(a.oneOf(folders), a.oneOf(names)), a.IntN(3)*a.IntN(5))
		case 4, 5:
			from, to := a.oneOf(folders[1:]), a.oneOf(folders)+a.oneOf([]string{"", "2"})
			for _, name := range all {
				if rest, isWithin := strings.CutPrefix(name, from+"/"); isWithin {
					move(name, path.Join(to, rest), a.IntN(2))
				}
			}
		default:
			state[name] = a.edited(state[name], 1)
		}
	}
	return state
}

// commit is in the language of git-fast-import. A branch without a parent starts a history.
func commit(branch, parent string, state gittest.Files) string {
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\ncommitter Test <test@example.com> 0 +0000\ndata 0\n", branch)
	if parent != "" {
		fmt.Fprintf(&script, "from refs/heads/%s\ndeleteall\n", parent)
	}
	for name, content := range state {
		fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
	}
	return script.String() + "\n"
}

// mergeOutcome has 1 for a clean merge, and then the tree.
var mergeOutcome = regexp.MustCompile(`([01])\x00([0-9a-f]{40})\x00`)

// git-merge-tree is `git merge` without a work tree. About one seed in 5,000 differs, as where
// Git picks among identical files by the order of its own tables. For a long run:
//
//	go test ./sync/internal/source/git/merge -run AsGitDoes -merge-seeds=3000
func TestRandomBranchesMergeAsGitDoes(t *testing.T) {
	var commits, pairs, results strings.Builder
	conflicts := make([]error, *seeds)
	for seed := range *seeds {
		a, base := &author{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}, gittest.Files{}
		for len(base) < 8 {
			a.add(base)
		}
		ours, theirs := a.change(base), a.change(base)
		merged, err := ourMerge(t, base, ours, theirs)
		conflicts[seed] = err
		b, o, h, m := fmt.Sprint("base", seed), fmt.Sprint("ours", seed), fmt.Sprint("theirs", seed), fmt.Sprint("merged", seed)
		commits.WriteString(commit(b, "", base) + commit(o, b, ours) + commit(h, b, theirs) + commit(m, "", merged))
		fmt.Fprintln(&pairs, o, h)
		fmt.Fprintln(&results, m+"^{tree}")
	}
	repo := gittest.NewRepo(t)
	repo.Feed(commits.String(), "fast-import", "--quiet")
	ourTrees := strings.Fields(repo.Feed(results.String(), "cat-file", "--batch-check=%(objectname)"))
	outcomes := mergeOutcome.FindAllStringSubmatch(repo.Feed(pairs.String(), "merge-tree", "--stdin", "--name-only", "--no-messages"), -1)
	require.Len(t, outcomes, *seeds)

	clean := 0
	for seed, outcome := range outcomes {
		isClean := outcome[1] == "1"
		if assert.Equal(t, isClean, conflicts[seed] == nil, "seed %d: %v", seed, conflicts[seed]) && isClean {
			clean++
			assert.Equal(t, outcome[2], ourTrees[seed], "seed %d", seed)
		}
	}
	t.Logf("%d of %d merges were clean", clean, *seeds)
	assert.InDelta(t, 0.5, float64(clean)/float64(*seeds), 0.4, "both outcomes must occur")
}
