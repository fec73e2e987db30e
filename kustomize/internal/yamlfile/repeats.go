package yamlfile

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// ErrRepeatedKey is found last, in a file that is within the limits.
var ErrRepeatedKey = errors.New("key repeats")

// checkRepeats refuses a key that has two values in a map. Kustomize would keep the first in a
// patch and the last in a kustomization, without a word. A key that repeats with the same value
// is left to kustomize, which takes it in some files.
func (f *File) checkRepeats() error {
	type pair struct{ key, value *yaml.Node }
	for node := range f.nodes() {
		seen := map[string]pair{}
		for key, value := range pairs(node) {
			name := target(key)
			if name.Kind != yaml.ScalarNode || name.Tag == yaml.MergeTag {
				continue
			}
			switch first, repeated := seen[name.Value]; {
			case !repeated:
				seen[name.Value] = pair{key, value}
			case !isSameValue(first.value, value):
				return f.Errorf(key.Line, "%w that of line %d, with another value", ErrRepeatedKey, f.offset+first.key.Line)
			case f.repeat == nil:
				f.repeat = f.Errorf(key.Line, "key repeats that of line %d", f.offset+first.key.Line)
			}
		}
	}
	return nil
}

func target(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// isSameValue disregards quotes, comments and the order of keys.
func isSameValue(a, b *yaml.Node) bool {
	switch a, b = target(a), target(b); {
	case a.Kind != b.Kind, a.ShortTag() != b.ShortTag(), len(a.Content) != len(b.Content):
		return false
	case a.Kind == yaml.ScalarNode:
		return a.Value == b.Value || a.ShortTag() == yaml.NodeTagNull
	case a.Kind == yaml.SequenceNode:
		return slices.EqualFunc(a.Content, b.Content, isSameValue)
	default:
		return maps.EqualFunc(valuesOf(a), valuesOf(b), isSameValue)
	}
}

func valuesOf(mapping *yaml.Node) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for key, value := range pairs(mapping) {
		values[target(key).Value] = value
	}
	return values
}
