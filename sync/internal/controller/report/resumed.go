package report

import (
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// A commit that takes `suspend` off an app deploys all that was committed meanwhile. So it is judged
// by that app, and so is the commit that made the change: to resume an app replaces nothing.

// resume notes that the current commit resumes some apps.
func resume(status *v1alpha1.ReportStatus, names []string, live map[string]*app.App) {
	names = slices.Clone(names)
	for i := range status.Apps {
		if a := &status.Apps[i]; a.AwaitedBy != "" && slices.Contains(names, a.Name) {
			supersedeResumer(status, *a)
			a.ResumedBy, a.State, a.Cause = status.Current().Commit, v1alpha1.Pending, ""
			names = slices.DeleteFunc(names, func(name string) bool { return name == a.Name })
		}
	}
	affect(status, names, live)
}

// supersedeResumer ends the wait of the earlier commit that resumed an app, if there is one.
func supersedeResumer(status *v1alpha1.ReportStatus, a v1alpha1.App) {
	if a.ResumedBy != status.Current().Commit {
		supersedeCommit(status, a.ResumedBy, a)
	}
}

// wasPaused is true of an app's record from its suspension until its first turn afterwards.
func wasPaused(a v1alpha1.App) bool { return isSettled(a) && a.Fingerprint == "" }
