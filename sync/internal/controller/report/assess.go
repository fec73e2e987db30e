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
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// maxCause is more than any forge shows, and keeps a thousand apps within what
// an object may hold.
const maxCause = 300

// An assessment is one judging of the apps, and of the commits that changed them. Each app's
// change belongs to one commit: the current one if the app is Affected, or else the one that
// AwaitedBy names.
type assessment struct {
	status  *v1alpha1.ReportStatus
	current *v1alpha1.CommitVerdict
	now     time.Time
	// before are the apps' records as the last assessment left them, and observed what is known now, by name.
	before   map[string]v1alpha1.App
	observed map[string]*observation
	// culprits has what each failing app's cause speaks of. After a restart it is empty.
	culprits map[string]string

	apps []v1alpha1.App
	// paused says of each app that takes no commits why it does not.
	paused map[string]string
	// awaited is set if an app has yet to show whether the commit affects it.
	awaited bool
	// stranded are affected, and wait for dependencies that will not come.
	stranded sets.Set[string]
	// idle wait for other apps or for a person, and bring nothing themselves.
	idle sets.Set[string]
	// secondary fail only through another app, or for want of an approval. held are the latter.
	secondary, held sets.Set[string]
	// inputs are those that a commit may yet delete or, if true, write.
	inputs map[input]bool
	// wakeAt is when a verdict may change with no news.
	wakeAt time.Time
}

// assess updates the apps, their culprits and the verdicts.
func assess(status *v1alpha1.ReportStatus, observations []observation, culprits map[string]string, now time.Time) *assessment {
	as := &assessment{
		status: status, current: status.Current(), now: now, culprits: culprits, apps: make([]v1alpha1.App, 0, len(observations)),
		before: make(map[string]v1alpha1.App, len(status.Apps)), observed: make(map[string]*observation, len(observations)),
		paused: map[string]string{}, stranded: sets.New[string](), idle: sets.New[string](), secondary: sets.New[string](), held: sets.New[string](),
		inputs: map[input]bool{},
	}
	for _, a := range status.Apps {
		as.before[a.Name] = a
	}
	maps.DeleteFunc(culprits, func(name, _ string) bool { return as.before[name].State != v1alpha1.Failure })
	as.trustUntouched(observations)
	as.noteInputs(observations)
	for i, o := range observations {
		as.observed[o.name] = &observations[i]
	}
	for i := range observations {
		as.observe(&observations[i])
	}
	as.passOnReleased()
	as.keepUnborn()
	as.failStranded()
	as.conclude()
	as.concludeEarlier()
	status.Apps = slices.DeleteFunc(as.apps, func(a v1alpha1.App) bool { return as.observed[a.Name] == nil && isAtRest(a) })
	return as
}

func (as *assessment) observe(o *observation) {
	if o.Phase == app.Held || o.Wait == app.ForDependencies {
		as.secondary.Insert(o.name)
	}
	if o.HeldSet != "" {
		as.held.Insert(o.name)
	}
	a := as.before[o.name]
	switch a.MustStay = a.MustStay && o.parent == ""; {
	case o.deleted && a.MustStay:
		as.keepDeleted(a)
	case o.deleted && !o.IsFailure() && as.current.State == v1alpha1.Success && a.AwaitedBy == "" && as.recordAbove(o).AwaitedBy == "":
		// No commit waits for it or for its parent, so a person has deleted it. That is no news unless it fails.
	case o.pause == "":
		as.apps = append(as.apps, as.update(a, o))
	default:
		as.keepPaused(a, o)
	}
}

// keepPaused keeps a record, since suspending an app neither makes its change live nor takes that back.
// What it renders when it is resumed is that change.
func (as *assessment) keepPaused(a v1alpha1.App, o *observation) {
	if o.deleted && !isOwed(a) {
		a = as.respecified(a, o) // It was suspended before its deletion was seen.
	}
	if as.paused[o.name] = o.pause; isOwed(a) || isSettled(a) {
		a.Fingerprint = ""
		as.apps = append(as.apps, a)
		as.idle.Insert(a.Name)
	}
}

// isOwed is true of an app whose change some commit is judged by.
func isOwed(a v1alpha1.App) bool { return a.Affected || a.AwaitedBy != "" }

// sharers are the later commits that wait for the change of the one that AwaitedBy names.
func sharers(a v1alpha1.App) []string { return slices.Compact([]string{a.ResumedBy, a.ReleasedBy}) }

// ofCurrent gives an app's change to the current commit alone.
func ofCurrent(a v1alpha1.App) v1alpha1.App {
	a.Affected, a.AwaitedBy, a.ResumedBy, a.ReleasedBy, a.HeldSet = true, "", "", "", ""
	return a
}

// isSettled is true of an app that is healthy, or that is broken and no commit's fault.
func isSettled(a v1alpha1.App) bool {
	return a.State == v1alpha1.Success || a.State == v1alpha1.Failure && !isOwed(a) && !a.WasHealthy
}

