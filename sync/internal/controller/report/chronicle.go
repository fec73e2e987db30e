package report

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube/metrics"
)

// These keep the outcomes of ten commits well within what an object may hold.
const (
	maxOutcomes = 50
	maxObjects  = 100
	maxEarlier  = 20
)

// recordOutcomes brings a commit's outcomes up to date with the apps that it affects or breaks.
func (as *assessment) recordOutcomes(v *v1alpha1.CommitVerdict, apps []v1alpha1.App) {
	concerned := slices.Clone(apps)
	urgency := []v1alpha1.State{v1alpha1.Failure, v1alpha1.Superseded, v1alpha1.Pending, v1alpha1.Success}
	slices.SortStableFunc(concerned, func(a, b v1alpha1.App) int { return slices.Index(urgency, a.State) - slices.Index(urgency, b.State) })

	// An app that has failed and recovered is no longer among the concerned.
	for _, o := range v.Outcomes {
		seen, isConcerned := as.observed[o.App], slices.ContainsFunc(apps, func(a v1alpha1.App) bool { return a.Name == o.App })
		if o.State == v1alpha1.Failure && seen != nil && seen.Phase == app.Healthy && !isConcerned {
			noteEarlier(v, o)
			noteEarlier(v, v1alpha1.Outcome{App: o.App, State: v1alpha1.Success, SettledAt: metav1.NewMicroTime(as.now)})
		}
	}
	if v == as.current {
		v.MoreApps = max(0, len(concerned)-maxOutcomes)
	}

	var outcomes []v1alpha1.Outcome
	room := maxObjects
	for _, a := range concerned[:min(len(concerned), maxOutcomes)] {
		o := v1alpha1.Outcome{App: a.Name}
		if i := slices.IndexFunc(v.Outcomes, func(o v1alpha1.Outcome) bool { return o.App == a.Name }); i >= 0 {
			o = v.Outcomes[i]
		}
		if a.State != o.State {
			noteEarlier(v, o)
		}
		if seen := as.observed[a.Name]; a.State != v1alpha1.Failure {
			o.Held = false
		} else if seen != nil && seen.IsFailure() && (a.State != o.State || o.Held) {
			o.Held = seen.Phase == app.Held
		}
		if a.State == v1alpha1.Pending {
			o.SettledAt = metav1.MicroTime{}
		} else if a.State != o.State {
			o.SettledAt = metav1.NewMicroTime(as.now)
		}
		if seen := as.observed[a.Name]; seen != nil && seen.writes.Objects != "" && a.Affected && as.areWritesOf(v, o, seen.writes.Objects) {
			o.Objects, o.WrittenAt = strings.Split(seen.writes.Objects, "\n"), metav1.NewMicroTime(seen.writes.Since)
		}
		if o.State, o.Cause, o.Objects = a.State, a.Cause, o.Objects[:min(len(o.Objects), room)]; a.Affected {
			o.Change, o.Deleted = a.Change, a.Deleted
		}
		outcomes, room = append(outcomes, o), room-len(o.Objects)
	}
	v.Outcomes = outcomes
}

// areWritesOf reports whether the writes that the board has for an app belong to its outcome. After a restart,
// or if its variables change, the board tells of others.
func (as *assessment) areWritesOf(v *v1alpha1.CommitVerdict, o v1alpha1.Outcome, writes string) bool {
	isOpen := o.State == "" || o.State == v1alpha1.Pending || as.before[o.App].Affected && o.State != v1alpha1.Success
	// A child that it has deleted adds its own deletions when the app is done already.
	hasGrown := v.State == v1alpha1.Pending && len(o.Objects) > 0 && strings.HasPrefix(writes, strings.Join(o.Objects, "\n"))
	return isOpen || hasGrown
}

// noteEarlier keeps a state that an app has left, for the commit's timeline.
func noteEarlier(v *v1alpha1.CommitVerdict, o v1alpha1.Outcome) {
	if o.SettledAt.IsZero() {
		return
	}
	v.Earlier = append(v.Earlier, v1alpha1.EarlierOutcome{App: o.App, State: o.State, SettledAt: o.SettledAt, Cause: o.Cause})
	if len(v.Earlier) > maxEarlier {
		v.Earlier = slices.Delete(v.Earlier, maxEarlier/2, maxEarlier/2+1)
	}
}

// stamp notes the time of each first verdict, and of each first green one.
func stamp(status, stored *v1alpha1.ReportStatus, now time.Time) {
	for i := range status.Commits {
		v := &status.Commits[i]
		if v.State != v1alpha1.Pending && !v.FetchedAt.IsZero() && v.DecidedAt.IsZero() {
			v.DecidedAt = metav1.NewMicroTime(now)
		}
		if v.State != v1alpha1.Success || v.FetchedAt.IsZero() || !v.GreenAt.IsZero() {
			continue
		}
		// Format 1 does not say when a commit turned green.
		if was := indexOf(stored, v.Commit); was < 0 || stored.Commits[was].State != v1alpha1.Success {
			v.GreenAt = metav1.NewMicroTime(now)
		}
	}
}

// measure takes the time of each green verdict that has just been stored. A commit that
// came before the Report was at work would say nothing.
func (p *pass) measure() {
	for _, v := range p.status.Commits {
		i := indexOf(p.stored, v.Commit)
		isNew := !v.DecidedAt.IsZero() && (i < 0 || p.stored.Commits[i].DecidedAt.IsZero())
		if isNew && v.State == v1alpha1.Success && v.FetchedAt.After(p.activeSince) {
			metrics.TimeToLive.WithLabelValues(p.report.Namespace, p.report.Name).Observe(v.DecidedAt.Sub(v.FetchedAt.Time).Seconds())
		}
	}
}
