package merge

import (
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// A folder has been renamed if it is gone, and most of its files went to one other. An edit follows
// its file there. Git asks where a file belongs that the other side has added, so that is a conflict.

// folderMoves counts, for each folder that is gone, the files that went to each other one.
type folderMoves map[string]map[string]int

// likeliest returns the folders that got most of one's files.
func (f folderMoves) likeliest(from string) (folders []string) {
	most := 0
	for to, count := range f[from] {
		if count > most {
			most, folders = count, nil
		}
		if count == most {
			folders = append(folders, to)
		}
	}
	slices.Sort(folders)
	return folders
}

// folderMoves counts each rename for the file's own folder. It also counts for those above
// that are wanted, as far as the path beneath them has stayed the same.
func (s *side) folderMoves(isWanted func(folder string) bool) folderMoves {
	moves := folderMoves{}
	for oldPath, newPath := range s.renames {
		for from, to := path.Dir(oldPath), path.Dir(newPath); s.emptied.Has(from); from, to = path.Dir(from), path.Dir(to) {
			if from == path.Dir(oldPath) || isWanted(from) {
				if moves[from] == nil {
					moves[from] = map[string]int{}
				}
				moves[from][to]++
			}
			if path.Base(from) != path.Base(to) {
				break
			}
		}
	}
	return moves
}

// grownBy returns the folders that this side no longer has, and that the other adds a file right into.
func (s *side) grownBy(other *side) sets.Set[string] {
	grown := sets.New[string]()
	for name, c := range other.changed {
		if !c.before.exists() && s.emptied.Has(path.Dir(name)) {
			grown.Insert(path.Dir(name))
		}
	}
	return grown
}

// isWithin reports whether a path lies beneath one of some folders.
func isWithin(name string, folders sets.Set[string]) bool {
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if folders.Has(name) {
			return true
		}
	}
	return false
}

// strandedBy returns this side's new files in folders that the other has renamed, and the
// folders around such files that the other has split evenly.
func (s *side) strandedBy(other *side) (conflicts []string) {
	renamed, conflicts := other.renamedFolders(s)
	own, _ := s.renamedFolders(other)
	for name, c := range s.changed {
		if c.before.exists() {
			continue
		}
		folder := path.Dir(name)
		for folder != "." && renamed[folder] == "" {
			folder = path.Dir(folder)
		}
		// Git leaves a file where it is, rather than move it to a folder that its own side has renamed.
		if to := renamed[folder]; to != "" && own[to] == "" {
			conflicts = append(conflicts, name)
		}
	}
	return conflicts
}

// renamedFolders returns the new path of each folder whose fate matters to the other side, and the
// folders that have no one new path.
func (s *side) renamedFolders(other *side) (renamed map[string]string, split []string) {
	grown := s.grownBy(other)
	moves := s.folderMoves(grown.Has)
	renamed = map[string]string{}
	for from := range moves {
		switch to := moves.likeliest(from); {
		case !grown.Has(from) && !isWithin(from, grown):
		case len(to) > 1:
			split = append(split, from)
		default:
			renamed[from] = to[0]
		}
	}
	return renamed, split
}
