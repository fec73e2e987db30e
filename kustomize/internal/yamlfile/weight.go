package yamlfile

import (
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
)

// BytesPerNode is how much of a long value weighs as much as a node.
const BytesPerNode = 64

// extent is what a node comes to once its aliases are expanded.
type extent struct{ weight, depth int }

// A measurer measures a file without expanding it. Kustomize sets no bound, and
// neither a full stack nor a full heap can be recovered from.
type measurer struct {
	file   *File
	limits limit.Set
	// anchors has the anchored nodes that have been measured to their end.
	anchors map[*yaml.Node]extent
	aliased int
}

func (f *File) weigh(limits limit.Set) (weight int, err error) {
	s := measurer{file: f, limits: limits, anchors: map[*yaml.Node]extent{}}
	for _, root := range f.Documents {
		e, err := s.measure(root, 0)
		if err != nil {
			return 0, err
		}
		weight += e.weight
	}
	f.hasAliases = s.aliased > 0
	return weight, nil
}

// measure takes a node that lies within a number of maps and lists.
func (s *measurer) measure(node *yaml.Node, within int) (extent, error) {
	e := extent{weight: 1 + len(node.Value)/BytesPerNode}
	switch node.Kind {
	case yaml.MappingNode, yaml.SequenceNode:
		e.depth = 1
	case yaml.AliasNode:
		var err error
		if e, err = s.expand(node); err != nil {
			return e, err
		}
	default:
	}
	if within+e.depth > s.limits.YAMLDepth {
		return e, s.file.Errorf(node.Line, "%w", limit.Errorf("--max-yaml-depth", "maps and lists are nested more than %d deep", s.limits.YAMLDepth))
	}
	for _, child := range node.Content {
		inner, err := s.measure(child, within+1)
		if err != nil {
			return e, err
		}
		e = extent{e.weight + inner.weight, max(e.depth, 1+inner.depth)}
	}
	if node.Anchor != "" {
		s.anchors[node] = e
	}
	return e, nil
}

func (s *measurer) expand(alias *yaml.Node) (extent, error) {
	e, ended := s.anchors[alias.Alias]
	if !ended {
		return e, s.file.Errorf(alias.Line, "alias contains itself")
	}
	if s.aliased += e.weight; s.aliased > s.limits.YAMLAliases {
		return e, s.file.Errorf(alias.Line, "%w", limit.Errorf("--max-yaml-aliases", "aliases expand to more than %d nodes", s.limits.YAMLAliases))
	}
	return e, nil
}
