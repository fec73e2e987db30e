package faults_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"
)

// maxBefore bounds the commits that are pushed to bring about a certain event.
const maxBefore = 5

// A plan is all that a seed decides. How it interleaves with Lockstep's work is up to the machine.
type plan struct {
	first *commit
	steps []step
}

// A step is one fault, with the commits around it.
type step struct {
	fault fault
	// paired runs two replicas that elect a leader.
	paired bool
	// The fault strikes at this moment of the work on before. Then during is pushed, and it is healed.
	moment         moment
	before, during []*commit
	// lag delays Lockstep's watches meanwhile, so that its caches are behind.
	lag time.Duration
	// dice settles the fault's details.
	dice uint64
	// checked ends a round. Otherwise the next fault meets a Lockstep that is still recovering.
	checked bool
	// suspends, if set, names the app that is suspended first: the paused one, or its tenant.
	suspends string
}

type commit struct {
	*tree

	subject string
	// allowsPrune gives it the trailer.
	allowsPrune bool
	// announced has Lockstep poll at once, as a webhook would.
	announced bool
	// follows is the number of its parent. If that is not the commit before, it is force-pushed.
	follows int
	// withNext leaves it to be pushed with the next commit.
	withNext bool
	// resumes has the paused app resumed once the commit is settled.
	resumes bool

	// rendered caches the tree's renders.
	rendered map[string]string
	// appliedUpTo is the last commit that is known to be wholly applied when this is pushed, and shrunk
	// names the apps that have lost an object since.
	appliedUpTo int
	shrunk      sets.Set[string]
}

func (c *commit) message() string {
	if c.allowsPrune {
		return c.subject + "\n\nLockstep-Prune: allow"
	}
	return c.subject
}

func (s step) String() string {
	return fmt.Sprintf("%s at %s (paired: %t, lag: %s)", s.fault.name, s.moment, s.paired, s.lag)
}

type planner struct {
	*rand.Rand

	// recent starts at the last commit that is known to be wholly applied. Lockstep
	// may go from any of them straight to the next.
	recent history
	// branch has the commits that no force-push has dropped.
	branch history
	// suspended names the app that is so now, if any.
	suspended string
}

// newPlan puts the faults in rounds of one of each kind. Every other round is paired
// throughout. In every third, the first among them, a fault strikes where it is worst.
func newPlan(seed uint64, count int) plan {
	p := &planner{Rand: rand.New(rand.NewPCG(seed, 0))}
	first := author{&tree{objects: map[id]object{}, apps: map[string]app{root: {}}}, p.Rand}
	for _, k := range []kind{configMap, deployment, mirror, peering} {
		first.put(id{k, "object-0"}, root)
	}
	first.put(pausedObject, paused)
	for range 4 {
		first.addApp()
	}
	for n, name := range first.names(isChild)[:2] {
		first.put(id{peering, fmt.Sprint("object-", n+1)}, name)
	}
	first.put(id{deployment, "object-1"}, first.names(isChild)[3])
	p.recent = history{{tree: first.tree, subject: "begin", rendered: first.renders()}}
	p.branch = slices.Clone(p.recent)

	result := plan{first: p.recent[0]}
	var round []fault
	for n := range count {
		if n%len(faults) == 0 {
			round = p.orderFaults()
		}
		f := round[n%len(faults)]
		if n/len(faults)%3 > 0 {
			f.worst = ""
		}
		result.steps = append(result.steps, p.step(f, f.needsPair || n/len(faults)%2 == 1, n == count-1))
	}
	return result
}

// orderFaults puts the faults that need a pair last, so that one process lives through several others.
func (p *planner) orderFaults() []fault {
	round := slices.Clone(faults)
	p.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(round), func(f fault) bool { return f.needsPair }),
		slices.DeleteFunc(round, func(f fault) bool { return !f.needsPair }))
}

func (p *planner) step(f fault, paired, last bool) step {
	s := step{fault: f, paired: paired, dice: p.Uint64(), checked: last || p.IntN(4) > 0}
	s.lag = pick(p.Rand, []time.Duration{0, 0, 100 * time.Millisecond, 500 * time.Millisecond})
	from := p.recent.newest().tree
	if p.suspended == "" && p.IntN(5) == 0 {
		p.suspended = []string{paused, tenant}[s.dice%2]
		s.suspends = p.suspended
	}
	s.before = p.burst()
	for f.worst != "" && len(s.before) < maxBefore && expected(from, p.recent.newest().tree)[f.worst] == 0 {
		s.before = append(s.before, p.commit(false, nil)...)
	}
	s.moment = p.moment(expected(from, p.recent.newest().tree), f.worst)
	switch {
	case s.moment.event == created || s.moment.event == remoteMade:
		// If the fault has made Lockstep forget what it created, only this leaves an orphan.
		s.during = append(s.during, p.commit(last, from)...)
	case f.needsCommit || last || p.IntN(2) == 0:
		s.during = append(s.during, p.commit(last, nil)...)
	}
	if newest := p.recent.newest(); s.checked && newest.broken == "" {
		p.recent = history{{tree: newest.tree, follows: newest.number - 1}}
		if p.suspended != "" && (last || p.IntN(2) == 0) {
			newest.resumes, p.suspended = true, ""
		}
	}
	return s
}

// expected counts the events that the way from one tree to the other is likely to have.
func expected(from, to *tree) map[event]int {
	return map[event]int{
		anyWrite:   len(to.apps) + 3,
		appStatus:  len(to.apps),
		statusPost: 2,
		applied:    len(to.ids(func(i id) bool { return from.objects[i] != to.objects[i] })),
		created:    len(to.ids(func(i id) bool { return !from.has(i) })),
		deleted:    len(from.ids(func(i id) bool { return !to.has(i) })),
		remoteMade: len(to.ids(func(i id) bool { return i.kind.isRemote() && !from.has(i) })),
	}
}

func (p *planner) moment(counts map[event]int, preferred event) moment {
	if counts[preferred] > 0 {
		return moment{preferred, 1 + p.IntN(counts[preferred])}
	}
	lots := []event{anyWrite, appStatus, statusPost, applied, created, created, deleted, deleted, remoteMade, remoteMade}
	e := pick(p.Rand, slices.DeleteFunc(lots, func(e event) bool { return counts[e] == 0 }))
	return moment{e, 1 + p.IntN(counts[e])}
}

func TestASeedAlwaysGivesTheSamePlan(t *testing.T) {
	describe := func(seed uint64) (text []string) {
		for _, s := range newPlan(seed, 50).steps {
			text = append(text, fmt.Sprint(s, s.dice, s.checked))
			for _, c := range slices.Concat(s.before, s.during) {
				text = append(text, fmt.Sprint(c.message(), c.announced, c.follows, c.withNext, c.files("shop")))
			}
		}
		return text
	}
	first := describe(1)
	assert.Equal(t, first, describe(1))
	assert.NotEqual(t, first, describe(2))
}
