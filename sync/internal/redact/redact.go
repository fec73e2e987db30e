// Package redact keeps secret values out of text that others can read.
package redact

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	mask = "***"

	// shortValue is the length below which a value is hidden only where it
	// stands alone. Hiding every "a" would leave no message, and spell the value.
	shortValue = 4
)

// Values are secrets to hide. The zero value hides nothing.
type Values struct {
	spellings []string
}

// Add hides a value as it is, and as errors tend to spell it: trimmed, quoted,
// in base64, and line by line.
func (v *Values) Add(value string) {
	quoted := strconv.Quote(value)
	v.spellings = append(v.spellings, quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value)))
	for line := range strings.Lines(value) {
		v.spellings = append(v.spellings, strings.TrimSpace(line))
	}
}

// Hide returns text with each value masked.
func (v *Values) Hide(text string) string {
	// Marking first and masking afterwards also covers values that overlap.
	hidden := make([]bool, len(text))
	for _, spelling := range v.spellings {
		mark(hidden, text, spelling)
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(mask)
		}
	}
	return out.String()
}

func mark(hidden []bool, text, spelling string) {
	for from := 0; spelling != ""; from++ {
		offset := strings.Index(text[from:], spelling)
		if offset < 0 {
			return
		}
		from += offset
		to := from + len(spelling)
		if len(spelling) >= shortValue || standsAlone(text, from, to) {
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
