package decide

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// ownership is the World as one app sees it.
type ownership struct {
	World
	*index
	self *member
}

// index is what is the same for every app's view of a World.
type index struct {
	graph app.Graph
	// members are in the order of their names, so that messages hold still.
	members []*member
	byKey   map[app.Key]*member
}

// A member is an app with its claim, which is zero if it has made none.
type member struct {
	*app.App
	claim Claim
	// active is set if it is expected to make claims, and current once its claim is for the
	// newest snapshot and spec.
	active, current bool
	// leaving is set if it is deleted, or its parent is about to delete it.
	leaving bool
	// takesObjects is set if its objects would go with it, once it is resumed if need be.
	takesObjects bool
	// view tells which paths of its source it sees where.
	view generator.View
	// checkpoint is read when it is first needed.
	checkpoint func() v1alpha1.Checkpoint
}

// Indexed returns a World that answers many requests faster. It must not be edited.
func (w World) Indexed() World {
	w.index = &index{byKey: make(map[app.Key]*member, len(w.Apps))}
	for _, a := range w.Apps {
		m := &member{App: a, active: !w.Elsewhere.Has(a.Key) && !a.Suspended && !a.IsDeleted(), checkpoint: sync.OnceValue(a.Checkpoint)}
		newest := w.Sources[a.Source].Snapshot
		if artifact, hasOne := w.Artifacts[a.Key]; hasOne {
			newest, m.view = artifact.Snapshot, artifact.View
		}
		if claim, made := w.Claims[a.Key]; made && claim.UID == a.Object.GetUID() {
			m.claim, m.current = claim, m.active && claim.Generation == a.Generation() && claim.Snapshot == newest
		}
		w.index.byKey[a.Key] = m
	}
	w.index.members = slices.SortedFunc(maps.Values(w.index.byKey), func(a, b *member) int { return a.Compare(b.Key) })
	w.index.graph = app.GraphOf(w.Apps)
	o := &ownership{World: w, index: w.index}
	for _, m := range o.members {
		m.takesObjects = m.DeletesObjects() || o.mustBeResumedFirst(m)
	}
	o.markLeaving()
	return w
}

// newOwnership adds the app to a World that lacks it, as a lagging cache may.
func newOwnership(w World, self *app.App) *ownership {
	if w.index == nil || w.index.byKey[self.Key] == nil {
		w.Apps = slices.Concat([]*app.App{self}, w.Apps)
		w = w.Indexed()
	}
	return &ownership{World: w, index: w.index, self: w.index.byKey[self.Key]}
}

// arbitrate decides on a rendered object by the owner whose labels it has.
func (o *ownership) arbitrate(ref cluster.Ref, key app.Key) Outcome {
	take, yield := Outcome{Ref: ref, Action: Apply, Reason: Rendered}, Outcome{Ref: ref, Action: Leave, Reason: Clash, Other: key}
	owner := o.byKey[key]
	switch {
	case owner == nil, owner == o.self, !owner.sharesCluster(o.self):
		return take
	case owner.leaving:
	case !o.self.current, owner.active && !owner.current && owner.Source == o.self.Source:
		return Outcome{Ref: ref, Action: Wait, Reason: AwaitingOwner, Other: key}
	case owner.Suspended, owner.isBroken():
		// It applies nothing. Yet a typo or a pause must not decide a clash that stood before.
		if o.self.contests(ref) {
			return yield
		}
		return take
	case !owner.active && o.self.contests(ref) && owner.checkpoint().Moving.Has(ref.ID()):
		// Its owner is in another shard, and has let go of it.
	case owner.current && owner.claim.Objects.Has(ref), !owner.current && owner.Lists(ref):
		return yield
	}
	if (owner.Source == o.self.Source || o.self.contests(ref)) && owner.Lists(ref) {
		return Outcome{Ref: ref, Action: Move, Reason: HandOver, Other: key}
	}
	return take
}

// nextOwner returns the app that is to have an object after its owner, or nil. That an app
// of another source renders it is not enough: a tenant could keep anything from being deleted.
func (o *ownership) nextOwner(owner *member, ref cluster.Ref) *member {
	for _, m := range o.members {
		if m != owner && !m.leaving && m.sharesCluster(owner) && (m.Source == owner.Source && m.claim.Objects.Has(ref) || m.contests(ref)) {
			return m
		}
	}
	return nil
}

// contests reports whether the app is in a clash over an object, which proves that it may
// write it. Until its claim has that proof, its status must do.
func (m *member) contests(ref cluster.Ref) bool {
	switch objects := m.claim.Objects; {
	case objects != nil && (!objects.Has(ref) || objects.Ignores(ref)):
		return false
	case m.claim.Contested != nil:
		return m.claim.Contested.Has(ref.ID())
	default:
		return m.Has(v1alpha1.ClashCondition) && m.Lists(ref)
	}
}

func (m *member) isBroken() bool {
	if m.current {
		return m.claim.Error != ""
	}
	reason := m.Condition(meta.ReadyCondition).Reason
	return reason == meta.BuildFailedReason || reason == meta.ArtifactFailedReason || m.Has(meta.StalledCondition)
}

func (m *member) sharesCluster(other *member) bool {
	if m.Remote && other.Remote && m.claim.Server != "" && other.claim.Server != "" {
		return m.claim.Server == other.claim.Server
	}
	return m.SharesKubeconfig(other.App)
}

// siblings are the apps of a source that make claims, and stay.
func (o *ownership) siblings(source snapshot.Source) iter.Seq[*member] {
	return func(yield func(*member) bool) {
		for _, m := range o.members {
			if m.Source == source && m.active && !m.leaving && !yield(m) {
				return
			}
		}
	}
}

// remaining lists what the apps of the source go on having in the app's cluster.
func (o *ownership) remaining() (refs []cluster.Ref) {
	for _, m := range o.members {
		switch {
		case m.Source != o.self.Source, m.leaving, !m.sharesCluster(o.self):
		case m.active && m.claim.Objects != nil:
			refs = append(refs, m.claim.Objects.Refs()...)
		default:
			refs = append(refs, m.Objects()...)
		}
	}
	return refs
}

// lostElsewhere counts what the present commit deletes in the source's other apps. It stops once
// that is more than any commit may.
func (o *ownership) lostElsewhere(live map[string]Live, counts func(cluster.Ref) bool) (lost int) {
	for m := range o.siblings(o.self.Source) {
		if m == o.self || !m.current || m.Policy.Unguarded || o.dropsSuspended(m, live) {
			continue
		}
		for _, ref := range m.claim.Dropped.Refs() {
			if counts(ref) && o.nextOwner(m, ref) == nil {
				lost += 1 + len(slices.DeleteFunc(o.goingWith(m, ref, live), func(ref cluster.Ref) bool { return !counts(ref) }))
			}
			if lost > maxCommitLoss {
				return lost
			}
		}
	}
	return lost
}

func (o *ownership) name(key app.Key) string { return app.Name(key, o.self.Namespace) }
