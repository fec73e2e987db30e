package decide

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// A Guard is a setting of --prune-guard.
type Guard string

// The guards.
const (
	Off    Guard = "off"
	On     Guard = "on"
	Strict Guard = "strict"
)

// The fewest objects whose loss can be too many for one app.
const (
	minLossIfStrict = 5
	minLossIfOn     = 10
)

// maxCommitLoss is the most objects that a commit may delete, over all of its source's apps,
// if the guard is strict.
const maxCommitLoss = 20

// ParseGuard takes an empty setting for Strict.
func ParseGuard(setting string) (Guard, error) {
	guard := cmp.Or(Guard(setting), Strict)
	if !slices.Contains([]Guard{Off, On, Strict}, guard) {
		return "", fmt.Errorf("the prune guard is %q; it must be on, strict or off", setting)
	}
	return guard, nil
}

// A loss is what one app would delete without an approval. Objects that change hands are no
// part of it.
type loss struct {
	deletions []Deletion
	live      map[string]Live
	// had is the number of the app's own objects before the change.
	had int
	// keptBelow counts the objects of its children that stay as they were, at any depth.
	keptBelow int
	// empty is set if the app now renders nothing, isGoing if it is deleted, and isByHand if no
	// parent's guard has passed that.
	empty, isGoing, isByHand bool
	undoes                   bool
	// servesReleases is set if HelmReleases are apps.
	servesReleases bool
	// explainDoubt says why an object may not be meant to go.
	explainDoubt func(cluster.Ref) (string, Reason)
	// remaining are the objects that the source's apps still have in that cluster.
	remaining []cluster.Ref
	// held is what is held already, which the present commit does not answer for.
	held v1alpha1.Hold
	// heldByChildren are the holds of the child apps that would go.
	heldByChildren []v1alpha1.Hold
	// elsewhere counts what the commit deletes in other apps. It may stop above maxCommitLoss.
	elsewhere func(counts func(cluster.Ref) bool) int
}

// judge returns the hold that a loss needs, or nil. It gives the gravest reason, for all
// the deletions that any rule holds.
func (g Guard) judge(l loss) *Blocker {
	if g == Off {
		return nil
	}
	counts := l.counter()
	var counted []Deletion
	for _, d := range l.deletions {
		if takes := slices.DeleteFunc(slices.Clone(d.Takes), func(ref cluster.Ref) bool { return !counts(ref) }); counts(d.Ref) || len(takes) > 0 {
			counted = append(counted, Deletion{Ref: d.Ref, Takes: takes, Recreated: d.Recreated})
		}
	}
	pruned := slices.DeleteFunc(slices.Clone(counted), func(d Deletion) bool { return d.Recreated })
	doubt := g.inDoubt(l, slices.DeleteFunc(slices.Clone(pruned), func(d Deletion) bool { return !counts(d.Ref) }))
	var rules []*Blocker
	switch {
	case l.isByHand:
		rules = []*Blocker{g.dataOfDeletedApp(l, counted), doubt}
	case l.undoes:
		rules = []*Blocker{inUse(l), g.data(l, counted), g.heldBefore(l, counted)}
	case l.isGoing:
		rules = []*Blocker{doubt} // It has passed its parent's guard, which did not know of its files.
	default:
		rules = []*Blocker{g.largeLoss(l, pruned), inUse(l), g.data(l, counted), g.largeCommit(l, pruned, counts), doubt, g.heldBefore(l, counted)}
	}
	var hold *Blocker
	held := sets.New[string]()
	for _, b := range rules {
		if b != nil {
			hold = cmp.Or(hold, b)
			held = held.Union(idsOf(b.Deletions))
		}
	}
	if hold == nil {
		return nil
	}
	if doubt != nil && doubt != hold {
		// The file is most likely the cause of the rest.
		hold.Why, hold.Named = hold.Why+", and "+doubt.Why, slices.Concat(hold.Named, doubt.Named)
	}
	// What is held is worded without the objects that do not count, and approved with them.
	hold.Action, hold.ByGuard = Hold, true
	heldRefs := slices.DeleteFunc(All(l.deletions), func(ref cluster.Ref) bool { return !held.Has(ref.ID()) })
	hold.Deletions = slices.DeleteFunc(slices.Clone(l.deletions), func(d Deletion) bool {
		return !held.Has(d.ID()) && !l.containsAny(d, heldRefs) && !hasCredentialsOf(d, heldRefs)
	})
	return hold
}

// containsAny reports whether a deletion has a Namespace or a CRD that would take one of some
// objects with it.
func (l loss) containsAny(d Deletion, refs []cluster.Ref) bool {
	return slices.ContainsFunc(All([]Deletion{d}), func(container cluster.Ref) bool {
		return isContainer(container) && slices.ContainsFunc(refs, func(ref cluster.Ref) bool { return contains(container, ref, l.live) })
	})
}

