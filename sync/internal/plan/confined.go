package plan

import (
	"fmt"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// isHidden is true of what a plan that is confined to a namespace cannot see.
func (j *job) isHidden(namespace string) bool { return j.confinedTo != "" && namespace != j.confinedTo }

// hiddenNote says why a confined plan cannot ask about an object, or is "". An app of its namespace
// with an account of its own is asked as that, anywhere. Any other has rights that the user lacks.
func (j *job) hiddenNote(d difference) string {
	if j.isHidden(d.node.Namespace) || j.isHidden(d.ref.Namespace) && d.node.user == "" {
		return "its dry run needs rights outside the namespace"
	}
	return ""
}

// unseen names what a confined plan has had to do without.
func (j *job) unseen(merged *tree) (lines []string) {
	if j.confinedTo == "" {
		return nil
	}
	lines = append(lines, fmt.Sprintf("the apps and sources outside %s, which may use these files, or have or take the same objects", j.confinedTo))
	for _, n := range merged.sorted() {
		for _, key := range app.Dependencies(n.App) {
			if j.isHidden(key.Namespace) && !n.sealed && merged.nodes[key] == nil {
				lines = append(lines, fmt.Sprintf("%s %s, which %s depends on", key.Kind, key, j.name(n.Key)))
			}
		}
	}
	return lines
}
