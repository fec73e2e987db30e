package faults_test

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	revertSubject = "revert the last commit"
	// maxRewritten keeps a force-push well within the commits that a Report remembers.
	maxRewritten = 4
)

// burst returns one or two commits, and now and then up to five. Some share a push.
func (p *planner) burst() (made []*commit) {
	for n := range pick(p.Rand, []int{1, 1, 1, 1, 2, 2, 3, 5}) {
		next := p.commit(false, nil)
		if n > 0 && next[0].follows == next[0].number-1 && p.IntN(2) == 0 {
			made[len(made)-1].withNext = true
		}
		made = append(made, next...)
	}
	return made
}

// commit leaves no app broken if it is to be sound. It removes what is new since retractTo, if given.
func (p *planner) commit(sound bool, retractTo *tree) []*commit {
	if p.recent.isRewritten() {
		retractTo = nil // That might need a trailer.
	}
	c := p.draft(sound, retractTo)
	for !p.isPredictable(c) || sound && c.broken != "" {
		c = p.draft(sound, retractTo)
	}
	made := []*commit{c}
	if c.allowsPrune && p.recent.removesWithoutTrailer() {
		// A trailer covers the removals of earlier commits only if its own has none.
		c.withNext = true
		made = append(made, &commit{tree: c.next(), follows: c.number, subject: "approve", allowsPrune: true, announced: c.announced})
	}
	for _, c := range made {
		p.record(c)
	}
	return made
}

func (p *planner) record(c *commit) {
	last := p.recent.newest()
	c.rendered, c.appliedUpTo, c.shrunk = c.renders(), p.recent[0].number, sets.New[string]().Union(last.shrunk)
	for i, was := range last.objects {
		if c.objects[i].owner != was.owner {
			c.shrunk.Insert(was.owner)
		}
	}
	p.recent = append(p.recent, c)
	p.branch = append(slices.DeleteFunc(p.branch, func(old *commit) bool { return old.number > c.follows }), c)
}

// draft returns new changes, a revert, or what a force-push puts in place of the last one or two commits.
func (p *planner) draft(sound bool, retractTo *tree) *commit {
	last := p.branch.newest()
	c := &commit{tree: last.next(), follows: last.number, announced: p.IntN(3) > 0}
	isRevert := false
	if lot := p.IntN(10); retractTo == nil && len(p.branch) > 2 {
		switch earlier := p.branch[len(p.branch)-2-p.IntN(2)]; {
		case lot == 0, lot < 4 && last.broken != "" && last.brokenAt == last.number:
			c.tree, isRevert = p.branch[len(p.branch)-2].next(), true
		case last.number-earlier.number > maxRewritten:
		case lot == 4: // Their changes are lost.
			c.tree, c.follows = earlier.next(), earlier.number
		case lot == 5, lot == 6: // They are amended.
			c.follows = earlier.number
		}
	}
	c.number, c.suspended, c.subject = last.number+1, p.suspended, revertSubject
	if !isRevert {
		c.subject = author{c.tree, p.Rand}.write(sound, retractTo)
	}
	c.allowsPrune = slices.ContainsFunc(p.recent, func(base *commit) bool { return mayBeHeld(base.tree, c.tree) })
	return c
}

// write makes the changes of one commit, and returns its subject.
func (a author) write(sound bool, retractTo *tree) string {
	var done []string
	if a.broken != "" && (sound || a.IntN(2) == 0) {
		done = append(done, a.mend())
	}
	if retractTo != nil {
		done = append(done, a.retract(retractTo)...)
	}
	if a.suspended != "" && a.IntN(3) == 0 {
		done = append(done, a.editPaused())
	}
	for range 1 + a.IntN(3) {
		done = append(done, a.change())
	}
	return strings.Join(done, "; ")
}

// isPredictable reports whether a commit comes to the same end, whichever of the recent ones Lockstep sees.
func (p *planner) isPredictable(c *commit) bool {
	last, all := p.recent.newest(), append(slices.Clone(p.recent), c)
	switch isNewlyBroken := c.broken != "" && (last.broken == "" || c.brokenAt != last.brokenAt); {
	case c.broken != "" && c.allowsPrune: // The trailer would approve a slip too.
		return false
	case all.isRewritten() && slices.ContainsFunc(all, func(c *commit) bool { return c.allowsPrune }): // No trailer counts then.
		return false
	case isNewlyBroken && (c.brokenAt < c.number || c.broken == last.broken): // An old slip may no longer fit, and two may render alike.
		return false
	case c.isHeld() && p.recent.hadMoreThan(c.tree, c.failing()): // That would join the hold, and outlast the slip.
		return false
	default:
		return c.isSettledIn(p.recent)
	}
}

// hadMoreThan reports whether an app has had an object that a tree lacks.
func (h history) hadMoreThan(t *tree, name string) bool {
	return slices.ContainsFunc(h, func(c *commit) bool {
		return slices.ContainsFunc(c.ownedBy(name), func(i id) bool { return !t.has(i) })
	})
}

func (h history) isRewritten() bool {
	return slices.ContainsFunc(h, func(c *commit) bool { return c.follows < c.number-1 })
}

func (h history) removesWithoutTrailer() bool {
	for n, c := range h[1:] {
		if !c.allowsPrune && len(h[n].ids(func(i id) bool { return !c.has(i) })) > 0 {
			return true
		}
	}
	return false
}

// mayBeHeld errs towards yes: it counts the removals of all apps together.
func mayBeHeld(from, to *tree) bool {
	removed := from.ids(func(i id) bool { return !to.has(i) })
	keepsNothing := to.names(func(name string) bool {
		had := from.ownedBy(name)
		return len(had) > 0 && (len(to.ownedBy(name)) == 0 || !slices.ContainsFunc(had, to.has))
	})
	return len(keepsNothing) > 0 || len(removed) >= guarded || slices.ContainsFunc(removed, func(i id) bool { return i.kind.isRemote() })
}
