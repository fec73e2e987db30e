package page

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

type commitView struct {
	frame
	v1alpha1.CommitVerdict
	Badge    badge
	Source   string
	Timeline []event
	Apps     []outcomeRow
	Graph    graph
}

// An event is a point on a commit's timeline.
type event struct {
	After       time.Duration
	What, Class string
}

type outcomeRow struct {
	v1alpha1.Outcome
	Badge badge
	// Waits names the apps that go before it.
	Waits []string
}

func (p *Page) showCommit(w http.ResponseWriter, r *http.Request) {
	var report v1alpha1.Report
	err := p.Cache.Get(r.Context(), types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("report")}, &report, client.UnsafeDisableDeepCopy)
	if client.IgnoreNotFound(err) != nil {
		fail(w, err)
		return
	}
	around := p.frame(r, "Commit "+forge.ShortCommit(r.PathValue("commit")))
	i := slices.IndexFunc(report.Status.Commits, func(v v1alpha1.CommitVerdict) bool { return v.Commit == r.PathValue("commit") })
	if i < 0 {
		render(w, http.StatusNotFound, "gone.html", around)
		return
	}
	v := report.Status.Commits[i]
	around.Pending = v.State == v1alpha1.Pending
	view := commitView{frame: around, CommitVerdict: v, Badge: badges[v.State], Source: report.Namespace + "/" + report.Spec.SourceRef.Name, Timeline: timelineOf(v)}
	for _, outcome := range v.Outcomes {
		view.Apps = append(view.Apps, outcomeRow{outcome, badges[outcome.State], p.waitsOf(r.Context(), report.Namespace, outcome.App)})
	}
	view.Graph = layOut(view.Apps)
	render(w, http.StatusOK, "commit.html", view)
}

// waitsOf names an app's parent and dependencies as they are now, from a Report's namespace.
func (p *Page) waitsOf(ctx context.Context, home, name string) (names []string) {
	a, err := p.Apps.Get(ctx, app.ParseName(name, home))
	if err != nil {
		return nil
	}
	for _, other := range app.Prerequisites(a) {
		names = append(names, app.Name(other, home))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func timelineOf(v v1alpha1.CommitVerdict) (events []event) {
	add := func(at metav1.MicroTime, what, class string) {
		// An earlier commit may have begun what this one waits for.
		if !at.IsZero() && !v.FetchedAt.IsZero() {
			events = append(events, event{max(at.Sub(v.FetchedAt.Time), 0).Round(10 * time.Millisecond), what, class})
		}
	}
	add(v.FetchedAt, "Fetched", resting.Class)
	for _, o := range v.Outcomes {
		add(o.WrittenAt, o.App+" applied", resting.Class)
		add(o.SettledAt, o.App+" "+strings.ToLower(badges[o.State].Word), badges[o.State].Class)
	}
	add(v.DecidedAt, "First verdict", resting.Class)
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.After, b.After) })
	return events
}
