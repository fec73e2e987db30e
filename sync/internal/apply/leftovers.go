package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// An apply cannot remove a field that the app does not own. So a default or a manual edit can make a
// good manifest invalid, as the default rollingUpdate does with type: Recreate. Such an object is
// first updated to the manifest without the leftovers that are in the way, and with all the others.

// maxLeftovers bounds the dry runs that tell which leftovers are in the way.
const maxLeftovers = 64

// isDenial is true of a refusal by validation, admission or authorization.
func isDenial(err error) bool {
	return slices.Contains([]int32{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity}, statusCode(err))
}

// mayBeOverLeftovers adds the errors that a kind's own code gives before validation, as for a node port
// that is there twice. A manifest that does not fit its schema fails in the same way, before any merge.
func mayBeOverLeftovers(refusal error) bool {
	return isDenial(refusal) ||
		statusCode(refusal) == http.StatusInternalServerError && !isOutage(refusal) && !strings.Contains(refusal.Error(), "failed to create typed")
}

// statusCode is zero unless the API server has answered.
func statusCode(err error) int32 {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return refusal.ErrStatus.Code
	}
	return 0
}

var subscripts = regexp.MustCompile(`\[[^\]]*\]`)

// fieldsAtFault returns the names along each path that a refusal has among its causes.
func fieldsAtFault(err error) (paths [][]string) {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && refusal.ErrStatus.Details != nil {
		for _, cause := range refusal.ErrStatus.Details.Causes {
			paths = append(paths, strings.Split(subscripts.ReplaceAllString(cause.Field, ""), "."))
		}
	}
	return paths
}

// nearness is the most names that a leftover's path begins with in common with one at fault.
func (l leftover) nearness(atFault [][]string) (most int) {
	names := namesOf(l.path)
	for _, fault := range atFault {
		common := 0
		for common < min(len(names), len(fault)) && names[common] == fault[common] {
			common++
		}
		most = max(most, common)
	}
	return most
}

// circles returns ever larger groups of leftovers, those nearest to the fault first.
func circles(leftovers []leftover, atFault [][]string) (groups [][]leftover) {
	byNearness := map[int][]leftover{}
	for _, l := range leftovers {
		byNearness[l.nearness(atFault)] = append(byNearness[l.nearness(atFault)], l)
	}
	var group []leftover
	for _, nearness := range slices.Backward(slices.Sorted(maps.Keys(byNearness))) {
		if group = slices.Concat(group, byNearness[nearness]); len(group) <= maxLeftovers {
			groups = append(groups, group)
		}
	}
	return groups
}

// fewest returns leftovers without which an object is accepted, and of which none could stay.
func fewest(groups [][]leftover, isAccepted func(without []leftover) (bool, error)) (_ []leftover, found bool, _ error) {
	for _, group := range groups {
		if accepted, err := isAccepted(group); err != nil {
			return nil, false, err
		} else if !accepted {
			continue
		}
		for i := len(group) - 1; i >= 0 && len(group) > 1; i-- {
			fewer := slices.Delete(slices.Clone(group), i, i+1)
			if accepted, err := isAccepted(fewer); err != nil {
				return nil, false, err
			} else if accepted {
				group = fewer
			}
		}
		return group, true, nil
	}
	return nil, false, nil
}

// A leftoverSearch tries updates of one object.
type leftoverSearch struct {
	owners

	manifest, live map[string]any
	atFault        [][]string
	// try makes the dry run of an update, and reports whether that has the wanted result.
	try func(content map[string]any) (bool, error)
}

// searchFor prepares the search for an update that gets past a refusal, and whose preview passes a test.
func (a Applier) searchFor(ctx context.Context, s *step, refusal error, isWanted func(preview *unstructured.Unstructured) bool) leftoverSearch {
	return leftoverSearch{
		owners: a.ownersOf(s), manifest: decodeManifest(s.manifest), live: s.live.Object, atFault: fieldsAtFault(refusal),
		try: func(content map[string]any) (bool, error) {
			preview, err := a.dryRunUpdate(ctx, s, content)
			if isDenial(err) || err != nil && err.Error() == refusal.Error() {
				return false, nil
			}
			return err == nil && isWanted(preview), err
		},
	}
}

func (ls leftoverSearch) isAccepted(without []leftover) (bool, error) {
	content, _ := overlaid(ls.manifest, ls.live, ls.owners, without)
	return ls.try(content)
}

// update returns the content that is accepted with the fewest leftovers gone, none of which a
// controller needs. It is nil if there is none.
func (ls leftoverSearch) update() (map[string]any, error) {
	_, leftovers := overlaid(ls.manifest, ls.live, ls.owners, nil)
	groups := circles(slices.DeleteFunc(leftovers, func(l leftover) bool { return l.controller != "" }), ls.atFault)
	// It may be enough that the manual edits go.
	without, found, err := fewest(slices.Insert(groups, 0, nil), ls.isAccepted)
	if !found {
		return nil, err
	}
	content, _ := overlaid(ls.manifest, ls.live, ls.owners, without)
	return content, nil
}

// clashingControllers returns those without whose fields an update would be accepted.
func (ls leftoverSearch) clashingControllers() (names []string, _ error) {
	_, leftovers := overlaid(ls.manifest, ls.live, ls.owners, nil)
	hasNone := func(group []leftover) bool {
		return !slices.ContainsFunc(group, func(l leftover) bool { return l.controller != "" })
	}
	without, _, err := fewest(slices.DeleteFunc(circles(leftovers, ls.atFault), hasNone), ls.isAccepted)
	for _, l := range without {
		if l.controller != "" && !slices.Contains(names, l.controller) {
			names = append(names, l.controller)
		}
	}
	return names, err
}

// getPastLeftovers gives a refused step an update, if leftovers are all that is in the way. It fails
// if a controller's fields are, since to recreate the object would take those away too.
func (a Applier) getPastLeftovers(ctx context.Context, s *step, refusal error) (err error) {
	search := a.searchFor(ctx, s, refusal, func(*unstructured.Unstructured) bool { return true })
	if s.update, err = search.update(); s.update != nil || err != nil {
		return err
	}
	controllers, err := search.clashingControllers()
	if len(controllers) > 0 {
		return fmt.Errorf("%w; the manifest clashes with fields that %s has set", refusal, strings.Join(controllers, " and "))
	}
	return err
}
