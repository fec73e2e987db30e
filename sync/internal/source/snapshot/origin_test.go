package snapshot

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCommitInAnOriginRevision(t *testing.T) {
	commit := strings.Repeat("ab", 20)
	for _, revision := range []string{"main@sha1:" + commit, "sha1:" + commit, "feature/x/" + commit, commit + "\n", strings.ToUpper(commit)} {
		assert.Equal(t, commit, OriginCommit(revision), revision)
	}
	for _, revision := range []string{"", "v1.2.3", "main@sha1:" + commit[:7], "sha256:" + strings.Repeat("a", 64), commit + "/../x"} {
		assert.Empty(t, OriginCommit(revision), revision)
	}
}

func TestTheOriginOfARevisionOutlastsTheNext(t *testing.T) {
	var r Registry
	r.Publish(Source{}, "", Snapshot{Revision: "a", OriginRevision: "1"})
	r.Publish(Source{}, "", Snapshot{Revision: "b"})
	assert.Equal(t, []string{"1", "", ""}, []string{r.OriginOf(Source{}, "a"), r.OriginOf(Source{}, "b"), r.OriginOf(Source{}, "c")})
}
