package pipeline

import (
	"errors"
	"slices"

	"sigs.k8s.io/kustomize/api/filters/nameref"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

var errOddSubject = errors.New("a role binding has a subject that is no map of strings")

// referredBy is where kustomize lists an object's referrers. Nothing reads the list, and
// each addition copies it.
const referredBy = konfig.ConfigAnnoDomain + "/refBy"

// A linker makes references follow the objects that have been renamed or moved. Kustomize's
// filter decides which object is meant. It is shown only those that it could choose.
type linker struct {
	*Set

	byFormerName map[string][]*object
	// byOriginalNamespace has one object for each namespace in which those of a namespace have ended up.
	byOriginalNamespace map[string][]*object
}

func (s *Set) fixReferences(references []reference) error {
	l := linker{s, map[string][]*object{}, map[string][]*object{}}
	type move struct{ from, to, toAsWritten string }
	moves := map[move]bool{}
	for _, o := range s.objects {
		for _, id := range o.former {
			if known := l.byFormerName[id.Name]; len(known) == 0 || known[len(known)-1] != o {
				l.byFormerName[id.Name] = append(known, o)
			}
		}
		if m := (move{o.original().EffectiveNamespace(), o.id.EffectiveNamespace(), o.id.Namespace}); !moves[m] {
			moves[m], l.byOriginalNamespace[m.from] = true, append(l.byOriginalNamespace[m.from], o)
		}
	}
	return each(s.objects, func(referrer *object) error {
		sees, err := sightOf(referrer)
		if err != nil {
			return err
		}
		kind := referrer.original().Gvk
		for i := range references {
			if !kind.IsSelected(&references[i].field.Gvk) {
				continue
			}
			if err := l.fix(referrer, &references[i], sees); err != nil {
				return err
			}
		}
		return nil
	})
}

// A reference is a field that names an object of the target kind.
type reference struct {
	target resid.Gvk
	field  types.FieldSpec
	// path is that of the field, in steps.
	path []string
}

func (l linker) fix(referrer *object, r *reference, sees func(*object) bool) error {
	var found mentions
	found.collect(referrer.YNode(), r.path)
	candidates, err := l.candidates(found.words, r.target, sees)
	if err != nil || len(candidates) == 0 && !found.needsCheck {
		return err
	}
	weight := 1
	for _, c := range candidates {
		weight = max(weight, weighText(c.id.Name+c.id.Namespace))
	}
	shown, err := asResMap(candidates)
	if err != nil {
		return err
	}
	filter := nameref.Filter{Referrer: referrer.Resource, NameFieldToUpdate: r.field, ReferralTarget: r.target, ReferralCandidates: shown}
	if err := l.edit(referrer, weight, func() error { return referrer.ApplyFilter(filter) }); err != nil {
		return err
	}
	return each(candidates, func(c *object) error { return c.PipeE(yaml.ClearAnnotation(referredBy)) })
}

// candidates returns the objects that one of some words may name. For a word that may be a
// namespace it adds any object that came from there: if there is one, kustomize reads the word
// as an original namespace, and otherwise as a present one.
func (l linker) candidates(words []string, kind resid.Gvk, sees func(*object) bool) (found []*object, _ error) {
	if len(words) == 0 {
		return nil, nil
	}
	isFound, searched := map[*object]bool{}, 0
	add := func(o *object) {
		if !isFound[o] {
			isFound[o], found = true, append(found, o)
		}
	}
	for _, word := range words {
		named, moved := l.byFormerName[word], l.byOriginalNamespace[word]
		for _, o := range named {
			if slices.ContainsFunc(o.former, func(id resid.ResId) bool { return id.IsSelected(&kind) }) && sees(o) {
				add(o)
			}
		}
		if i := slices.IndexFunc(moved, sees); i >= 0 {
			add(moved[i])
		}
		searched += len(named) + len(moved)
	}
	// The filter reads the identities of each candidate for each word.
	const weightOfIdentities = 10
	return found, l.budget.spend(searched + len(words)*len(found)*weightOfIdentities)
}

// asResMap goes by way of a filter, because ResMap.Append compares each object with every other.
func asResMap(objects []*object) (resmap.ResMap, error) {
	m := resmap.New()
	return m, m.ApplyFilter(kio.FilterFunc(func(nodes []*yaml.RNode) ([]*yaml.RNode, error) {
		for _, o := range objects {
			nodes = append(nodes, &o.RNode)
		}
		return nodes, nil
	}))
}

// sightOf tells which objects a referrer may name: those outside any namespace, those in its
// own and, for a RoleBinding, those in the namespaces of its service accounts.
func sightOf(referrer *object) (func(*object) bool, error) {
	var others map[string]bool
	if referrer.id.Kind == "RoleBinding" {
		var err error
		if others, err = accountNamespaces(referrer); err != nil {
			return nil, err
		}
	}
	return func(o *object) bool {
		return referrer.id.IsClusterScoped() || o.id.IsClusterScoped() || o.id.IsNsEquals(referrer.id) || others[o.id.Namespace]
	}, nil
}

func accountNamespaces(binding *object) (map[string]bool, error) {
	namespaces := map[string]bool{}
	subjects := valueOf(binding.YNode(), "subjects")
	if subjects == nil || subjects.Kind != yaml.SequenceNode {
		return namespaces, nil
	}
	for _, subject := range subjects.Content {
		kind, namespace := valueOf(subject, "kind"), valueOf(subject, "namespace")
		switch {
		case subject.Kind != yaml.MappingNode:
			return nil, errOddSubject
		case kind == nil || namespace == nil:
		case kind.ShortTag() != yaml.NodeTagString || namespace.ShortTag() != yaml.NodeTagString:
			return nil, errOddSubject
		case kind.Value == "ServiceAccount":
			namespaces[namespace.Value] = true
		}
	}
	return namespaces, nil
}
