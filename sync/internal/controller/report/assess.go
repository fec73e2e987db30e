package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/rollout"
)

// maxCause is more than any forge shows, and keeps a thousand apps within what
// an object may hold.
const maxCause = 300

// An assessment is one judging of the newest commit.
type assessment struct {
	verdict *v1alpha1.Verdict
	now     time.Time

	apps      []v1alpha1.App
	suspended int
	// awaited is set if an app has yet to show whether the commit affects it.
	awaited bool
	// stuck are affected, and wait for dependencies that will not come.
	stuck map[string]string
	// idle wait for other apps, and bring nothing themselves.
	idle   sets.Set[string]
	wakeAt time.Time
}

// assess updates the apps and the newest verdict, and returns when they may change
// with no news.
func assess(status *v1alpha1.ReportStatus, sightings []sighting, now time.Time) time.Time {
	before := make(map[string]v1alpha1.App, len(status.Apps))
	for _, a := range status.Apps {
		before[a.Name] = a
	}
	as := &assessment{verdict: &status.Commits[0].Verdict, now: now, stuck: map[string]string{}, idle: sets.New[string]()}
	for _, s := range sightings {
		switch a := before[s.name]; {
		case s.leaving && s.Stage != rollout.Failed && as.verdict.State == v1alpha1.Success:
			// Deleting an app by hand is no news of the commit, unless that fails.
		case !s.suspended:
			as.apps = append(as.apps, as.update(a, s))
		case a.Affected && a.State != v1alpha1.Success:
			// Suspending an app does not make its part of the commit live.
			a.State, a.Cause = v1alpha1.Failure, cmp.Or(a.Cause, "suspended before it was healthy")
			as.apps = append(as.apps, a)
		default:
			as.suspended++
		}
	}
	as.failStuck()
	as.conclude()
	status.Apps = as.apps
	return as.wakeAt
}

// update returns an app's record as it is after a sighting.
func (as *assessment) update(a v1alpha1.App, s sighting) v1alpha1.App {
	decided := as.verdict.State != v1alpha1.Pending
	if a.Generation != s.generation {
		a = v1alpha1.App{Name: s.name, Generation: s.generation, Affected: true, State: v1alpha1.Pending}
	}
	if !s.seen {
		// After a restart, what was decided holds until there is news.
		as.awaited = as.awaited || as.verdict.State != v1alpha1.Success
		return a
	}
	switch {
	case a.Fingerprint != s.Fingerprint && a.Fingerprint != "" && as.verdict.State == v1alpha1.Success:
		// Its variables changed. That is no news of the commit unless the app now fails.
		a.Fingerprint = s.Fingerprint
	case a.Fingerprint != s.Fingerprint,
		// An app that was held up is applied at last.
		!decided && a.State == v1alpha1.Failure && s.Change != "" && s.Change != a.Change:
		a.Fingerprint, a.Affected, a.State, a.Cause, a.Change = s.Fingerprint, true, v1alpha1.Pending, "", ""
	}
	if a.State != v1alpha1.Success && s.Change != "" {
		a.Change = s.Change
	}

	switch {
	case s.AwaitsOthers:
		as.idle.Insert(a.Name)
	case s.Blocked && s.outlook == over:
		// Its dependencies may have changed its variables.
		as.awaited = as.awaited || as.verdict.State != v1alpha1.Success
	case s.Blocked && s.outlook == hopeless && a.State == v1alpha1.Pending:
		as.stuck[a.Name] = s.Cause
	}
	return as.withStage(a, s.Progress)
}

// withStage leaves an unsettled app as it was: a short relapse is no failure, and
// a new attempt no recovery.
func (as *assessment) withStage(a v1alpha1.App, progress rollout.Progress) v1alpha1.App {
	switch progress.Stage {
	case rollout.Unsettled:
	case rollout.Healthy:
		a.State, a.Cause, a.WasHealthy = v1alpha1.Success, "", true
	case rollout.Failed:
		if a.State == v1alpha1.Success && as.now.Before(progress.Patience) {
			as.wakeAt = kube.Earliest(as.wakeAt, progress.Patience)
		} else {
			a.State, a.Cause = v1alpha1.Failure, steadied(a.Cause, progress.Cause)
		}
	}
	return a
}

// steadied keeps the first wording for as long as the same thing is at fault. The
// rest can change by the second, and a forge keeps every post.
func steadied(last, next string) string {
	next = kube.Shorten(strings.Join(strings.Fields(strings.ReplaceAll(next, "\n", "; ")), " "), maxCause)
	if subject, _, _ := strings.Cut(next, ": "); strings.HasPrefix(last, subject+": ") {
		return last
	}
	return next
}

// failStuck waits until nothing else is going on, since that might yet bring a
// missing dependency.
func (as *assessment) failStuck() {
	busy := func(a v1alpha1.App) bool {
		return a.State == v1alpha1.Pending && as.stuck[a.Name] == "" && !as.idle.Has(a.Name)
	}
	if as.awaited || slices.ContainsFunc(as.apps, busy) {
		return
	}
	for i := range as.apps {
		if a := &as.apps[i]; a.State == v1alpha1.Pending && as.stuck[a.Name] != "" {
			a.State, a.Cause = v1alpha1.Failure, steadied("", as.stuck[a.Name])
		}
	}
}

func (as *assessment) conclude() {
	var t tally
	for _, a := range as.apps {
		t.add(a)
	}
	switch open := as.awaited || t.pending > 0; {
	case len(t.failing) > 0 && open && t.explains(as.verdict.Description):
		// The count is brought up to date once, when all apps have spoken.
	case len(t.failing) > 0:
		as.verdict.Set(v1alpha1.Failure, t.failure())
	case t.pending > 0:
		as.verdict.Set(v1alpha1.Pending, pendingDescription)
	case !open:
		as.verdict.Set(v1alpha1.Success, t.success(as.suspended))
	}
}
