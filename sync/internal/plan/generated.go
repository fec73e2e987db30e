package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
)

// A generator's ConfigMap or Secret has a hash of its content in its name. So to the cluster an
// edit is a new object, a deletion, and a new name in each reference. To a reviewer it is one change.

// A regeneration is the old and the new output of one generator.
type regeneration struct{ before, after *item }

// A place is an object in an app, as an effect names them.
type place struct{ app, object string }

// foldGenerated words each regeneration as one change. It changes nothing of what was decided.
func (c *comparison) foldGenerated(effects []Effect, differences []difference) []Effect {
	regenerated := regenerations(differences)
	if len(regenerated) == 0 {
		return effects
	}
	byPlace, replaced := map[place]difference{}, sets.New[place]()
	for _, d := range differences {
		byPlace[place{c.name(d.node.Key), d.ref.String()}] = d
	}
	for i := range effects {
		e := &effects[i]
		d, isKnown := byPlace[place{e.App, e.Object}]
		if !isKnown || d.after == nil || len(regenerated[d.node.Key]) == 0 {
			continue
		}
		own := regenerated[d.node.Key]
		if j := slices.IndexFunc(own, func(r regeneration) bool { return r.after == d.after }); j >= 0 && (e.Action == Create || c.continuesClash(*e, own[j])) {
			before, _ := followNames(own[j].before, d.after, own[j:j+1])
			e.Action, e.Other, e.Replaces, e.Diff = Change, "", before.ref.String(), diff(before, d.after)
			replaced.Insert(place{e.App, e.Replaces})
		} else if d.before != nil && d.before.manifest != nil && e.Diff != "" {
			if before, followed := followNames(d.before, d.after, own); len(followed) > 0 {
				e.Follows, e.Diff = followed, diff(before, d.after)
			}
		}
	}
	// An old output that is left behind keeps its line.
	return slices.DeleteFunc(effects, func(e Effect) bool { return e.Action == Delete && replaced.Has(place{e.App, e.Object}) })
}

// continuesClash is true of a harmless clash over a generator's new output, if the other app had the old one too.
func (c *comparison) continuesClash(e Effect, r regeneration) bool {
	return e.Action == Clash && e.Problem == "" && slices.ContainsFunc(c.base.sorted(), func(n *node) bool {
		return c.name(n.Key) == e.Other && n.objects.Has(r.before.ref)
	})
}

// regenerations finds the names, less their hashes, of which an app loses one object and gains one.
func regenerations(differences []difference) map[app.Key][]regeneration {
	found := map[app.Key][]regeneration{}
	// Kustomize names nothing of a chart.
	for _, group := range byApp(differences, func(d difference) bool { return !d.node.IsRelease() }) {
		lost, gained := map[cluster.Ref][]*item{}, map[cluster.Ref][]*item{}
		for _, d := range group {
			switch stem, isGenerated := decide.StemOf(d.ref); {
			case isGenerated && d.before == nil:
				gained[stem] = append(gained[stem], d.after)
			case isGenerated && d.after == nil && d.before.manifest != nil:
				lost[stem] = append(lost[stem], d.before)
			}
		}
		for _, stem := range slices.SortedFunc(maps.Keys(gained), cluster.ApplyOrder) {
			if key := group[0].node.Key; len(lost[stem]) == 1 && len(gained[stem]) == 1 {
				found[key] = append(found[key], regeneration{lost[stem][0], gained[stem][0]})
			}
		}
	}
	return found
}

// followNames returns an object's earlier manifest with the new names where the later one has
// them too, and the outputs that it follows in that way.
func followNames(before, after *item, regenerated []regeneration) (_ *item, followed []string) {
	later := sets.New[string]()
	for _, value := range kustomize.Walk(after.manifest.Object) {
		if text, isText := value.(string); isText {
			later.Insert(text)
		}
	}
	used := sets.New[string]()
	manifest := *before.manifest
	content, _ := mapStrings(manifest.Object, func(text string) string {
		if later.Has(text) {
			return text
		}
		renamed, outputs := rename(text, after.ref.Namespace, regenerated)
		if !later.Has(renamed) {
			return text
		}
		used.Insert(outputs...)
		return renamed
	}).(map[string]any)
	manifest.Unstructured = &unstructured.Unstructured{Object: content}
	renamed := *before
	renamed.manifest = &manifest
	return &renamed, sets.List(used)
}

// rename puts the new names into a text of an object in a namespace, or in none.
func rename(text, namespace string, regenerated []regeneration) (_ string, outputs []string) {
	for _, r := range regenerated {
		if (namespace == "" || namespace == r.after.ref.Namespace) && strings.Contains(text, r.before.ref.Name) {
			text, outputs = strings.ReplaceAll(text, r.before.ref.Name, r.after.ref.Name), append(outputs, r.after.ref.String())
		}
	}
	return text, outputs
}

// mapStrings copies a decoded JSON value, with each of its strings converted.
func mapStrings(value any, convert func(string) string) any {
	switch value := value.(type) {
	case string:
		return convert(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapStrings(item, convert)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key] = mapStrings(field, convert)
		}
		return fields
	default:
		return value
	}
}
