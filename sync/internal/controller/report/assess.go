package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// maxCause is more than any forge shows, and keeps a thousand apps within what
// an object may hold.
const maxCause = 300

// An assessment is one judging of the newest commit.
type assessment struct {
	verdict *v1alpha1.Verdict
	now     time.Time
	// before are the apps' records as the last assessment left them, by name.
	before map[string]v1alpha1.App
	// culprits has what each failing app's cause speaks of. After a restart it is empty.
	culprits map[string]string

	apps      []v1alpha1.App
	suspended int
	// awaited is set if an app has yet to show whether the commit affects it.
	awaited bool
	// stranded are affected, and wait for dependencies that will not come.
	stranded map[string]observation
	// idle wait for other apps, and bring nothing themselves.
	idle sets.Set[string]
	// secondary fail only through another app, or for want of an approval.
	secondary sets.Set[string]
	wakeAt    time.Time
}

// assess updates the apps, their culprits and the newest verdict, and returns when they may
// change with no news.
func assess(status *v1alpha1.ReportStatus, observations []observation, culprits map[string]string, now time.Time) time.Time {
	as := &assessment{
		verdict: &status.Commits[0].Verdict, now: now, before: make(map[string]v1alpha1.App, len(status.Apps)), culprits: culprits,
		stranded: map[string]observation{}, idle: sets.New[string](), secondary: sets.New[string](),
	}
	for _, a := range status.Apps {
		as.before[a.Name] = a
	}
	maps.DeleteFunc(culprits, func(name, _ string) bool { return as.before[name].State != v1alpha1.Failure })
	for _, o := range observations {
		if o.Phase == app.Held || o.Wait == app.ForDependencies {
			as.secondary.Insert(o.name)
		}
		switch a := as.before[o.name]; {
		case o.deleted && !o.IsFailure() && as.verdict.State == v1alpha1.Success:
			// Deleting an app by hand is no news of the commit, unless that fails.
		case o.Phase != app.Suspended:
			as.apps = append(as.apps, as.update(a, o))
		case a.Affected && a.State != v1alpha1.Success:
			// Suspending an app does not make its part of the commit live.
			a.State, a.Cause = v1alpha1.Failure, cmp.Or(a.Cause, "suspended before it was healthy")
			as.apps = append(as.apps, a)
		default:
			as.suspended++
		}
	}
	as.failStranded()
	as.conclude()
	status.Apps = as.apps
	return as.wakeAt
}

// update returns an app's record as it is after an observation. The commit affects the app
// if its fingerprint differs from the one on record.
func (as *assessment) update(a v1alpha1.App, o observation) v1alpha1.App {
	isGreen, decided := as.verdict.State == v1alpha1.Success, as.verdict.State != v1alpha1.Pending
	if a.Generation != o.generation {
		a = v1alpha1.App{Name: o.name, Generation: o.generation, Affected: true, State: v1alpha1.Pending}
	}
	if !o.seen {
		// After a restart, what was decided holds until there is news.
		as.awaited = as.awaited || !isGreen
		return a
	}
	switch {
	case a.Fingerprint != o.Fingerprint && a.Fingerprint != "" && isGreen:
		// Its variables changed. That is no news of the commit unless the app now fails.
		a.Fingerprint = o.Fingerprint
	case a.Fingerprint != o.Fingerprint,
		// An app that was held up is applied at last.
		!decided && a.State == v1alpha1.Failure && o.Change != "" && o.Change != a.Change:
		a.Fingerprint, a.Affected, a.State, a.Cause, a.Change = o.Fingerprint, true, v1alpha1.Pending, "", ""
		a.Deleted = v1alpha1.Deleted{}
	}
	if a.State != v1alpha1.Success {
		a.Deleted = cmp.Or(o.Deleted, a.Deleted)
	}
	if a.State != v1alpha1.Success && o.Change != "" {
		a.Change = o.Change
	}

	switch {
	case o.Wait == app.ForOtherApps:
		as.idle.Insert(a.Name)
	case o.blocked && o.outlook == ended:
		// Its dependencies may have changed its variables.
		as.awaited = as.awaited || !isGreen
	case o.blocked && o.outlook == hopeless && a.State == v1alpha1.Pending && o.Wait == app.ForDependencies:
		as.stranded[a.Name] = o
	}

	// An app that is progressing stays as it was: a short relapse is no failure, and a new
	// attempt no recovery.
	switch as.wakeAt = kube.Earliest(as.wakeAt, o.ChangesAt); {
	case o.Phase == app.Healthy:
		a.State, a.Cause, a.WasHealthy = v1alpha1.Success, "", true
	case o.IsFailure() && a.State == v1alpha1.Success && as.now.Before(o.RetriedUntil):
		as.wakeAt = kube.Earliest(as.wakeAt, o.RetriedUntil)
	case o.IsFailure():
		a = as.failed(a, o)
	}
	return a
}

// failed keeps the first wording for as long as the same thing is at fault. The rest of a
// message can change by the second, and a forge keeps every post.
func (as *assessment) failed(a v1alpha1.App, o observation) v1alpha1.App {
	if last, known := as.culprits[a.Name]; a.State != v1alpha1.Failure || known && last != o.Culprit {
		a.Cause = kube.Shorten(strings.Join(strings.Fields(strings.ReplaceAll(o.Message, "\n", "; ")), " "), maxCause)
	}
	a.State, as.culprits[a.Name] = v1alpha1.Failure, o.Culprit
	return a
}

// failStranded waits until nothing else is going on, since that might yet bring a
// missing dependency.
func (as *assessment) failStranded() {
	busy := func(a v1alpha1.App) bool {
		_, isStranded := as.stranded[a.Name]
		return a.State == v1alpha1.Pending && !isStranded && !as.idle.Has(a.Name)
	}
	if as.awaited || slices.ContainsFunc(as.apps, busy) {
		return
	}
	for i, a := range as.apps {
		if o, isStranded := as.stranded[a.Name]; isStranded {
			as.apps[i] = as.failed(a, o)
		}
	}
}

// conclude makes the commit red if an app is at fault, and green once all have
// had their turn and none is pending.
func (as *assessment) conclude() {
	var t tally
	for _, a := range as.apps {
		t.add(a)
	}
	switch isOpen := as.awaited || t.pending > 0; {
	case len(t.failing) > 0 && isOpen && as.verdict.State == v1alpha1.Failure && as.failsAsBefore(t):
		// The count is brought up to date once, when all apps have had their turn.
	case len(t.failing) > 0:
		as.verdict.Set(v1alpha1.Failure, t.failure(as.secondary))
	case t.pending > 0:
		as.verdict.Set(v1alpha1.Pending, pendingDescription)
	case !isOpen:
		as.verdict.Set(v1alpha1.Success, t.success(as.suspended))
	}
}

// isAtFault is true of a failing app that the commit affects, or that has been healthy at the
// commit. Any other was broken before.
func isAtFault(a v1alpha1.App) bool {
	return a.State == v1alpha1.Failure && (a.Affected || a.WasHealthy)
}

// failsAsBefore reports whether each app that the verdict may name still fails in that way.
func (as *assessment) failsAsBefore(t tally) bool {
	for _, was := range as.before {
		if isAtFault(was) && !slices.ContainsFunc(t.failing, func(is v1alpha1.App) bool { return is.Name == was.Name && is.Cause == was.Cause }) {
			return false
		}
	}
	return true
}
