package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
)

var (
	parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	// unknownAnchor is the one message of the parser that is no fixed phrase. It
	// would quote a password that starts with "*".
	unknownAnchor = regexp.MustCompile(`^unknown anchor .*`)
)

// hints explain common mistakes for which the parser's own message is of little help. They
// are matched against the faulty line and the one before it.
var hints = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)^ *(<{7}|={7}|>{7})`), "resolve the merge conflict"},
	{regexp.MustCompile(`(?m)(^[ -]*|:)\x{a0}`), "replace the no-break space with a plain one"},
	{regexp.MustCompile(`(?m)^\s*//`), "a comment starts with #, not //"},
	{regexp.MustCompile(`\x00`), "save the file as UTF-8"},
}

// syntaxError restates the error with which f.Text fails to parse.
func (f *File) syntaxError(err error) error {
	cause := parserPrefix.ReplaceAllString(err.Error(), "")
	cause = unknownAnchor.ReplaceAllString(cause, "alias to an unknown anchor; quote a value that starts with *")

	line := faultyLine(f.Text)
	nearby := bytes.Join(bytes.SplitAfter(f.Text, newline)[max(line-2, 0):line], nil)
	for _, h := range hints {
		if h.pattern.Match(nearby) {
			return f.Errorf(line, "%s; %s", cause, h.hint)
		}
	}
	return f.Errorf(line, "%s", cause)
}

// faultyLine returns the line at which text stops being YAML. The parser names
// the start of the enclosing block instead, or no line at all, so this looks
// for the shortest beginning of text that fails in the same way.
func faultyLine(text []byte) int {
	failure := func(text []byte) string {
		// For a block on the very first line, the parser's message would vary with the cut.
		_, err := decode(slices.Concat(newline, text))
		return fmt.Sprint(err)
	}
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	whole := failure(text)
	return 1 + sort.Search(len(ends)-1, func(i int) bool { return failure(text[:ends[i]]) == whole })
}

// CheckJSONSyntax reports where the text is not strict JSON.
func (f *File) CheckJSONSyntax() error {
	fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(f.Text, new(json.RawMessage)))
	if !ok {
		return nil
	}
	return f.Errorf(f.lineAt(int(fault.Offset)-1), "invalid JSON; check the commas and the double quotes")
}

func (f *File) lineAt(offset int) int {
	return 1 + bytes.Count(f.Text[:max(offset, 0)], newline)
}
