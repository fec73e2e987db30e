package lifecycle

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// evidence is all that is known about which resources belong to an object.
type evidence struct {
	listing Listing
	self    claim
	claims  []claim
	// listedAt is no later than the listing.
	listedAt time.Time
}

// An identity is what the evidence says of an object that has no id. The zero value says that
// it has no resource.
type identity struct {
	id string
	// predecessor is the object that the id is taken from, if any.
	predecessor *claim
	// overdue is set if an unanswered request has no result at its deadline.
	overdue bool
}

// identify finds the resource of an object that has no id. While it is not known whether
// there is one, the error says what is awaited.
func (e evidence) identify() (identity, error) {
	if e.self.intent == nil {
		// Among objects with the same fingerprint, only one has an unanswered request at a time.
		// So a new resource that matches must be that object's.
		if twin, ok := e.unansweredTwin(); ok {
			return identity{}, Wait(reasonAwaitingTwin, "waiting for %s, which has the same spec, to learn the result of its request", twin)
		}
		if predecessor, err := e.succeed(); err != nil {
			return identity{}, err
		} else if predecessor != nil {
			return identity{id: predecessor.id, predecessor: predecessor}, nil
		}
	}
	if id, err := e.chosen(); id != "" || err != nil {
		return identity{id: id}, err
	}
	if e.self.intent != nil {
		return e.trace(e.self.intent)
	}
	if unowned := e.unowned(nil); len(unowned) > 0 {
		return identity{}, stallOn(unowned, reasonAlreadyExists, "the spec matches %s, which no object owns")
	}
	return identity{}, nil
}

// trace looks for the result of a request whose answer was lost. That there is none cannot be
// proved, since the service may show it at any time. So only a person ends the search.
func (e evidence) trace(intent *api.Intent) (identity, error) {
	const lost = "the answer to the request to create was lost, and "
	deadline := intent.Deadline.UTC().Format(time.RFC3339)
	switch candidates := e.unowned(intent.Preexisting); {
	case len(candidates) > 1:
		return identity{}, stallOn(candidates, reasonAmbiguous, lost+"any of %s may be its result")
	case len(candidates) == 1 && intent.Overdue:
		return identity{}, stallOn(candidates, reasonAmbiguous, lost+"%s has appeared so late that somebody else may have made it")
	case len(candidates) == 1 && intent.Settings != "" && e.listing.SettingsOf[candidates[0]] != intent.Settings:
		return identity{}, stallOn(candidates, reasonAmbiguous, lost+"%s matches it only in what cannot be changed")
	case len(candidates) == 1:
		return identity{id: candidates[0]}, nil
	case e.listedAt.Before(intent.Deadline.Time):
		return identity{}, Wait(reasonUnconfirmed, "the request to create has no answer; looking for its result until %s", deadline)
	case e.self.annotation(api.RecreateAnnotation) == deadline:
		return identity{}, nil
	default:
		return identity{overdue: true}, stallOnMissing(e.self, reasonOutcomeUnknown,
			"the request to create got no answer, and had no visible result by %s", deadline)
	}
}

func stallOn(candidates []string, reason, problem string) error {
	return Stall(reason, problem+". Annotate this object with "+api.AdoptAnnotation+"=<id> to make one its own, or with "+
		api.ForeignAnnotation+"=%[1]s if none is", strings.Join(candidates, ","))
}

// stallOnMissing asks a person to confirm that a resource does not exist. The problem's one
// value is that which the annotation must have.
func stallOnMissing(self claim, reason, problem, value string) error {
	cure := api.RecreateAnnotation + "=%[1]s to ask for a new one"
	if self.deleting {
		cure = api.KeepAnnotation + "=true to let it go"
	}
	return Stall(reason, problem+". If the service's console has none, annotate this object with "+cure, value)
}

// chosen returns the id that a person asked to adopt. An id that the service
// doesn't have is passed over, since the annotation outlives the resource.
func (e evidence) chosen() (string, error) {
	id := e.self.adopts()
	if slices.Contains(e.listing.Others, id) {
		return "", Stall(reasonCannotAdopt, api.AdoptAnnotation+" names %s, which doesn't match the spec", id)
	}
	if !slices.Contains(e.listing.Matching, id) {
		return "", nil
	}
	if owner, ok := e.claimant(func(c claim) bool { return c.id == id }); ok {
		return "", Stall(reasonCannotAdopt, api.AdoptAnnotation+" names %s, which belongs to %s", id, owner)
	}
	return id, nil
}

// checkDuplicates stalls an object if an earlier request of its own may have made a second resource.
func (e evidence) checkDuplicates() error {
	suspects := slices.DeleteFunc(e.unowned(nil), func(id string) bool {
		_, mayBeTwins := e.unansweredTwin()
		mayBeResult := e.self.Unanswered != nil && !slices.Contains(e.self.Unanswered.Preexisting, id) && !mayBeTwins
		return !mayBeResult && !slices.Contains(e.self.AbandonedIDs, id)
	})
	if len(suspects) == 0 {
		return nil
	}
	return Stall(reasonDuplicate, "%s has appeared beside %s, and may come from an earlier request of this object. Delete it in the service's console, "+
		"or annotate this object with "+api.ForeignAnnotation+"=%[1]s if it is somebody else's", strings.Join(suspects, ","), e.self.id)
}

// unowned returns the matching ids that are no object's, and not known to be somebody else's.
func (e evidence) unowned(preexisting []string) []string {
	foreign := append(e.self.foreign(), preexisting...)
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(e.listing.Matching))), func(id string) bool {
		_, owned := e.claimant(func(c claim) bool { return c.id == id || slices.Contains(c.AbandonedIDs, id) })
		return owned || id == e.self.id || slices.Contains(foreign, id)
	})
}

func (e evidence) unansweredTwin() (types.NamespacedName, bool) {
	return e.claimant(func(c claim) bool {
		return c.id == "" && c.intent != nil && c.intent.Fingerprint == e.listing.Fingerprint
	})
}

func (e evidence) claimant(match func(claim) bool) (types.NamespacedName, bool) {
	if i := slices.IndexFunc(e.claims, match); i >= 0 {
		return e.claims[i].owner, true
	}
	return types.NamespacedName{}, false
}
