package yamlfile

import (
	"bytes"
	"regexp"
)

var (
	separator = regexp.MustCompile(`^(---|\.\.\.)([ \t]+(#.*)?)?\n?$`)
	version   = regexp.MustCompile(`^%YAML[ \t]+1\.[12][ \t]*\n`)
	blank     = regexp.MustCompile(`^[ \t]*(#.*)?\n?$`)
)

// normalizeSeparators leaves only plain "---" lines between documents, and keeps every line
// number. Kustomize cuts a file at each "---", fails on some of what is left between two,
// and takes the first document of a kustomization even if that is empty.
func normalizeSeparators(text []byte) []byte {
	tidy := make([]byte, 0, len(text))
	// opening is where the last separator stands, as long as no content has come.
	opening, begun, between := -1, false, true
	for line := range bytes.Lines(text) {
		// Files that were joined each bring their own mark.
		line = bytes.TrimLeft(line, "\ufeff")
		// Kustomize needs no space before a separator's comment.
		if comment, ok := bytes.CutPrefix(line, []byte("---#")); ok {
			line = append([]byte("--- #"), comment...)
		}
		start := len(tidy)
		tidy = append(tidy, line...)
		switch {
		case separator.Match(line):
			copy(tidy[start:], "---")
			if between = true; begun {
				continue
			}
			if opening >= 0 {
				tidy[opening] = '#'
			}
			opening = start
		case !between, blank.Match(line):
		case version.Match(line):
			tidy[start] = '#'
		default:
			begun, between = true, false
		}
	}
	return tidy
}
