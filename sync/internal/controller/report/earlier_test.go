package report

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
)

func healthyAt(name, revision, digest string, more ...apptest.Option) *app.App {
	return apptest.New(name, append(more, apptest.ReadyAt(revision, digest))...)
}

func startingAt(name, revision, digest string, more ...apptest.Option) *app.App {
	return apptest.New(name, append(more, apptest.ReadyAt(revision, digest), apptest.With(meta.HealthyCondition, "Unknown", "", ""))...)
}

func failingAt(name, revision, digest string) *app.App {
	return apptest.New(name, apptest.ReadyAt(revision, digest), apptest.With(meta.HealthyCondition, "False", "", "crashes"))
}

func atGeneration(generation int64) apptest.Option {
	return func(a *app.App) { a.Object.SetGeneration(generation) }
}

// A turn is what a Report learns in one pass: some commits with the apps that Git says they affect,
// and how the apps are at the last of those.
type turn struct {
	steps []step
	apps  []*app.App
}

func changing(commit string, apps ...string) step { return step{commit: commit, affected: apps} }

func at(s step, apps ...*app.App) turn { return turn{[]step{s}, apps} }

// A story begins after a first commit at which db and web are healthy.
type story struct {
	turns []turn
	// want has the verdicts on the commits a, b and c.
	want []string
}

func assertVerdicts(t *testing.T, cases map[string]story) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			j := judge{culprits: map[string]string{}}
			j.at(t, "first", db("first"), healthyAt("web", "first", "0"))
			for _, turn := range c.turns {
				take(&j.status, turn.steps, survey{namespace: apptest.Namespace, own: turn.apps}.byName())
				j.at(t, j.status.Current().Commit, turn.apps...)
			}
			for i, want := range c.want {
				assert.Equal(t, want, j.of("abc"[i:i+1]), "abc"[i:i+1])
			}
		})
	}
}

const (
	pending   = "pending: " + pendingDescription
	unchanged = "success: Nothing changed in this cluster"
	ahead     = " (an earlier commit was not green)"
)

func supersededBy(commit string) string {
	return "superseded: Superseded by " + commit + " before it was seen healthy"
}

func db(revision string) *app.App { return healthyAt("db", revision, "0") }

func childOfDB(generation int64) apptest.Option {
	return func(a *app.App) { a.Parent = db("").Key; a.Object.SetGeneration(generation) }
}

var pruning = apptest.With(v1alpha1.PrunePendingCondition, "True", "AwaitingSibling", "")

