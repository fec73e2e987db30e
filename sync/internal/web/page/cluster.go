package page

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/archive"
	"github.com/lockstep-gitops/lockstep/sync/internal/detail"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const (
	maxCause = 600
	// maxRows keeps a view of a thousand apps quick. The filter finds the others.
	maxRows = 200
	// maxPodLookups is how many apps that are on their way have their pods read for one view.
	maxPodLookups = 10
	recentCommits = 10
)

type clusterView struct {
	frame
	Concerns table[concern]
	Sources  table[sourceRow]
	Reports  []reportView
	Apps     table[appRow]
	Previews table[pullRow]
}

// A table has the first rows, and counts the others.
type table[Row any] struct {
	Rows []Row
	More int
}

func tableOf[Row any](rows []Row, limit int, admits func(Row) bool) table[Row] {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return !admits(row) })
	return table[Row]{rows[:min(len(rows), limit)], max(0, len(rows)-limit)}
}

type appRow struct {
	detail.Summary
	Name, Path string
	Badge      badge
	// Pods are the reasons that the message lacks.
	Pods []string

	app *app.App
}

// RunningCommit is that of the revision that runs.
func (row appRow) RunningCommit() string { return commitIn(row.Running) }

// FailedCommit is empty unless a revision has failed that does not run.
func (row appRow) FailedCommit() string {
	if row.Failed == row.Running {
		return ""
	}
	return commitIn(row.Failed)
}

func (p *Page) showCluster(w http.ResponseWriter, r *http.Request) {
	ctx, view := r.Context(), clusterView{frame: p.frame(r, "Cluster")}
	var reports v1alpha1.ReportList
	var previews v1alpha1.PreviewList
	var gates v1alpha1.GateList
	apps, appsErr := p.Apps.List(ctx)
	sources, err := p.sourceRows(ctx)
	err = cmp.Or(appsErr, err, p.Cache.List(ctx, &reports, client.UnsafeDisableDeepCopy), p.Cache.List(ctx, &previews, client.UnsafeDisableDeepCopy))
	if err == nil && p.Gates != nil {
		err = p.Gates.List(ctx, &gates, client.UnsafeDisableDeepCopy)
	}
	if err != nil {
		fail(w, err)
		return
	}

	f, rows, pulls := view.Filter, p.appRows(ctx, apps), pullRows(previews.Items)
	view.Concerns = tableOf(concernsOf(sources, gates.Items, reports.Items, rows), maxRows, func(c concern) bool { return f.admits(c.Name, c.Badge) })
	view.Sources = tableOf(sources, maxRows, func(row sourceRow) bool { return f.admits(row.Name, row.Badge) })
	view.Previews = tableOf(pulls, maxRows, func(row pullRow) bool { return f.admits(row.Name, row.PlanBadge, row.EnvironmentBadge) })
	view.Apps = tableOf(rows, maxRows, func(row appRow) bool {
		return f.admits(row.Name, row.Badge) || row.Held != "" && f.admits(row.Name, held)
	})
	slices.SortFunc(reports.Items, func(a, b v1alpha1.Report) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for i := range reports.Items {
		var entries []archive.Entry
		for _, v := range reports.Items[i].Status.Commits {
			entries = append(entries, archive.Entry{CommitVerdict: v, At: v.FetchedAt.Time})
			view.Pending = view.Pending || v.State == v1alpha1.Pending
		}
		view.Reports = append(view.Reports, reportViewOf(&reports.Items[i], entries, view.frame, recentCommits))
	}
	view.Pending = view.Pending || slices.ContainsFunc(rows, func(row appRow) bool { return row.Badge == pending }) || slices.ContainsFunc(pulls, pullRow.isPending)
	render(w, http.StatusOK, "cluster.html", view)
}

// appRows puts trouble first.
func (p *Page) appRows(ctx context.Context, apps []*app.App) []appRow {
	rows, graph, now := make([]appRow, len(apps)), app.GraphOf(apps), time.Now()
	for i, a := range apps {
		s := detail.Summarize(a, graph, now)
		s.Message, s.Held = kube.Shorten(s.Message, maxCause), kube.Shorten(s.Held, maxCause)
		rows[i] = appRow{Summary: s, Name: app.Name(a.Key, ""), Path: appPath(a.Key), Badge: phaseBadges[s.Phase], app: a}
	}
	order := []badge{failed, held, pending, resting, healthy}
	slices.SortFunc(rows, func(a, b appRow) int {
		return cmp.Or(slices.Index(order, a.Badge)-slices.Index(order, b.Badge), cmp.Compare(a.Name, b.Name))
	})
	lookups := 0
	for i := range rows {
		if lookups < maxPodLookups && rows[i].Badge == pending && rows[i].app.Progress().Health != "" {
			rows[i].Pods, lookups = p.details().PodReasons(ctx, rows[i].app), lookups+1
		}
	}
	return rows
}
