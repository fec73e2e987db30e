package cluster

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A RefSet names the objects of a render, and finds them by what an inventory knows of
// them. It never changes. A nil RefSet is empty.
type RefSet struct {
	refs []Ref
	// ignored has every object, and says whether a mark keeps it from being applied. Only
	// the cluster knows whether a kind has namespaces, so each is there with and without.
	ignored map[refKey]bool
}

type refKey struct {
	kind            schema.GroupKind
	namespace, name string
}

func keyOf(ref Ref) refKey {
	return refKey{ref.GVK.GroupKind(), ref.Namespace, ref.Name}
}

// IsRenderOf reports whether a rendered object is the one that an inventory lists.
func (r Ref) IsRenderOf(listed Ref) bool {
	key := keyOf(r)
	if listed.Namespace == "" {
		key.namespace = ""
	}
	return key == keyOf(listed)
}

// NewRefSet returns the set of some objects. Ignored are those of them that are never applied.
func NewRefSet(refs []Ref, ignored ...Ref) *RefSet {
	s := &RefSet{refs: refs, ignored: make(map[refKey]bool, 2*len(refs))}
	for i, ref := range slices.Concat(refs, ignored) {
		key := keyOf(ref)
		s.ignored[key] = i >= len(refs)
		key.namespace = ""
		s.ignored[key] = i >= len(refs)
	}
	return s
}

// Has reports whether the set has an object.
func (s *RefSet) Has(ref Ref) bool {
	if s == nil {
		return false
	}
	_, found := s.ignored[keyOf(ref)]
	return found
}

// Ignores reports whether the set has an object that is never applied.
func (s *RefSet) Ignores(ref Ref) bool { return s != nil && s.ignored[keyOf(ref)] }

// Refs lists the objects, with their namespaces as rendered. The caller must not edit it.
func (s *RefSet) Refs() []Ref {
	if s == nil {
		return nil
	}
	return s.refs
}
