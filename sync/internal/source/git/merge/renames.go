package merge

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/apimachinery/pkg/util/sets"
)

// These are Git's numbers.
const (
	// A file has been renamed if half of it is still there. With three quarters and the same
	// name, no better match is looked for.
	minSimilarity         = 0.5
	minNamesakeSimilarity = 0.75
	// maxCandidates is how many old files are kept in mind for each new one, and maxIdentical how
	// many with the same content are looked through for one with the same name.
	maxCandidates = 4
	maxIdentical  = 100
)

var emptyFile = plumbing.ComputeHash(plumbing.BlobObject, nil)

// A matcher pairs the files that one side has deleted with those that it has added.
type matcher struct {
	*side
	*comparer
	// deleted and added are in Git's order, and lose what has been paired after each step.
	deleted, added []string
	taken          sets.Set[string]
	// matters is false of an old file whose fate changes nothing in the merge.
	matters func(string) bool
}

// findRenames goes through Git's steps: the same content, the same name, and the best of the rest.
func (r *Result) findRenames(s, other *side) error {
	grown := s.grownBy(other)
	m := &matcher{side: s, comparer: newComparer(r), taken: sets.New[string](), matters: func(name string) bool {
		_, isChanged := other.changed[name]
		return isChanged || isWithin(name, grown)
	}}
	for _, name := range s.inGitsOrder(other) {
		switch c := s.changed[name]; {
		case c.before.hash == emptyFile, c.after.hash == emptyFile:
		case !c.after.exists():
			m.deleted = append(m.deleted, name)
		case !c.before.exists():
			m.added = append(m.added, name)
		}
	}
	for _, step := range []func(){m.matchIdentical, m.matchNamesakes, m.matchSimilar} {
		if !slices.ContainsFunc(m.deleted, m.matters) {
			break
		}
		step()
		m.deleted, m.added = slices.DeleteFunc(m.deleted, m.isPaired), slices.DeleteFunc(m.added, m.taken.Has)
	}
	return m.err
}

// inGitsOrder lists the changed paths as Git comes to them, which decides among equally good
// matches. It puts off the folders that the other side has left alone.
func (s *side) inGitsOrder(other *side) []string {
	touched := sets.New(".")
	for name := range other.changed {
		for dir := path.Dir(name); !touched.Has(dir); dir = path.Dir(dir) {
			touched.Insert(dir)
		}
	}
	var first, later []string
	for _, name := range slices.Sorted(maps.Keys(s.changed)) {
		if touched.Has(path.Dir(name)) {
			first = append(first, name)
		} else {
			later = append(later, name)
		}
	}
	return append(first, later...)
}

func (m *matcher) isPaired(from string) bool { return m.renames[from] != "" }

func (m *matcher) pair(from, to string) {
	if !m.isPaired(from) && !m.taken.Has(to) {
		m.renames[from] = to
		m.taken.Insert(to)
	}
}

func (m *matcher) score(from, to string) float64 {
	return m.similarity(m.changed[from].before, m.changed[to].after)
}

func (m *matcher) matchIdentical() {
	contentOf := func(v version) version {
		if v.isFile() {
			v.mode = 0
		}
		return v
	}
	byContent := map[version][]string{}
	for _, from := range m.deleted {
		content := contentOf(m.changed[from].before)
		byContent[content] = append(byContent[content], from)
	}
	for _, to := range m.added {
		content := contentOf(m.changed[to].after)
		if left := byContent[content]; len(left) > 0 {
			i := max(0, slices.IndexFunc(left[:min(len(left), maxIdentical)], func(from string) bool { return path.Base(from) == path.Base(to) }))
			m.pair(left[i], to)
			copy(left[1:], left[:i])
			byContent[content] = left[1:]
		}
	}
}

// matchNamesakes tries the one new file with an old one's name. Where there are several, as of
// kustomization.yaml, it tries the one in the folder that the old one's neighbours have gone to.
func (m *matcher) matchNamesakes() {
	byName := func(paths []string) map[string][]string {
		named := map[string][]string{}
		for _, name := range paths {
			named[path.Base(name)] = append(named[path.Base(name)], name)
		}
		return named
	}
	deleted, added, isAdded := byName(m.deleted), byName(m.added), sets.New(m.added...)
	moves := m.folderMoves(func(string) bool { return false })
	for _, from := range m.deleted {
		name, to := path.Base(from), ""
		if len(deleted[name]) == 1 && len(added[name]) == 1 {
			to = added[name][0]
		} else if folders := moves.likeliest(path.Dir(from)); len(folders) > 0 {
			to = path.Join(folders[0], name)
		}
		if isAdded.Has(to) && m.matters(from) && m.score(from, to) >= minNamesakeSimilarity {
			m.pair(from, to)
		}
	}
}

type candidate struct {
	from, to string
	score    float64
	// isNamesake is 1 if both have the same name, which decides a tie.
	isNamesake int
}

func betterFirst(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.isNamesake, a.isNamesake))
}

// matchSimilar pairs nothing if there is too much to compare, as Git past its limit.
func (m *matcher) matchSimilar() {
	deleted := slices.DeleteFunc(slices.Clone(m.deleted), func(from string) bool { return !m.matters(from) })
	var all []candidate
	for _, to := range m.added {
		var found []candidate
		for _, from := range deleted {
			c := candidate{from: from, to: to, score: m.score(from, to)}
			if path.Base(from) == path.Base(to) {
				c.isNamesake = 1
			}
			if c.score >= minSimilarity {
				found = append(found, c)
			}
		}
		if m.isSpent() {
			return
		}
		slices.SortStableFunc(found, betterFirst)
		all = append(all, found[:min(len(found), maxCandidates)]...)
	}
	slices.SortStableFunc(all, betterFirst)
	for _, c := range all {
		m.pair(c.from, c.to)
	}
}
