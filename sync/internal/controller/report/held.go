package report

import (
	"strings"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// Held deletions belong to the commit that made them, which waits again when the hold ends. If a later
// commit ends it, by a trailer or by mending another app, that one waits for the same deletions.

// release notes that the current commit has the trailer. It is for a skipped one, at which no app has a turn.
func release(status *v1alpha1.ReportStatus) {
	for i := range status.Apps {
		if a := &status.Apps[i]; a.HeldSet != "" && a.AwaitedBy != "" && a.State == v1alpha1.Failure {
			a.ReleasedBy, a.State, a.Cause = status.Current().Commit, v1alpha1.Pending, ""
		}
	}
}

// withHold notes a hold in an app's record. One of format 1 stays as it is until the next commit, so that an
// upgrade writes nothing.
func withHold(a v1alpha1.App, o *observation) v1alpha1.App {
	if isOfFormat1 := a.State == v1alpha1.Failure && a.HeldSet == "" && a.AwaitedBy == ""; o.Phase != app.Held || isOfFormat1 {
		return a
	}
	if a.State == v1alpha1.Pending && a.HeldSet == o.HeldSet {
		a.ReleasedBy = "" // Its trailer does not cover these.
	}
	a.HeldSet, a.WasHeld = o.HeldSet, !a.Affected
	return a
}

// isHeldAsBefore compares fingerprints without the name of the hold, which format 1 wrote in another way.
func isHeldAsBefore(a v1alpha1.App, o *observation) bool {
	return a.State == v1alpha1.Failure && o.HeldSet != "" && strings.HasPrefix(a.Fingerprint, strings.TrimSuffix(o.Fingerprint, o.HeldSet))
}

// isReleased is true of an app whose fingerprint has moved only as an earlier commit's hold has ended.
func isReleased(a v1alpha1.App, o *observation) bool {
	was, _, _ := strings.Cut(a.Fingerprint, " ")
	is, _, _ := strings.Cut(o.Fingerprint, " ")
	return a.HeldSet != "" && !a.Affected && (was == is || o.deleted)
}

// isReleasedByHand is true if no commit can have done that.
func (as *assessment) isReleasedByHand(a v1alpha1.App, o *observation) bool {
	return a.WasHeld || o.approval == a.HeldSet || as.current.State == v1alpha1.Success
}

// passOnReleased has the current commit wait for the apps whose deletion it has released. An app is
// deleted before its parent's status says so, and counts only for the commit that was held until then.
func (as *assessment) passOnReleased() {
	for _, parent := range as.apps {
		was := as.before[parent.Name]
		if was.AwaitedBy == "" || was.State != v1alpha1.Failure {
			continue
		}
		for i := range as.apps {
			switch a := &as.apps[i]; {
			case a.AwaitedBy != was.AwaitedBy || !as.isDeletedBeneath(a.Name, parent.Name):
			case parent.Affected:
				*a = ofCurrent(*a)
			default:
				a.ReleasedBy = parent.ReleasedBy
			}
		}
	}
}

// isDeletedBeneath reports whether an app is deleted, and so is each between it and another above it.
func (as *assessment) isDeletedBeneath(name, above string) bool {
	for range as.observed { // A cycle of parents has no more steps.
		o := as.observed[name]
		if o == nil || !o.deleted {
			break
		} else if name = o.parent; name == above {
			return true
		}
	}
	return false
}