func TestEachCommitIsJudgedByItsOwnChange(t *testing.T) {
	blocked := func(revision string) *app.App {
		return apptest.New("web", apptest.DependingOn("db"), apptest.FailedAt(revision, "1", meta.DependencyNotReadyReason, "dependency"))
	}
	withoutFinalizer := func(a *app.App) { a.Object.SetFinalizers(nil) }
	rollout := at(changing("a"), db("a"), startingAt("web", "a", "1"))
	suspendedChange := at(changing("a", "web"), db("a"), healthyAt("web", "first", "0", apptest.Suspended))
	resuming := func(commit string) step {
		return step{commit: commit, affected: []string{"db"}, resumed: []string{"web"}}
	}
	resumedWeb := healthyAt("web", "b", "1", atGeneration(3))
	// nextChangesWeb begins with what Git says of the commit before.
	nextChangesWeb := func(last step, db *app.App) turn {
		return turn{[]step{last, changing("b", "web")}, []*app.App{db, healthyAt("web", "b", "2")}}
	}
	assertVerdicts(t, map[string]story{
		"a rollout is reverted": {
			[]turn{rollout, at(changing("b", "web"), db("b"), healthyAt("web", "b", "0"))},
			[]string{supersededBy("b"), "success: Live and healthy: web"},
		},
		"the child that it removes is deleted when a later commit is green": {
			[]turn{
				at(changing("a"), startingAt("db", "a", "1")), at(changing("b"), startingAt("db", "b", "1")),
				at(changing("b"), healthyAt("db", "b", "1"), apptest.New("web", apptest.Deleted, childOfDB(2))),
			},
			[]string{pending, unchanged + ahead},
		},
		"it goes on beside a later commit": {
			[]turn{rollout, at(changing("b"), db("b"), startingAt("web", "b", "1"))},
			[]string{pending, unchanged + ahead},
		},
		"it ends after a typo in another app": {
			[]turn{rollout, at(changing("b", "db"), failingAt("db", "b", "1"), startingAt("web", "b", "1")), at(changing("b"), failingAt("db", "b", "1"), healthyAt("web", "b", "1"))},
			[]string{"success: Live and healthy: web", "failure: db: crashes"},
		},
		"it fails after a later commit": {
			[]turn{rollout, at(changing("b"), db("b"), failingAt("web", "b", "1"))},
			[]string{"failure: web: crashes", unchanged + " (1 app already broken)"},
		},
		"and recovers": {
			[]turn{rollout, at(changing("b"), db("b"), failingAt("web", "b", "1")), at(changing("b"), db("b"), healthyAt("web", "b", "1"))},
			[]string{"success: Live and healthy: web", unchanged},
		},
		"a failure is fixed": {
			[]turn{at(changing("a"), db("a"), failingAt("web", "a", "1")), at(changing("b"), db("b"), healthyAt("web", "b", "2"))},
			[]string{"failure: web: crashes", "success: Live and healthy: web"},
		},
		"a failing app is removed": {
			[]turn{at(changing("a"), startingAt("db", "a", "1"), failingAt("web", "a", "1")), at(changing("b"), healthyAt("db", "b", "1"))},
			[]string{"failure: web: crashes", unchanged},
		},
		"a healthy part is replaced": {
			[]turn{at(changing("a"), healthyAt("db", "a", "1"), startingAt("web", "a", "1")), at(changing("b", "db"), failingAt("db", "b", "2"), healthyAt("web", "b", "1"))},
			[]string{"success: Live and healthy: db, web", "failure: db: crashes"},
		},
		"one part is replaced and another fails": {
			[]turn{at(changing("a"), startingAt("db", "a", "1"), startingAt("web", "a", "1")), at(changing("b", "db"), db("b"), startingAt("web", "b", "1")), at(changing("b"), db("b"), failingAt("web", "b", "1"))},
			[]string{"failure: web: crashes", "success: Live and healthy (1 app already broken): db"},
		},
		"a typo and its fix come in one push": {
			[]turn{{[]step{changing("a", "web"), changing("b", "web")}, []*app.App{db("b"), healthyAt("web", "b", "0")}}},
			[]string{supersededBy("b"), "success: Live and healthy: web"},
		},
		"three come in one push": {
			[]turn{{[]step{changing("a", "web"), changing("b", "db"), changing("c")}, []*app.App{healthyAt("db", "c", "1"), failingAt("web", "c", "1")}}},
			[]string{"failure: web: crashes", "success: Live and healthy" + ahead + ": db", unchanged + " (1 app already broken)"},
		},
		"a skipped one waits for its app's turn": {
			[]turn{{[]step{changing("a", "web"), changing("b")}, []*app.App{db("b"), healthyAt("web", "first", "0")}}},
			[]string{pending, pending},
		},
		"an app that is changed has yet to be made": {
			[]turn{{[]step{changing("a", "db", "new"), changing("b", "new")}, []*app.App{startingAt("db", "b", "1"), healthyAt("web", "b", "0")}}},
			[]string{supersededBy("b"), pending},
		},
		"it is removed before that, while another app is broken": {
			[]turn{{
				[]step{changing("a", "web"), changing("b", "db", "new"), {commit: "c", affected: []string{"db", "new"}, removed: []string{"new"}}},
				[]*app.App{db("c"), failingAt("web", "c", "1")},
			}},
			[]string{"failure: web: crashes", supersededBy("c"), "success: Live and healthy (1 app already broken): db"},
		},
		"a parent changes a child late": {
			[]turn{
				at(changing("a"), startingAt("db", "a", "1"), healthyAt("web", "a", "0", childOfDB(1))),
				at(changing("b"), healthyAt("db", "b", "1"), startingAt("web", "b", "0", childOfDB(2))),
			},
			[]string{pending, unchanged + ahead},
		},
		"and is healthy before that is seen": {
			[]turn{
				at(changing("a"), healthyAt("db", "a", "1"), startingAt("web", "a", "1", childOfDB(1))),
				at(changing("b"), healthyAt("db", "b", "1"), startingAt("web", "b", "1", childOfDB(2))),
			},
			[]string{pending, unchanged + ahead},
		},
		"a later commit has changed that child meanwhile": {
			[]turn{
				at(changing("a"), startingAt("db", "a", "1"), healthyAt("web", "a", "0", childOfDB(1))),
				at(changing("b", "web"), startingAt("db", "b", "1"), startingAt("web", "b", "1", childOfDB(1))),
				{nil, []*app.App{startingAt("db", "b", "1"), startingAt("web", "b", "1", childOfDB(2))}},
			},
			[]string{pending, pending},
		},
		"a later commit changes only that child's parent": {
			[]turn{
				at(changing("a"), healthyAt("db", "a", "1"), startingAt("web", "a", "1", childOfDB(1))),
				at(changing("b", "db"), startingAt("db", "b", "2"), startingAt("web", "b", "1", childOfDB(2))),
			},
			[]string{pending, pending},
		},
		"a spec is edited by hand during a rollout": {
			[]turn{rollout, at(changing("b"), db("b"), healthyAt("web", "b", "1", atGeneration(2)))},
			[]string{"success: Live and healthy: web", unchanged},
		},
		"an app that it only found pruning is changed": {
			[]turn{at(changing("a"), healthyAt("db", "a", "1"), healthyAt("web", "a", "0", pruning)), nextChangesWeb(changing("a", "db"), healthyAt("db", "b", "1"))},
			[]string{"success: Live and healthy: db", "success: Live and healthy: web"},
		},
		"or one whose variables were edited by hand": {
			[]turn{rollout, nextChangesWeb(changing("a"), db("b"))},
			[]string{unchanged, "success: Live and healthy: web"},
		},
		"or one whose spec was": {
			[]turn{at(changing("a"), db("a"), startingAt("web", "a", "0", atGeneration(2))), nextChangesWeb(changing("a"), db("b"))},
			[]string{unchanged, "success: Live and healthy: web"},
		},
		"or one that it did change": {
			[]turn{rollout, nextChangesWeb(changing("a", "web"), db("b"))},
			[]string{supersededBy("b"), "success: Live and healthy: web"},
		},
		"it waits for such an app until then": {
			[]turn{rollout, {[]step{changing("a"), changing("b")}, []*app.App{db("b"), startingAt("web", "b", "1")}}},
			[]string{pending, unchanged + ahead},
		},
		"a later commit breaks a dependency": {
			[]turn{
				at(changing("a"), healthyAt("db", "first", "0"), blocked("a")),
				at(changing("b", "db"), apptest.New("db", apptest.FailedAt("b", "1", meta.BuildFailedReason, "typo")), blocked("b")),
			},
			[]string{pending, "failure: db: typo"},
		},
		"a suspended app is changed": {
			[]turn{at(changing("a", "web"), db("a"), healthyAt("web", "first", "0", apptest.Suspended)), at(changing("b"), db("b"), healthyAt("web", "first", "0", apptest.Suspended))},
			[]string{"pending: Waiting for web: it is suspended", unchanged + " (1 app suspended)"},
		},
		"and resumed": {
			[]turn{
				at(changing("a", "web"), db("a"), healthyAt("web", "first", "0", apptest.Suspended)),
				at(changing("b"), db("b"), healthyAt("web", "b", "1", atGeneration(3))),
			},
			[]string{"success: Live and healthy: web", unchanged},
		},
		"a commit resumes it": {
			[]turn{suspendedChange, at(resuming("b"), healthyAt("db", "b", "1"), startingAt("web", "b", "1", atGeneration(3)))},
			[]string{pending, pending},
		},
		"and it is healthy": {
			[]turn{suspendedChange, at(resuming("b"), healthyAt("db", "b", "1"), resumedWeb), at(changing("b"), healthyAt("db", "b", "1"), resumedWeb)},
			[]string{"success: Live and healthy: web", "success: Live and healthy: db, web"},
		},
		"or it fails": {
			[]turn{suspendedChange, at(resuming("b"), healthyAt("db", "b", "1"), failingAt("web", "b", "1"))},
			[]string{"failure: web: crashes", "failure: web: crashes"},
		},
		"also after a later commit": {
			[]turn{
				suspendedChange, at(resuming("b"), healthyAt("db", "b", "1"), startingAt("web", "b", "1")),
				at(changing("c"), healthyAt("db", "c", "1"), failingAt("web", "c", "1")),
			},
			[]string{"failure: web: crashes", "failure: web: crashes", unchanged + " (1 app already broken)"},
		},
		"or a later commit changes it first": {
			[]turn{
				suspendedChange, at(resuming("b"), healthyAt("db", "b", "1"), startingAt("web", "b", "1")),
				at(changing("c", "web"), healthyAt("db", "c", "1"), healthyAt("web", "c", "2")),
			},
			[]string{supersededBy("c"), supersededBy("c"), "success: Live and healthy: web"},
		},
		"or the branch moves back": {
			[]turn{
				suspendedChange, at(resuming("b"), healthyAt("db", "b", "1"), startingAt("web", "b", "1")),
				at(changing("a", "db"), db("a"), startingAt("web", "a", "1", apptest.Suspended)),
			},
			[]string{"pending: Waiting for web: it is suspended", supersededBy("a")},
		},
		"a commit resumes an app that has no change": {
			[]turn{
				at(changing("a"), db("a"), healthyAt("web", "first", "0", apptest.Suspended)),
				at(resuming("b"), healthyAt("db", "b", "1"), failingAt("web", "b", "0")),
			},
			[]string{unchanged + " (1 app suspended)", "failure: web: crashes"},
		},
		"a person resumes a broken app while another's commit is pending": {
			[]turn{
				at(changing("a", "db"), startingAt("db", "a", "1"), healthyAt("web", "first", "0", apptest.Suspended)),
				at(changing("a"), healthyAt("db", "a", "1"), apptest.New("web", atGeneration(3), apptest.FailedAt("a", "1", meta.BuildFailedReason, "typo"))),
			},
			[]string{"success: Live and healthy: db"},
		},
		"a child gets its spec from a commit before its last change": {
			[]turn{
				at(changing("a", "db", "web"), healthyAt("db", "first", "0", apptest.Suspended), healthyAt("web", "a", "0", childOfDB(1))),
				at(changing("b", "web"), healthyAt("db", "first", "0", apptest.Suspended), healthyAt("web", "b", "1", childOfDB(1))),
				at(changing("b"), healthyAt("db", "b", "1", atGeneration(3)), healthyAt("web", "b", "2", childOfDB(2))),
				at(changing("b"), healthyAt("db", "b", "1", atGeneration(3)), healthyAt("web", "b", "2", childOfDB(2))),
			},
			[]string{"success: Live and healthy: db, web", "success: Live and healthy: web"},
		},
		"a suspended app is deleted by hand": {
			[]turn{at(changing("a", "web"), db("a"), healthyAt("web", "first", "0", apptest.Suspended)), at(changing("b"), db("b")), at(changing("b"), db("b"))},
			[]string{"failure: web: deleted before its change was healthy", unchanged},
		},
		"a failing app is deleted by hand": {
			[]turn{at(changing("a"), db("a"), failingAt("web", "a", "1")), at(changing("a"), db("a")), at(changing("b"), db("b"))},
			[]string{"failure: web: crashes", unchanged},
		},
		"a child that was going already has gone, while a suspended app is awaited": {
			[]turn{
				{[]step{changing("a", "web"), changing("b", "db", "old")}, []*app.App{
					startingAt("db", "b", "1"), healthyAt("web", "first", "0", apptest.Suspended), healthyAt("old", "first", "0", childOfDB(1), apptest.Deleted, withoutFinalizer),
				}},
				at(changing("b"), healthyAt("db", "b", "1"), healthyAt("web", "first", "0", apptest.Suspended)),
			},
			[]string{"pending: Waiting for web: it is suspended", "success: Live and healthy (1 app suspended): db"},
		},
		"a child is removed by a commit": {
			[]turn{
				at(changing("a", "db", "web"), startingAt("db", "a", "1")),
				at(changing("a"), healthyAt("db", "a", "1")),
			},
			[]string{"success: Live and healthy: db"},
		},
	})
}

func TestACommitThatFormat1LeftPendingIsSuperseded(t *testing.T) {
	j := judge{culprits: map[string]string{}}
	for _, commit := range []string{"b", "a"} {
		j.status.Commits = append(j.status.Commits, v1alpha1.CommitVerdict{Verdict: v1alpha1.Verdict{Commit: commit, State: v1alpha1.Pending}})
	}
	supersedeUnawaited(&j.status)
	assert.Equal(t, "success: Live and healthy: web", j.at(t, "b", healthyAt("web", "b", "1")))
	assert.Equal(t, "superseded: Superseded by b before it was seen healthy", j.of("a"))
}
