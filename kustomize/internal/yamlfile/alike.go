package yamlfile

import (
	"bytes"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// ReadsAlike reports whether kustomize's own parser is sure to find what Objects returns. It takes
// the items of a list through JSON. It also cuts the text into documents first, so it knows no
// anchor of another document.
func (f *File) ReadsAlike() bool {
	isList := func(document *yaml.Node) bool { return strings.HasSuffix(yaml.NewRNode(document).GetKind(), "List") }
	return !f.hasAliases && !slices.ContainsFunc(f.Documents, isList) && !slices.ContainsFunc(f.Documents, hasFootComment) && cutsCleanly(f.Text)
}

// hasFootComment finds a comment that may belong to the next document. It matters where a comment
// stands, since kustomize prints an object to convert it, and a block may keep the line before one.
func hasFootComment(node *yaml.Node) bool {
	return node.FootComment != "" || slices.ContainsFunc(node.Content, hasFootComment)
}

// cutsCleanly is true if lines end in LF, only "---" parts the documents, and none ends in a comment.
func cutsCleanly(text []byte) bool {
	afterComment := false
	for line := range bytes.Lines(text) {
		switch content := bytes.TrimSpace(line); {
		case bytes.HasPrefix(line, []byte("%")), bytes.HasPrefix(line, []byte("...")), afterComment && bytes.HasPrefix(line, []byte("---")):
			return false
		case len(content) > 0:
			afterComment = content[0] == '#'
		}
	}
	return !afterComment && !bytes.ContainsAny(text, "\u0085\u2028\u2029")
}
