// Package yamlfile parses YAML so that a fault can be reported with its file
// and line, and without the text around it, which may be a secret.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
)

var newline = []byte("\n")

// Text returns raw as UTF-8 with LF line ends and no byte-order mark.
func Text(raw []byte) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		text = raw // Left for the parser to refuse, with a line.
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), newline)
	return bytes.ReplaceAll(text, []byte("\r"), newline)
}

// File is parsed YAML: a whole file, or text that is embedded in one.
type File struct {
	// Name is a repository path, or the name of an option.
	Name string
	// Text is UTF-8 with LF line ends, the only form in which kustomize is sure
	// to find every document.
	Text []byte
	// Documents holds the root of each document that is not empty.
	Documents []*yaml.Node
	// Weight is the number of nodes once the aliases are expanded, with long
	// values counted as several.
	Weight int

	// offset is the number of lines of the named file that precede Text.
	offset int
	// repeat is about the first key that repeats with the same value.
	repeat error
	// hasAliases stays set once they have been expanded.
	hasAliases bool
}

// Parse parses every document of a file.
func Parse(name string, raw []byte, limits limit.Set) (*File, error) {
	return parse(name, 0, raw, limits)
}

// ParseEmbedded parses one of f's string values, such as an inline patch.
// Its errors carry lines of f.
func (f *File) ParseEmbedded(value string, limits limit.Set) (*File, error) {
	offset := f.offset
	if node := f.find(value); node != nil {
		offset += node.Line - 1
		if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			offset++ // A block starts on the line after its indicator.
		}
	}
	return parse(f.Name, offset, []byte(value), limits)
}

func parse(name string, offset int, raw []byte, limits limit.Set) (*File, error) {
	f := &File{Name: name, Text: normalizeSeparators(Text(raw)), offset: offset}
	if err := f.CheckConflictMarkers(); err != nil {
		return nil, err
	}
	var err error
	if f.Documents, err = decode(f.Text); err != nil && json.Valid(f.Text) {
		f.Text = normalizeJSONEscapes(f.Text)
		f.Documents, err = decode(f.Text)
	}
	if err != nil {
		return nil, f.syntaxError(err)
	}
	if f.Weight, err = f.weigh(limits); err != nil {
		return nil, err
	}
	if err := f.checkRepeats(); err != nil {
		return nil, err
	}
	return f, nil
}

// Errorf returns an error in the form "path:line: cause". Line 0 is left out.
func (f *File) Errorf(line int, format string, args ...any) error {
	place := f.Name
	if line > 0 {
		place = fmt.Sprintf("%s:%d", f.Name, f.offset+line)
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

func decode(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.Tag != yaml.NodeTagNull {
			documents = append(documents, root)
		}
	}
}

var jsonString = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// normalizeJSONEscapes rewrites valid JSON without the escapes that YAML lacks, such as
// the surrogate pair that some encoders write for an emoji. A repeated key stays.
func normalizeJSONEscapes(text []byte) []byte {
	var compact bytes.Buffer
	if json.Compact(&compact, text) != nil {
		return text
	}
	return jsonString.ReplaceAllFunc(compact.Bytes(), func(literal []byte) []byte {
		var value string
		_ = json.Unmarshal(literal, &value) // The text is valid.
		respelled, _ := json.Marshal(value)
		return respelled
	})
}
