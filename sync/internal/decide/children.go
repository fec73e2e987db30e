package decide

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// IsLeaving reports whether a commit of an app's own source has its parent delete it. The
// app is then left as it is, since that commit may have removed its folder too.
func IsLeaving(w World, a *app.App) bool {
	o := newOwnership(w, a)
	if !o.self.leaving {
		return false
	}
	for key := range o.graph.Walk(o.self.App, app.Parents) {
		if ancestor := o.byKey[key]; ancestor != nil && ancestor.Source == o.self.Source {
			return true
		}
	}
	return false
}

// Leaving returns the apps that are deleted, or that their parents are about to delete.
func Leaving(w World) sets.Set[app.Key] {
	leaving := sets.New[app.Key]()
	for _, m := range w.Indexed().index.members {
		if m.leaving {
			leaving.Insert(m.Key)
		}
	}
	return leaving
}

// IsRemovedByCommit reports whether a deleted app goes because an app that stays has stopped
// rendering it, or one of its ancestors. That ends with a revert.
func IsRemovedByCommit(w World, a *app.App) bool {
	above, child := newOwnership(w, a).stayingAncestor()
	return above != nil && (above.active || above.Suspended && mark.Pruned(child.Object)) && above.Lists(child.Ref()) && !above.claim.Objects.Has(child.Ref())
}

// stayingAncestor returns the nearest app above this one that is not deleted, or nil, and its child on the way here.
func (o *ownership) stayingAncestor() (above, child *member) {
	for key, child := range o.graph.Walk(o.self.App, app.Parents) {
		if above := o.byKey[key]; above != nil && !above.IsDeleted() {
			return above, o.byKey[child]
		}
	}
	return nil, nil
}

// markLeaving first marks every app that its parent would delete, and then unmarks those
// that an app which stays renders.
func (o *ownership) markLeaving() {
	var marked []*member
	for grew := true; grew; {
		grew = false
		for _, m := range o.members {
			if !m.leaving && (m.IsDeleted() || o.isDropped(m)) {
				m.leaving, grew, marked = true, true, append(marked, m)
			}
		}
	}
	for shrank := true; shrank; {
		shrank = false
		for _, m := range marked {
			if m.leaving && !m.IsDeleted() && (!o.isDropped(m) || o.nextOwner(o.parentOf(m), m.Ref()) != nil) {
				m.leaving, shrank = false, true
			}
		}
	}
}

func (o *ownership) isDropped(m *member) bool {
	switch parent := o.parentOf(m); {
	case parent == nil, mark.Spared(m.Object):
		return false
	case parent.leaving:
		return parent.takesObjects && parent.Lists(m.Ref())
	default:
		objects := parent.claim.Objects
		return parent.active && parent.Policy.Prune && objects != nil && !objects.Has(m.Ref()) && parent.Lists(m.Ref())
	}
}

// isDeletedByHand reports whether no commit can have asked for the app's deletion.
func (o *ownership) isDeletedByHand() bool {
	parent := o.parentOf(o.self)
	return o.self.Parent == app.Key{} || parent != nil && !parent.leaving && parent.claim.Objects.Has(o.self.Ref())
}

func (o *ownership) parentOf(m *member) *member {
	if parent := o.byKey[m.Parent]; parent != nil && !parent.Remote {
		return parent
	}
	return nil
}

// child returns the app that an object of another is, or nil.
func (o *ownership) child(parent *member, ref cluster.Ref) *member {
	if key, isApp := parent.Child(ref); isApp {
		return o.byKey[key]
	}
	return nil
}

// goingWith returns what deleting one of an app's objects takes with it, if that is an app.
func (o *ownership) goingWith(parent *member, ref cluster.Ref, live map[string]Live) (going []cluster.Ref) {
	for _, m := range o.appsGoingWith(parent, ref, live) {
		going = append(going, o.deletedWith(m, live)...)
	}
	return going
}

// appsGoingWith returns the app that an object of another is, and those that it would delete, at any depth.
func (o *ownership) appsGoingWith(parent *member, ref cluster.Ref, live map[string]Live) []*member {
	child := o.child(parent, ref)
	if child == nil {
		return nil
	}
	going := []*member{child}
	for key := range o.graph.Walk(child.App, func(a *app.App) []app.Key { return a.ChildrenAmong(o.deletedWith(o.byKey[a.Key], live)) }) {
		if m := o.byKey[key]; m != nil && m != child {
			going = append(going, m)
		}
	}
	return going
}

// deletedWith returns those of an app's own objects that it would delete if it went.
func (o *ownership) deletedWith(m *member, live map[string]Live) []cluster.Ref {
	return slices.DeleteFunc(m.Objects(), func(ref cluster.Ref) bool {
		return !m.takesObjects || o.child(m, ref) == m || o.nextOwner(m, ref) != nil || !m.Remote && m.isOutlastedBy(ref, live)
	})
}

// isOutlastedBy reports whether an object is known to be one that deleting the app would not delete.
func (m *member) isOutlastedBy(ref cluster.Ref, live map[string]Live) bool {
	seen := live[ref.ID()]
	return seen.IsKnown && (seen.Marked || seen.Owner != m.Key) || m.checkpoint().Protected.Has(ref.ID())
}

// keptBelow counts the objects of the apps beneath this one that a change has left as they were.
// Of any other, nobody knows how many it had.
func (o *ownership) keptBelow(baseline v1alpha1.Baseline) (count int) {
	for _, m := range o.members {
		if m == o.self || m.leaving || !m.current || !o.isUnchangedSince(m, baseline) {
			continue
		}
		above := o.parentOf(m)
		for depth := 0; above != nil && above != o.self && depth < len(o.members); depth++ {
			above = o.parentOf(above)
		}
		if above == o.self {
			count += len(m.claim.Objects.Refs())
		}
	}
	return count
}
