package lifecycle

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// A claim is what another object owns, or is about to.
type claim struct {
	owner  types.NamespacedName
	id     string
	intent *api.Intent
}

// evidence is all that is known about which resource belongs to an object
// that has no id.
type evidence struct {
	listing     Listing
	claims      []claim
	intent      *api.Intent
	annotations map[string]string
	// listedAt is no later than the listing.
	listedAt time.Time
}

// identify returns the id to adopt, or "" if the object certainly has no
// resource. While neither is known, the error says what is awaited.
func (e evidence) identify() (string, error) {
	// Among objects with the same fingerprint, only one has an unanswered request at a time.
	// So a new resource that matches must be that object's.
	if twin, ok := e.unansweredTwin(); ok && e.intent == nil {
		return "", Wait(reasonAwaitingTwin, "waiting for %s, which has the same spec, to learn the result of its request", twin)
	}
	if id, err := e.chosen(); id != "" || err != nil {
		return id, err
	}

	candidates := e.candidates()
	switch {
	case e.intent == nil && len(candidates) > 0:
		return "", stallOn(candidates, reasonAlreadyExists, "the spec matches %s, which no object owns")
	case len(candidates) > 1:
		return "", stallOn(candidates, reasonAmbiguous, "the answer to the request to create was lost, and any of %s may be its result")
	case len(candidates) == 1:
		return candidates[0], nil
	case e.intent != nil && e.listedAt.Before(e.intent.Deadline.Time):
		return "", Wait(reasonUnconfirmed, "the request to create has no answer; looking for its result until %s",
			e.intent.Deadline.UTC().Format(time.RFC3339))
	default:
		return "", nil
	}
}

func stallOn(candidates []string, reason, problem string) error {
	return Stall(reason, problem+". Annotate this object with %s=<id> to make one its own, or with %s=%[1]s if none is",
		strings.Join(candidates, ","), api.AdoptAnnotation, api.ForeignAnnotation)
}

// chosen returns the id that a person asked to adopt. An id that the service
// doesn't have is passed over, since the annotation outlives the resource.
func (e evidence) chosen() (string, error) {
	id := strings.TrimSpace(e.annotations[api.AdoptAnnotation])
	if slices.Contains(e.listing.Others, id) {
		return "", Stall(reasonCannotAdopt, "%s names %s, which doesn't match the spec", api.AdoptAnnotation, id)
	}
	if !slices.Contains(e.listing.Matching, id) {
		return "", nil
	}
	if owner, ok := e.ownerOf(id); ok {
		return "", Stall(reasonCannotAdopt, "%s names %s, which belongs to %s", api.AdoptAnnotation, id, owner)
	}
	return id, nil
}

// candidates returns the matching ids that are not known to be somebody else's.
func (e evidence) candidates() []string {
	foreign := strings.FieldsFunc(e.annotations[api.ForeignAnnotation], func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if e.intent != nil {
		foreign = append(foreign, e.intent.Preexisting...)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(e.listing.Matching))), func(id string) bool {
		_, owned := e.ownerOf(id)
		return owned || slices.Contains(foreign, id)
	})
}

func (e evidence) ownerOf(id string) (types.NamespacedName, bool) {
	return e.claimant(func(c claim) bool { return c.id == id })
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
