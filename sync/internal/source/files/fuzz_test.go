package files_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
)

// FuzzIgnore checks that listing and looking up agree with each other, and with
// Flux's own matcher.
func FuzzIgnore(f *testing.F) {
	f.Add("*.md\n/b\n", "!README.md\n", "a/deep/\n")
	f.Add("/*\r\n!/a\r\n", "**/x.yaml\n# Note.\n", "!*.yaml")
	f.Fuzz(func(t *testing.T, top, nested, own string) {
		contents := map[string][]byte{
			".sourceignore": []byte(top), "a/.sourceignore": []byte(nested),
			"x.yaml": nil, "a/README.md": nil, "a/deep/x.yaml": nil, "b/a/x.yaml": nil, "b/logo.png": nil,
		}
		builder := files.NewTreeBuilder()
		fsys, err := files.NewReader(builder).FS(builder.AddFiles(contents), own)
		require.NoError(t, err)
		listed := gittest.Read(t, fsys)

		read := func(text string, domain ...string) []gitignore.Pattern {
			text, err := files.Text([]byte(text))
			require.NoError(t, err)
			return sourceignore.ReadPatterns(strings.NewReader(text), domain)
		}
		matcher := sourceignore.NewDefaultMatcher(nil, nil)
		if patterns := slices.Concat(read(top), read(nested, "a"), read(own)); len(patterns) > 0 {
			matcher = sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...))
		}
		for name := range contents {
			_, isListed := listed[name]
			_, err := fsys.Stat(name)
			require.Equal(t, isListed, err == nil, name)
			require.Equal(t, !matcher.Match(strings.Split(name, "/"), false), isListed, name)
		}
	})
}
