// Package faults_test pushes random commits while it breaks Lockstep and all that
// Lockstep talks to, and checks that nothing is lost, left over or misreported.
//
// By default each kind of fault strikes once. For a long run:
//
//	go test -count=1 -v -timeout=0 ./test/integration/faults -seed=7 -faults=50
package faults_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

var (
	seed       = flag.Uint64("seed", 1, "decides the commits and the faults")
	faultCount = flag.Int("faults", len(faults), "how many faults strike")
	follow     = flag.Bool("follow", false, "logs each commit, fault and status as it comes")
	// After an outage, client-go alone may pause for a minute before it lists again.
	patience = flag.Duration("patience", 2*rig.Timeout, "bounds each wait")
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestTheClusterEqualsGitAfterEveryFault(t *testing.T) {
	began, p := time.Now(), newPlan(*seed, *faultCount)
	s := newScene(t, p.first)
	s.check()

	struck, idle := map[string]int{}, 0
	for n, next := range p.steps {
		start := time.Now()
		s.note("fault %d: %s", n+1, next)
		if next.suspends != "" {
			s.suspend(next.suspends, true)
		}
		if struck[next.fault.name]++; !s.injectFault(next) {
			idle++
		}
		if next.checked {
			s.check()
		}
		if s.history().newest().resumes {
			s.resume()
		}
		t.Logf("fault %d: %s: %.1f s", n+1, next, time.Since(start).Seconds())
	}
	// Something may have been posted after its round.
	s.judged = 0
	require.NoError(t, s.compareVerdicts(s.lastPosted))

	var tally strings.Builder
	for _, f := range faults {
		fmt.Fprintf(&tally, "%4d %s\n", struck[f.name], f.name)
	}
	t.Logf("seed %d: %d faults in %s, %d of them while Lockstep was at work\n%s%s\n%s",
		*seed, len(p.steps), time.Since(began).Round(time.Second), len(p.steps)-idle, &tally, s.history().tally(), s.tallyVerdicts())
}

// injectFault goes through one fault, and reports whether it struck at its moment. If
// Lockstep is done before that comes, it strikes then.
func (s *scene) injectFault(next step) (atWork bool) {
	s.pair(next.paired)
	s.awaitLeader(nil)
	for _, r := range s.replicas {
		r.api.Lag(next.lag)
	}
	in := &injection{scene: s, Rand: rand.New(rand.NewPCG(next.dice, 0))}
	s.trap.set(next.moment, func() int {
		in.victim = s.leader.Load()
		s.note("it strikes replica %d", slices.Index(s.replicas, in.victim.replica))
		next.fault.strike(in)
		return in.answersToLose
	})
	for _, c := range next.before {
		s.push(c)
	}
	s.await("the moment, or the end of the work", func() error {
		if s.trap.struck() {
			return nil
		}
		return s.settled()
	})
	atWork = !s.trap.force()
	for _, c := range next.during {
		s.push(c)
	}
	next.fault.heal(in)
	s.note("it is healed")
	return atWork
}

// check ends a round.
func (s *scene) check() {
	s.settle()
	s.checkIdentities()
	s.checkReleaseIdentity()
	if newest := s.history().newest(); newest.broken == "" && newest.suspended == "" {
		s.judged = newest.number
	}
	if s.t.Failed() {
		s.t.FailNow()
	}
	s.note("all is well")
}

func (h history) tally() string {
	var broken, slipped, moved, removed, remote int
	var reverts, forced, together, stalled, suspended int
	for n, c := range h[1:] {
		before := h[n]
		broken += oneIf(c.broken != "")
		slipped += oneIf(c.slipped != nil && !c.isUnready() && c.brokenAt == c.number)
		stalled += oneIf(c.isUnready() && c.brokenAt == c.number)
		reverts += oneIf(c.subject == revertSubject)
		forced += oneIf(c.follows != n)
		together += oneIf(c.withNext)
		suspended += oneIf((c.suspended != "" || c.resumes) && h.affected(c).Has(paused))
		moved += len(c.ids(func(i id) bool { return before.has(i) && before.objects[i].owner != c.objects[i].owner }))
		removed += len(before.ids(func(i id) bool { return !c.has(i) }))
		remote += len(c.ids(func(i id) bool { return i.kind.isRemote() && !before.has(i) }))
	}
	return fmt.Sprintf("%d commits, %d of them with a broken app, after %d slips; %d objects moved, %d removed, and %d added for Instaclustr\n"+
		"%d reverts, %d force-pushes, %d commits pushed with the next, %d images that never get ready, %d changes to a suspended app",
		len(h), broken, slipped, moved, removed, remote, reverts, forced, together, stalled, suspended)
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
