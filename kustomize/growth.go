package kustomize

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/envsubst/parse"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// Variables never reach a child process, so substitution is bounded before it runs.
const (
	// maxGrowth is the size of the largest request that an API server takes.
	maxGrowth = 3 << 20
	// maxPlaceholders keeps the parser of nested ones from overflowing the stack.
	maxPlaceholders = 100_000
	// memoryPerByte is about what a byte of YAML takes on its way to the cluster.
	memoryPerByte = 8
)

// checkGrowth refuses placeholders that would make too much of an object's text.
func (s *substituter) checkGrowth(text string) error {
	if strings.Count(text, "${") > maxPlaceholders {
		return fmt.Errorf("it has more than %d placeholders", maxPlaceholders)
	}
	tree, err := parse.Parse(text)
	if err != nil {
		return nil //nolint:nilerr // The caller gets the same error next.
	}
	growth := s.longest(tree.Root) - float64(len(text))
	if growth > maxGrowth {
		return fmt.Errorf("its variables add more than %s, which no cluster accepts", limit.Bytes(maxGrowth))
	}
	if s.added += int64(max(growth, 0)); s.added > s.limits.Memory/memoryPerByte {
		return limit.Errorf("--max-render-memory", "with its variables, the build needs more than %s of memory", limit.Bytes(s.limits.Memory))
	}
	return nil
}

// longest returns the most bytes that a part of a template can give. A float cannot
// wrap around.
func (s *substituter) longest(node parse.Node) float64 {
	sum := func(nodes []parse.Node) (total float64) {
		for _, node := range nodes {
			total += s.longest(node)
		}
		return total
	}
	switch node := node.(type) {
	case *parse.TextNode:
		return float64(len(node.Value))
	case *parse.ListNode:
		return sum(node.Nodes)
	case *parse.FuncNode:
		value, _ := s.lookUp(node.Param)
		places := 1
		if node.Name == "//" && len(node.Args) > 0 {
			places = len(value) + 1
			if pattern, ok := node.Args[0].(*parse.TextNode); ok {
				places = max(strings.Count(value, pattern.Value), 1)
			}
		}
		return float64(len(value)) + float64(places)*sum(node.Args)
	default:
		return 0
	}
}

// checkAliases applies a file's YAML limits to the substituted text, since a value or a
// default can bring aliases of its own. Text that cannot be measured is refused too.
func (s *substituter) checkAliases(filled string) error {
	if !strings.Contains(filled, "&") || !strings.Contains(filled, "*") {
		return nil
	}
	if _, err := yamlfile.Parse("after substitution", []byte(filled), s.limits); !errors.Is(err, yamlfile.ErrRepeatedKey) {
		return err
	}
	return nil
}
