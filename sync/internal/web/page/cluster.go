package page

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	var apps kustomizev1.KustomizationList
	var previews v1alpha1.PreviewList
	for _, list := range []client.ObjectList{&reports, &apps, &previews} {
		if err := p.Cache.List(r.Context(), list, client.UnsafeDisableDeepCopy); err != nil {
			fail(w, err)
			return
		}
	}
	view := clusterView{p.frame(r, "Cluster"), commitRows(reports.Items), appRows(apps.Items), previewRows(previews.Items)}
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
func appRows(apps []kustomizev1.Kustomization) []appRow {
	rows := make([]appRow, len(apps))
	for i := range apps {
		ks := &apps[i]
		revision := cmp.Or(ks.Status.LastAttemptedRevision, ks.Status.LastAppliedRevision)
		state, cause := standingOf(ks)
		rows[i] = appRow{ks.Namespace + "/" + ks.Name, revision[strings.LastIndex(revision, ":")+1:], kube.Shorten(cause, maxCause), state}
	}
	order := []badge{failed, pending, resting, healthy}
	slices.SortFunc(rows, func(a, b appRow) int {
		return cmp.Or(slices.Index(order, a.Badge)-slices.Index(order, b.Badge), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

func standingOf(ks *kustomizev1.Kustomization) (_ badge, cause string) {
	switch ready, health := kube.Current(ks, meta.ReadyCondition), kube.Current(ks, meta.HealthyCondition); {
	case ks.Spec.Suspend:
		return resting, ""
	case ready.Status == metav1.ConditionFalse && ready.Reason != meta.DependencyNotReadyReason:
		return failed, ready.Message
	case ready.Status != metav1.ConditionTrue:
		return pending, ready.Message
	case health.Status == metav1.ConditionFalse:
		return failed, health.Message
	case app.Shortfall(ks) != nil:
		return failed, app.Shortfall(ks).Message
	case health.Status == metav1.ConditionUnknown:
		return pending, health.Message
	case app.IsPruning(ks):
		return pending, kube.Current(ks, v1alpha1.PrunePendingCondition).Message
	default:
		return healthy, ""
	}
}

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
