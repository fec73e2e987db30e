package decide

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// OutwaitsObjects reports whether a deleted app must stay until its terminating objects are
// gone. Besides its policy, that is so while they may need something that goes after it.
// areFinalizing says that custom resources or child apps are among them.
func OutwaitsObjects(w World, a *app.App, areFinalizing bool) bool {
	o := newOwnership(w, a)
	isAwaited := slices.ContainsFunc(o.members, func(m *member) bool {
		return m != o.self && (m.leaving || m.claim.Pruning) && o.graph.DependsOn(o.self.App, m.Key)
	})
	return a.Policy.Deletion == app.DeleteAndWait || isAwaited || areFinalizing && !o.isDeletedByHand()
}

// pruningDependant returns an app that depends on this one and has deletions of its own to
// finish, for which it may need what this one would delete.
func (o *ownership) pruningDependant(baseline v1alpha1.Baseline) *member {
	for _, m := range o.members {
		busy := m.claim.Pruning && m.current && m.Source == o.self.Source && (m.Has(v1alpha1.PruneHeldCondition) || !o.isUnchangedSince(m, baseline))
		if m.leaving {
			busy = m.hasYetToDelete() && !o.graph.DescendsFrom(m.App, o.self.Key)
		}
		if busy && m != o.self && o.graph.DependsOn(m.App, o.self.Key) && !o.graph.DependsOn(o.self.App, m.Key) {
			return m
		}
	}
	return nil
}

// isAwaitedByOthers reports whether another app's deletions wait for a child that would go.
// To keep that child for a dependant's sake could leave each waiting for the other.
func (o *ownership) isAwaitedByOthers(d Deletion) bool {
	child := o.child(o.self, d.Ref)
	return child != nil && slices.ContainsFunc(o.members, func(going *member) bool {
		return going.leaving && (going == child || o.graph.DescendsFrom(going.App, child.Key)) && slices.ContainsFunc(o.members, func(m *member) bool {
			return m != o.self && (m.claim.Pruning || m.leaving) && o.graph.DependsOn(going.App, m.Key)
		})
	})
}

// leavingUser returns an app that goes, and one of some deletions without which it would leave its
// objects behind: its account or its kubeconfig.
func (o *ownership) leavingUser(deletions []Deletion) (*member, cluster.Ref) {
	for _, m := range o.members {
		if m == o.self || o.self.Remote || !m.leaving || !m.hasYetToDelete() {
			continue
		}
		for _, access := range o.accessOf(m) {
			isAmong := slices.ContainsFunc(deletions, func(d Deletion) bool { return d.ID() == access.ID() })
			// An app above this one, or one that it depends on, waits for it in turn.
			if isAmong && !o.graph.DescendsFrom(o.self.App, m.Key) && !o.graph.DependsOn(o.self.App, m.Key) {
				return m, access
			}
		}
	}
	return nil, cluster.Ref{}
}

// givesAccess reports whether an account or a kubeconfig may be of no use without an object.
func givesAccess(ref, access cluster.Ref) bool {
	isItsNamespace := ref.GVK.Group == "" && ref.GVK.Kind == "Namespace" && ref.Name == access.Namespace
	return ref.ID() == access.ID() || isItsNamespace || ref.GVK.Group == rbacv1.GroupName
}

func (o *ownership) accessOf(m *member) (refs []cluster.Ref) {
	for _, kubeconfig := range m.ReferencesFor(app.Kubeconfig) {
		refs = append(refs, kubeconfig.Ref(m.Namespace))
	}
	if account := o.Tenancy.Account(m.Policy.ServiceAccount); account != "" {
		refs = append(refs, cluster.Ref{GVK: corev1.SchemeGroupVersion.WithKind("ServiceAccount"), Namespace: m.Namespace, Name: account})
	}
	return refs
}

// occupant returns an app whose objects would go with a Namespace or a CRD, while it is not
// yet known that they may.
func (o *ownership) occupant(d Deletion, live map[string]Live) *member {
	containers := slices.DeleteFunc(All([]Deletion{d}), func(ref cluster.Ref) bool { return !isContainer(ref) })
	if len(containers) == 0 {
		return nil
	}
	for _, m := range o.members {
		undecided := m.claim.Pruning && !m.claim.Allowed && m.active
		if m.leaving {
			undecided = (!m.IsDeleted() || m.Suspended) && m.hasYetToDelete() && !o.graph.DescendsFrom(m.App, o.self.Key)
		}
		if !undecided || m == o.self || m.Source != o.self.Source || !m.sharesCluster(o.self) {
			continue
		}
		for _, ref := range m.Objects() {
			holdsIt := func(container cluster.Ref) bool { return contains(container, ref, live) }
			if (m.leaving || !m.claim.Objects.Has(ref)) && slices.ContainsFunc(containers, holdsIt) {
				return m
			}
		}
	}
	return nil
}

// successor returns an app that has yet to take an object from a child that would go. Were
// the child deleted first, a revert would find it terminating, and its objects with it.
func (o *ownership) successor(d Deletion, live map[string]Live) *member {
	for _, going := range All([]Deletion{d}) {
		child := o.child(o.self, going)
		if child == nil || !child.takesObjects {
			continue
		}
		for _, ref := range child.Objects() {
			next := o.nextOwner(child, ref)
			if next == nil || next.claim.Objects.Ignores(ref) {
				continue
			}
			if !next.hasTaken(ref, child, live) {
				return next
			}
		}
	}
	return nil
}

func (m *member) hasTaken(ref cluster.Ref, from *member, live map[string]Live) bool {
	switch {
	case from.Remote:
		return m.Lists(ref)
	case from.Suspended && !live[ref.ID()].IsKnown: // It has no watches.
		return m.Lists(ref) && !m.IsApplying() && !m.claim.Failing && !m.claim.Blocked
	default:
		return from.isOutlastedBy(ref, live)
	}
}

// renamer returns an app that has yet to create an object which may be a deleted one's new name.
// An outside resource passes to that object only if it exists first.
func (o *ownership) renamer(d Deletion) *member {
	for _, going := range All([]Deletion{d}) {
		if !slices.Contains(outsideGroups, going.GVK.Group) {
			continue
		}
		for _, m := range o.members {
			isComing := func(ref cluster.Ref) bool {
				return ref.GVK.GroupKind() == going.GVK.GroupKind() && (!m.Lists(ref) || m.IsApplying() || m.claim.Failing)
			}
			if m != o.self && m.active && !m.leaving && m.Source == o.self.Source && slices.ContainsFunc(m.claim.Objects.Refs(), isComing) {
				return m
			}
		}
	}
	return nil
}

// hasYetToDelete is true of a leaving app until it is done with its objects.
func (m *member) hasYetToDelete() bool { return m.takesObjects && m.HasFinalizer() }