// update returns an app's record as it is after an observation.
func (as *assessment) update(a v1alpha1.App, o *observation) v1alpha1.App {
	isGreen := as.current.State == v1alpha1.Success
	if wasPaused(a) && as.current.State != v1alpha1.Failure && as.before[o.parent].AwaitedBy == "" {
		// A person has resumed it. A commit that changed or resumed it would have made its record pending.
		if a.Generation = o.generation; o.seen {
			a.Fingerprint = o.Fingerprint
		}
	} else if a.Generation != o.generation {
		a = as.respecified(a, o)
	}
	if a.IsDeleted = o.deleted; !o.seen {
		// After a restart, what was decided holds until there is news.
		as.awaited = as.awaited || !isGreen && !as.isLeftToEarlier(o)
		return a
	}
	if a = withHold(as.rendered(a, o), o); a.State != v1alpha1.Success {
		a.Deleted, a.Change = cmp.Or(o.Deleted, a.Deleted), cmp.Or(o.Change, a.Change)
	}

	switch {
	case o.Wait == app.ForOtherApps, o.Wait == app.ForResume:
		as.idle.Insert(a.Name)
	case o.blocked && o.outlook == ended:
		// Its dependencies may have changed its variables.
		as.awaited = as.awaited || !isGreen
	case o.blocked && o.outlook == hopeless && a.State == v1alpha1.Pending && o.Wait == app.ForDependencies:
		as.stranded.Insert(a.Name)
	}

	// An app that is progressing stays as it was: a short relapse is no failure, and a new
	// attempt no recovery.
	switch as.wakeAt = kube.Earliest(as.wakeAt, o.ChangesAt); {
	case (o.Phase == app.Healthy || o.IsFailure()) && as.awaitsInput(a, o):
		as.idle.Insert(a.Name)
	case o.Phase == app.Healthy:
		a.State, a.Cause, a.WasHealthy, a.MustStay, a.HeldSet, a.WasHeld = v1alpha1.Success, "", true, false, "", false
	case o.isHeldByOther && a.AwaitedBy != "":
		// The commit that has broken the other app is at fault. This one waits.
		as.idle.Insert(a.Name)
	case as.failsForWantOfParent(o):
		as.idle.Insert(a.Name)
	case o.IsFailure() && a.State == v1alpha1.Success && as.now.Before(o.RetriedUntil):
		as.wakeAt = kube.Earliest(as.wakeAt, o.RetriedUntil)
	case o.IsFailure():
		a = as.failed(a, o)
	}
	return a
}

// respecified returns the record of an app that is new, or whose spec is. That is the doing of
// the commit which changed its parent, or else counts for the current one.
func (as *assessment) respecified(a v1alpha1.App, o *observation) v1alpha1.App {
	parent := as.recordAbove(o)
	next := v1alpha1.App{Name: o.name, Generation: o.generation, State: v1alpha1.Pending, AwaitedBy: parent.AwaitedBy}
	switch {
	case isAwaited(a), a.Fingerprint == "" && isOwed(a), a.Affected && a.State != v1alpha1.Success:
		// The commit that last changed it keeps waiting. If a later one had changed it too, [affect] would
		// have given the record to that one.
		next.AwaitedBy = a.AwaitedBy
	case a.AwaitedBy != next.AwaitedBy:
		supersede(as.status, a)
	}
	next.Affected, next.MustStay = next.AwaitedBy == "", a.MustStay && a.AwaitedBy == next.AwaitedBy
	if next.AwaitedBy == parent.AwaitedBy {
		next.ResumedBy, next.ReleasedBy = parent.ResumedBy, parent.ReleasedBy
	}
	if isOwed(a) && a.AwaitedBy == next.AwaitedBy {
		next.Presumed, next.ResumedBy = a.Presumed, cmp.Or(a.ResumedBy, next.ResumedBy)
	} else {
		next.Presumed = next.Affected || parent.Presumed
	}
	return next
}

// rendered starts a record afresh if the app's fingerprint differs from the one in it.
func (as *assessment) rendered(a v1alpha1.App, o *observation) v1alpha1.App {
	isAppliedAtLast := as.current.State == v1alpha1.Pending && a.State == v1alpha1.Failure && o.Change != "" && o.Change != a.Change
	switch {
	case (a.Fingerprint == o.Fingerprint || isHeldAsBefore(a, o)) && !isAppliedAtLast:
		return a
	case a.AwaitedBy != "" && (a.State == v1alpha1.Pending || a.Fingerprint == ""):
		// It has caught up with the earlier commit. The later ones were traced, and none affects it.
	case isReleased(a, o) && a.AwaitedBy != "":
		if !as.isReleasedByHand(a, o) {
			a.ReleasedBy = as.current.Commit
		}
	case a.Fingerprint != "" && as.current.State == v1alpha1.Success, isReleased(a, o) && as.isReleasedByHand(a, o):
		// Its variables or its hold changed. That is no news of the commit unless the app now fails.
		a.Fingerprint = o.Fingerprint
		return a
	default:
		supersede(as.status, a)
		a.Presumed, a.MustStay = a.Presumed || !a.Affected, o.parent == "" && !o.deleted && (a.MustStay || a.Fingerprint != "")
		a = ofCurrent(a)
	}
	a.Fingerprint, a.State, a.Cause, a.Change, a.Deleted = o.Fingerprint, v1alpha1.Pending, "", "", v1alpha1.Deleted{}
	return a
}

