package plan

import (
	"cmp"
	"fmt"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// dependencyProblem says why an app's dependsOn could never be met in a tree, or is "".
func (j *job) dependencyProblem(t *tree, n *node) string {
	if n == nil || n.sealed || n.Suspended {
		return ""
	}
	for _, key := range app.Dependencies(n.App) {
		elsewhere := j.isOffline() || j.isHidden(key.Namespace) || j.graph(key) != nil && j.own[key] == nil
		if t.nodes[key] == nil && t.foreign[key] == nil && !elsewhere {
			return fmt.Sprintf("spec.dependsOn: there is no %s %s", key.Kind, key)
		}
	}
	graph := app.Graph(func(key app.Key) *app.App { return cmp.Or(t.nodes[key], &node{}).App })
	if graph.Cycle(n.App) != nil {
		return "spec.dependsOn: it would wait for itself, through a cycle"
	}
	return ""
}
