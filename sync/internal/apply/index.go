package apply

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// An index finds the objects of a set by what an inventory knows of them. Only the
// cluster can say whether a kind has namespaces, so it lists each with and without.
type index map[indexKey]*desired

type indexKey struct {
	kind            schema.GroupKind
	namespace, name string
}

func keyOf(ref cluster.Ref) indexKey {
	// An inventory cannot tell a colon from two underscores.
	return indexKey{ref.GVK.GroupKind(), ref.Namespace, strings.ReplaceAll(ref.Name, ":", "__")}
}

func newIndex(stages [][]desired) index {
	found := index{}
	for _, stage := range stages {
		for i := range stage {
			key := keyOf(stage[i].ref)
			found[key] = &stage[i]
			key.namespace = ""
			found[key] = &stage[i]
		}
	}
	return found
}

// Has reports whether the set, which may be nil, has an object.
func (s *Set) Has(ref cluster.Ref) bool { return s != nil && s.index[keyOf(ref)] != nil }

// Ignores reports whether the set has an object that it never applies.
func (s *Set) Ignores(ref cluster.Ref) bool { return s.Has(ref) && s.index[keyOf(ref)].handsOff }

// Refs lists the objects of the set, which may be nil, with their namespaces as rendered.
func (s *Set) Refs() []cluster.Ref {
	if s == nil {
		return nil
	}
	var refs []cluster.Ref
	for _, stage := range s.stages {
		for i := range stage {
			refs = append(refs, stage[i].ref)
		}
	}
	return refs
}
