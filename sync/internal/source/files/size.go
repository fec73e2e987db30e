package files

import (
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

// MaxDepth is how deeply folders may be nested: as far as a path of 4096 bytes goes.
const MaxDepth = 2048

var errTooDeep = fmt.Errorf("folders are nested more than %d deep", MaxDepth)

// treeSize is what a tree comes to on a disk.
type treeSize struct{ entries, depth int }

// CheckSize refuses a tree of more than most files and folders, ignored or not. A
// few trees that each name the next many times make billions, so each is read once.
func (r *Reader) CheckSize(root plumbing.Hash, most int) error {
	_, err := r.measure(root, most, 0)
	return err
}

func (r *Reader) measure(hash plumbing.Hash, most, within int) (treeSize, error) {
	if within > MaxDepth {
		return treeSize{}, errTooDeep
	}
	e, err := r.sizes.get(hash, func() (treeSize, error) {
		entries, err := r.tree(hash)
		if err != nil {
			return treeSize{}, err
		}
		e := treeSize{entries: len(entries)}
		for _, entry := range entries {
			if entry.Mode != filemode.Dir {
				continue
			}
			inner, err := r.measure(entry.Hash, most, within+1)
			if err != nil {
				return e, err
			}
			if e = (treeSize{e.entries + inner.entries, max(e.depth, 1+inner.depth)}); e.entries > most {
				return e, tooMany(most)
			}
		}
		return e, nil
	})
	switch {
	case err != nil:
		return e, err
	case e.entries > most:
		return e, tooMany(most)
	case within+e.depth > MaxDepth:
		return e, errTooDeep
	default:
		return e, nil
	}
}

func tooMany(most int) error {
	return limit.Errorf("--max-repository-files", "the commit has more than %d files and folders", most)
}
