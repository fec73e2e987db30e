package report

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube/metrics"
)

// These keep the outcomes of ten commits well within what an object may hold.
const (
	maxOutcomes = 50
	maxObjects  = 100
)

// recordOutcomes brings a commit's outcomes up to date with the apps that it affects or breaks.
func (as *assessment) recordOutcomes(v *v1alpha1.CommitVerdict, apps []v1alpha1.App) {
	concerned := slices.Clone(apps)
	urgency := []v1alpha1.State{v1alpha1.Failure, v1alpha1.Superseded, v1alpha1.Pending, v1alpha1.Success}
	slices.SortStableFunc(concerned, func(a, b v1alpha1.App) int { return slices.Index(urgency, a.State) - slices.Index(urgency, b.State) })

	var outcomes []v1alpha1.Outcome
	room := maxObjects
	for _, a := range concerned[:min(len(concerned), maxOutcomes)] {
		o := v1alpha1.Outcome{App: a.Name}
		if i := slices.IndexFunc(v.Outcomes, func(o v1alpha1.Outcome) bool { return o.App == a.Name }); i >= 0 {
			o = v.Outcomes[i]
		}
		if a.State == v1alpha1.Pending {
			o.SettledAt = metav1.MicroTime{}
		} else if a.State != o.State {
			o.SettledAt = metav1.NewMicroTime(as.now)
		}
		// After a restart, or if its variables change, the board tells of other writes.
		if seen := as.observed[a.Name]; seen != nil && seen.writes.Objects != "" && a.Affected && (o.State == "" || o.State == v1alpha1.Pending || as.before[a.Name].Affected && o.State != v1alpha1.Success) {
			o.Objects, o.WrittenAt = strings.Split(seen.writes.Objects, "\n"), metav1.NewMicroTime(seen.writes.Since)
		}
		if o.State, o.Cause, o.Objects = a.State, a.Cause, o.Objects[:min(len(o.Objects), room)]; a.Affected {
			o.Change, o.Deleted = a.Change, a.Deleted
		}
		outcomes, room = append(outcomes, o), room-len(o.Objects)
	}
	v.Outcomes = outcomes
}

// stamp notes the time of each first verdict.
func stamp(status *v1alpha1.ReportStatus, now time.Time) {
	for i := range status.Commits {
		if v := &status.Commits[i]; v.State != v1alpha1.Pending && !v.FetchedAt.IsZero() && v.DecidedAt.IsZero() {
			v.DecidedAt = metav1.NewMicroTime(now)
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
