package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/manifests"
)

// A doubt is a sign that nobody meant an object to go: the repository still declares it.
type doubt struct {
	// file has the manifest, and origin had it when the object was last rendered.
	file, origin string
	// taker, if set, is an app that may render the file but has not said so.
	taker *member
}

// doubtOf returns nil for an object that has left the repository, or whose manifest some app reads
// and makes another object of.
func (p *gatekeeper) doubtOf(ref cluster.Ref) (unread *doubt) {
	found := p.request.Manifests[ref.ID()]
	for _, m := range p.members {
		// That an app of another source renders it is no proof that it may have it, but it may be about to take it.
		if len(found.Manifests) > 0 && m.Source != p.self.Source && !m.leaving && m.claim.Objects.Has(ref) && p.sharesRepository(m) && m.sharesCluster(p.self) {
			return &doubt{found.Manifests[0].Path, found.Origin, m}
		}
	}
	for _, manifest := range found.Manifests {
		if taker := p.takerOf(ref, manifest, found.Kustomizations); taker != nil {
			return &doubt{manifest.Path, found.Origin, taker}
		}
		// The origin is unknown if the file was hidden while Lockstep was not running.
		wasRendered := manifest.Path == found.Origin || found.Origin == "" && p.self.hasInFolder(manifest.Path)
		// The folder of a dropped app is often left behind.
		if (manifest.IsNew || wasRendered) && !p.isRead(manifest.Path) && !p.request.isGoing() {
			unread = cmp.Or(unread, &doubt{file: manifest.Path, origin: found.Origin})
		}
	}
	return unread
}

// takerOf returns a silent app that may render a manifest, or nil.
func (p *gatekeeper) takerOf(ref cluster.Ref, manifest manifests.Manifest, changedKustomizations []string) *member {
	silent, isRead := p.silent(), p.isRead(manifest.Path)
	if i := slices.IndexFunc(silent, func(m *member) bool {
		isInFolder := func(name string) bool { return m.hasInFolder(name) && !p.isRead(name) }
		return isInFolder(manifest.Path) && (manifest.IsNew || !m.hasNamesakeOf(ref)) || slices.ContainsFunc(changedKustomizations, isInFolder)
	}); i >= 0 {
		return silent[i]
	}
	// It may have gone to a base, which any of them may use.
	hasLeftFolder := manifest.IsNew && !p.self.hasInFolder(manifest.Path)
	if len(silent) > 0 && !isRead && (hasLeftFolder || slices.ContainsFunc(changedKustomizations, func(name string) bool { return !p.isRead(name) })) {
		return silent[0]
	}
	return nil
}

// folders are those of its source that make up the app's own.
func (m *member) folders() []string { return m.view.Folders(m.Folder()) }

func (m *member) hasInFolder(name string) bool {
	return slices.ContainsFunc(m.folders(), func(folder string) bool { return name == folder || manifests.IsUnder(name, folder) })
}

// hasNamesakeOf reports whether a manifest with an object's kind and name is accounted for, as
// another object of the app.
func (m *member) hasNamesakeOf(ref cluster.Ref) bool {
	return slices.ContainsFunc(m.Objects(), func(other cluster.Ref) bool {
		return other.GVK.Kind == ref.GVK.Kind && other.Name == ref.Name && other.Namespace != ref.Namespace
	})
}

// isRead reports whether an app that stays has rendered a file of the present commit.
func (o *ownership) isRead(name string) bool {
	return slices.ContainsFunc(o.members, func(m *member) bool {
		return m.claim.Inputs != nil && m.claim.Error == "" && m.current && !m.leaving && o.sharesRepository(m) && m.claim.Inputs.Read(name)
	})
}

// findSilent returns the apps that follow the same commits, and of which nobody knows what they
// make of this one: those that are suspended or broken, and those of another shard or source that
// have yet to apply it. A release reads none of the commit's manifests.
func (o *ownership) findSilent() []*member {
	revision := o.Sources[o.self.Source].Revision()
	return slices.DeleteFunc(slices.Clone(o.members), func(m *member) bool {
		switch {
		case m == o.self, m.leaving, m.IsRelease(), !o.sharesRepository(m), !m.sharesCluster(o.self):
			return true
		case m.active && m.Source == o.self.Source:
			return m.claim.Error == ""
		default:
			return !m.Suspended && m.hasApplied(revision)
		}
	})
}

