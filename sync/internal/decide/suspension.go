package decide

import (
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// A suspended app deletes nothing. Were its parent to delete it, its objects would run on with no
// owner, and the commit would look done. So the parent waits until a person resumes it, or deletes it.

// awaitResume stops all deletions, and says so, while a suspended app is among them. That app may need
// any of the others, such as its Namespace, its account or its source.
func (p *gatekeeper) awaitResume(deletions []Deletion) bool {
	var ids, lines []string
	for _, key := range p.suspendedAmong(deletions) {
		ids, lines = append(ids, key.Ref().ID()), append(lines, p.name(key)+" is suspended, and goes when it is resumed")
	}
	if len(ids) > 0 {
		p.block(&Blocker{Action: Wait, Reason: AwaitingResume, Why: kube.Enumerate(lines), Deletions: deletions, Suspended: ids}, deletions)
	}
	return len(ids) > 0
}

func (p *gatekeeper) suspendedAmong(deletions []Deletion) (suspended []app.Key) {
	// The objects of a preview environment go with its namespace.
	if p.request.AsIfResumed || p.request.App.Policy.Unguarded {
		return nil
	}
	for _, d := range deletions {
		suspended = append(suspended, p.suspendedWith(p.self, d.Ref, p.request.Live)...)
	}
	return suspended
}

// suspendedWith returns the suspended apps that would go with an object, and leave objects of their own behind.
func (o *ownership) suspendedWith(parent *member, ref cluster.Ref, live map[string]Live) (suspended []app.Key) {
	for _, m := range o.appsGoingWith(parent, ref, live) {
		if m.Suspended && m.DeletesObjects() && (len(o.deletedWith(m, live)) > 0 || m.mayHaveUnlistedObjects()) {
			suspended = append(suspended, m.Key)
		}
	}
	return suspended
}

// mayHaveUnlistedObjects is true of a release that an older helm-controller has served last.
func (m *member) mayHaveUnlistedObjects() bool {
	return m.IsRelease() && m.Status.Inventory == nil && apimeta.FindStatusCondition(m.Status.Conditions, meta.ReadyCondition) != nil
}

// isPaused reports whether another app's deletions wait for a suspended app.
func (o *ownership) isPaused(m *member, live map[string]Live) bool {
	return slices.ContainsFunc(m.claim.Dropped.Refs(), func(ref cluster.Ref) bool {
		return len(o.suspendedWith(m, ref, live)) > 0 && o.nextOwner(m, ref) == nil
	})
}
