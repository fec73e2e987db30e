package config

import (
	"encoding/xml"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Description is a member's own account of its configuration.
type Description map[entryName]values

type entryName struct{ section, name string }

// values has the texts under an entry by their paths, such as "map-store/class-name"
// or, for an attribute, "map-store@enabled".
type values map[string][]string

// An expectation is what a field of the spec should come to at a path.
type expectation struct {
	field, path string
	want        []string
}

type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []element  `xml:",any"`
}

// Describe reads the XML that a member gives.
func Describe(text string) (Description, error) {
	var root element
	if xml.Unmarshal([]byte(text), &root) != nil {
		return nil, errors.New("the member's configuration is not well-formed XML") // The parser might quote a password.
	}
	description := Description{}
	for _, section := range root.Children {
		found := values{}
		found.collect("", section)
		// A name can come twice, from the file and from a message. The first is in force.
		if name := (entryName{section.XMLName.Local, strings.Join(found["@name"], "")}); description[name] == nil {
			description[name] = found
		}
	}
	return description, nil
}

func (v values) collect(path string, e element) {
	v[path] = append(v[path], e.Text)
	for _, attribute := range e.Attributes {
		key := path + "@" + attribute.Name.Local
		v[key] = append(v[key], attribute.Value)
	}
	for _, child := range e.Children {
		v.collect(strings.TrimPrefix(path+"/"+child.XMLName.Local, "/"), child)
	}
}

// Compare returns the fields of the spec in which the member's entry differs.
func (d Description) Compare(name string, entry Entry) (differing []string, found bool) {
	shown, found := d[entryName{entry.section(), name}]
	if !found {
		return nil, false
	}
	expectations := entry.expectations()
	if m, isMap := entry.(Map); isMap && IsPattern(name) {
		expectations = append(expectations, m.Retention.expectations()...)
	}
	for _, e := range expectations {
		if !slices.Equal(significant(shown[e.path]), significant(e.want)) {
			differing = append(differing, e.field)
		}
	}
	return slices.Compact(differing), true
}

// significant leaves out order and white space, and what members sometimes
// write for an absent setting.
func significant(texts []string) []string {
	var kept []string
	for _, text := range texts {
		if text = strings.Join(strings.Fields(text), " "); text != "" && text != "false" {
			kept = append(kept, text)
		}
	}
	slices.Sort(kept)
	return kept
}

func text(field, path string, want ...string) expectation { return expectation{field, path, want} }

func number(field, path string, want int32) expectation {
	return text(field, path, strconv.Itoa(int(want)))
}

func flag(field, path string, want bool) expectation {
	return text(field, path, strconv.FormatBool(want))
}

func codeNamespace(want string) expectation {
	return text("userCodeNamespace", "user-code-namespace", want)
}
