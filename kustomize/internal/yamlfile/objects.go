package yamlfile

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// ErrNotAnObject marks YAML that is no Kubernetes object.
var ErrNotAnObject = errors.New("not a Kubernetes object")

var crowdedSeparator = regexp.MustCompile(`\n---[ \t]*[^ \t\n#]`)

// Objects returns the file's Kubernetes objects, with the items of a list in
// its place. It refuses what kustomize refuses, whose messages have no line
// and quote the object.
func (f *File) Objects() ([]*yaml.RNode, error) {
	if at := crowdedSeparator.FindIndex(f.Text); at != nil {
		return nil, f.Errorf(f.lineAt(at[1]), "only a comment may follow --- on its line")
	}
	return f.objectsIn(f.Documents)
}

func (f *File) objectsIn(nodes []*yaml.Node) ([]*yaml.RNode, error) {
	var objects []*yaml.RNode
	for _, node := range nodes {
		object := yaml.NewRNode(node)
		if object.IsNilOrEmpty() {
			continue
		}
		// Expanding copies each map once for every level above it, even if there is nothing to expand.
		if (f.repeat != nil || needsExpanding(node)) && object.DeAnchor() != nil {
			return nil, f.Errorf(node.Line, "<< must merge a map or a list of maps")
		}
		if problem := problemOf(object); problem != "" {
			return nil, f.Errorf(node.Line, "%w: %s", ErrNotAnObject, problem)
		}
		items := object.Field("items")
		if items == nil || !strings.HasSuffix(object.GetKind(), "List") {
			objects = append(objects, object)
			continue
		}
		listed, err := f.objectsIn(items.Value.Content())
		if err != nil {
			return nil, err
		}
		objects = append(objects, listed...)
	}
	return objects, nil
}

func needsExpanding(node *yaml.Node) bool {
	return node.Anchor != "" || node.Kind == yaml.AliasNode || node.Value == "<<" || node.Tag == yaml.MergeTag ||
		slices.ContainsFunc(node.Content, needsExpanding)
}

func problemOf(object *yaml.RNode) string {
	if object.YNode().Kind != yaml.MappingNode {
		return "the document is not a map"
	}
	if metadata := object.Field(yaml.MetadataField); !metadata.IsNilOrEmpty() && metadata.Value.YNode().Kind != yaml.MappingNode {
		return "metadata is not a map"
	}
	switch kind := object.GetKind(); {
	case kind == "", object.Field(yaml.KindField).IsNilOrEmpty():
		return "it has no kind"
	case object.GetName() == "" && !strings.HasSuffix(kind, "List"):
		return "it has no metadata.name"
	default:
		return ""
	}
}
