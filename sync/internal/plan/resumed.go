package plan

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// noteResumed finds the apps that the base suspends and that must be rendered there all the same, and
// reports whether any is new. One that the change removes goes once a person resumes it. Of one that
// the change resumes, only a cluster has an inventory to compare with.
func (j *job) noteResumed(base, merged *tree) (found bool) {
	for key, n := range base.nodes {
		after := merged.nodes[key]
		isRemoved, isResumed := after == nil && merged.foreign[key] == nil, after != nil && !after.Suspended
		if n.Suspended && (isRemoved || isResumed && j.isOffline()) && !j.resumed.Has(key) {
			j.resumed, found = j.resumed.Union(sets.New(key)), true
		}
	}
	return found
}

func asResumed(a *app.App) *app.App {
	resumed := *a
	resumed.Suspended = false
	return &resumed
}
