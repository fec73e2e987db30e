package decide

import (
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// A suspended app deletes nothing. Were its parent to delete it, its objects would run on with no
// owner, and the commit would look done. So the parent waits until a person resumes it, or deletes it.

// mustBeResumedFirst is true of a suspended app that its parent would wait for. No commit awaits what a
// person deletes, and the objects of a preview environment go with its namespace.
func (o *ownership) mustBeResumedFirst(m *member) bool {
	return m.Suspended && m.Policy.Deletion != app.Orphan && !m.Policy.Unguarded && !o.isDeletedByPerson(m)
}

// isDeletedByPerson is also true of the apps beneath such an app.
func (o *ownership) isDeletedByPerson(m *member) bool {
	// A parent that a commit has removed outlasts its children.
	isSo := func(m *member) bool {
		return m != nil && m.IsDeleted() && (!mark.Pruned(m.Object) || o.byKey[m.Parent] == nil)
	}
	for key := range o.graph.Walk(m.App, app.Parents) {
		if isSo(o.byKey[key]) {
			return true
		}
	}
	return isSo(m)
}

// AfterSuspension says what becomes of the objects of a deleted app that is suspended, or has just been
// resumed. It waits while a commit asks for their deletion. If that is reverted meanwhile, they move
// to the app that its parent will make in its place.
func AfterSuspension(w World, a *app.App) Action {
	o := newOwnership(w, a)
	above, child := o.stayingAncestor()
	switch {
	case above == nil, a.Policy.Unguarded, o.isDeletedByPerson(o.self):
		return Leave
	case above.current && above.claim.Objects.Has(child.Ref()):
		return Move
	case a.Suspended && len(o.deletedWith(o.self, nil)) == 0 && !o.self.mayHaveUnlistedObjects():
		return Leave
	case a.Suspended, above.Suspended, above.active && !above.current:
		return Wait
	default:
		return Delete
	}
}

// awaitResume stops all deletions while a suspended app is among them. That app may need any
// of the others, such as its Namespace, its account or its source.
func (p *gatekeeper) awaitResume(deletions []Deletion) {
	var ids, lines []string
	for _, key := range p.suspendedAmong(deletions) {
		ids, lines = append(ids, key.Ref().ID()), append(lines, p.name(key)+" is suspended, and goes when it is resumed")
	}
	if len(ids) > 0 {
		p.block(&Blocker{Action: Wait, Reason: AwaitingResume, Why: kube.Enumerate(lines), Deletions: deletions, Suspended: ids}, deletions)
	}
}

func (p *gatekeeper) suspendedAmong(deletions []Deletion) (suspended []app.Key) {
	if p.request.AsIfResumed {
		return nil
	}
	for _, d := range deletions {
		suspended = append(suspended, p.suspendedWith(p.self, d.Ref, p.request.Live)...)
	}
	for _, m := range p.members {
		if len(deletions) > 0 && m.IsDeleted() && m.Parent == p.self.Key {
			suspended = append(suspended, p.suspendedWith(p.self, m.Ref(), p.request.Live)...)
		}
	}
	return suspended
}

// suspendedWith returns the suspended apps that would go with an object, and leave objects of their own behind.
func (o *ownership) suspendedWith(parent *member, ref cluster.Ref, live map[string]Live) (suspended []app.Key) {
	for _, m := range o.appsGoingWith(parent, ref, live) {
		if m.Suspended && m.takesObjects && (len(o.deletedWith(m, live)) > 0 || m.mayHaveUnlistedObjects()) {
			suspended = append(suspended, m.Key)
		}
	}
	return suspended
}

// mayHaveUnlistedObjects is true of a release that an older helm-controller has served last.
func (m *member) mayHaveUnlistedObjects() bool {
	return m.IsRelease() && m.Status.Inventory == nil && apimeta.FindStatusCondition(m.Status.Conditions, meta.ReadyCondition) != nil
}

// dropsSuspended reports whether another app's deletions wait for a suspended app.
func (o *ownership) dropsSuspended(m *member, live map[string]Live) bool {
	return slices.ContainsFunc(m.claim.Dropped.Refs(), func(ref cluster.Ref) bool {
		return len(o.suspendedWith(m, ref, live)) > 0 && o.nextOwner(m, ref) == nil
	})
}

// waitFor returns the wait until another app is rid of some objects. If a suspension keeps it from that, the
// wait has no deadline: a trailer would approve the hold that came of one, and take away what the app needs.
func (p *gatekeeper) waitFor(other *member, why string) *Blocker {
	isStopped := other.leaving && other.Suspended
	for m, depth := other, 0; m != nil && m != p.self && depth < len(p.members); m, depth = p.parentOf(m), depth+1 {
		if isStopped = isStopped || m.Condition(v1alpha1.PrunePendingCondition).Reason == v1alpha1.AwaitingResumeReason; !m.leaving {
			break
		}
	}
	switch {
	case !isStopped:
		return &Blocker{Action: Wait, Reason: AwaitingDeletion, Why: why}
	case other.Suspended:
		return &Blocker{Action: Wait, Reason: AwaitingResume, Why: why + "; " + p.name(other.Key) + " is suspended"}
	default:
		return &Blocker{Action: Wait, Reason: AwaitingResume, Why: why + "; " + p.name(other.Key) + " waits for a suspended app"}
	}
}
