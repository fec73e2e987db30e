package report

import (
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

const (
	// maxSkipped is how many of the commits between two polls get a verdict.
	maxSkipped = 20
	// maxPending is how many newer commits a pending one waits through.
	maxPending = 50
	// maxBacklog is how many verdicts are kept for a forge that is down.
	maxBacklog = 100
	// keptCommits are shown also once they are posted.
	keptCommits = 10
)

func indexOf(status *v1alpha1.ReportStatus, commit string) int {
	return slices.IndexFunc(status.Commits, func(v v1alpha1.CommitVerdict) bool { return v.Commit == commit })
}

// advance makes a commit the newest. Apps that an earlier commit is still waiting
// for become this one's, as if the two had come in one poll.
func advance(status *v1alpha1.ReportStatus, commit string, skipped []string) {
	undecided := len(status.Commits) > 0 && status.Commits[0].State == v1alpha1.Pending
	for i := range status.Apps {
		a := &status.Apps[i]
		a.Affected, a.WasHealthy = a.Affected && (undecided || a.State == v1alpha1.Pending), false
	}

	newest := v1alpha1.CommitVerdict{Verdict: v1alpha1.Verdict{Commit: commit}}
	if i := indexOf(status, commit); i >= 0 {
		// The branch has moved back.
		newest.Verdict = status.Commits[i].Verdict
		status.Commits = slices.Delete(status.Commits, i, i+1)
	}
	newest.Set(v1alpha1.Pending, pendingDescription)
	arrivals := []v1alpha1.CommitVerdict{newest}
	for _, commit := range skipped {
		arrivals = append(arrivals, v1alpha1.CommitVerdict{Verdict: v1alpha1.Verdict{Commit: commit, State: v1alpha1.Pending}, Skipped: true})
	}
	status.Commits, status.ShortCommit = append(arrivals, status.Commits...), forge.ShortCommit(commit)
}

// passOn gives the newest commit's verdict to the older ones that have none.
func passOn(status *v1alpha1.ReportStatus) {
	newest := status.Commits[0]
	for i := 1; i < len(status.Commits); i++ {
		v := &status.Commits[i]
		prefix := "Superseded by " + forge.ShortCommit(newest.Commit)
		if v.Skipped {
			prefix = "Applied with " + forge.ShortCommit(newest.Commit)
		}
		switch {
		case v.State != v1alpha1.Pending:
		case newest.State != v1alpha1.Pending:
			v.Set(newest.State, prefix+": "+newest.Description)
		case i >= maxPending:
			v.Set(v1alpha1.Failure, prefix+" before it was seen healthy")
		}
	}
}

// abandon ends the wait of every commit that has no verdict.
func abandon(status *v1alpha1.ReportStatus, why string) {
	for i := range status.Commits {
		if v := &status.Commits[i]; v.State == v1alpha1.Pending {
			v.Set(v1alpha1.Failure, "No verdict: "+why)
		}
	}
}

// trim drops old verdicts, but none that would stay pending on the forge.
func trim(status *v1alpha1.ReportStatus) {
	kept := status.Commits[:0]
	for i, v := range status.Commits {
		owed := v.State == v1alpha1.Pending || v.Posted != v.State && v.Refused == ""
		if i >= keptCommits {
			v.Outcomes = nil
		}
		if i < keptCommits || owed && (i < maxBacklog || v.Posted == v1alpha1.Pending) {
			kept = append(kept, v)
		}
	}
	status.Commits = kept
}