// counter returns whether an object's loss counts. That of a disposable one does not, nor that
// of a generator's old output where there is a new one.
func (l loss) counter() func(cluster.Ref) bool {
	stems := sets.New[cluster.Ref]()
	for _, ref := range l.remaining {
		if stem, generated := StemOf(ref); generated {
			stems.Insert(stem)
		}
	}
	return func(ref cluster.Ref) bool {
		stem, generated := StemOf(ref)
		return (!generated || !stems.Has(stem)) && !l.live[ref.ID()].Disposable
	}
}

// largeLoss weighs an app twice: with its children's objects, those that go and those that stay,
// and without them.
func (g Guard) largeLoss(l loss, deletions []Deletion) *Blocker {
	lost := len(All(deletions))
	had := max(l.had, len(deletions)) + lost - len(deletions)
	// A child that takes nothing with it has been renamed, or is empty.
	losesAll := lost == had && slices.ContainsFunc(All(deletions), func(ref cluster.Ref) bool {
		key, isApp := ref.AsOwner()
		return !isApp || key.Kind == cluster.ReleaseKind && !l.servesReleases
	})
	minLoss := map[Guard]int{Strict: minLossIfStrict, On: minLossIfOn}[g]
	isLarge := func(lost, had int) bool { return lost >= minLoss && 2*lost > had }
	tooMany := func(lost, had int) *Blocker {
		return &Blocker{Reason: TooManyDeletions, Why: fmt.Sprintf("%d of its %d objects would go", lost, had), Deletions: deletions}
	}
	switch {
	case lost == 0:
		return nil
	case l.empty:
		return &Blocker{Reason: EmptyRender, Why: "it renders nothing", Deletions: deletions}
	case isLarge(lost, had+l.keptBelow), g == Strict && losesAll:
		return tooMany(lost, had+l.keptBelow)
	case isLarge(len(deletions), l.had):
		return tooMany(len(deletions), max(l.had, len(deletions)))
	default:
		return nil
	}
}

func (g Guard) data(l loss, deletions []Deletion) (b *Blocker) {
	for _, d := range deletions {
		refs := All([]Deletion{d})
		i := slices.IndexFunc(refs, func(ref cluster.Ref) bool { return carriesData(ref, l.live) && !l.live[ref.ID()].Disposable })
		if g != Strict || i < 0 {
			continue
		}
		why := refs[i].String() + " may carry data"
		if d.Recreated {
			why = "force would recreate " + refs[i].String() + ", which may carry data"
		}
		b = cmp.Or(b, &Blocker{Reason: CarriesData, Why: why, Named: refs[i : i+1]})
		b.Deletions = append(b.Deletions, d)
	}
	return b
}

// dataOfDeletedApp holds only the data. Whoever deletes an app means its objects to go, but may not
// know what they are, or may have meant only the namespace that the app is in.
func (g Guard) dataOfDeletedApp(l loss, deletions []Deletion) *Blocker {
	b := g.data(l, deletions)
	if b != nil {
		b.Reason, b.Why = DeletedByHand, "the app was deleted by hand, and "+b.Why
	}
	return b
}

// inUse holds a Namespace or a CRD that would take objects with it which stay in Git. That it
// is disposable says nothing of those.
func inUse(l loss) (b *Blocker) {
	for _, d := range l.deletions {
		for _, ref := range slices.DeleteFunc(All([]Deletion{d}), func(ref cluster.Ref) bool { return !isContainer(ref) }) {
			if i := slices.IndexFunc(l.remaining, func(other cluster.Ref) bool { return contains(ref, other, l.live) }); i >= 0 {
				b = cmp.Or(b, &Blocker{Reason: InUse, Why: fmt.Sprintf("%s would take %s with it", ref, l.remaining[i]), Named: []cluster.Ref{ref, l.remaining[i]}})
				b.Deletions = append(b.Deletions, d)
				break
			}
		}
	}
	return b
}

func (g Guard) largeCommit(l loss, deletions []Deletion, counts func(cluster.Ref) bool) *Blocker {
	fresh := slices.DeleteFunc(slices.Clone(deletions), func(d Deletion) bool { return l.held.Objects.Has(d.ID()) })
	if g != Strict || len(fresh) == 0 || len(All(fresh))+l.elsewhere(counts) <= maxCommitLoss {
		return nil
	}
	return &Blocker{Reason: TooManyDeletions, Why: fmt.Sprintf("the commit would delete more than %d objects over all its apps", maxCommitLoss), Deletions: fresh}
}

// heldBefore keeps a hold standing, whatever later commits add or remove. Another setting of the
// guard starts afresh.
func (g Guard) heldBefore(l loss, deletions []Deletion) (b *Blocker) {
	holds := append([]v1alpha1.Hold{l.held}, l.heldByChildren...)
	for _, d := range deletions {
		i := slices.IndexFunc(holds, func(hold v1alpha1.Hold) bool {
			return Guard(hold.Guard) == g && slices.ContainsFunc(All([]Deletion{d}), func(ref cluster.Ref) bool { return hold.Objects.Has(ref.ID()) })
		})
		if i >= 0 {
			b = cmp.Or(b, &Blocker{Reason: Reason(holds[i].Reason), Why: holds[i].Why, IsOld: true})
			b.Deletions = append(b.Deletions, d)
		}
	}
	return b
}
