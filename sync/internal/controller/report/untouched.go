package report

import (
	"slices"
	"time"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// stuckAfter is how long a commit waits for an app that is still applying the commit before. That is
// far longer than an ordinary turn, so few statuses need the remark "an earlier commit was not green".
const stuckAfter = time.Second

// trustUntouched counts the healthy apps that the commit leaves alone as having had their turn, once the
// others have written what they have to. Until then, one of those may change their spec or variables.
func (as *assessment) trustUntouched(observations []observation) {
	isSettled := func(o observation) bool {
		// An awaited one is being changed, though not through its files: its writer or parent is still at work.
		return o.isUntouched && o.Phase == app.Healthy && !isAwaited(as.before[o.name])
	}
	mayYetWrite := func(o observation) bool {
		hasWritten := o.seen && !o.blocked && !o.isApplying
		return !hasWritten && !isSettled(o) && o.pause == "" && !as.isLeftToEarlier(&o)
	}
	if slices.ContainsFunc(observations, mayYetWrite) {
		return
	}
	for i, o := range observations {
		observations[i].seen = o.seen || isSettled(o)
	}
}

// isLeftToEarlier is true of an app that is still applying an earlier commit's change. While an
// earlier commit waits, Git tells which apps the later ones affect, and this one is not among them.
func (as *assessment) isLeftToEarlier(o *observation) bool {
	switch a := as.before[o.name]; {
	case a.AwaitedBy == "" || a.State != v1alpha1.Pending:
		return false
	case as.now.Before(o.stuckAt):
		as.wakeAt = kube.Earliest(as.wakeAt, o.stuckAt)
		return false
	default:
		parent := as.observed[o.parent]
		isBehindParent := parent != nil && parent.seen && parent.blocked && parent.outlook == open
		return o.seen || o.isUntouched && o.Phase == app.Progressing || !o.stuckAt.IsZero() || isBehindParent
	}
}
