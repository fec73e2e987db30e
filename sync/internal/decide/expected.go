package decide

import (
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// MayYetAppear reports whether the commit that an app is at may be about to create an object
// which the cluster lacks. Once that is false, waiting for the object is in vain.
func MayYetAppear(w World, a *app.App, missing cluster.Ref) bool {
	o := newOwnership(w, a)
	var creators []*member
	// An app that is about to get the variables which it lacks may then render anything.
	wanted := []cluster.Ref{missing}
	for _, m := range o.members {
		// The children of an app that cannot be rendered wait for it.
		isBehind := o.self.claim.Error != "" && !m.current && o.graph.DescendsFrom(m.App, a.Key)
		if !o.sharesCommits(m) || isBehind || m.Suspended || m.leaving || m.Remote {
			continue
		}
		if creators = append(creators, m); m.current && m.claim.Missing != (cluster.Ref{}) && !slices.Contains(wanted, m.claim.Missing) {
			wanted = append(wanted, m.claim.Missing)
		}
	}
	return slices.ContainsFunc(creators, func(m *member) bool { return o.mayCreate(m, wanted) })
}

// HasPresentChildren reports whether the World has an app's children as its newest render gives them.
func HasPresentChildren(w World, a *app.App) bool {
	o := newOwnership(w, a)
	return o.doubtAbout(o.self) == nil
}

// sharesCommits is true of the apps that follow the same repository and ref, and of their children.
func (o *ownership) sharesCommits(m *member) bool {
	follows := o.Sources[o.self.Source].Follows
	isOfSource := func(m *member) bool {
		return m != nil && (m.Source == o.self.Source || follows != "" && o.Sources[m.Source].Follows == follows)
	}
	return isOfSource(m) || isOfSource(o.parentOf(m))
}

// mayCreate reports whether an app may be about to create one of some objects.
func (o *ownership) mayCreate(m *member, wanted []cluster.Ref) bool {
	isAwaited := func(ref cluster.Ref) bool {
		key, isApp := m.Child(ref)
		return slices.ContainsFunc(wanted, ref.IsRenderOf) || isApp && o.byKey[key] == nil // Nobody knows what a new child renders.
	}
	if m.current {
		return m.claim.Error == "" && !m.claim.Failing && slices.ContainsFunc(m.claim.Objects.Refs(), isAwaited)
	}
	// It has yet to render the commit, or it is in another shard.
	revision := o.Sources[m.Source].Revision()
	return m.IsApplying() || revision != "" && (m.active || m.Status.LastAttemptedRevision != revision) || slices.ContainsFunc(m.Objects(), isAwaited)
}
