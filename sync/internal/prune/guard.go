// Package prune decides which deletions wait for a person's approval. It is pure, so
// that a plan says what the controller will do.
package prune

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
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

// A Deletion is an object that an app would delete.
type Deletion struct {
	cluster.Ref

	// Takes are the objects that would go with a Kustomization, at any depth.
	Takes []cluster.Ref
}

// All lists what some deletions would remove.
func All(deletions []Deletion) []cluster.Ref {
	var refs []cluster.Ref
	for _, d := range deletions {
		refs = append(append(refs, d.Ref), d.Takes...)
	}
	return refs
}

// A Loss is what one app would delete. Objects that change hands are no part of it.
type Loss struct {
	Deletions []Deletion
	// Had is the number of the app's own objects before the change.
	Had int
	// Empty is set if the app now renders nothing.
	Empty bool
	// Rendered are the objects that the source's apps still have in that cluster.
	Rendered []cluster.Ref
}

// A Hold is the deletions that wait for an approval.
type Hold struct {
	// Reason is one word, and Why a clause.
	Reason, Why string
	Deletions   []Deletion
}

// Judge returns nil if the loss needs no approval.
func (g Guard) Judge(loss Loss) *Hold {
	counted := withoutReplaced(loss)
	if g == Off || len(counted) == 0 {
		return nil
	}
	lost := len(All(counted))
	had := max(loss.Had, len(counted)) + lost - len(counted)
	switch {
	case loss.Empty:
		return &Hold{"EmptyRender", "it renders nothing", counted}
	case lost >= minLoss && 2*lost > had:
		return &Hold{"TooManyDeletions", fmt.Sprintf("%d of its %d objects would go", lost, had), counted}
	}

	var hold *Hold
	for _, d := range counted {
		if reason, why := g.objection(d, loss.Rendered); reason != "" {
			hold = cmp.Or(hold, &Hold{Reason: reason, Why: why})
			hold.Deletions = append(hold.Deletions, d)
		}
	}
	return hold
}

func (g Guard) objection(d Deletion, rendered []cluster.Ref) (reason, why string) {
	for _, ref := range All([]Deletion{d}) {
		if g == Strict && CarriesData(ref) {
			return "CarriesData", ref.String() + " may carry data"
		}
		if !IsContainer(ref) {
			continue
		}
		if i := slices.IndexFunc(rendered, func(other cluster.Ref) bool { return Contains(ref, other) }); i >= 0 {
			return "InUse", fmt.Sprintf("%s would take %s with it", ref, rendered[i])
		}
	}
	return "", ""
}

// withoutReplaced leaves out a generator's old output where there is a new one.
func withoutReplaced(loss Loss) []Deletion {
	stems := sets.New[cluster.Ref]()
	for _, ref := range loss.Rendered {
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

// Set names the held objects. The occasion keeps an old approval from covering the same
// ones another time.
func (h *Hold) Set(occasion string) string {
	var ids []string
	for _, ref := range All(h.Deletions) {
		ids = append(ids, ref.ID())
	}
	slices.Sort(ids)
	sum := sha256.Sum256(fmt.Appendln(nil, occasion, ids))
	return hex.EncodeToString(sum[:6])
}

var trailer = regexp.MustCompile(`(?im)^Lockstep-Prune[ \t]*:[ \t]*allow[ \t\r]*$`)

// Approves reports whether a commit's message has the trailer. Any line will do,
// because a squash leaves trailers in the middle.
func Approves(message string) bool { return trailer.MatchString(message) }
