package merge

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzLines checks the laws of a merge: the sides can change places, a side that did
// nothing or the same gives way, and no line is made up or lost.
func FuzzLines(f *testing.F) {
	f.Add("a\nb\nc\nd\n", "A\nb\nc\nd\n", "a\nb\nc\nd\ne")
	f.Add("a\n\nb\n", "b\n", "a\n\nb\n\nc\n")
	f.Fuzz(func(t *testing.T, base, ours, theirs string) {
		if strings.ContainsRune(base+ours+theirs, 0) {
			return
		}
		for _, other := range []string{base, ours} {
			merged, ok := lines(base, ours, other)
			require.True(t, ok)
			require.Equal(t, ours, merged)
		}
		merged, ok := lines(base, ours, theirs)
		swapped, okSwapped := lines(base, theirs, ours)
		require.Equal(t, ok, okSwapped)
		require.Equal(t, merged, swapped)
		if !ok {
			return
		}
		inBase, inSides := slices.Collect(strings.Lines(base)), slices.AppendSeq(slices.Collect(strings.Lines(ours)), strings.Lines(theirs))
		inMerged := slices.Collect(strings.Lines(merged))
		require.Subset(t, inSides, inMerged)
		require.Subset(t, slices.Concat(inBase, inMerged), inSides)
	})
}
