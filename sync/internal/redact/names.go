// Package redact words what may be said of an object that has a secret value in it. It is given
// no such value to search for: another program may quote a part of one, or one that has since
// changed. So that program's text is replaced by an outline, and in Lockstep's own text, only
// the names that are made from a secret are left to be masked.
package redact

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Mask stands for a name.
	Mask = "***"
	// Withheld follows an outline.
	Withheld = " (more is withheld, as it may quote a Secret)"
)

// Names are made from secret values. Lockstep's own messages spell each as it is, or in quotes.
type Names []string

// Hide returns a text with each of the names masked, unless it is only a part of a word there.
func (n Names) Hide(text string) string {
	if len(n) == 0 {
		return text
	}
	// Marking first and masking afterwards also covers names that overlap.
	hidden := make([]bool, len(text))
	for _, name := range n {
		quoted := strconv.Quote(name)
		mark(hidden, text, name)
		mark(hidden, text, quoted[1:len(quoted)-1])
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(Mask)
		}
	}
	return out.String()
}

func mark(hidden []bool, text, name string) {
	for from := 0; name != ""; from++ {
		offset := strings.Index(text[from:], name)
		if offset < 0 {
			return
		}
		from += offset
		if to := from + len(name); standsAlone(text, from, to) {
			for i := from; i < to; i++ {
				hidden[i] = true
			}
		}
	}
}

func standsAlone(text string, from, to int) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(utf8.DecodeLastRuneInString(text[:from])) && !inWord(utf8.DecodeRuneInString(text[to:]))
}
