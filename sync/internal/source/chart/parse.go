package chart

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

const (
	// A YAML parser needs some twenty times the size of a document, so an index is cut into
	// pieces of about pieceSize. maxPiece bounds one that has no place to cut.
	pieceSize = 64 << 10
	maxPiece  = 4 << 20
)

var (
	// ErrIndex means that what a repository serves is no index.
	ErrIndex         = errors.New("failed to load the index")
	errPieceTooLarge = fmt.Errorf("an entry has more than %s, or the index is neither JSON nor YAML in block style", limit.Bytes(maxPiece))
)

// document is an index, or a piece of one.
type document struct {
	APIVersion string             `yaml:"apiVersion"`
	Entries    map[string][]entry `yaml:"entries"`
}

type parser struct {
	Index

	apiVersion string
}

func newParser() *parser { return &parser{Index: Index{charts: map[string][]Version{}}} }

// ParseIndex reads index.yaml, which may be JSON, without holding it in memory.
func ParseIndex(from io.ReadSeeker) (*Index, error) {
	p, buffered := newParser(), bufio.NewReader(from)
	var err error
	if start, _ := buffered.Peek(512); bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		err = p.readJSON(json.NewDecoder(buffered))
	} else {
		err = p.readYAML(buffered)
	}
	if err != nil {
		// YAML that cannot be cut, as with an alias, may be small enough to be read whole.
		if whole, isSmall := readIfSmall(from); isSmall {
			p = newParser()
			err = p.readPiece(whole)
		}
	}
	if err == nil && p.apiVersion == "" {
		err = errors.New("it has no apiVersion")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrIndex, err)
	}
	return &Index{p.charts}, nil
}

func readIfSmall(from io.ReadSeeker) ([]byte, bool) {
	_, seekErr := from.Seek(0, io.SeekStart)
	whole, err := io.ReadAll(io.LimitReader(from, maxPiece+1))
	return whole, seekErr == nil && err == nil && len(whole) <= maxPiece
}

func (p *parser) readPiece(piece []byte) error {
	var d document
	err := yaml.Unmarshal(piece, &d)
	if _, isMisshapen := errors.AsType[*yaml.TypeError](err); isMisshapen {
		return errors.New("it is YAML, but no index") // The cause quotes what the server has sent.
	} else if err != nil {
		return err
	}
	if d.APIVersion != "" {
		p.apiVersion = d.APIVersion
	}
	for name, entries := range d.Entries {
		for _, e := range entries {
			p.add(name, e)
		}
	}
	return nil
}

// readYAML cuts before a chart or one of its versions, and starts the next piece with the lines
// that those are nested in. A cut in a wrong place, such as in quotes, makes a piece malformed.
func (p *parser) readYAML(from io.Reader) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxPiece)
	var piece []byte
	var at outline
	for number := 1; lines.Scan(); number++ {
		if context, mayCut := at.next(lines.Bytes()); mayCut && len(piece) >= pieceSize {
			if err := p.readPiece(piece); err != nil {
				return fmt.Errorf("in the part that ends at line %d: %w", number-1, err)
			}
			piece = append(piece[:0], context...)
		}
		if piece = append(append(piece, lines.Bytes()...), '\n'); len(piece) > maxPiece {
			return errPieceTooLarge
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return errPieceTooLarge
	} else if err != nil {
		return err
	}
	return p.readPiece(piece)
}

// An outline follows the indentation of an index.
type outline struct {
	inEntries bool
	// chartIndent and versionIndent are zero until the first of each has been seen.
	chartIndent, versionIndent int
	// chartContext is the lines that the current chart's versions are nested in.
	chartContext string
}

const entriesLine = "entries:\n"

// next reports whether a line starts a chart or a further version, and what it is nested in.
func (o *outline) next(line []byte) (context string, mayCut bool) {
	text := bytes.TrimLeft(line, " ")
	indent, isItem := len(line)-len(text), bytes.HasPrefix(text, []byte("- ")) || string(text) == "-"
	switch {
	case len(bytes.TrimSpace(text)) == 0, text[0] == '#':
	case indent == 0:
		*o = outline{inEntries: string(bytes.TrimSpace(text))+"\n" == entriesLine}
	case !o.inEntries:
	case !isItem && (o.chartIndent == 0 || indent == o.chartIndent):
		o.chartIndent, o.versionIndent, o.chartContext = indent, 0, entriesLine+string(line)+"\n"
		return entriesLine, true
	case isItem && o.versionIndent == 0:
		o.versionIndent = indent
	case isItem && indent == o.versionIndent:
		return o.chartContext, true
	}
	return "", false
}

func (p *parser) readJSON(d *json.Decoder) error {
	return eachMember(d, '{', func(key string) error {
		switch key {
		case "apiVersion":
			return d.Decode(&p.apiVersion)
		case "entries":
			return eachMember(d, '{', func(name string) error {
				return eachMember(d, '[', func(string) error {
					var e entry
					err := d.Decode(&e)
					p.add(name, e)
					return err
				})
			})
		default:
			return d.Decode(&json.RawMessage{})
		}
	})
}

// eachMember has read consume each value of the object or array that comes next, if that is not null.
func eachMember(d *json.Decoder, opening json.Delim, read func(key string) error) error {
	switch token, err := d.Token(); {
	case err != nil, token == nil:
		return err
	case token != opening:
		return fmt.Errorf("expected %s before byte %d", opening, d.InputOffset())
	}
	for d.More() {
		var key string
		if opening == '{' {
			token, err := d.Token()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		if err := read(key); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}
