package git

import (
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/require"
)

// FuzzRevision checks that ParseRevision undoes String for any name that Git allows.
func FuzzRevision(f *testing.F) {
	for _, label := range []string{"", "main", "refs/pull/7/head", "v1@", "sha1"} {
		f.Add(label, []byte("commit"))
	}
	f.Fuzz(func(t *testing.T, label string, content []byte) {
		if strings.Contains(label, ":") {
			return
		}
		revision := Revision{Label: label, Commit: plumbing.ComputeHash(plumbing.CommitObject, content)}
		parsed, err := ParseRevision(revision.String())
		require.NoError(t, err)
		require.Equal(t, revision, parsed)
	})
}
