package pipeline

import "sigs.k8s.io/kustomize/kyaml/yaml"

// mentions are what an object has in a field that may name another.
type mentions struct {
	// words are the values in the field, at any depth: names, and perhaps namespaces.
	words []string
	// needsCheck is set unless the field is missing or a single value. Kustomize
	// refuses some other shapes, whatever they name.
	needsCheck bool
}

// collect follows a path, through every item of the lists on the way.
func (m *mentions) collect(node *yaml.Node, path []string) {
	switch {
	case node == nil || node.Tag == yaml.NodeTagNull:
	case len(path) == 0:
		m.words, m.needsCheck = appendScalars(m.words, node), m.needsCheck || node.Kind != yaml.ScalarNode
	case node.Kind == yaml.MappingNode:
		m.collect(valueOf(node, path[0]), path[1:])
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			m.collect(item, path)
		}
	default:
		m.needsCheck = true
	}
}

// valueOf returns nil unless node is a map with that key.
func valueOf(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
}
