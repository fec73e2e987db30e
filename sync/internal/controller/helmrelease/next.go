package helmrelease

import (
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v4/pkg/release/common"
)

const (
	// firstRetry doubles with each failure, up to lastRetry.
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
	// waitsPerAction is how often an action of another program may use up its timeout: before,
	// during and after the apply.
	waitsPerAction = 3
)

// A move is what a release needs next.
type move int

const (
	rest move = iota
	install
	upgrade
	test
	rollBack
	// undoByUninstall is a remediation, and uninstall makes room for a release of another name.
	undoByUninstall
	uninstall
	// finishUninstall ends one that was interrupted, and keeps the objects for the install that follows.
	finishUninstall
	// unlock marks a pending revision as failed.
	unlock
	awaitOtherProgram
	awaitRetry
	giveUp
	lackRollbackTarget
)

// facts are all that decides the next move.
type facts struct {
	// release has the status with the history and the counts of failures.
	release *helmv2.HelmRelease
	// status is that of the newest revision, and empty if there is none. since is when it began.
	status common.Status
	since  time.Time
	// isOurs is set if Lockstep has made it, and isKnown if the history has it unchanged.
	isOurs, isKnown bool
	// isAsAsked is set if it has the chart, the values and the post-renderers of the spec.
	isAsAsked bool
	// wasDeployed is set if some revision has succeeded, and hasRollbackTarget if the history's
	// last good one is still stored.
	wasDeployed, hasRollbackTarget bool

	isForced         bool
	retriesByDefault bool
	// failedAt is when the last counted failure was.
	failedAt, now time.Time
}

// nextMove also returns when a wait ends.
func nextMove(f facts) (move, time.Time) {
	switch {
	case f.status.IsPending(), f.status == common.StatusUninstalling:
		// Nothing tells whether `helm` is still running, so it gets all the time that it could need.
		if end := f.since.Add(waitsPerAction * f.release.GetTimeout().Duration); !f.isOurs && f.status.IsPending() && f.now.Before(end) {
			return awaitOtherProgram, end
		}
		if f.status.IsPending() {
			return unlock, time.Time{}
		}
		return finishUninstall, time.Time{}
	case f.status == "", f.status == common.StatusUninstalled, f.isForced, !f.isKnown, !f.isAsAsked:
		return f.attempt()
	case f.status != common.StatusDeployed, f.hasFailedTest():
		return f.afterFailure()
	case f.release.GetTest().Enable && !f.release.Status.History.Latest().HasBeenTested():
		return test, time.Time{}
	default:
		return rest, time.Time{}
	}
}

// remediation is that of the last attempt.
func (f facts) remediation() helmv2.Remediation {
	if active := f.release.GetActiveRemediation(); active != nil {
		return active
	}
	return f.release.GetUpgrade().GetRemediation()
}

func (f facts) failures() int64 { return f.remediation().GetFailureCount(f.release) }

func (f facts) ignoresTests() bool {
	return f.remediation().MustIgnoreTestFailures(f.release.GetTest().IgnoreFailures)
}

func (f facts) hasFailedTest() bool {
	return f.release.GetTest().Enable && !f.ignoresTests() && f.release.Status.History.Latest().HasTestInPhase("Failed")
}

// attempt installs or upgrades, unless earlier failures say to wait or to stop. A release that has
// never succeeded is installed again, so that its install hooks run.
func (f facts) attempt() (move, time.Time) {
	var due time.Time
	switch retry := f.release.GetActiveRetry(f.retriesByDefault); {
	case f.isForced, f.failures() == 0:
	case retry != nil:
		due = f.failedAt.Add(retry.GetRetryInterval())
	case f.remediation().RetriesExhausted(f.release):
		return giveUp, time.Time{}
	default:
		due = f.failedAt.Add(min(firstRetry<<min(f.failures()-1, 16), lastRetry))
	}
	switch {
	case f.now.Before(due):
		return awaitRetry, due
	case f.status == "", f.status == common.StatusUninstalled, f.status == common.StatusFailed && !f.wasDeployed && f.release.Status.LastAttemptedReleaseAction != helmv2.ReleaseActionUpgrade:
		return install, time.Time{}
	default:
		return upgrade, time.Time{}
	}
}

// afterFailure is for a newest revision that is in the history, is what the spec asks for, and has failed.
func (f facts) afterFailure() (move, time.Time) {
	remediation := f.remediation()
	switch {
	case f.failures() == 0, f.release.GetActiveRetry(f.retriesByDefault) != nil:
		return f.attempt()
	case f.release.Status.History.Latest().Action == helmv2.ReleaseActionRollback:
		return f.attempt() // Rolling a rollback back would never end.
	case remediation.RetriesExhausted(f.release) && !remediation.MustRemediateLastFailure():
		return giveUp, time.Time{}
	case remediation.GetStrategy() == helmv2.UninstallRemediationStrategy:
		return undoByUninstall, time.Time{}
	case f.release.Status.History.Previous(f.ignoresTests()) == nil:
		return lackRollbackTarget, time.Time{}
	case !f.hasRollbackTarget:
		return f.attempt()
	default:
		return rollBack, time.Time{}
	}
}
