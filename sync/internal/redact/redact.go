// Package redact keeps secret values out of text that others can read.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

const (
	mask = "***"

	// shortValue is the length below which a value is hidden only where it
	// stands alone. Hiding every "a" would leave no message, and spell the value.
	shortValue = 4
)

// Values are secrets to hide. The zero value hides nothing, and nor does nil.
type Values struct {
	spellings []string
}

// Add hides a value in any letter case, and as errors tend to spell it: trimmed,
// quoted, in JSON, in base64, line by line, and as YAML reads it.
func (v *Values) Add(value string) {
	v.addSpellings(value)
	var unquoted string
	if yaml.Unmarshal([]byte(value), &unquoted) == nil && unquoted != value {
		v.addSpellings(unquoted)
	}
}

func (v *Values) addSpellings(value string) {
	quoted := strconv.Quote(value)
	asJSON, _ := json.Marshal(value) // No string fails.
	spellings := []string{quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1]), base64.StdEncoding.EncodeToString([]byte(value))}
	for line := range strings.Lines(value) {
		spellings = append(spellings, strings.TrimSpace(line))
	}
	for _, spelling := range spellings {
		v.spellings = append(v.spellings, foldCase(spelling))
	}
}

// Copy returns values that later additions leave alone. That is last, if it has the same.
func (v *Values) Copy(last *Values) *Values {
	if v == nil || len(v.spellings) == 0 {
		return nil
	}
	sorted := slices.Sorted(slices.Values(v.spellings))
	if last != nil && slices.Equal(last.spellings, sorted) {
		return last
	}
	return &Values{sorted}
}

// foldCase touches ASCII only, so that every byte keeps its place.
func foldCase(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}

// Hide returns text with each value masked.
func (v *Values) Hide(text string) string {
	if v == nil {
		return text
	}
	// Marking first and masking afterwards also covers values that overlap.
	hidden, folded := make([]bool, len(text)), foldCase(text)
	for _, spelling := range v.spellings {
		mark(hidden, folded, spelling)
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
