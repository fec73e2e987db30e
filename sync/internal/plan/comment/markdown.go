package comment

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// maxSpan is longer than any valid object's kind, namespace and name together.
const maxSpan = 400

var backticks = regexp.MustCompile("`+")

// code makes any text one line of code, in which no forge sees markup or a mention.
func code(text string) string {
	text = kube.Shorten(strings.Join(strings.Fields(printable(text)), " "), maxSpan)
	if text == "" || strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return fence(text, 1) + text + fence(text, 1)
}

// block makes any text a block of code. No line starts with a slash, which GitLab
// might run as a command.
func block(language, text string) string {
	text = strings.ReplaceAll("\n"+strings.TrimRight(printable(text), "\n"), "\n/", "\n /")
	return fence(text, 3) + language + text + "\n" + fence(text, 3) + "\n"
}

// fence is longer than any run of backticks in the text.
func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// printable replaces what would end a line unseen, or turn the text's direction.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// clip keeps the first lines of a text that fit a number of bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	kept := text[:limit]
	if end := strings.LastIndexByte(kept, '\n'); end > 0 {
		kept = kept[:end]
	}
	return strings.ToValidUTF8(kept, "") + "\n... (cut)"
}
