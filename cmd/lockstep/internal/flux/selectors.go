package flux

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Disjoint reports whether no object can match both selectors.
func Disjoint(a, b labels.Selector) bool {
	first, _ := a.Requirements()
	second, _ := b.Requirements()
	byKey := map[string][]labels.Requirement{}
	for _, requirement := range slices.Concat(first, second) {
		byKey[requirement.Key()] = append(byKey[requirement.Key()], requirement)
	}
	for key, requirements := range byKey {
		// A label is absent, has a value that is named, or has any other.
		candidates := []labels.Set{{}, {key: "any other"}}
		for _, requirement := range requirements {
			for _, value := range requirement.ValuesUnsorted() {
				candidates = append(candidates, labels.Set{key: value})
			}
		}
		compares := func(r labels.Requirement) bool {
			return r.Operator() == selection.GreaterThan || r.Operator() == selection.LessThan
		}
		both := labels.NewSelector().Add(requirements...)
		if !slices.ContainsFunc(requirements, compares) && !slices.ContainsFunc(candidates, func(set labels.Set) bool { return both.Matches(set) }) {
			return true
		}
	}
	return false
}
