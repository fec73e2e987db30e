package faults_test

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// This file says which verdicts a commit may have, by the rules of docs/reports.md. It knows
// only what was pushed, and nothing of what Lockstep has stored or how it decides.

type verdict string

const (
	missing    verdict = "missing"
	pending    verdict = "pending"
	green      verdict = "green"
	red        verdict = "red"
	superseded verdict = "superseded"
)

// A status is one post on a commit.
type status struct {
	verdict     verdict
	description string
}

// renders returns a text for each app, which is the same in two trees if its objects and spec are.
func (t *tree) renders() map[string]string {
	result, files := map[string]string{}, t.files("any")
	for name, spec := range t.apps {
		result[name] = fmt.Sprintln(spec.dependsOn, spec.wait)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		owner := path.Dir(name)
		if name == ignoreFile {
			owner = t.broken
		}
		result[owner] += name + files[name]
	}
	if t.slipped != nil && t.slipped.dropsApp {
		delete(result, t.broken)
	}
	return result
}

// differences names the apps that are not the same at two commits.
func differences(a, b *commit) sets.Set[string] {
	names := sets.KeySet(a.rendered).Union(sets.KeySet(b.rendered))
	maps.DeleteFunc(names, func(name string, _ sets.Empty) bool { return a.rendered[name] == b.rendered[name] })
	return names
}

// failing names the app that cannot get healthy as the tree has it, if there is one.
func (t *tree) failing() string {
	if t.slipped != nil && t.slipped.dropsApp {
		return t.parent(t.broken)
	}
	return t.broken
}

func (t *tree) isHeld() bool { return t.slipped != nil && t.slipped.outcome == held }

func (t *tree) isUnready() bool { return t.slipped != nil && t.slipped.outcome == unready }

// affected names the apps that a commit changes. The first changes all.
func (h history) affected(c *commit) sets.Set[string] {
	if c.number == 0 {
		return sets.KeySet(c.rendered)
	}
	return differences(h[c.follows], c)
}

// concerned adds the apps that a commit may have to answer for, depending on what Lockstep had seen.
func (h history) concerned(c *commit) sets.Set[string] {
	names := h.affected(c)
	// A force-push also undoes whichever of the dropped commits was applied.
	for n := c.follows + 1; n < c.number; n++ {
		names = names.Union(differences(h[n], c))
	}
	// An object that it deletes may not have left an earlier owner yet.
	for _, i := range h[c.follows].ids(func(i id) bool { return !c.has(i) }) {
		for _, earlier := range h[c.appliedUpTo:c.number] {
			if earlier.has(i) {
				names.Insert(earlier.objects[i].owner)
			}
		}
	}
	// A commit that ends a hold affects that app.
	if last := h[max(c.number-1, 0)]; last.isHeld() && !c.isHeld() {
		names.Insert(last.failing())
	}
	// A change to an app's spec by hand counts for the newest commit.
	if c.resumes {
		names.Insert(paused)
	}
	return names
}

func (h history) isAtFault(c *commit) bool { return c.broken != "" && h.affected(c).Has(c.failing()) }

// isReplaced reports whether a later commit changes one of some apps.
func (h history) isReplaced(c *commit, names sets.Set[string]) bool {
	return slices.ContainsFunc(h[c.number+1:], func(later *commit) bool {
		return differences(c, later).Union(h.affected(later)).HasAny(names.UnsortedList()...)
	})
}

// isDropped reports whether a force-push has taken a commit off the branch.
func (h history) isDropped(c *commit) bool {
	return slices.ContainsFunc(h[c.number+1:], func(later *commit) bool { return later.follows < c.number })
}

// allows says why a status must not be posted on a commit, given the one before it.
func (h history) allows(c *commit, last, next status) error {
	switch {
	case last.verdict == green && next.verdict != green && next.verdict != red && !c.resumes:
		return errors.New("it was green")
	case last.verdict == superseded && next.verdict != superseded && next.verdict != red:
		return errors.New("it was superseded")
	case next.verdict == green:
		return h.allowsGreen(c)
	case next.verdict == red:
		return unless(h.allowsRed(c, next), "it is not at fault")
	case next.verdict == superseded:
		return unless(h.isReplaced(c, h.concerned(c)), "no later commit changes its apps")
	default:
		return nil
	}
}

// allowsGreen wants each affected app to have been at the tip of the branch, and sound, as the commit has it.
func (h history) allowsGreen(c *commit) error {
	if h.isAtFault(c) {
		return fmt.Errorf("%s cannot get healthy with it", c.failing())
	}
	for name := range h.affected(c) {
		if !slices.ContainsFunc(h[c.number:], func(tip *commit) bool { return !tip.withNext && tip.rendered[name] == c.rendered[name] }) {
			return fmt.Errorf("its change to %s was replaced within the push", name)
		}
	}
	return nil
}

// allowsRed is never true of a commit at which all apps are sound, whatever later ones break.
func (h history) allowsRed(c *commit, s status) bool {
	switch {
	case c.broken == "":
		return false
	case h.isAtFault(c):
		return true
	case c.isUnready():
		return false
	default:
		// Its change waits for a dependency that has failed, or an app that cannot be built holds deletions.
		return slices.ContainsFunc(h.concerned(c).UnsortedList(), c.stuck) ||
			len(c.shrunk) > 0 && strings.Contains(strings.ToLower(s.description), "held")
	}
}

// allowsToStay says why a status cannot be a commit's last, if nothing more is pushed.
func (h history) allowsToStay(c *commit, s status) error {
	newest := h.newest()
	mustBeRed := h.isAtFault(c) && !c.isUnready() && !h.isReplaced(c, sets.New(c.failing()))
	switch {
	case s.verdict == missing:
		return unless(h.isDropped(c), "it is on the branch")
	case mustBeRed:
		return unless(s.verdict == red, "it is at fault")
	case s.verdict == red && c == newest:
		return unless(h.allowsRed(c, s), "it is not at fault")
	case s.verdict != pending:
		return nil
	case newest.suspended != "" && h.concerned(c).Has(paused) && strings.Contains(s.description, paused):
		return nil
	default:
		// A broken app holds up those that need it, and the deletions of all others.
		isHeldUp := func(name string) bool {
			return newest.stuck(name) || name == newest.failing() || newest.shrunk.Has(name)
		}
		return unless(newest.broken != "" && slices.ContainsFunc(h.concerned(c).UnsortedList(), isHeldUp), "it has nothing to wait for")
	}
}
