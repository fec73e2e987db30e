package handover

import (
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
)

// Dependant names an app that depends on this one and has deletions of its own to finish,
// for which it may need what this one would delete. It is empty if there is none.
func (c *Census) Dependant(base Baseline) string {
	for _, m := range c.members {
		busy := m.Shedding && m.current && m.source == c.self.source && (m.has(v1alpha1.PruneHeldCondition) || !c.predates(m, base))
		if m.leaving {
			busy = m.isDismantled() && !c.descends(m, c.self)
		}
		if busy && m != c.self && c.needs(m, c.self) && !c.needs(c.self, m) {
			return c.name(m)
		}
	}
	return ""
}

// IsAwaited reports whether an app that this one depends on has something to delete.
func (c *Census) IsAwaited() bool {
	return slices.ContainsFunc(c.members, func(m *member) bool { return m != c.self && (m.leaving || m.Shedding) && c.needs(c.self, m) })
}

// IsInTheWay reports whether another app's deletions wait for a child that would go. To
// keep that child for a dependant's sake could leave each waiting for the other.
func (c *Census) IsInTheWay(deletion prune.Deletion) bool {
	child := c.child(c.self, deletion.Ref)
	return child != nil && slices.ContainsFunc(c.members, func(going *member) bool {
		return going.leaving && (going == child || c.descends(going, child)) && slices.ContainsFunc(c.members, func(m *member) bool {
			return m != c.self && (m.Shedding || m.leaving) && c.needs(going, m)
		})
	})
}

// Occupant names an app whose objects would go with a deletion, while it is not yet known
// that they may. It is empty if there is none.
func (c *Census) Occupant(deletion prune.Deletion) string {
	containers := slices.DeleteFunc(prune.All([]prune.Deletion{deletion}), func(ref cluster.Ref) bool { return !prune.IsContainer(ref) })
	if len(containers) == 0 {
		return ""
	}
	for _, m := range c.members {
		undecided := m.Shedding && !m.Cleared && m.active
		if m.leaving {
			undecided = m.DeletionTimestamp == nil && m.isDismantled() && !c.descends(m, c.self)
		}
		if !undecided || m == c.self || m.source != c.self.source || !m.sharesCluster(c.self) {
			continue
		}
		for _, ref := range m.inventory() {
			inside := func(container cluster.Ref) bool { return prune.Contains(container, ref) }
			if (m.leaving || !m.Set.Has(ref)) && slices.ContainsFunc(containers, inside) {
				return c.name(m)
			}
		}
	}
	return ""
}

// Successor names an app that has yet to take an object from a child that would go. Were
// the child deleted first, a revert would find it on its way out, and its objects with it.
func (c *Census) Successor(deletion prune.Deletion, stays func(cluster.Ref, cluster.Owner) bool) string {
	for _, going := range prune.All([]prune.Deletion{deletion}) {
		child := c.child(c.self, going)
		if child == nil || !app.DeletesObjects(child.Kustomization) {
			continue
		}
		for _, ref := range child.inventory() {
			heir := c.heirOf(child, ref)
			if heir == nil || heir.Set.Ignores(ref) {
				continue
			}
			if isRemote := child.Spec.KubeConfig != nil; isRemote && !heir.lists(ref) || !isRemote && !stays(ref, child.key) {
				return c.name(heir)
			}
		}
	}
	return ""
}

// isDismantled reports whether deleting the app has yet to delete its objects.
func (m *member) isDismantled() bool {
	return app.DeletesObjects(m.Kustomization) && slices.Contains(m.Finalizers, kube.Finalizer)
}

// needs follows dependsOn to any depth.
func (c *Census) needs(from, to *member) bool { return c.leadsTo(from, to, app.DependencyKeys) }

func (c *Census) descends(from, to *member) bool { return c.leadsTo(from, to, app.ParentKeys) }

func (c *Census) leadsTo(from, to *member, next func(*kustomizev1.Kustomization) []types.NamespacedName) bool {
	visited := sets.New[types.NamespacedName]()
	for pending := next(from.Kustomization); len(pending) > 0; pending = pending[1:] {
		if pending[0] == to.key {
			return true
		}
		if m := c.byKey[pending[0]]; m != nil && !visited.Has(m.key) {
			visited.Insert(m.key)
			pending = append(pending, next(m.Kustomization)...)
		}
	}
	return false
}
