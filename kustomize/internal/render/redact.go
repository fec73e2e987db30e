package render

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

const (
	secretKind = "Secret"
	// shortestSecret keeps values such as "1" or "on" from garbling a message.
	shortestSecret = 4
)

var (
	inlinePatch = regexp.MustCompile(`\[patch: "(\\.|[^"\\])*"\]`)
	// quotedValue is how the YAML decoder shows a scalar.
	quotedValue = regexp.MustCompile("(!!\\w+) `.*`")
	// dump matches from where kustomize starts to print a value or an object.
	dump = regexp.MustCompile(`(?s)( in object| for value|:? (node contents|value|obj):|( in|:)? *(\n|&?\{|map\[)).*`)
)

// withoutContent cuts the known ways of quoting a file out of a message.
func withoutContent(message string) string {
	message = strings.ReplaceAll(message, "unmarshal errors:\n ", "")
	message = inlinePatch.ReplaceAllString(message, "(inline)")
	message = quotedValue.ReplaceAllString(message, "$1")
	return strings.TrimSpace(dump.ReplaceAllString(message, ""))
}

// secrets are the values of the Secrets that a build has met. They are the
// second line of defence, for a message that withoutContent does not know.
type secrets []string

func (s *secrets) add(values ...string) {
	for _, value := range values {
		*s = append(*s, value, base64.StdEncoding.EncodeToString([]byte(value)))
	}
}

func (s *secrets) addObject(object *yaml.RNode) {
	if object.GetKind() != secretKind {
		return
	}
	for _, name := range []string{"data", "stringData"} {
		field := object.Field(name)
		if field == nil {
			continue
		}
		s.add(field.Value.YNode().Value)
		for pair := range slices.Chunk(field.Value.Content(), 2) {
			s.add(pair[len(pair)-1].Value)
		}
	}
}

func (s secrets) redact(message string) string {
	var found []string
	for _, value := range s {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestSecret && strings.Contains(message, line) {
				found = append(found, line)
			}
		}
	}
	// A value that is part of another must not leave the rest of that one behind.
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, value := range found {
		message = strings.ReplaceAll(message, value, "***")
	}
	return message
}
