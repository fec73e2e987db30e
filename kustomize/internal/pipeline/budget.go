package pipeline

import (
	"cmp"
	"errors"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// ErrOverBudget means that a build may succeed with a larger Budget.
var ErrOverBudget = errors.New("the build is too large for its budget")

// A unit of work is about what kustomize needs to pass one node.
const (
	// workPerEdit is what even the least edit of the least object takes.
	workPerEdit = 400
	// comparisonsPerWork is for the keys of a map, each of which kustomize may look up among all.
	comparisonsPerWork = 500
)

// A Budget bounds the memory and the time of one build. All its figures are weights: numbers
// of nodes, with long values counted as several.
type Budget struct {
	// Held bounds all objects together.
	Held int
	// Operands bounds an object and an edit together, as some steps take the square of that.
	Operands int
	// Spread bounds what an edit comes to if it is written to every node of one object.
	Spread int
	// Work bounds the sum of all edits and searches.
	Work int
	// Stopped is asked before each edit. Its error ends the build.
	Stopped func() error

	held, work int
}

func (b *Budget) hold(weight int) error {
	if b.held += weight; b.held > b.Held {
		return ErrOverBudget
	}
	return nil
}

func (b *Budget) spend(work int) error {
	if b.work += work; b.work > b.Work {
		return ErrOverBudget
	}
	return nil
}

// allowEdit is asked beforehand, since an edit cannot be interrupted.
func (b *Budget) allowEdit(object size, edit int) error {
	if object.weight+edit > b.Operands || object.weight*edit > b.Spread {
		return ErrOverBudget
	}
	return cmp.Or(b.Stopped(), b.spend(workPerEdit+object.weight*edit+object.comparisons/comparisonsPerWork))
}

// size is what an object costs to hold and to edit.
type size struct {
	weight int
	// comparisons is the sum of the squares of the lengths of its maps and lists.
	comparisons int
}

// measure takes a node without aliases.
func measure(node *yaml.Node) size {
	total := size{weighText(node.Value), len(node.Content) * len(node.Content)}
	for _, child := range node.Content {
		inner := measure(child)
		total = size{total.weight + inner.weight, total.comparisons + inner.comparisons}
	}
	return total
}

func weighText(text string) int { return 1 + len(text)/yamlfile.BytesPerNode }
