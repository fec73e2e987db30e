package yamlfile

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// nodes yields every node in the order of the text, without following aliases.
func (f *File) nodes() iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) {
		var visit func(nodes []*yaml.Node) bool
		visit = func(nodes []*yaml.Node) bool {
			for _, node := range nodes {
				if !yield(node) || !visit(node.Content) {
					return false
				}
			}
			return true
		}
		visit(f.Documents)
	}
}

// pairs yields the keys and values of a mapping, and nothing for other nodes.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(node.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// find returns the first value, as opposed to key, that equals text.
func (f *File) find(text string) *yaml.Node {
	for parent := range f.nodes() {
		for i, node := range parent.Content {
			isKey := parent.Kind == yaml.MappingNode && i%2 == 0
			if !isKey && node.Kind == yaml.ScalarNode && node.Value == text {
				return node
			}
		}
	}
	return nil
}

// LineOfValue returns the line of the first value that equals text, or 0.
func (f *File) LineOfValue(text string) int {
	if node := f.find(text); node != nil {
		return node.Line
	}
	return 0
}

// LineOfKey returns the line of the last of keys, each looked for at any depth
// from the line of the one before, outermost first. It stops at a missing key.
func (f *File) LineOfKey(keys ...string) int {
	line := 0
	for _, name := range keys {
		key := f.keyFrom(line, name)
		if key == nil {
			break
		}
		line = key.Line
	}
	return line
}

func (f *File) keyFrom(line int, name string) *yaml.Node {
	for node := range f.nodes() {
		for key := range pairs(node) {
			if key.Line >= line && strings.EqualFold(key.Value, name) {
				return key
			}
		}
	}
	return nil
}

// CheckJSON reports the first thing in the file that YAML's syntax allows but
// that JSON, and so Kubernetes, cannot hold.
func (f *File) CheckJSON() error {
	for node := range f.nodes() {
		if node.Kind == yaml.ScalarNode && !fitsJSON(node) {
			return f.Errorf(node.Line, "value does not fit its YAML type; quote it")
		}
		if err := f.checkKeys(node); err != nil {
			return err
		}
	}
	return f.repeat
}

func fitsJSON(scalar *yaml.Node) bool {
	if scalar.Style&yaml.TaggedStyle == 0 && scalar.Tag != yaml.NodeTagFloat {
		return true
	}
	var value any
	if scalar.Decode(&value) != nil {
		return false
	}
	_, err := json.Marshal(value)
	return err == nil
}

func (f *File) checkKeys(node *yaml.Node) error {
	for key := range pairs(node) {
		switch {
		case key.Kind == yaml.AliasNode:
			continue
		case key.Kind != yaml.ScalarNode:
			return f.Errorf(key.Line, "key is a map or a list; quote a value that starts with {{")
		case key.Tag != yaml.NodeTagString && key.Tag != yaml.MergeTag:
			return f.Errorf(key.Line, "key is not a string; quote it")
		}
	}
	return nil
}
