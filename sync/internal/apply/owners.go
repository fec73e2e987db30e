package apply

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// tools are the field managers that write what a person or a repository tells them, and that need no
// field for themselves. node-fetch is Lens, and Mozilla is any page in a browser.
var tools = regexp.MustCompile(`^(kubectl.*|before-first-apply|k9s|node-fetch|Mozilla|headlamp.*|dashboard|curl|` +
	`helm|helm-controller|kustomize-controller|flux|flux-client-side-apply|lockstep.*)$`)

// releaseManager needs its fields of an object that a Kustomization merges some into.
var releaseManager = cluster.Owner{Kind: cluster.ReleaseKind}.FieldManager()

func (a Applier) isTool(manager string) bool {
	return tools.MatchString(manager) || slices.ContainsFunc(a.OverrideManagers, func(prefix string) bool { return strings.HasPrefix(manager, prefix) })
}

// owners divide the fields of a live object by who has set them. What the API server has
// defaulted is in none of the sets.
type owners struct {
	// applied are the app's own, and taken those that it takes over before it applies.
	applied, taken *fieldpath.Set
	// byHand are those of tools that it does not take over.
	byHand *fieldpath.Set
	// controllers are all other managers, without their entries for the status.
	controllers []manager
}

type manager struct {
	name, subresource string
	fields            *fieldpath.Set
}

func (a Applier) ownersOf(s *step) owners {
	o := owners{applied: fieldpath.NewSet(), taken: fieldpath.NewSet(), byHand: fieldpath.NewSet()}
	former, cleansUp := a.formerOwner(s), a.needsCleanup(s)
	for _, entry := range s.live.GetManagedFields() {
		isApply := entry.Operation == metav1.ManagedFieldsOperationApply
		switch {
		case entry.Subresource == "status":
		case entry.Manager == a.Owner.FieldManager() && entry.Subresource == "" && (isApply || a.isRelease()):
			o.applied = o.applied.Union(decodeFields(entry.FieldsV1))
		case cleansUp && a.takesOver(s.live, entry, former):
			drift, meant := split(s.live, entry.FieldsV1)
			o.taken, o.byHand = o.taken.Union(decodeFields(drift)), o.byHand.Union(decodeFields(meant))
		case a.isTool(entry.Manager) && (!s.merge || entry.Manager != releaseManager):
			o.byHand = o.byHand.Union(decodeFields(entry.FieldsV1))
		default:
			o.controllers = append(o.controllers, manager{entry.Manager, entry.Subresource, decodeFields(entry.FieldsV1)})
		}
	}
	return o
}

// controllerOf returns a controller that has a field, or anything beneath it. It is empty if there is none.
func (o owners) controllerOf(path fieldpath.Path) string {
	for _, m := range o.controllers {
		if touches(m.fields, path) {
			return m.name
		}
	}
	return ""
}

// isOurs reports whether an apply that lacks a field would remove it, or something beneath it,
// unless another manager has it too.
func (o owners) isOurs(path fieldpath.Path) bool {
	return touches(o.applied, path) || touches(o.taken, path)
}

func (o owners) all() *fieldpath.Set {
	all := o.applied.Union(o.taken).Union(o.byHand)
	for _, m := range o.controllers {
		all = all.Union(m.fields)
	}
	return all
}
