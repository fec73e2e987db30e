package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// dependencyProblem says why an app's dependsOn could never be met in a tree, or is "".
func (j *job) dependencyProblem(t *tree, n *node) string {
	if n == nil || n.sealed || n.ks.Spec.Suspend {
		return ""
	}
	for _, key := range app.DependencyKeys(n.ks) {
		elsewhere := j.isOffline() || j.live.All[key] != nil && j.own[key] == nil
		if t.nodes[key] == nil && !elsewhere && !t.declares(key) {
			return fmt.Sprintf("spec.dependsOn: there is no Kustomization %s", key)
		}
	}
	if t.leadsTo(n.key(), n, sets.New[types.NamespacedName]()) {
		return "spec.dependsOn: it would wait for itself, through a cycle"
	}
	return ""
}

// declares reports whether an app renders that Kustomization, of whatever source.
func (t *tree) declares(key types.NamespacedName) bool {
	for _, n := range t.nodes {
		if n.result != nil && slices.ContainsFunc(n.result.Objects, func(obj kustomize.Object) bool {
			return obj.GroupVersionKind().GroupKind() == app.Kind && client.ObjectKeyFromObject(obj) == key
		}) {
			return true
		}
	}
	return false
}

func (t *tree) leadsTo(goal types.NamespacedName, from *node, visited sets.Set[types.NamespacedName]) bool {
	for _, key := range app.DependencyKeys(from.ks) {
		if key == goal {
			return true
		}
		if next := t.nodes[key]; next != nil && !visited.Has(key) && t.leadsTo(goal, next, visited.Insert(key)) {
			return true
		}
	}
	return false
}
