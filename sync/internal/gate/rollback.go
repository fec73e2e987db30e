package gate

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// These bound the lists of a status.
const (
	maxUndone    = 100
	maxOverrides = 50
)

// IsUndone reports whether a rollback has taken a commit back.
func IsUndone(status *v1alpha1.GateStatus, commit string) bool {
	return slices.ContainsFunc(status.Undone, func(u v1alpha1.UndoneCommit) bool { return u.Commit == commit })
}

// IsBarred is true of an undone commit that is at fault, or has one beneath it that is. The others
// were only taken back with those, and can come again if the branch is reset to them.
func IsBarred(status *v1alpha1.GateStatus, commit string) bool {
	i := slices.IndexFunc(status.Undone, func(u v1alpha1.UndoneCommit) bool { return u.Commit == commit })
	return i >= 0 && slices.ContainsFunc(status.Undone[i:], func(u v1alpha1.UndoneCommit) bool { return u.AtFault && u.To == status.Undone[i].To })
}

// IsRolledBack is true for as long as a rollback keeps the cluster from the branch's tip.
func IsRolledBack(status *v1alpha1.GateStatus) bool {
	return status.Admitted.Reason == v1alpha1.RolledBack && status.Tip != status.Admitted.Commit
}

// Admit makes a commit the admitted one.
func Admit(status *v1alpha1.GateStatus, commit string, reason v1alpha1.AdmissionReason, by string, now time.Time) {
	status.Admitted = v1alpha1.Admission{Commit: commit, Reason: reason, At: metav1.NewMicroTime(now), From: status.Admitted.Commit, By: by}
	status.Undone = slices.DeleteFunc(status.Undone, func(u v1alpha1.UndoneCommit) bool { return u.Commit == commit })
	if i := slices.IndexFunc(status.Waiting, func(w v1alpha1.WaitingCommit) bool { return w.Commit == commit }); i >= 0 {
		status.Waiting = status.Waiting[:i]
	}
	if reason == v1alpha1.Promoted || reason == v1alpha1.RolledBack {
		status.Overrides = slices.Insert(status.Overrides[:min(len(status.Overrides), maxOverrides-1)], 0, status.Admitted)
	}
}

// RollBack admits an earlier commit, and undoes those that the cluster has had since. The red ones
// are at fault or, if there is none, the one that runs. verdicts are the Report's, if there is one.
func RollBack(status *v1alpha1.GateStatus, verdicts []v1alpha1.CommitVerdict, to, by string, now time.Time) {
	undone := []v1alpha1.UndoneCommit{{Commit: status.Admitted.Commit, To: to, By: by}}
	hasCulprit := false
	isOnRecord := slices.ContainsFunc(verdicts, func(v v1alpha1.CommitVerdict) bool { return v.Commit == to && !v.NotApplied })
	for _, v := range verdicts {
		if v.Commit == to {
			break
		} else if v.NotApplied || IsUndone(status, v.Commit) || !isOnRecord && v.Commit != status.Admitted.Commit && v.State == v1alpha1.Failure {
			continue
		}
		u := v1alpha1.UndoneCommit{Commit: v.Commit, To: to, By: by, AtFault: v.State == v1alpha1.Failure}
		if hasCulprit = hasCulprit || u.AtFault; v.Commit == undone[0].Commit {
			undone[0] = u
		} else {
			undone = append(undone, u)
		}
	}
	undone[0].AtFault = undone[0].AtFault || !hasCulprit
	status.Undone = append(undone, status.Undone...)
	status.Undone = status.Undone[:min(len(status.Undone), maxUndone)]
	Admit(status, to, v1alpha1.RolledBack, by, now)
}

// WasHealthy is true of a commit at which every app of its source was healthy.
func WasHealthy(v v1alpha1.CommitVerdict) bool {
	return wasSound(v) && (v.State == v1alpha1.Success || !v.GreenAt.IsZero()) && v.BrokenApps == 0
}

// wasSound is true of a commit that is worth going back to, though apps may have been broken before it.
// One that a rollback has restored may be red since, for a deletion that is held.
func wasSound(v v1alpha1.CommitVerdict) bool {
	return !v.NotApplied && !v.Undone && (v.Restored || v.State == v1alpha1.Success && !v.Ahead)
}

// LastHealthy returns the newest commit but the running one at which every app was healthy. If
// there is none, it does with one that only had apps which were broken before. It is nil without either.
func LastHealthy(verdicts []v1alpha1.CommitVerdict, running string) *v1alpha1.CommitVerdict {
	for _, suits := range []func(v1alpha1.CommitVerdict) bool{WasHealthy, wasSound} {
		if i := slices.IndexFunc(verdicts, func(v v1alpha1.CommitVerdict) bool { return v.Commit != running && suits(v) }); i >= 0 {
			return &verdicts[i]
		}
	}
	return nil
}

// Fallbacks returns the commits that a rollback may need, however many come after them.
func Fallbacks(verdicts []v1alpha1.CommitVerdict) (commits []string) {
	for _, suits := range []func(v1alpha1.CommitVerdict) bool{WasHealthy, wasSound} {
		room := 2 // The first may be the one that runs.
		for _, v := range verdicts {
			if room > 0 && suits(v) {
				commits, room = append(commits, v.Commit), room-1
			}
		}
	}
	return commits
}

// DueRollback returns the red commit that spec.rollback must undo, and the one to go back to. Either is
// empty if there is none. The commit that a rollback has restored is never undone, so nothing loops.
func DueRollback(status *v1alpha1.GateStatus, report *v1alpha1.ReportStatus) (culprit, to string) {
	if current := report.Current(); current == nil || current.Commit != status.Admitted.Commit || status.Admitted.Reason == v1alpha1.RolledBack {
		return "", ""
	}
	var judgedAt metav1.MicroTime // A skipped commit has no times but those of the one that brought it.
	isRecent := true
	for _, v := range report.Commits {
		judgedAt = cmp.Or(v.DecidedAt, v.FetchedAt, judgedAt)
		isRecent = isRecent && !v.Restored && (v.NotApplied || !judgedAt.Before(&status.RollbackSince))
		if isRecent && hasDoneHarm(v) && !IsUndone(status, v.Commit) {
			culprit, to = v.Commit, ""
		} else if culprit != "" && to == "" && wasSound(v) && !IsUndone(status, v.Commit) {
			to = v.Commit
		}
	}
	return culprit, to
}

// hasDoneHarm is true of a commit that has changed the cluster and is red, unless a later one has
// replaced its change, or it only waits for an approval. Once it has been green, it answers only
// for the apps that it had changed by then: others fail for reasons that going back would not mend.
func hasDoneHarm(v v1alpha1.CommitVerdict) bool {
	hasWritten := func(o v1alpha1.Outcome) bool { return o.Change != "" || o.Deleted.Count > 0 || !o.WrittenAt.IsZero() }
	isBroken := func(o v1alpha1.Outcome) bool {
		isOwn := v.GreenAt.IsZero() || !o.WrittenAt.IsZero() && !v.GreenAt.Before(&o.WrittenAt)
		return o.State == v1alpha1.Failure && !o.Held && isOwn
	}
	return v.State == v1alpha1.Failure && v.SupersededBy == "" && slices.ContainsFunc(v.Outcomes, hasWritten) && slices.ContainsFunc(v.Outcomes, isBroken)
}