func (o *ownership) sharesRepository(m *member) bool {
	followed := o.Sources[o.self.Source].Follows
	return m.Source == o.self.Source || followed != "" && followed == o.Sources[m.Source].Follows
}

// hasApplied goes by the status, which then shows any clash.
func (m *member) hasApplied(revision string) bool {
	return m.Status.LastAttemptedRevision == revision && (m.Condition(meta.ReadyCondition).Status == metav1.ConditionTrue || m.Progress().Health != "")
}

// mayBeMoving is true of the deletions that no trailer releases.
func (p *gatekeeper) mayBeMoving(d Deletion) bool {
	doubt := p.doubtOf(d.Ref)
	return doubt != nil && doubt.taker != nil
}

// awaitManifests returns why it is too early to say whether some deletions are meant, or nil.
func (p *gatekeeper) awaitManifests(deletions []Deletion) *Blocker {
	if r := p.request; r.AreManifestsUnknown {
		return &Blocker{Action: Wait, Reason: AwaitingHistory, Why: "the files that had the objects are being read", Brief: r.HistoryError == "", Cause: r.HistoryError}
	}
	for _, d := range deletions {
		doubt := p.doubtOf(d.Ref)
		if p.Guard != Strict || doubt == nil {
			continue
		}
		taker, isAwaited := p.unbornChild()
		if doubt.taker != nil && !doubt.taker.Suspended && !doubt.taker.isBroken() {
			taker, isAwaited = doubt.taker.Key, true
		}
		if isAwaited {
			return &Blocker{Action: Wait, Reason: AwaitingSibling, Why: fmt.Sprintf("%s may be moving to %s, which has not applied the commit", d.Ref, p.name(taker))}
		}
	}
	return nil
}

// unbornChild finds an app that its parent is about to create again, as when a commit brings back
// one that is still being deleted. Nobody knows yet which files that one reads.
func (p *gatekeeper) unbornChild() (_ app.Key, found bool) {
	if p.request.isGoing() {
		return app.Key{}, false
	}
	for m := range p.siblings(p.self.Source) {
		if m.claim.Objects == nil || m.claim.Error != "" {
			continue
		}
		for _, ref := range m.claim.Objects.Refs() {
			// One in another namespace may be out of sight.
			key, isApp := m.Child(ref)
			if child := p.byKey[key]; isApp && (child == nil && key.Namespace == m.Namespace || child != nil && child.IsDeleted()) {
				return key, true
			}
		}
	}
	return app.Key{}, false
}

// inDoubt holds the deletions of objects that the repository still declares.
func (g Guard) inDoubt(l loss, deletions []Deletion) (b *Blocker) {
	for _, d := range deletions {
		if why, reason := l.explainDoubt(d.Ref); g == Strict && reason != "" {
			b = cmp.Or(b, &Blocker{Reason: reason, Why: why, Named: []cluster.Ref{d.Ref}})
			b.Deletions = append(b.Deletions, d)
		}
	}
	return b
}

// explainDoubt returns no reason for an object that is not in doubt.
func (p *gatekeeper) explainDoubt(ref cluster.Ref) (why string, _ Reason) {
	switch d := p.doubtOf(ref); {
	case d == nil:
		return "", ""
	case d.taker != nil:
		state := "has not applied the commit"
		if d.taker.Suspended {
			state = "is suspended"
		} else if d.taker.isBroken() {
			state = "cannot be rendered"
		}
		return fmt.Sprintf("%s, in %s, may be moving to %s, which %s", ref, d.file, p.name(d.taker.Key), state), MayBeMoving
	case d.origin != "" && d.origin != d.file:
		return fmt.Sprintf("%s has gone from %s to %s, which is not read", ref, d.origin, d.file), FileNotRead
	default:
		return fmt.Sprintf("%s still declares %s, but is no longer read", d.file, ref), FileNotRead
	}
}
