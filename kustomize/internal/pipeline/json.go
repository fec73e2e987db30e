package pipeline

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// marshal gives what RNode.MarshalJSON gives. That prints the object as YAML and parses it
// again, which is slow, and changes some values. It is spared for an object that has only
// values that are sure to come through as they are.
func marshal(object *yaml.RNode) ([]byte, error) {
	if value, sure := decode(object.YNode(), false); sure {
		return json.Marshal(value)
	}
	return object.MarshalJSON()
}

// decode takes whether the node is printed within braces or brackets.
func decode(node *yaml.Node, inFlow bool) (value any, sure bool) {
	inFlow = inFlow || node.Style&yaml.FlowStyle != 0
	// The printer misplaces some comments, so that they swallow what follows.
	hasComment := node.HeadComment != "" || node.LineComment != "" || node.FootComment != ""
	if node.Style&(yaml.TaggedStyle|yaml.FoldedStyle) != 0 || inFlow && hasComment {
		return nil, false
	}
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.ScalarNode:
		return decodeScalar(node, tag, inFlow)
	case node.LineComment != "":
		return nil, false
	case node.Kind == yaml.MappingNode && tag == yaml.NodeTagMap:
		return decodeMap(node, inFlow)
	case node.Kind == yaml.SequenceNode && tag == yaml.NodeTagSeq:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			if items[i], sure = decode(item, inFlow); !sure {
				return nil, false
			}
		}
		return items, true
	default:
		return nil, false
	}
}

func decodeMap(node *yaml.Node, inFlow bool) (value any, sure bool) {
	fields := make(map[string]any, len(node.Content)/2)
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, sure := decode(node.Content[i], inFlow)
		name, isString := key.(string)
		if !sure || !isString || name == "<<" || node.Content[i].LineComment != "" {
			return nil, false
		}
		if fields[name], sure = decode(node.Content[i+1], inFlow); !sure {
			return nil, false
		}
	}
	return fields, 2*len(fields) == len(node.Content)
}

func decodeScalar(node *yaml.Node, tag string, inFlow bool) (value any, sure bool) {
	text := node.Value
	switch {
	case tag == yaml.NodeTagString:
		return text, printsFaithfully(text, node.Style)
	case node.Style != 0:
		return nil, false
	case tag == yaml.NodeTagInt:
		number, err := strconv.Atoi(text)
		return number, err == nil && strconv.Itoa(number) == text
	case tag == yaml.NodeTagBool:
		return text == "true", text == "true" || text == "false"
	default:
		// Within braces, nothing is printed as an empty string.
		return nil, tag == yaml.NodeTagNull && (text == "null" || text == "~" || text == "" && !inFlow)
	}
}

// printsFaithfully rules out control characters, and blocks that start or end with blanks.
func printsFaithfully(text string, style yaml.Style) bool {
	isOdd := func(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) && r != '\n' && r != '\t' }
	isBlock := style&yaml.LiteralStyle != 0 || strings.Contains(text, "\n")
	return !strings.ContainsFunc(text, isOdd) && (!isBlock || strings.TrimSpace(text) == strings.TrimSuffix(text, "\n"))
}
