package report

import (
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
)

// noteGate has the verdicts say what the source's Gate has decided. g is nil if there is none.
// hasAdvanced is set if the current commit is new in this pass.
func noteGate(status *v1alpha1.ReportStatus, g *v1alpha1.Gate, hasAdvanced bool) {
	if g == nil {
		if hasAdvanced {
			closeWaiting(status, nil)
		}
		return
	}
	// Until the source has followed, a commit that has left the queue may be on its way.
	if current := status.Current(); g.Status.Admitted.Commit == "" || current != nil && current.Commit == g.Status.Admitted.Commit {
		closeWaiting(status, g.Status.Waiting)
	}
	noteRollbacks(status, &g.Status)

	waiting := g.Status.Waiting
	if g.Status.Admitted.Commit == "" {
		// A new cluster owes nothing to the commits before the newest.
		waiting = waiting[:min(len(waiting), 1)]
	}
	for _, w := range slices.Backward(waiting) {
		v := v1alpha1.CommitVerdict{Verdict: v1alpha1.Verdict{Commit: w.Commit}}
		if i := indexOf(status, w.Commit); i >= 0 && !status.Commits[i].Gated {
			continue // The branch has moved back to a commit that has its verdict.
		} else if i >= 0 {
			v = status.Commits[i]
			status.Commits = slices.Delete(status.Commits, i, i+1)
		}
		v.NotApplied, v.Gated = true, true
		setPending(&v, gate.DescribeWait(w))
		status.Commits, status.ShortCommit = slices.Insert(status.Commits, 0, v), forge.ShortCommit(w.Commit)
	}
}

// closeWaiting ends the wait of the commits that will not come, as after a force-push.
func closeWaiting(status *v1alpha1.ReportStatus, waiting []v1alpha1.WaitingCommit) {
	for i := range status.Commits {
		v := &status.Commits[i]
		if v.Gated && !slices.ContainsFunc(waiting, func(w v1alpha1.WaitingCommit) bool { return w.Commit == v.Commit }) {
			v.Set(v1alpha1.Superseded, "Superseded before it was admitted")
		}
	}
}

// noteRollbacks waits with each commit until the source has left it.
func noteRollbacks(status *v1alpha1.ReportStatus, g *v1alpha1.GateStatus) {
	current := status.Current()
	if current != nil && current.Commit == g.Admitted.Commit && g.Admitted.Reason == v1alpha1.RolledBack {
		current.Restored = true
	}
	for _, undone := range g.Undone {
		i := indexOf(status, undone.Commit)
		if i < 0 || &status.Commits[i] == current || status.Commits[i].Undone {
			continue
		}
		v := &status.Commits[i]
		if v.Undone, v.RolledBack = true, undone.AtFault; !undone.AtFault {
			continue
		}
		description := "Rolled back to " + forge.ShortCommit(undone.To)
		if undone.By != "" {
			description += " by " + undone.By
		}
		if v.State == v1alpha1.Failure {
			description += ": " + v.Description
		}
		v.Set(v1alpha1.Failure, description)
	}
}
