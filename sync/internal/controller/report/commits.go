package report

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
)

const (
	// maxSkipped is how many commits between two polls can be told apart.
	maxSkipped = 500
	// maxBacklog is how many verdicts are kept for a forge that is down.
	maxBacklog = 1000
	// keptCommits are shown also once they are posted.
	keptCommits = 10
	// keptFailures are older ones whose apps still fail.
	keptFailures = 5
)

func indexOf(status *v1alpha1.ReportStatus, commit string) int {
	return slices.IndexFunc(status.Commits, func(v v1alpha1.CommitVerdict) bool { return v.Commit == commit })
}

// applied lists the commits that the apps have been given, newest first.
func applied(status *v1alpha1.ReportStatus) (commits []string) {
	for _, v := range status.Commits {
		if !v.NotApplied {
			commits = append(commits, v.Commit)
		}
	}
	return commits
}

// advance makes a commit the current one. The last goes on waiting for those of its apps that
// are not healthy yet.
func advance(status *v1alpha1.ReportStatus, commit string, isSkipped bool) {
	if last := status.Current(); last != nil {
		for i := range status.Apps {
			a := &status.Apps[i]
			if a.Affected && a.State != v1alpha1.Success {
				a.AwaitedBy = last.Commit
			}
			// Git is asked only about the pending apps, so each of the others counts as changed.
			a.Affected, a.WasHealthy, a.WasHeld, a.Presumed = false, false, false, a.Presumed && a.State == v1alpha1.Pending
		}
	}

	next := v1alpha1.CommitVerdict{Verdict: v1alpha1.Verdict{Commit: commit}, Skipped: isSkipped}
	if i := indexOf(status, commit); i >= 0 {
		// The branch has moved back, or the source takes the commit after all.
		if next.Verdict = status.Commits[i].Verdict; status.Commits[i].Gated {
			next.Posted = "" // The forge still says what it waited for.
		}
		status.Commits = slices.Delete(status.Commits, i, i+1)
	}
	next.Set(v1alpha1.Pending, pendingDescription)
	status.Commits, status.ShortCommit = slices.Insert(status.Commits, 0, next), forge.ShortCommit(commit)
	takeOverWaits(status, commit)
}

// takeOverWaits has the current commit answer for the apps that a commit waits for.
func takeOverWaits(status *v1alpha1.ReportStatus, commit string) {
	for i := range status.Apps {
		if a := &status.Apps[i]; a.AwaitedBy == commit {
			supersedeResumer(status, *a)
			*a = ofCurrent(*a)
		}
	}
}

// affect notes that the current commit changes some apps, before they have had their turn at it.
// The live apps are by name. Only the record of an app that is not among them lacks a generation.
func affect(status *v1alpha1.ReportStatus, names []string, live map[string]*app.App) {
	affected := func(name string, generation int64) v1alpha1.App {
		record := v1alpha1.App{Name: name, Generation: generation, Affected: true, State: v1alpha1.Pending}
		if a := live[name]; a != nil {
			record.Generation, record.MustStay = cmp.Or(generation, a.Generation()), a.Parent == app.Key{}
		}
		return record
	}
	missing := sets.New(names...)
	for i := range status.Apps {
		a := &status.Apps[i]
		if missing.Has(a.Name) && !a.Affected {
			supersede(status, *a)
			*a = affected(a.Name, a.Generation)
		}
		a.Presumed = a.Presumed && !missing.Has(a.Name)
		missing.Delete(a.Name)
	}
	for _, name := range sets.List(missing) {
		status.Apps = append(status.Apps, affected(name, 0))
	}
}

// refuse makes a commit red that no app is given. One that has a verdict keeps it.
func refuse(status *v1alpha1.ReportStatus, refusal v1alpha1.Refusal) {
	if i := indexOf(status, refusal.Commit); i >= 0 && status.Commits[i].Gated {
		status.Commits[i].Gated = false
		status.Commits[i].Set(v1alpha1.Failure, "Not applied: "+oneLine(refusal.Cause))
	} else if i < 0 {
		verdict := v1alpha1.Verdict{Commit: refusal.Commit, State: v1alpha1.Failure, Description: "Not applied: " + oneLine(refusal.Cause)}
		status.Commits = slices.Insert(status.Commits, 0, v1alpha1.CommitVerdict{Verdict: verdict, NotApplied: true})
	}
}

// noteTip puts the commit first that the branch is at: the refused one, if there is one.
func noteTip(status *v1alpha1.ReportStatus, refusal v1alpha1.Refusal) {
	if refusal.Commit != "" {
		refuse(status, refusal)
	} else if current := status.Current(); current != nil {
		moved, i := *current, indexOf(status, current.Commit)
		status.Commits = slices.Insert(slices.Delete(status.Commits, i, i+1), 0, moved)
	}
	if len(status.Commits) > 0 {
		status.ShortCommit = forge.ShortCommit(status.Commits[0].Commit)
	}
}

// setPending has a pending status posted a second time only to say that it waits for a person.
func setPending(v *v1alpha1.CommitVerdict, description string) {
	if description != pendingDescription && description != v.Description && v.Posted == v1alpha1.Pending {
		v.Posted = ""
	}
	v.Set(v1alpha1.Pending, description)
}

// abandon ends the wait of every commit that has no verdict.
func abandon(status *v1alpha1.ReportStatus, why string) {
	for i := range status.Commits {
		if v := &status.Commits[i]; v.State == v1alpha1.Pending {
			v.Set(v1alpha1.Failure, "No verdict: "+why)
		}
	}
}

// trim drops old verdicts, but none that would stay pending on the forge. It gives each to archive
// first, the oldest first, and keeps one that this fails to take.
func trim(status *v1alpha1.ReportStatus, archive func(v1alpha1.CommitVerdict) bool) {
	needed := neededCommits(status)
	isWaiting := func(v v1alpha1.CommitVerdict) bool { return v.Gated && v.State == v1alpha1.Pending }
	age := len(slices.DeleteFunc(slices.Clone(status.Commits), isWaiting))
	for i := len(status.Commits) - 1; age > keptCommits; i-- {
		v := &status.Commits[i]
		if isWaiting(*v) {
			continue
		}
		age--
		isBacklog := age < maxBacklog
		switch {
		case slices.Contains(needed, v.Commit):
		case v.State == v1alpha1.Pending, isDue(*v) && (isBacklog || v.Posted == v1alpha1.Pending), !archive(*v) && isBacklog:
			v.Outcomes, v.Earlier = nil, nil
		default:
			status.Commits = slices.Delete(status.Commits, i, i+1)
		}
	}
}

// neededCommits are kept however old they are.
func neededCommits(status *v1alpha1.ReportStatus) []string {
	// The next commit is compared with the first two, however many have been refused since.
	all := applied(status)
	// One whose change still fails may yet recover, or be rolled back.
	failing := slices.DeleteFunc(slices.Clone(all), func(commit string) bool {
		return !slices.ContainsFunc(status.Apps, func(a v1alpha1.App) bool { return a.State == v1alpha1.Failure && a.AwaitedBy == commit })
	})
	return slices.Concat(all[:min(len(all), 2)], failing[:min(len(failing), keptFailures)], gate.Fallbacks(status.Commits))
}
