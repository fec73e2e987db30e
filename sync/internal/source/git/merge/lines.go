package merge

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// lines merges two edits of a text. As in Git, different changes conflict if no
// unchanged line lies between them; udiff.Merge would guess at an order.
func lines(base, ours, theirs string) (string, bool) {
	if strings.ContainsRune(base+ours+theirs, 0) {
		return "", false // A binary file has no lines.
	}
	edits := slices.Concat(udiff.Lines(base, ours), udiff.Lines(base, theirs))
	udiff.SortEdits(edits)
	edits = slices.Compact(edits)
	for i := 1; i < len(edits); i++ {
		if edits[i].Start <= edits[i-1].End {
			return "", false
		}
	}
	merged, err := udiff.Apply(base, edits)
	return merged, err == nil
}
