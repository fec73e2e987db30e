package kustomize

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst/parse"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// A remark is an error or a warning about some text in an object.
type remark struct {
	message string
	// line is the line of the value that has the text. It may be secret, and only serves to find the place.
	line string
}

func (r *remark) Error() string { return r.message }

// A spot is a place in one of an object's keys or strings.
type spot struct {
	path, text string
	at         int
}

func (s spot) line() string {
	line, _, _ := strings.Cut(s.text[strings.LastIndexByte(s.text[:s.at], '\n')+1:], "\n")
	return strings.TrimSpace(line)
}

// texts yields each key and each string of the object, with its path.
func (o Object) texts() iter.Seq2[string, string] {
	return func(yield func(path, text string) bool) {
		for path, value := range Walk(o.Object) {
			if text, isText := value.(string); isText && !yield(path, text) {
				return
			}
			fields, _ := value.(map[string]any)
			for _, key := range slices.Sorted(maps.Keys(fields)) {
				if !yield(keyPath(path, key), key) {
					return
				}
			}
		}
	}
}

// dollars finds a whole run of them, of which substitution takes each pair for one.
var dollars = regexp.MustCompile(`\$+\{?`)

// placeholders yields the outermost placeholders, each to its closing brace or else to the end of its text.
func (o Object) placeholders() iter.Seq2[spot, string] {
	return func(yield func(spot, string) bool) {
		for path, text := range o.texts() {
			end := 0
			for _, run := range dollars.FindAllStringIndex(text, -1) {
				if run[0] < end || text[run[1]-1] != '{' || (run[1]-run[0])%2 == 1 {
					continue
				}
				start := run[1] - len("${")
				if end = start + placeholderLength(text[start:]); !yield(spot{path, text, start}, text[start:end]) {
					return
				}
			}
		}
	}
}

func placeholderLength(text string) int {
	depth := 0
	for i := range len(text) {
		if strings.HasPrefix(text[i:], "${") {
			depth++
		} else if text[i] == '}' {
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// fieldOf names a spot's field, without a key that may be secret.
func (o Object) fieldOf(s spot) string {
	path := beforePlaceholder(s.path)
	if o.HasSecretKeys && o.SecretFields.Overlap(s.path) || strings.HasSuffix(s.path, s.text) && o.mayHoldSecret(s.path, s.text) {
		path, _, _ = strings.Cut(path, ".")
	}
	return path
}

// explainInvalid finds the placeholder that the parser has refused.
func (o Object) explainInvalid(refusal error) error {
	for s, placeholder := range o.placeholders() {
		_, err := parse.Parse(placeholder)
		if err == nil {
			continue
		}
		if o.mayHoldSecret(s.path, s.text) {
			return &remark{fmt.Sprintf("invalid placeholder in %s; its text is withheld, as the field is secret", o.fieldOf(s)), s.line()}
		}
		placeholder, _, _ = strings.Cut(placeholder, "\n")
		return &remark{fmt.Sprintf("invalid placeholder %.80s in %s: %s", placeholder, o.fieldOf(s), err), s.line()}
	}
	return fmt.Errorf("invalid placeholder: %w", refusal)
}

// lineUsing returns the first line of a value that has a placeholder for a variable, or "".
func (o Object) lineUsing(variable string) string {
	for s, placeholder := range o.placeholders() {
		if slices.ContainsFunc(placeholderName.FindAllStringSubmatch(placeholder, -1), func(match []string) bool { return match[1] == variable }) {
			return s.line()
		}
	}
	return ""
}

// warnOfLostDollar tells of the first $$ that escapes no placeholder, as a shell's does. Whoever
// writes four means two.
func (o Object) warnOfLostDollar() *remark {
	for path, text := range o.texts() {
		for _, run := range dollars.FindAllStringIndex(text, -1) {
			switch s, found := (spot{path, text, run[0]}), text[run[0]:run[1]]; {
			case found != "$$" && found != "$$$":
			case o.mayHoldSecret(path, text):
				return &remark{fmt.Sprintf("substitution changes the text of %s, which is withheld, as the field is secret; if that is not meant, %s", o.fieldOf(s), optOutHint), s.line()}
			default:
				return &remark{fmt.Sprintf("substitution turns $$ into $ in %s; to keep both, write $$$$ or %s", o.fieldOf(s), optOutHint), s.line()}
			}
		}
	}
	return nil
}

// maxSearches bounds the messages of a build that get a line, since each may read all of its files.
const maxSearches = 50

// A locator finds the lines of objects' values in the files that a build has read.
type locator struct {
	*inputs.Recorder
	searches int
}

// placeOf gives "file:line" for a line of an object's value. A patch or a generator may have
// brought that from another file than the object's own, which is the answer if none has it.
func (l *locator) placeOf(object Object, line string) string {
	if l.searches++; line == "" || l.searches > maxSearches {
		return object.File
	}
	for _, name := range append([]string{object.File}, l.Read()...) {
		if number := lineNumber(yamlfile.Text(l.Known(name)), line, object.GetName()); number > 0 {
			return fmt.Sprint(inputs.WithRemoteAddresses(name), ":", number)
		}
	}
	return object.File
}

// lineNumber finds a text outside comments, or returns 0. It prefers a document with the object's name.
func lineNumber(file []byte, text, object string) (best int) {
	number := 0
	for document := range bytes.SplitAfterSeq(file, []byte("\n---")) {
		isNamed := bytes.Contains(document, []byte("name: "+object+"\n"))
		for line := range bytes.Lines(document) {
			isComment := bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) && !strings.HasPrefix(text, "#")
			if isFound := !isComment && bytes.Contains(line, []byte(text)); isFound && isNamed {
				return number + 1
			} else if isFound && best == 0 {
				best = number + 1
			}
			number += bytes.Count(line, []byte("\n"))
		}
	}
	return best
}
