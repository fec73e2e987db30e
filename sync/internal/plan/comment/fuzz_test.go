package comment

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// FuzzMarkdown checks, by CommonMark's rules for fences, that no text gets out of its
// span or block, and that no line can be a command.
func FuzzMarkdown(f *testing.F) {
	for _, seed := range []string{"", "`a`` @team\n\n<img>", "```\n/merge\r/close\u2028\u202e\n   ````\n", strings.Repeat("é`", 300)} {
		f.Add(seed)
	}
	closesOnlyAtItsEnd := func(t *testing.T, markdown string) {
		runs := regexp.MustCompile("`+").FindAllString(markdown, -1)
		require.True(t, strings.HasPrefix(markdown, runs[0]) && strings.HasSuffix(markdown, runs[0]))
		require.Greater(t, len(runs), 1)
		require.Equal(t, runs[0], runs[len(runs)-1])
		for _, run := range runs[1 : len(runs)-1] {
			require.Less(t, len(run), len(runs[0]))
		}
		require.True(t, utf8.ValidString(markdown))
		require.NotRegexp(t, `\n/|[\r\x00\x{85}\x{2028}\x{2029}\x{202e}]`, markdown)
	}
	f.Fuzz(func(t *testing.T, text string) {
		closesOnlyAtItsEnd(t, code(text))
		require.NotContains(t, code(text), "\n")
		closesOnlyAtItsEnd(t, strings.TrimSuffix(block("diff", clip(text, 100)), "\n"))
	})
}
