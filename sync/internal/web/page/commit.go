package page

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/archive"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

type commitView struct {
	frame
	v1alpha1.CommitVerdict
	Badge  badge
	Source link
	// OnForge may be empty, and so may Command, which promotes it or rolls it back.
	OnForge, Command string
	Timeline         []event
	Apps             []outcomeRow
	Graph            graph
}

// An event is a point on a commit's timeline.
type event struct {
	After       time.Duration
	What, Class string
}

type outcomeRow struct {
	v1alpha1.Outcome
	Badge badge
	// Path is empty if the app is gone.
	Path string
	// Waits names the apps that go before it, and Pods says why it is still pending.
	Waits, Pods []string
	File        link
}

func (p *Page) showCommit(w http.ResponseWriter, r *http.Request) {
	ctx, around := r.Context(), p.frame(r, "Commit "+forge.ShortCommit(r.PathValue("commit")))
	report := p.readReport(w, r, around)
	if report == nil {
		return
	}
	v, err := archive.Find(ctx, p.API, report, r.PathValue("commit"))
	if err != nil && !archive.IsUnavailable(err) {
		fail(w, err)
		return
	} else if v == nil {
		render(w, http.StatusNotFound, "gone.html", around)
		return
	}
	around.Pending = v.State == v1alpha1.Pending
	links := p.linksOf(ctx, report.Namespace, report.Spec.ProviderRef)
	view := commitView{
		frame: around, CommitVerdict: *v, Badge: badgeOf(*v), Source: link{sourceName(report), around.Top + CommitPath(client.ObjectKeyFromObject(report), "")},
		OnForge: links.Commit(v.Commit), Command: commandOf(report, v), Timeline: timelineOf(*v),
	}
	lookups := 0
	for _, outcome := range v.Outcomes {
		row, a := p.outcomeRowOf(ctx, report.Namespace, outcome)
		if a != nil && outcome.State == v1alpha1.Pending && lookups < maxPodLookups {
			row.Pods, lookups = p.details().PodReasons(ctx, a), lookups+1
		}
		if a != nil && !a.IsRelease() && !a.HasArtifact() {
			row.File = fileIn(outcome.Cause, v.Commit, links)
		}
		view.Apps = append(view.Apps, row)
	}
	view.Graph = layOut(view.Apps, v.MoreApps > 0)
	render(w, http.StatusOK, "commit.html", view)
}

func commandOf(report *v1alpha1.Report, v *v1alpha1.CommitVerdict) string {
	source := fmt.Sprintf("-n %s --source %s", report.Namespace, report.Spec.SourceRef.Name)
	switch current := report.Status.Current(); {
	case v.Artifact != "", v.Undone:
		return ""
	case v.Gated && v.State == v1alpha1.Pending:
		return "lockstep promote " + source + " " + forge.ShortCommit(v.Commit)
	case current != nil && current.Commit == v.Commit:
		return "lockstep rollback " + source
	case v.State == v1alpha1.Success:
		return "lockstep rollback " + source + " " + forge.ShortCommit(v.Commit)
	default:
		return ""
	}
}

// outcomeRowOf also returns the app as it is now, or nil. Names are from a Report's namespace.
func (p *Page) outcomeRowOf(ctx context.Context, home string, outcome v1alpha1.Outcome) (outcomeRow, *app.App) {
	row := outcomeRow{Outcome: outcome, Badge: badges[outcome.State]}
	if outcome.Held {
		row.Badge = held
	}
	a, err := p.Apps.Get(ctx, app.ParseName(outcome.App, home))
	if err != nil {
		return row, nil
	}
	for _, other := range app.Prerequisites(a) {
		row.Waits = append(row.Waits, app.Name(other, home))
	}
	slices.Sort(row.Waits)
	row.Path, row.Waits = appPath(a.Key), slices.Compact(row.Waits)
	return row, a
}

func timelineOf(v v1alpha1.CommitVerdict) (events []event) {
	add := func(at metav1.MicroTime, what, class string) {
		// An earlier commit may have begun what this one waits for.
		if !at.IsZero() && !v.FetchedAt.IsZero() {
			events = append(events, event{max(at.Sub(v.FetchedAt.Time), 0).Round(10 * time.Millisecond), what, class})
		}
	}
	add(v.FetchedAt, "Fetched", resting.Class)
	for _, o := range v.Earlier {
		add(o.SettledAt, strings.TrimSuffix(o.App+" "+strings.ToLower(badges[o.State].Word)+": "+o.Cause, ": "), badges[o.State].Class)
	}
	for _, o := range v.Outcomes {
		add(o.WrittenAt, o.App+" applied", resting.Class)
		add(o.SettledAt, o.App+" "+strings.ToLower(badges[o.State].Word), badges[o.State].Class)
	}
	add(v.DecidedAt, "First verdict", resting.Class)
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.After, b.After) })
	return events
}