// failed keeps the first wording for as long as the same thing is at fault. The rest of a
// message can change by the second, and a forge keeps every post.
func (as *assessment) failed(a v1alpha1.App, o *observation) v1alpha1.App {
	if last, known := as.culprits[a.Name]; a.State != v1alpha1.Failure || known && last != o.Culprit {
		a.Cause = oneLine(o.Message)
	}
	a.State, as.culprits[a.Name] = v1alpha1.Failure, o.Culprit
	return a
}

func oneLine(message string) string {
	return kube.Shorten(strings.Join(strings.Fields(strings.ReplaceAll(message, "\n", "; ")), " "), maxCause)
}

// failStranded waits until nothing else is going on, since that might yet bring a
// missing dependency. An earlier commit is not blamed while another has broken an app.
func (as *assessment) failStranded() {
	busy := func(a v1alpha1.App) bool {
		return a.State == v1alpha1.Pending && !as.stranded.Has(a.Name) && !as.idle.Has(a.Name)
	}
	if len(as.stranded) == 0 || as.awaited || slices.ContainsFunc(as.apps, busy) {
		return
	}
	for i, a := range as.apps {
		isOthersFault := func(other v1alpha1.App) bool {
			// The other may be failing, and not be blamed yet.
			o := as.observed[other.Name]
			fails := other.State == v1alpha1.Failure || o != nil && o.seen && o.IsFailure()
			return a.AwaitedBy != "" && fails && isOwed(other) && other.AwaitedBy != a.AwaitedBy
		}
		if as.stranded.Has(a.Name) && !slices.ContainsFunc(as.apps, isOthersFault) {
			as.apps[i] = as.failed(a, as.observed[a.Name])
		}
	}
}

// conclude makes the current commit red if an app is at fault, and green once all have
// had their turn and none of its own is pending.
func (as *assessment) conclude() {
	var t tally
	var concerned []v1alpha1.App
	for _, a := range as.apps {
		a = as.forCurrent(a)
		if t.add(a); a.Affected || isAtFault(a) {
			concerned = append(concerned, a)
		}
	}
	as.recordOutcomes(as.current, concerned)
	switch isOpen := as.awaited || len(t.pending) > 0; {
	case len(t.failing) > 0 && isOpen && as.current.State == v1alpha1.Failure && as.failsAsBefore(t):
		// The count is brought up to date once, when all apps have had their turn.
	case len(t.failing) > 0:
		as.current.Set(v1alpha1.Failure, t.failure(as.secondary))
	case len(t.pending) > 0:
		setPending(as.current, as.waiting(t.pending))
	case !isOpen:
		as.succeed(t)
	}
}

// forCurrent returns an app's record as the current commit sees it, where that commit shares the app
// with an earlier one.
func (as *assessment) forCurrent(a v1alpha1.App) v1alpha1.App {
	if slices.Contains(sharers(a), as.current.Commit) {
		a = ofCurrent(a)
	}
	// Its own change was healthy. Since then, a parent has applied a spec from an earlier commit.
	isDone := func(o v1alpha1.Outcome) bool { return o.App == a.Name && o.State == v1alpha1.Success }
	if i := slices.IndexFunc(as.current.Outcomes, isDone); i >= 0 && !a.Affected && a.State != v1alpha1.Failure {
		return recordOf(as.current.Outcomes[i])
	}
	return a
}

// succeed makes the current commit green. It is not posted again only to say that the earlier ones
// have caught up, or that an app has been suspended since: each post restarts another cluster's soak.
func (as *assessment) succeed(t tally) {
	v, suspended := as.current, len(as.paused)
	if v.State == v1alpha1.Success && !forge.HasReservation(v.Description) {
		suspended = 0
	}
	v.BrokenApps = len(t.broken)
	v.Ahead = slices.ContainsFunc(as.apps, func(a v1alpha1.App) bool {
		return a.AwaitedBy != "" && a.State == v1alpha1.Pending && as.paused[a.Name] == ""
	})
	for _, a := range as.apps {
		// Such an app may stay so for good. It must not keep every commit from being one to roll back to.
		if o := as.observed[a.Name]; o != nil && o.IsAhead && a.State == v1alpha1.Success {
			v.BrokenApps++
		}
	}
	if t.isAhead = true; !v.Ahead && v.BrokenApps == len(t.broken) && v.Description != t.success(as.held, suspended) {
		t.isAhead = false
	}
	v.Set(v1alpha1.Success, t.success(as.held, suspended))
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
