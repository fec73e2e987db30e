package gate

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// MaxWaiting is how many of the newest commits are held to the rules.
const MaxWaiting = 100

// What a commit can wait for, besides a check.
const (
	forResumption = "the Gate to be resumed"
	forSource     = "the source to be resumed"
	forRepair     = "the Gate's windows to be mended"
	forPromotion  = "`lockstep promote`"
	forForge      = "the forge, which cannot be asked"
	forSoak       = "the soak to end"
	forWindow     = "an open window"
)

// A Queue is the commits that a branch has after the admitted one.
type Queue struct {
	// Commits are newest first.
	Commits []string
	// IsWhole is false if more may have come before them, as after a force-push.
	IsWhole bool
	// Waiting is what the last choice said of them.
	Waiting []v1alpha1.WaitingCommit
	// Checks returns a commit's required checks by name. One that it lacks is zero.
	Checks func(commit string) (map[string]forge.Status, error)
	// IsSourceSuspended keeps a commit from being admitted at one time and going out at another.
	IsSourceSuspended bool
}

// A Choice is what the rules make of a queue.
type Choice struct {
	// Admitted is empty if no commit passes. Waiting are those after it.
	Admitted string
	Waiting  []v1alpha1.WaitingCommit
	// Asked counts the commits whose checks were read, and Err is why those of one could not be.
	Asked int
	Err   error
}

// Next is when a soak ends or a window opens, or zero.
func (c Choice) Next() (next time.Time) {
	for _, w := range c.Waiting {
		next = kube.Earliest(next, w.Until.Time)
	}
	return next
}

type chooser struct {
	Queue
	Choice

	spec v1alpha1.GateSpec
	now  time.Time
	// standstill is what every commit waits for, if anything. opening is when the windows next let one through.
	standstill string
	opening    time.Time
	checks     map[string]map[string]forge.Status
}

// Choose admits the newest commit that passes all rules.
func Choose(spec v1alpha1.GateSpec, q Queue, now time.Time) Choice {
	c := chooser{Queue: q, spec: spec, now: now, checks: map[string]map[string]forge.Status{}}
	switch windows, err := ParseWindows(spec.Windows); {
	case spec.Suspend:
		c.standstill = forResumption
	case spec.Manual:
		c.standstill = forPromotion
	case err != nil:
		c.standstill = forRepair
	case q.IsSourceSuspended:
		c.standstill = forSource
	case len(q.Commits) > 0:
		c.opening = windows.NextOpening(now)
	}
	for i, commit := range q.Commits[:min(len(q.Commits), MaxWaiting)] {
		w := c.judge(commit, q.Commits[i+1:])
		if w.For == "" {
			c.Admitted = commit
			break
		}
		c.Choice.Waiting = append(c.Choice.Waiting, w)
	}
	return c.Choice
}

// judge names the first rule that a commit fails, or none.
func (c *chooser) judge(commit string, earlier []string) v1alpha1.WaitingCommit {
	last := v1alpha1.WaitingCommit{Since: metav1.NewTime(c.now)}
	if i := slices.IndexFunc(c.Queue.Waiting, func(w v1alpha1.WaitingCommit) bool { return w.Commit == commit }); i >= 0 {
		last = c.Queue.Waiting[i]
	}
	w := v1alpha1.WaitingCommit{Commit: commit, Since: last.Since, For: c.standstill}
	if w.For == "" {
		w.For = c.unmetCheck(commit, earlier)
	}
	if c.Err != nil {
		// The statuses' IDs will tell whether they have changed meanwhile.
		w.For, w.GreenSince, w.Checks = forForge, last.GreenSince, last.Checks
	}
	if w.For != "" {
		return w
	}

	if c.spec.Soak.Duration > 0 {
		if w.GreenSince, w.Checks = last.GreenSince, c.identify(commit); w.Checks != last.Checks {
			w.GreenSince = metav1.NewMicroTime(c.now)
		}
		if end := w.GreenSince.Add(c.spec.Soak.Duration); c.now.Before(end) {
			w.For, w.Until = forSoak, metav1.NewTime(end)
			return w
		}
	}
	if !c.opening.Equal(c.now) {
		w.For, w.Until = forWindow, metav1.NewTime(c.opening)
	}
	return w
}

// unmetCheck is empty if all are green.
//
// A Report judges a commit by its own change, so one can be green on top of another that is not. It
// says so then. Admitting it would bring that other commit too.
func (c *chooser) unmetCheck(commit string, earlier []string) string {
	for _, name := range c.spec.RequiredChecks {
		check := c.checksOf(commit)[name]
		if check.State != forge.Success {
			return name + ", which " + describeState(check.State)
		} else if !forge.HasReservation(check.Description) {
			continue
		}
		for _, other := range earlier {
			if state := c.checksOf(other)[name].State; state != forge.Success {
				return fmt.Sprintf("%s on the earlier %s, where it %s", name, forge.ShortCommit(other), describeState(state))
			}
		}
		if !c.IsWhole {
			return name + " to be green for the whole cluster"
		}
	}
	return ""
}

func describeState(state forge.State) string {
	return map[forge.State]string{"": "is not posted yet", forge.Pending: "is pending", forge.Failure: "has failed", forge.Superseded: "is superseded"}[state]
}

// checksOf asks once for each commit, and for none after an error.
func (c *chooser) checksOf(commit string) map[string]forge.Status {
	if _, isKnown := c.checks[commit]; !isKnown && c.Err == nil {
		c.checks[commit], c.Err = c.Checks(commit)
		c.Asked++
	}
	return c.checks[commit]
}

// identify changes when a check is posted again, so that one which was red between two looks starts the soak over.
func (c *chooser) identify(commit string) string {
	hash := sha256.New()
	for _, name := range c.spec.RequiredChecks {
		fmt.Fprintln(hash, name, c.checksOf(commit)[name].ID)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}
