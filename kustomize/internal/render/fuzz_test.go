package render

import (
	"net/url"
	"path"
	"testing"
	"unicode/utf8"

	"io/fs"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
)

// FuzzRemoteAddress checks that the path which stands for a remote base leads to that
// base and no further, and that messages show it without its password.
func FuzzRemoteAddress(f *testing.F) {
	for _, seed := range []string{
		"github.com/team/repo//base?ref=v1", "git::https://me:hunter2@git.invalid/a/b.git/c/../d?timeout=1",
		"git@git.invalid:a/b", "https://git.invalid/a.yaml?token=hunter2",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		if !utf8.ValidString(target) || !isRemote(target) {
			return
		}
		remote, inner := parseRemote(target)
		again, within, ok := inputs.SplitRemote(path.Join(remote.Root(), inner))
		require.True(t, ok)
		require.Equal(t, remote, again)
		require.True(t, fs.ValidPath(within), within)

		if shown, err := url.Parse(inputs.WithRemoteAddresses(remote.Root())); err == nil && shown.Scheme != "" {
			require.Nil(t, shown.User)
			require.Empty(t, shown.RawQuery)
		}
	})
}
