package report

import (
	"cmp"
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
)

// supersede notes that the current commit replaces an app's change, if an earlier one still waits for that.
// A commit that has not changed the app itself only stops waiting.
func supersede(status *v1alpha1.ReportStatus, a v1alpha1.App) {
	if supersedeResumer(status, a); !a.Presumed || a.State != v1alpha1.Pending {
		supersedeCommit(status, a.AwaitedBy, a)
	}
}

func supersedeCommit(status *v1alpha1.ReportStatus, commit string, a v1alpha1.App) {
	i := indexOf(status, commit)
	if i < 0 {
		return
	}
	v := &status.Commits[i]
	if v.SupersededBy = cmp.Or(v.SupersededBy, status.Current().Commit); a.State == v1alpha1.Pending {
		v.Outcomes = slices.DeleteFunc(v.Outcomes, func(o v1alpha1.Outcome) bool { return o.App == a.Name })
		v.Outcomes = slices.Insert(v.Outcomes, 0, v1alpha1.Outcome{App: a.Name, State: v1alpha1.Superseded})
	}
}

// supersedeUnawaited migrates from format 1, where an earlier commit waited for the newest one's
// verdict. Nothing says which apps it had changed.
func supersedeUnawaited(status *v1alpha1.ReportStatus) {
	current := status.Current()
	for i := range status.Commits {
		v := &status.Commits[i]
		isAwaitedByIt := func(a v1alpha1.App) bool { return a.AwaitedBy == v.Commit || slices.Contains(sharers(a), v.Commit) }
		if v != current && v.State == v1alpha1.Pending && !v.Gated && !slices.ContainsFunc(status.Apps, isAwaitedByIt) {
			v.SupersededBy = cmp.Or(v.SupersededBy, current.Commit)
		}
	}
}

// concludeEarlier judges each commit before the current one by the apps that it waits for. An app
// that is healthy has done its part, whatever becomes of it later.
func (as *assessment) concludeEarlier() {
	awaited := map[string][]v1alpha1.App{}
	for i := range as.apps {
		if a := &as.apps[i]; a.AwaitedBy != "" {
			for _, commit := range append(sharers(*a), a.AwaitedBy) {
				awaited[commit] = append(awaited[commit], *a)
			}
			if a.State == v1alpha1.Success {
				a.Affected, a.AwaitedBy, a.ResumedBy, a.ReleasedBy = a.Affected || slices.Contains(sharers(*a), as.current.Commit), "", "", ""
			}
		}
	}
	isAhead := false
	for i := range slices.Backward(as.status.Commits) {
		v := &as.status.Commits[i]
		if v.NotApplied {
			continue
		}
		if apps := awaited[v.Commit]; v != as.current && !v.RolledBack && (v.State == v1alpha1.Pending || len(apps) > 0) {
			as.concludeBy(v, apps, isAhead)
		}
		// The commit after a rollback brings again what that had undone.
		isAhead = !gate.WasHealthy(*v) || v.Restored
	}
}

// concludeBy judges a commit. isAhead is set unless all was healthy at the one before it.
func (as *assessment) concludeBy(v *v1alpha1.CommitVerdict, awaited []v1alpha1.App, isAhead bool) {
	var apps []v1alpha1.App
	for _, a := range awaited {
		a.Affected, a.AwaitedBy = true, ""
		apps = append(apps, a)
	}
	t := tally{isPartial: len(v.Outcomes) >= maxOutcomes}
	for _, o := range v.Outcomes {
		isPast := o.State != v1alpha1.Pending && !slices.ContainsFunc(awaited, func(a v1alpha1.App) bool { return a.Name == o.App })
		if isPast {
			apps = append(apps, recordOf(o))
		}
	}
	slices.SortFunc(apps, func(a, b v1alpha1.App) int { return cmp.Compare(a.Name, b.Name) })
	as.recordOutcomes(v, apps)
	for _, a := range apps {
		t.add(a)
	}

	switch {
	case v.State == v1alpha1.Success, v.State == v1alpha1.Failure && (len(t.failing) > 0 || v.SupersededBy != ""):
		// The first is final. The second gets on only if its very change recovers.
	case len(t.failing) > 0:
		v.Set(v1alpha1.Failure, t.failure(as.secondary))
	case v.State == v1alpha1.Superseded:
	case v.SupersededBy != "":
		v.Set(v1alpha1.Superseded, "Superseded by "+forge.ShortCommit(v.SupersededBy)+" before it was seen healthy")
	case len(t.pending) > 0:
		setPending(v, as.waiting(t.pending))
	default:
		v.Ahead, t.isAhead = isAhead, isAhead
		v.Set(v1alpha1.Success, t.success(nil, 0))
	}
}

// recordOf returns an app's record as it was when a commit had that outcome.
func recordOf(o v1alpha1.Outcome) v1alpha1.App {
	return v1alpha1.App{Name: o.App, Affected: true, State: o.State, Cause: o.Cause, Change: o.Change, Deleted: o.Deleted}
}
