package report

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
)

func TestHeldDeletionsBelongToTheCommitThatMadeThem(t *testing.T) {
	heldFor := func(reason string, progress v1alpha1.Progress) apptest.Option {
		return func(a *app.App) {
			apptest.With(v1alpha1.PruneHeldCondition, "True", reason, "Held 1 deletion")(a)
			apptest.Checkpointed(v1alpha1.Checkpoint{Baseline: &v1alpha1.Baseline{}, HeldSet: "5e7", Progress: progress})(a)
		}
	}
	held, awaitsOthers := heldFor("SiblingBroken", v1alpha1.Progress{}), heldFor("SiblingBroken", v1alpha1.Progress{AwaitsOthers: true})
	holding := func(revision, digest string) *app.App {
		return healthyAt("web", revision, digest, heldFor("CarriesData", v1alpha1.Progress{}))
	}
	hold, afterHold := at(changing("a"), db("a"), holding("a", "1")), at(changing("b"), healthyAt("db", "b", "1"), holding("b", "1"))
	const isHeld = "failure: web: Held 1 deletion"
	removed := func(revision string, more ...apptest.Option) *app.App {
		return apptest.New("web", append([]apptest.Option{apptest.Deleted, apptest.FailedAt(revision, "", meta.ProgressingReason, ""), held}, more...)...)
	}
	approved := func(a *app.App) { a.Object.SetAnnotations(map[string]string{v1alpha1.ApprovalAnnotation: "5e7"}) }
	rollout := at(changing("a"), db("a"), startingAt("web", "a", "1"))
	assertVerdicts(t, map[string]story{
		"a later typo holds its deletions": {
			[]turn{rollout, at(changing("b", "db"), failingAt("db", "b", "1"), healthyAt("web", "b", "1", held))},
			[]string{pending, "failure: db: crashes"},
		},
		"and is fixed": {
			[]turn{rollout, at(changing("b", "db"), failingAt("db", "b", "1"), healthyAt("web", "b", "1", held)), at(changing("c", "db"), db("c"), healthyAt("web", "c", "1"))},
			[]string{"success: Live and healthy: web", "failure: db: crashes", "success: Live and healthy: db"},
		},
		"a commit ends a hold by mending another app, and the next changes the held one": {
			[]turn{
				at(changing("typo"), failingAt("db", "typo", "1"), healthyAt("web", "typo", "1", held)),
				at(changing("a"), db("a"), healthyAt("web", "a", "1", pruning)),
				{[]step{changing("a", "db"), changing("b", "web")}, []*app.App{db("b"), healthyAt("web", "b", "2")}},
			},
			[]string{"success: Live and healthy (an earlier commit was not green): db", "success: Live and healthy: web"},
		},
		"a removed app has yet to see the commit that ends its hold": {
			[]turn{at(changing("a"), failingAt("db", "a", "1"), removed("a")), at(changing("b", "db"), db("b"), removed("a"))},
			[]string{"failure: 2 apps fail; db: crashes", pending},
		},
		"or to learn what the others render there": {
			[]turn{at(changing("a"), failingAt("db", "a", "1"), removed("a")), at(changing("b", "db"), db("b"), removed("b", awaitsOthers))},
			[]string{"failure: 2 apps fail; db: crashes", pending},
		},
		"a hold is no fault of a commit to another app": {
			[]turn{hold, afterHold},
			[]string{isHeld, "success: Live and healthy (1 app with held deletions): db"},
		},
		"but it keeps a change to that app from being green": {
			[]turn{hold, at(changing("b"), db("b"), holding("b", "2"))},
			[]string{isHeld, isHeld},
		},
		"the commit that ends a hold waits for the child that goes": {
			[]turn{
				at(changing("a"), healthyAt("db", "a", "1", heldFor("CarriesData", v1alpha1.Progress{})), healthyAt("web", "a", "0", childOfDB(1))),
				at(changing("b"), healthyAt("db", "b", "1"), apptest.New("web", apptest.Deleted, childOfDB(2))),
			},
			[]string{pending, pending},
		},
		"a commit may be about to approve it": {
			[]turn{hold, at(changing("b"), db("b"), healthyAt("web", "b", "1", awaitsOthers))},
			[]string{isHeld, pending},
		},
		"a commit approves it": {
			[]turn{hold, afterHold, at(changing("c"), healthyAt("db", "c", "1"), healthyAt("web", "c", "1"))},
			[]string{"success: Live and healthy: web", "success: Live and healthy (1 app with held deletions): db", "success: Live and healthy: web"},
		},
		"and is not superseded for the app's next change": {
			[]turn{hold, at(changing("b"), db("b"), healthyAt("web", "b", "1", pruning)), at(changing("c", "web"), db("c"), startingAt("web", "c", "2"))},
			[]string{supersededBy("c"), unchanged + ahead, pending},
		},
		"a skipped commit approves it": {
			[]turn{hold, {[]step{{commit: "b", approves: true}, changing("c")}, []*app.App{db("c"), healthyAt("web", "c", "1", pruning)}}},
			[]string{pending, pending, unchanged + ahead},
		},
		"or has a trailer that does not cover it": {
			[]turn{hold, {[]step{{commit: "b", approves: true}, changing("c")}, []*app.App{db("c"), holding("c", "1")}}},
			[]string{isHeld, unchanged + ahead, unchanged + " (1 app with held deletions)"},
		},
		"a person has approved it by the next commit's turn": {
			[]turn{hold, at(changing("b"), db("b"), healthyAt("web", "b", "1", pruning, approved))},
			[]string{pending, unchanged + ahead},
		},
		"the held removal of a child gets through after a later commit": {
			[]turn{
				at(changing("a", "db", "web"), healthyAt("db", "a", "1", heldFor("CarriesData", v1alpha1.Progress{}))),
				at(changing("b"), healthyAt("db", "b", "1", heldFor("CarriesData", v1alpha1.Progress{}))),
				at(changing("b"), healthyAt("db", "b", "1"), apptest.New("web", apptest.Deleted, childOfDB(2))),
				at(changing("b"), healthyAt("db", "b", "1"), apptest.New("web", apptest.Deleted, childOfDB(2), apptest.FailedAt("b", "", meta.ProgressingReason, ""), heldFor("CarriesData", v1alpha1.Progress{}))),
				at(changing("b"), healthyAt("db", "b", "1")),
			},
			[]string{"success: Live and healthy: db, web", unchanged},
		},
		"a command approves it": {
			[]turn{hold, afterHold, at(changing("b"), healthyAt("db", "b", "1"), healthyAt("web", "b", "1"))},
			[]string{"success: Live and healthy: web", "success: Live and healthy: db"},
		},
		"while another commit is pending": {
			[]turn{
				hold, at(changing("b", "db"), startingAt("db", "b", "1"), holding("b", "1")),
				at(changing("b"), startingAt("db", "b", "1"), healthyAt("web", "b", "1", pruning)),
				at(changing("b"), healthyAt("db", "b", "1"), healthyAt("web", "b", "1")),
			},
			[]string{"success: Live and healthy: web", "success: Live and healthy: db"},
		},
		"or red": {
			[]turn{
				hold, at(changing("b", "db"), failingAt("db", "b", "1"), holding("b", "1")),
				at(changing("b"), failingAt("db", "b", "1"), healthyAt("web", "b", "1")),
			},
			[]string{"success: Live and healthy: web", "failure: db: crashes"},
		},
	})
}
