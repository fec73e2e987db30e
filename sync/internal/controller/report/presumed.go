package report

import (
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// An app's fingerprint moves for more than commits: for a prune or a hold, a change by hand, a new
// chart. The current commit waits for all of that, and is presumed to be its cause. But only its own
// change can be superseded, so Git is asked what it changed before the next commit takes its place.

// hasPresumed reports whether the current commit waits for an app that it may not have changed.
func hasPresumed(status *v1alpha1.ReportStatus) bool {
	return slices.ContainsFunc(status.Apps, func(a v1alpha1.App) bool { return a.Affected && a.Presumed && a.State == v1alpha1.Pending })
}

// confirmPresumed takes all that the current commit waits for as its own change. That is for when there
// is nothing to compare it with, since to be superseded wrongly does less harm than to be green wrongly.
func confirmPresumed(status *v1alpha1.ReportStatus) {
	for i := range status.Apps {
		if a := &status.Apps[i]; a.Affected {
			a.Presumed = false
		}
	}
}
