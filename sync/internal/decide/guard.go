package decide

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// minLoss is the fewest objects whose loss can be too many.
const minLoss = 10

// A Guard is a setting of --prune-guard.
type Guard string

// The guards.
const (
	Off    Guard = "off"
	On     Guard = "on"
	Strict Guard = "strict"
)

// ParseGuard takes an empty setting for On.
func ParseGuard(setting string) (Guard, error) {
	guard := cmp.Or(Guard(setting), On)
	if !slices.Contains([]Guard{Off, On, Strict}, guard) {
		return "", fmt.Errorf("the prune guard is %q; it must be on, strict or off", setting)
	}
	return guard, nil
}

// A Loss is what one app would delete. Objects that change hands are no part of it.
type Loss struct {
	Deletions []Deletion
	// Had is the number of the app's own objects before the change.
	Had int
	// Empty is set if the app now renders nothing.
	Empty bool
	// Remaining are the objects that the source's apps still have in that cluster.
	Remaining []cluster.Ref
}

// Judge returns nil if the loss needs no approval.
func (g Guard) Judge(loss Loss) *Blocker {
	counted := withoutReplaced(loss)
	if g == Off || len(counted) == 0 {
		return nil
	}
	lost := len(All(counted))
	had := max(loss.Had, len(counted)) + lost - len(counted)
	switch {
	case loss.Empty:
		return &Blocker{Action: Hold, Reason: EmptyRender, Why: "it renders nothing", Deletions: counted}
	case lost >= minLoss && 2*lost > had:
		return &Blocker{Action: Hold, Reason: TooManyDeletions, Why: fmt.Sprintf("%d of its %d objects would go", lost, had), Deletions: counted}
	}

	var hold *Blocker
	for _, d := range counted {
		if objection := g.objection(d, loss.Remaining); objection != nil {
			hold = cmp.Or(hold, objection)
			hold.Deletions = append(hold.Deletions, d)
		}
	}
	return hold
}

// objection returns a hold without its deletions, or nil.
func (g Guard) objection(d Deletion, remaining []cluster.Ref) *Blocker {
	for _, ref := range All([]Deletion{d}) {
		if g == Strict && MayCarryData(ref) {
			return &Blocker{Action: Hold, Reason: CarriesData, Why: ref.String() + " may carry data", Named: []cluster.Ref{ref}}
		}
		if !isContainer(ref) {
			continue
		}
		if i := slices.IndexFunc(remaining, func(other cluster.Ref) bool { return contains(ref, other) }); i >= 0 {
			return &Blocker{Action: Hold, Reason: InUse, Why: fmt.Sprintf("%s would take %s with it", ref, remaining[i]), Named: []cluster.Ref{ref, remaining[i]}}
		}
	}
	return nil
}

// withoutReplaced leaves out a generator's old output where there is a new one.
func withoutReplaced(loss Loss) []Deletion {
	stems := sets.New[cluster.Ref]()
	for _, ref := range loss.Remaining {
		if stem, generated := stemOf(ref); generated {
			stems.Insert(stem)
		}
	}
	isReplaced := func(ref cluster.Ref) bool {
		stem, generated := stemOf(ref)
		return generated && stems.Has(stem)
	}
	var counted []Deletion
	for _, d := range loss.Deletions {
		if !isReplaced(d.Ref) {
			counted = append(counted, Deletion{d.Ref, slices.DeleteFunc(slices.Clone(d.Takes), isReplaced)})
		}
	}
	return counted
}
