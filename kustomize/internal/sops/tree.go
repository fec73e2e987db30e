package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// documents parses YAML or JSON, and takes out the "sops" sections. It returns
// nothing for a file that is not encrypted.
func documents(content []byte) (roots []*yaml.Node, m metadata) {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) && m.MAC != "" {
			return roots, m
		} else if err != nil || document.Content[0].Kind != yaml.MappingNode {
			return nil, m
		}
		root := document.Content[0]
		for i := 0; i < len(root.Content); i += 2 {
			if root.Content[i].Value == "sops" && root.Content[i+1].Decode(&m) == nil {
				root.Content = slices.Delete(root.Content, i, i+2)
			}
		}
		roots = append(roots, &document)
	}
}

// tree decrypts a node in place. Lists add nothing to a value's path.
func (o *fileDecrypter) tree(node *yaml.Node, path []string) error {
	node.HeadComment, node.FootComment, node.Style = o.comments(node.HeadComment, path), o.comments(node.FootComment, path), 0
	if node.Kind == yaml.ScalarNode {
		return o.scalar(node, path)
	}
	for i, child := range node.Content {
		at := path
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			at = append(slices.Clip(path), node.Content[i-1].Value)
		}
		if err := o.tree(child, at); err != nil {
			return err
		}
	}
	// In a list, a comment is encrypted as an element.
	for i := range slices.Backward(node.Content) {
		if comment := node.Content[i]; comment.Tag == commentType {
			if node.Content = slices.Delete(node.Content, i, i+1); i < len(node.Content) {
				node.Content[i].HeadComment = strings.TrimSpace("#" + comment.Value + "\n" + node.Content[i].HeadComment)
			}
		}
	}
	return nil
}

func (o *fileDecrypter) scalar(node *yaml.Node, path []string) error {
	if node.Tag != "!!str" {
		return nil
	}
	plain, valueType, err := o.value(node.Value, path)
	switch valueType {
	case "int", "float", "time":
		node.Value, node.Tag = plain, ""
	case "bool":
		node.Value, node.Tag = strings.ToLower(plain), ""
	case commentType:
		node.Value, node.Tag = plain, commentType
	default:
		// This chooses the quotes that the string needs.
		var styled yaml.Node
		err = errors.Join(err, styled.Encode(plain))
		node.Value, node.Style = plain, styled.Style
	}
	return err
}

// asJSON keeps the order of keys.
func asJSON(out *bytes.Buffer, node *yaml.Node) {
	if node.Kind == yaml.ScalarNode {
		text, _ := json.Marshal(node.Value) // No string fails.
		if tag := node.ShortTag(); tag != "!!str" && json.Valid([]byte(node.Value)) {
			text = []byte(node.Value)
		}
		out.Write(text)
		return
	}
	brackets, separators := "[]", ",,"
	if node.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out.WriteByte(brackets[0])
	for i, child := range node.Content {
		if i > 0 {
			out.WriteByte(separators[i%2])
		}
		asJSON(out, child)
	}
	out.WriteByte(brackets[1])
}
