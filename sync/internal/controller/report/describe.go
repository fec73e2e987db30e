package report

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

const (
	pendingDescription = "Applying, and waiting for health"
	// maxNamed keeps a description within GitHub's 140 characters, as a rule.
	maxNamed = 3
)

// A tally sorts the apps by what they mean for the commit.
type tally struct {
	changed, failing, pending []v1alpha1.App
	// broken were so before the commit, and are none of its business.
	broken []string
	// isPartial is set if more apps may have changed than are listed.
	isPartial bool
	// isAhead is set if the change of an earlier commit is not known to be healthy.
	isAhead bool
}

func (t *tally) add(a v1alpha1.App) {
	switch {
	case a.State == v1alpha1.Pending && a.AwaitedBy == "":
		t.pending = append(t.pending, a)
	case isAtFault(a):
		t.failing = append(t.failing, a)
	case a.State == v1alpha1.Failure:
		t.broken = append(t.broken, a.Name)
	case a.Affected:
		t.changed = append(t.changed, a)
	}
}

// waiting names an app that will not get on by itself, if there is one.
func (as *assessment) waiting(pending []v1alpha1.App) string {
	for _, a := range pending {
		if why := as.paused[a.Name]; why != "" {
			return "Waiting for " + a.Name + ": " + why
		}
	}
	for _, a := range pending {
		if o := as.observed[a.Name]; o != nil && o.seen && o.Wait == app.ForResume {
			why, _, _ := strings.Cut(o.Message, "\n")
			return a.Name + ": " + oneLine(why)
		}
	}
	return pendingDescription
}

// failure puts the count first, because a forge cuts the end off. It names a secondary app
// only if there is no other to look at.
func (t *tally) failure(secondary sets.Set[string]) string {
	first := t.failing[max(0, slices.IndexFunc(t.failing, func(a v1alpha1.App) bool { return !secondary.Has(a.Name) }))]
	if len(t.failing) == 1 {
		return first.Name + ": " + first.Cause
	}
	return fmt.Sprintf("%d apps fail; %s: %s", len(t.failing), first.Name, first.Cause)
}

// success also tells of the other apps that need a person. See [forge.HasReservation].
func (t *tally) success(held sets.Set[string], suspended int) string {
	var others []string
	broken := slices.DeleteFunc(slices.Clone(t.broken), held.Has)
	if len(broken) > 0 {
		others = append(others, count(len(broken))+" already broken")
	}
	if n := len(t.broken) - len(broken); n > 0 {
		others = append(others, count(n)+" with held deletions")
	}
	if suspended > 0 {
		others = append(others, count(suspended)+" suspended")
	}
	if t.isAhead {
		others = append(others, "an earlier commit was not green")
	}
	aside := ""
	if len(others) > 0 {
		aside = " (" + strings.Join(others, ", ") + ")"
	}

	return t.changes(aside) + t.deletions()
}

// deletions names what was deleted, unless that is the one change, and so is named already.
func (t *tally) deletions() string {
	var deleted v1alpha1.Deleted
	for _, a := range t.changed {
		deleted = deleted.And(a.Deleted)
	}
	if deleted.Count == 0 || deleted.Count == 1 && len(t.changed) == 1 && t.changed[0].Change == deleted.Names+" "+string(apply.Deleted) {
		return ""
	}
	return "; deleted " + deleted.String()
}

func (t *tally) changes(aside string) string {
	var names []string
	for _, a := range t.changed[:min(len(t.changed), maxNamed)] {
		names = append(names, a.Name)
	}
	switch n, live := len(t.changed), forge.LiveHeadline+aside; {
	case n == 0:
		return forge.UnchangedHeadline + aside
	case n == 1 && t.changed[0].Change != "":
		return fmt.Sprintf("%s: %s: %s", live, names[0], t.changed[0].Change)
	case t.isPartial:
		return fmt.Sprintf("%s: %s and others", live, strings.Join(names, ", "))
	case n > maxNamed:
		return fmt.Sprintf("%s: %s and %d more", live, strings.Join(names, ", "), n-maxNamed)
	default:
		return fmt.Sprintf("%s: %s", live, strings.Join(names, ", "))
	}
}

func count(apps int) string {
	if apps == 1 {
		return "1 app"
	}
	return fmt.Sprintf("%d apps", apps)
}
