package overview

import (
	"slices"
	"time"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// NextChange is when an app's state changes although its status does not, or zero.
func (l *Listing) NextChange() (next time.Time) {
	for _, a := range l.Apps {
		if !a.ChangesAt.IsZero() && (next.IsZero() || a.ChangesAt.Before(next)) {
			next = a.ChangesAt
		}
	}
	return next
}

// counts is false of an app that the follower was not asked about.
func (f *Follower) counts(a inspect.AppState) bool {
	return f.App == inspect.AppKey{} || f.App == a.Key
}

// judgeLive asks that each of some apps be healthy at the revision that its source has now.
func (f *Follower) judgeLive(l *Listing, concerns func(inspect.AppState) bool) Verdict {
	revisions := map[sourceKey]string{}
	for i := range l.Sources.Items {
		revisions[gitKey(&l.Sources.Items[i])] = sourceItem(&l.Sources.Items[i]).Revision
	}
	var waiting []string
	verdict := Verdict{State: Progressing, Message: "there is no such app"}
	for _, a := range l.Apps {
		revision, isKnown := revisions[sourceKey{a.SourceKind, a.Source}]
		switch item := appItem(a); {
		case !f.counts(a) || !concerns(a):
		case item.State == Suspended:
			waiting = append(waiting, a.LocalName()+": it is suspended")
		case isKnown && a.Revision != revision && a.Revision != "":
			waiting = append(waiting, a.LocalName()+": has yet to apply it")
		case item.State == Failed, item.State == Held:
			return Verdict{State: Failed, Message: a.LocalName() + ": " + item.Message, IsFinal: a.Revision != ""}
		case item.State == Healthy:
			verdict = Verdict{State: Healthy, Message: "Live and healthy"}
		default:
			waiting = append(waiting, a.LocalName()+": "+item.Message)
		}
	}
	if len(waiting) > 0 {
		return Verdict{State: Progressing, Message: waiting[0]}
	}
	return verdict
}

// judgeOne gives what a commit has come to in the follower's app, or else how that app is now.
func (f *Follower) judgeOne(l *Listing, source sourceKey, v v1alpha1.CommitVerdict) Verdict {
	i := slices.IndexFunc(v.Outcomes, func(o v1alpha1.Outcome) bool { return o.App == inspect.AppName(f.App, source.Namespace) })
	switch {
	case i >= 0 && v.Outcomes[i].State == v1alpha1.Success:
		return Verdict{State: Healthy, Message: "Live and healthy: " + v.Outcomes[i].App}
	case i >= 0 && v.Outcomes[i].State == v1alpha1.Failure:
		return Verdict{State: Failed, Message: v.Outcomes[i].App + ": " + v.Outcomes[i].Cause, IsFinal: true}
	case i >= 0 && v.Outcomes[i].State == v1alpha1.Superseded:
		return Verdict{State: Superseded, Message: v.Outcomes[i].App + " went on to a later commit before it was seen healthy", IsFinal: true}
	}
	live := f.judgeLive(l, source.isUsedBy)
	// A release's status does not say whether it has had its turn.
	if live.State == Healthy && (i >= 0 || f.App.Kind == ReleaseKind.Kind && v.State == v1alpha1.Pending) {
		return Verdict{State: Progressing, Message: "waiting for the Report"}
	}
	return live
}
