// Package pipeline runs kustomize's own generators, transformers and filters in kustomize's
// order, but keeps the objects itself.
//
// Kustomize finds an object by reading the identity of every other out of its YAML, so its
// time grows with the square of their number. It also passes its tables of fields through
// YAML for every transformer of every folder. A [Set] remembers each identity, and hands a
// transformer one object at a time.
//
// An error means only that there is no result. The caller then leaves the build to
// kustomize, whose result or message is the one that counts.
package pipeline

import (
	"errors"
	"slices"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

var errDuplicate = errors.New("two objects have the same identity")

// These have no state, so all builds share them.
var (
	dependencies = provider.NewDepProvider()
	factory      = dependencies.GetResourceFactory()
	mapFactory   = resmap.NewFactory(factory)
)

// A Set is the objects of one kustomization, in no order. It is for one goroutine,
// and of no use after an error.
type Set struct {
	budget  *Budget
	objects []*object
	// taken counts the objects of each identity. A step may pass through a count of two,
	// as when a prefix gives one object the name that the next is about to lose.
	taken map[identity]int
}

// NewSet returns an empty Set that draws on a budget.
func NewSet(budget *Budget) *Set {
	return &Set{budget: budget, taken: map[identity]int{}}
}

// object is a resource, with what is slow to read from it.
type object struct {
	*resource.Resource
	size

	// file declares it.
	file string
	id   resid.ResId
	// former has the identities that steps have replaced, oldest first.
	former []resid.ResId
}

// identity is equal for objects that cannot be in one build.
type identity struct{ group, version, kind, namespace, name string }

func identityOf(id resid.ResId) identity {
	return identity{id.Group, id.Version, id.Kind, id.EffectiveNamespace(), id.Name}
}

// original is the identity that the object was declared with.
func (o *object) original() resid.ResId {
	if len(o.former) > 0 {
		return o.former[0]
	}
	return o.id
}

// isOrWas reports whether the present identity matches, or a former one.
func (o *object) isOrWas(matches func(resid.ResId) bool) bool {
	return matches(o.id) || slices.ContainsFunc(o.former, matches)
}

// Add takes over the objects of a file, which must have no aliases.
func (s *Set) Add(file string, nodes []*yaml.RNode) error {
	for _, node := range nodes {
		if err := s.add(file, &resource.Resource{RNode: *node}); err != nil {
			return err
		}
	}
	return s.endStep()
}

func (s *Set) add(file string, r *resource.Resource) error {
	o := &object{Resource: r, file: file}
	s.objects = append(s.objects, o)
	return s.register(o)
}

// Include adds a copy of the objects of a base. It only reads the base, so many
// builds may include one at the same time.
func (s *Set) Include(base *Set) error {
	copies := make(map[*yaml.Node]*yaml.Node, base.Weight())
	for _, original := range base.objects {
		o := *original
		o.Resource = &resource.Resource{RNode: *yaml.NewRNode(copyNode(original.Document(), copies))}
		s.objects = append(s.objects, &o)
		s.taken[identityOf(o.id)]++
	}
	return errors.Join(s.budget.hold(base.Weight()), s.endStep())
}

// copyNode copies a node that stands in several places only once. Kustomize sets a label
// that way, so a later change to one place may show in the others.
func copyNode(node *yaml.Node, copies map[*yaml.Node]*yaml.Node) *yaml.Node {
	if known, ok := copies[node]; ok {
		return known
	}
	copied := *node
	copies[node], copied.Content = &copied, slices.Clone(node.Content)
	for i, child := range node.Content {
		copied.Content[i] = copyNode(child, copies)
	}
	return &copied
}

// Take moves the objects of a base, which draws on the same budget, into s.
func (s *Set) Take(base *Set) error {
	for _, o := range base.objects {
		s.taken[identityOf(o.id)]++
	}
	s.objects, base.objects = append(s.objects, base.objects...), nil
	return s.endStep()
}

// Freeze takes s off its budget. From then on it may only be included in others.
func (s *Set) Freeze() {
	s.budget.held -= s.Weight()
	s.budget, s.taken = nil, nil
}

// Weight is the number of nodes, with long values counted as several.
func (s *Set) Weight() (weight int) {
	for _, o := range s.objects {
		weight += o.weight
	}
	return weight
}

// edit is the one way to change an object. Weight is that of what may be written into it.
func (s *Set) edit(o *object, weight int, change func() error) error {
	if err := s.budget.allowEdit(o.size, weight); err != nil {
		return err
	}
	s.unregister(o)
	if err := change(); err != nil {
		return err
	}
	return s.register(o)
}

// register reads an object's identities and weight, unless a patch has deleted it.
func (s *Set) register(o *object) error {
	if o.IsNilOrEmpty() {
		*o = object{}
		return nil
	}
	o.id, o.former, o.size = o.CurId(), o.PrevIds(), measure(o.YNode())
	s.taken[identityOf(o.id)]++
	return s.budget.hold(o.weight)
}

func (s *Set) unregister(o *object) {
	key := identityOf(o.id)
	if s.taken[key]--; s.taken[key] == 0 {
		delete(s.taken, key)
	}
	s.budget.held -= o.weight
}

// endStep drops what has been deleted, and refuses duplicates.
func (s *Set) endStep() error {
	if len(s.taken) == len(s.objects) {
		return nil
	}
	s.objects = slices.DeleteFunc(s.objects, func(o *object) bool { return o.Resource == nil })
	if len(s.taken) != len(s.objects) {
		return errDuplicate
	}
	return s.budget.spend(len(s.objects))
}

// matching returns the objects that have or had a matching identity.
func (s *Set) matching(matches func(resid.ResId) bool) (found []*object, _ error) {
	for _, o := range s.objects {
		if o.isOrWas(matches) {
			found = append(found, o)
		}
	}
	return found, s.budget.spend(len(s.objects))
}

// sameAs is ResId.Equals, with the cheapest test first.
func sameAs(want resid.ResId) func(resid.ResId) bool {
	return func(id resid.ResId) bool { return id.Name == want.Name && id.Equals(want) }
}

// transform runs one of kustomize's transformers on each of some objects, alone.
func (s *Set) transform(objects []*object, weight int, transformer resmap.Transformer) error {
	for _, o := range objects {
		if err := s.edit(o, weight, func() error { return transformer.Transform(mapFactory.FromResource(o.Resource)) }); err != nil {
			return err
		}
	}
	return s.endStep()
}
