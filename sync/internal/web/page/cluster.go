package page

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const maxCause = 600

type clusterView struct {
	frame
	Commits  []commitRow
	Apps     []appRow
	Previews []previewRow
}

type commitRow struct {
	v1alpha1.CommitVerdict
	Badge        badge
	Source, Path string
}

type appRow struct {
	Name, Commit, Cause string
	Badge               badge
}

type previewRow struct {
	v1alpha1.PullRequest
	Preview                     string
	PlanBadge, EnvironmentBadge badge
}

func (p *Page) showCluster(w http.ResponseWriter, r *http.Request) {
	var reports v1alpha1.ReportList
	var previews v1alpha1.PreviewList
	for _, list := range []client.ObjectList{&reports, &previews} {
		if err := p.Cache.List(r.Context(), list, client.UnsafeDisableDeepCopy); err != nil {
			fail(w, err)
			return
		}
	}
	apps, err := p.Apps.List(r.Context())
	if err != nil {
		fail(w, err)
		return
	}
	view := clusterView{p.frame(r, "Cluster"), commitRows(reports.Items), appRows(apps, time.Now()), previewRows(previews.Items)}
	view.Pending = slices.ContainsFunc(view.Commits, func(row commitRow) bool { return row.Badge == pending }) ||
		slices.ContainsFunc(view.Apps, func(row appRow) bool { return row.Badge == pending }) ||
		slices.ContainsFunc(view.Previews, func(row previewRow) bool {
			return row.PlanBadge == pending || row.EnvironmentBadge.Class == pending.Class
		})
	render(w, http.StatusOK, "cluster.html", view)
}

func commitRows(reports []v1alpha1.Report) (rows []commitRow) {
	slices.SortFunc(reports, func(a, b v1alpha1.Report) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, report := range reports {
		for _, v := range report.Status.Commits {
			rows = append(rows, commitRow{v, badges[v.State], report.Namespace + "/" + report.Spec.SourceRef.Name, CommitPath(client.ObjectKeyFromObject(&report), v.Commit)})
		}
	}
	return rows
}

// appRows puts trouble first.
func appRows(apps []*app.App, now time.Time) []appRow {
	rows, graph := make([]appRow, len(apps)), app.GraphOf(apps)
	for i, a := range apps {
		state := app.StateOf(a, app.AsLockstep, now)
		revision := cmp.Or(state.Revision, a.Status.LastAppliedRevision)
		if a.IsRelease() {
			revision = graph.RevisionOf(a)
		}
		rows[i] = appRow{Name: app.Name(a.Key, ""), Commit: revision[strings.LastIndex(revision, ":")+1:], Badge: phaseBadges[state.Phase]}
		if state.Phase != app.Healthy {
			rows[i].Cause = kube.Shorten(state.Message, maxCause)
		}
	}
	order := []badge{failed, pending, resting, healthy}
	slices.SortFunc(rows, func(a, b appRow) int {
		return cmp.Or(slices.Index(order, a.Badge)-slices.Index(order, b.Badge), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

var phaseBadges = map[app.Phase]badge{app.Progressing: pending, app.Healthy: healthy, app.Failed: failed, app.Held: failed, app.Suspended: resting}

var phaseClasses = map[v1alpha1.Phase]string{
	v1alpha1.Deploying: pending.Class, v1alpha1.Removing: pending.Class, v1alpha1.Healthy: healthy.Class, v1alpha1.Failed: failed.Class,
}

func previewRows(previews []v1alpha1.Preview) (rows []previewRow) {
	for _, preview := range previews {
		for _, pr := range preview.Status.PullRequests {
			row := previewRow{PullRequest: pr, Preview: preview.Namespace + "/" + preview.Name}
			if pr.Plan != nil {
				if row.PlanBadge = badges[pr.Plan.State]; row.PlanBadge == healthy {
					row.PlanBadge.Word = "Passed"
				}
			}
			if env := pr.Environment; env != nil {
				row.EnvironmentBadge = badge{string(env.Phase), cmp.Or(phaseClasses[env.Phase], resting.Class)}
			}
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b previewRow) int { return cmp.Or(cmp.Compare(a.Preview, b.Preview), b.Number-a.Number) })
	return rows
}
