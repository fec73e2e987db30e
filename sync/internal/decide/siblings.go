package decide

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// A Waiver is an app that could not say what it renders, and that a parent did not wait for
// when it deleted a child. The child does not wait for it either, until it changes.
type Waiver struct {
	App app.Key
	// Since is that of the app's claim.
	Since string
}

func (o *ownership) waivers() (waivers []Waiver) {
	for m := range o.siblings(o.self.Source) {
		if o.doubtAbout(m) != nil {
			waivers = append(waivers, Waiver{m.Key, m.claim.Since})
		}
	}
	return waivers
}

// gravestDoubt returns why it is not yet known that no app renders the objects of some
// deletions, or nil.
func (p *gatekeeper) gravestDoubt(deletions []Deletion) (gravest *Blocker) {
	for m := range p.siblings(p.self.Source) {
		if m == p.self && p.request.Undoes {
			continue // It is broken, and that is why it deletes.
		}
		if b := p.doubtAbout(m); b != nil && (b.Brief || !p.isExempt(m) && !p.wasExempt(m, deletions)) && (gravest == nil || gravity(b) > gravity(gravest)) {
			gravest = b
		}
	}
	if gravest != nil {
		return gravest
	}
	// A child of another source may have been renamed there, so that source's apps must have
	// rendered too. If one of them is broken, the child's own prune deals with that.
	for _, ref := range All(deletions) {
		child := p.child(p.self, ref)
		if child == nil || p.Sources[child.Source].Snapshot == "" {
			continue
		}
		for m := range p.siblings(child.Source) {
			if !m.current {
				return p.doubtAbout(m)
			}
		}
	}
	return nil
}

// gravity puts a wait before a hold, which an approval could end while there is more to
// learn. A long wait comes first, as it may be for the very app that is waiting.
func gravity(b *Blocker) int {
	switch {
	case b.Action == Hold:
		return 0
	case b.Brief:
		return 1
	default:
		return 2
	}
}

// doubtAbout returns nil for an app of which it is known what it, and all its children, render.
func (o *ownership) doubtAbout(m *member) *Blocker {
	claim := m.claim
	b := &Blocker{Action: Wait, Reason: AwaitingSibling}
	order, err := resourceversion.CompareResourceVersion(m.Object.GetResourceVersion(), claim.AppliedVersion)
	switch {
	case m.Remote && !o.self.Remote:
		return nil
	case !m.current:
		b.Why, b.Brief = o.name(m.Key)+" has not rendered the commit", true
	case claim.Error != "":
		b.Reason, b.Why, b.Cause = SiblingBroken, o.name(m.Key)+" cannot be rendered", claim.Error
		if claim.Permanent && !claim.Blocked {
			b.Action = Hold
		}
	case claim.Unapplied, err == nil && order < 0:
		b.Why, b.Brief = o.name(m.Key)+" has not applied the commit", !claim.Blocked && !claim.Failing
	default:
		return nil
	}
	return b
}

// isExempt reports whether a sibling that is stuck cannot be taking the objects over. That is
// so if nothing about it has changed since they were in Git.
func (p *gatekeeper) isExempt(m *member) bool {
	if p.self.IsDeleted() && p.isDeletedByHand() || slices.Contains(p.request.Waivers, Waiver{m.Key, m.claim.Since}) {
		return true
	}
	// Nobody knows what a child renders that has yet to be created.
	isUncreatedChild := func(ref cluster.Ref) bool {
		key, isApp := m.Child(ref)
		return isApp && p.byKey[key] == nil
	}
	return p.isUnchangedSince(m, p.request.Baseline) && (m.claim.Error != "" || !slices.ContainsFunc(m.claim.Objects.Refs(), isUncreatedChild))
}

// wasExempt reports whether the app's status proves that a sibling was exempt. After a restart
// it may be unknown how long that one has been stuck. But the guard is asked only once no sibling
// is in the way, so its hold on these very deletions is such a proof for its revision.
func (p *gatekeeper) wasExempt(m *member, deletions []Deletion) bool {
	a := p.request.App
	isGuards := slices.Contains([]Reason{EmptyRender, TooManyDeletions, InUse, CarriesData, FileNotRead, MayBeMoving}, Reason(a.Condition(v1alpha1.PruneHeldCondition).Reason))
	isNew := func(d Deletion) bool { return !p.checkpoint.Hold.Objects.Has(d.ID()) }
	areHeld := !slices.ContainsFunc(deletions, isNew) || p.checkpoint.HeldSet == p.setName(deletions) // Format 1 has only the name.
	// While the app waits for the others, it keeps the hold of the revision before.
	return isGuards && areHeld && m.claim.Since == a.Status.LastAppliedRevision && !a.Progress().AwaitsOthers
}

func (o *ownership) isUnchangedSince(m *member, baseline v1alpha1.Baseline) bool {
	return m.claim.Since == baseline.Revision && !baseline.WithinRevision || o.Sources[m.Source].precedes(m.claim.Since, baseline.Revision)
}
