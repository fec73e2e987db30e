// Package yamlfile parses YAML so that a fault can be reported with its file
// and line, and without the text around it, which may be a secret.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Text returns raw as UTF-8 without a byte-order mark.
func Text(raw []byte) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return raw // Left for the parser to refuse, with a line.
	}
	return text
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

	// offset is the number of lines of the named file that precede Text.
	offset int
}

// Parse parses every document of a file.
func Parse(name string, raw []byte) (*File, error) {
	return parse(name, 0, raw)
}

// ParseEmbedded parses one of f's string values, such as an inline patch.
// Its errors carry lines of f.
func (f *File) ParseEmbedded(value string) (*File, error) {
	offset := f.offset
	if node := f.find(value); node != nil {
		offset += node.Line - 1
		if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			offset++ // A block starts on the line after its indicator.
		}
	}
	return parse(f.Name, offset, []byte(value))
}

func parse(name string, offset int, raw []byte) (*File, error) {
	text := bytes.ReplaceAll(Text(raw), []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	f := &File{Name: name, Text: text, offset: offset}

	var err error
	if f.Documents, err = decode(text); err != nil {
		return nil, f.Errorf(faultyLine(text), "%s", syntaxCause(err))
	}
	if err := f.checkAliases(); err != nil {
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

// faultyLine returns the line at which text stops being YAML. The parser names
// the start of the enclosing block instead, or no line at all, so this looks
// for the shortest beginning of text that fails in the same way.
func faultyLine(text []byte) int {
	failure := func(text []byte) string {
		// For a block on the very first line, the parser's message would vary with the cut.
		_, err := decode(append([]byte("\n"), text...))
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

var (
	parserPrefix  = regexp.MustCompile(`^yaml: (line \d+: )?`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor .*`)
)

// syntaxCause trims the parser's message. All are fixed phrases but one, which
// would quote a password that starts with "*".
func syntaxCause(err error) string {
	cause := parserPrefix.ReplaceAllString(err.Error(), "")
	return unknownAnchor.ReplaceAllString(cause, "alias to an unknown anchor; quote a value that starts with *")
}
