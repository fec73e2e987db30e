package page

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
)

// maxDiff keeps one object from crowding out the others.
const maxDiff = 20_000

// Plans has the plans that this process has made, as their comments show them. The zero value is
// ready for use.
type Plans struct {
	mu        sync.Mutex
	byPreview map[types.NamespacedName]map[string]*plan.Plan
}

// Set replaces a Preview's plans, which are by the commit that they speak of. Nobody may edit them afterwards.
func (ps *Plans) Set(preview types.NamespacedName, byCommit map[string]*plan.Plan) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byPreview == nil {
		ps.byPreview = map[types.NamespacedName]map[string]*plan.Plan{}
	}
	if ps.byPreview[preview] = byCommit; len(byCommit) == 0 {
		delete(ps.byPreview, preview)
	}
}

func (ps *Plans) of(preview types.NamespacedName, commit string) *plan.Plan {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.byPreview[preview][commit]
}

type pullRow struct {
	v1alpha1.PullRequest
	Name, Path                  string
	PlanBadge, EnvironmentBadge badge
}

var environmentClasses = map[v1alpha1.Phase]string{
	v1alpha1.Waiting: pending.Class, v1alpha1.Deploying: pending.Class, v1alpha1.Removing: pending.Class, v1alpha1.Healthy: healthy.Class, v1alpha1.Failed: failed.Class,
}

func pullRowOf(preview *v1alpha1.Preview, pr v1alpha1.PullRequest) pullRow {
	key := client.ObjectKeyFromObject(preview)
	row := pullRow{PullRequest: pr, Name: fmt.Sprintf("%s #%d", key, pr.Number), Path: PullRequestPath(key, pr.Number)}
	if pr.Plan != nil {
		if row.PlanBadge = badges[pr.Plan.State]; row.PlanBadge == healthy {
			row.PlanBadge.Word = "Passed"
		}
	}
	if env := pr.Environment; env != nil {
		row.EnvironmentBadge = badge{string(env.Phase), cmp.Or(environmentClasses[env.Phase], resting.Class)}
	}
	return row
}

func (row pullRow) isPending() bool {
	return row.PlanBadge == pending || row.EnvironmentBadge.Class == pending.Class
}

func pullRows(previews []v1alpha1.Preview) (rows []pullRow) {
	slices.SortFunc(previews, func(a, b v1alpha1.Preview) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for i := range previews {
		for _, pr := range slices.Backward(previews[i].Status.PullRequests) {
			rows = append(rows, pullRowOf(&previews[i], pr))
		}
	}
	return rows
}

type pullView struct {
	frame
	pullRow
	OnForge, CommitOnForge string
	// Made is nil if this process has not made the plan.
	Made    *plan.Plan
	Effects table[plan.Effect]
}

func (p *Page) showPullRequest(w http.ResponseWriter, r *http.Request) {
	ctx, key := r.Context(), types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("preview")}
	view := pullView{frame: p.frame(r, "Pull request #"+r.PathValue("number"))}
	var preview v1alpha1.Preview
	if !isFound(w, view.frame, p.Cache.Get(ctx, key, &preview, client.UnsafeDisableDeepCopy)) {
		return
	}
	i := slices.IndexFunc(preview.Status.PullRequests, func(pr v1alpha1.PullRequest) bool { return strconv.Itoa(pr.Number) == r.PathValue("number") })
	if i < 0 {
		render(w, http.StatusNotFound, "gone.html", view.frame)
		return
	}
	view.pullRow = pullRowOf(&preview, preview.Status.PullRequests[i])
	links := p.linksOf(ctx, key.Namespace, preview.Spec.ProviderRef)
	view.Pending, view.OnForge, view.CommitOnForge = view.isPending(), links.PullRequest(view.Number), links.Commit(view.Commit)
	if view.Made = p.Plans.of(key, view.Commit); view.Made != nil {
		view.Effects = tableOf(view.Made.Effects, maxRows, func(e plan.Effect) bool { return filter{Name: view.Filter.Name}.admits(e.Object + " " + e.App) })
		for i := range view.Effects.Rows {
			view.Effects.Rows[i].Diff = kube.Shorten(view.Effects.Rows[i].Diff, maxDiff)
		}
	}
	render(w, http.StatusOK, "pull.html", view)
}
