package report

import (
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// trustUntouched counts the apps that the commit leaves alone as having had their turn, once the
// others have written what they have to. Until then, one of those may change their spec or variables.
func (as *assessment) trustUntouched(observations []observation) {
	mayYetWrite := func(o observation) bool {
		hasWritten := o.seen && !o.blocked && !o.isApplying
		return !hasWritten && !o.isUntouched && o.pause == "" && !isLeftToEarlier(as.before[o.name])
	}
	if slices.ContainsFunc(observations, mayYetWrite) {
		return
	}
	for i := range observations {
		observations[i].seen = observations[i].seen || observations[i].isUntouched
	}
}

// isLeftToEarlier is true of an app that is still at work on an earlier commit's change. While there
// is one, Git tells which apps the later commits affect, and this one is not among them.
func isLeftToEarlier(a v1alpha1.App) bool { return a.AwaitedBy != "" && a.State == v1alpha1.Pending }
