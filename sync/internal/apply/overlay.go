package apply

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// A leftover is a field or an item of a live object that the manifest lacks, and that an apply would keep.
type leftover struct {
	path fieldpath.Path
	// controller is the one that needs it. It is empty for a default, for what a tool has set, and for
	// what a controller has added to something that Git drops.
	controller string
}

// An overlay lays a manifest over a live object as an apply does, and can leave out what that cannot.
type overlay struct {
	owners

	// managed are the fields of all owners.
	managed *fieldpath.Set
	without []leftover
	// kept are the leftovers that the result has.
	kept []leftover
}

// overlaid returns the content that a manifest gives a live object, without its metadata and status.
// It shares values with both.
func overlaid(manifest, live map[string]any, o owners, without []leftover) (content map[string]any, kept []leftover) {
	over := &overlay{owners: o, managed: o.all(), without: without}
	return over.mergeFields(nil, contentOf(manifest), contentOf(live)), over.kept
}

func contentOf(obj map[string]any) map[string]any {
	content := maps.Clone(obj)
	delete(content, "metadata")
	delete(content, "status")
	return content
}

func (o *overlay) merge(path fieldpath.Path, inGit, live any) any {
	elements := elementsOf(beneath(o.managed, path))
	switch ours := inGit.(type) {
	case map[string]any:
		// A map that is owned with nothing beneath it is replaced whole, unless it only stands for its defaults.
		if theirs, isMap := live.(map[string]any); isMap && (len(elements) > 0 || !o.managed.Has(path) || isUnset(path, ours)) {
			return o.mergeFields(path, ours, theirs)
		}
	case []any:
		if theirs, isList := live.([]any); isList && len(elements) > 0 {
			return o.mergeItems(path, ours, theirs, elements)
		}
	}
	return inGit
}

func (o *overlay) mergeFields(path fieldpath.Path, inGit, live map[string]any) map[string]any {
	merged := map[string]any{}
	for name, value := range inGit {
		if value != nil {
			merged[name] = o.merge(extend(path, fieldpath.FieldNameElement(name)), value, live[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(live)) {
		if inGit[name] == nil {
			if rest, stays := o.remainder(extend(path, fieldpath.FieldNameElement(name)), live[name]); stays {
				merged[name] = rest
			}
		}
	}
	return merged
}

// mergeItems merges lists by the keys that their managers have. Git's items keep their order, and
// the others their place.
func (o *overlay) mergeItems(path fieldpath.Path, inGit, live []any, elements []fieldpath.PathElement) []any {
	merged := slices.Clone(inGit)
	others := map[int]any{}
	for i, item := range live {
		element, match := fieldpath.IndexElement(i), -1
		if k := slices.IndexFunc(elements, func(e fieldpath.PathElement) bool { return selects(e, item) }); k >= 0 {
			element = elements[k]
			match = slices.IndexFunc(inGit, func(ours any) bool { return selects(element, ours) })
		}
		if match >= 0 {
			merged[match] = o.merge(extend(path, element), inGit[match], item)
		} else if rest, stays := o.remainder(extend(path, element), item); stays {
			others[i] = rest
		}
	}
	for _, i := range slices.Sorted(maps.Keys(others)) {
		merged = slices.Insert(merged, min(i, len(merged)), others[i])
	}
	return merged
}

// remainder returns what stays of a field or an item that the manifest lacks.
func (o *overlay) remainder(path fieldpath.Path, live any) (_ any, stays bool) {
	l := leftover{path: path, controller: o.controllerOf(path)}
	if o.isOurs(path) {
		// Another manager keeps an item only if it has the item itself, and not just a field of it.
		hasItself := o.byHand.Has(path) || slices.ContainsFunc(o.controllers, func(m manager) bool { return m.fields.Has(path) })
		isItem := lastName(path) == ""
		if !hasItself && (isItem || l.controller == "" && !touches(o.byHand, path)) {
			return nil, false
		} else if !hasItself {
			l.controller = ""
		}
	}
	if slices.ContainsFunc(o.without, func(other leftover) bool { return other.path.Equals(path) }) {
		return nil, false
	}
	o.kept = append(o.kept, l)
	switch live.(type) {
	case map[string]any:
		if o.isOurs(path) && lastName(path) != "" && !beneath(o.managed, path).Empty() {
			return o.merge(path, map[string]any{}, live), true
		}
	case []any:
		if o.isOurs(path) && !beneath(o.managed, path).Empty() {
			return o.merge(path, []any{}, live), true
		}
	}
	return live, true
}

func extend(path fieldpath.Path, element fieldpath.PathElement) fieldpath.Path {
	return append(slices.Clip(path), element)
}
