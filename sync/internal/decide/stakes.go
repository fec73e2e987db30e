package decide

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// Stakes are the objects that a request could lose.
type Stakes struct {
	All []cluster.Ref
	// MayOwnStorage are those of which the guard must know whether they own storage.
	MayOwnStorage []cluster.Ref
	// MayBeDeclared are those for which to search the repository. Folders are to be searched whole,
	// since their apps have missed earlier commits too.
	MayBeDeclared []cluster.Ref
	Folders       []string
	// remote are the objects of child apps in other clusters.
	remote sets.Set[cluster.Ref]
	// inventoried are the IDs of the child apps, whose objects are weighed one by one.
	inventoried sets.Set[string]
}

// AtStake tells the maker of a request which objects to learn more of.
func AtStake(w World, r Request) Stakes {
	o, checkpoint := newOwnership(w, r.App), r.App.Checkpoint()
	losses := make([]Deletion, 0, len(r.Stale)+len(r.Recreated))
	for _, ref := range r.Stale {
		if o.classifyStale(ref, r, checkpoint.Protected).Action == Delete {
			losses = append(losses, Deletion{Ref: ref, Takes: o.goingWith(o.self, ref, r.Live)})
		}
	}
	p := newGatekeeper(o, r, checkpoint)
	if len(p.suspendedAmong(losses)) > 0 || p.isTooEarly(losses) {
		return Stakes{}
	}
	s := Stakes{remote: sets.New[cluster.Ref](), inventoried: sets.New[string]()}
	if len(losses) > 0 && !r.App.Policy.Unguarded && !r.App.IsRelease() && !r.Dropped && (!r.isGoing() || !o.isDeletedByHand() && len(p.silent()) > 0) {
		for _, d := range losses {
			s.MayBeDeclared = append(s.MayBeDeclared, d.Ref)
		}
		for _, m := range p.silent() {
			if m.Suspended || !m.hasApplied(r.Baseline.Revision) {
				s.Folders = append(s.Folders, m.folders()...)
			}
		}
	}
	for _, ref := range r.Recreated {
		losses = append(losses, Deletion{Ref: ref})
	}
	if s.All = All(losses); !r.holdsData(w.Guard) || len(losses) == 0 {
		return s
	}
	// What is held already stays so, whatever it owns.
	unheld := slices.DeleteFunc(slices.Clone(losses), func(d Deletion) bool {
		return Guard(checkpoint.Hold.Guard) == Strict && checkpoint.Hold.Objects.Has(d.ID())
	})
	counts := loss{live: r.Live, remaining: o.remaining()}.counter()
	s.noteChildren(o)
	s.MayOwnStorage = slices.DeleteFunc(All(unheld), func(ref cluster.Ref) bool { return MayCarryData(ref) || !counts(ref) || s.IsInventoried(ref) })
	return s
}

func (s Stakes) noteChildren(o *ownership) {
	for _, ref := range s.All {
		key, isApp := ref.AsOwner()
		if child := o.byKey[key]; isApp && child != nil && child.Status.Inventory != nil {
			if s.inventoried.Insert(ref.ID()); child.Remote {
				s.remote.Insert(child.Objects()...)
			}
		}
	}
}

// IsInventoried is true of a child app whose storage, if it has any, is among the stakes itself.
func (s Stakes) IsInventoried(ref cluster.Ref) bool { return s.inventoried.Has(ref.ID()) }

// holdsData reports whether a guard would hold the request's objects that carry data.
func (r Request) holdsData(guard Guard) bool {
	return guard == Strict && !r.App.Policy.Unguarded && (!r.isGoing() || r.hasBypassedGuard())
}

// IsPresumedToOwnStorage is true of a custom resource for which the search for owners of storage
// proves nothing: the search was incomplete, or the object is in another cluster.
func (s Stakes) IsPresumedToOwnStorage(ref cluster.Ref, searchIsComplete bool) bool {
	_, isApp := ref.AsOwner()
	isCustom := strings.Contains(ref.GVK.Group, ".") && !strings.HasSuffix(ref.GVK.Group, ".k8s.io")
	return isCustom && !isApp && (!searchIsComplete || s.remote.Has(ref))
}
