package report

import (
	"fmt"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// A judge gives commits their verdicts from the apps' statuses alone, as it does for the apps of
// another shard.
type judge struct {
	status   v1alpha1.ReportStatus
	culprits map[string]string
}

// at makes a commit the current one, and returns its verdict.
func (j *judge) at(t *testing.T, revision string, apps ...*app.App) string {
	t.Helper()
	if len(j.status.Commits) == 0 || j.status.Current().Commit != revision {
		advance(&j.status, revision, false)
	}
	s := survey{
		Options: Options{Shard: kube.Shard{Selector: labels.Nothing()}, Board: &engine.Board{}}, namespace: apptest.Namespace,
		sources: []followedSource{{Source: apptest.Source("repo"), revision: revision}}, now: noon,
	}
	assess(&j.status, s.of(apps).observations(t.Context()), j.culprits, noon)
	return j.of(revision)
}

func (j *judge) of(commit string) string {
	v := j.status.Commits[indexOf(&j.status, commit)]
	return fmt.Sprint(v.State, ": ", v.Description)
}

func TestTheVerdictOnACommit(t *testing.T) {
	const pending = "pending: " + pendingDescription
	ready := func(name, digest string, more ...apptest.Option) *app.App {
		return apptest.New(name, append([]apptest.Option{apptest.ReadyAt("r2", digest)}, more...)...)
	}
	blocked := func(name, digest string, on ...string) *app.App {
		return apptest.New(name, apptest.DependingOn(on...), apptest.FailedAt("r2", digest, meta.DependencyNotReadyReason, "dependency"))
	}
	broken := func(name, revision, digest string) *app.App {
		return apptest.New(name, apptest.FailedAt(revision, digest, meta.BuildFailedReason, "typo"))
	}
	db, old, stale := ready("db", "same"), broken("old", "r2", "same"), apptest.New("web", apptest.ReadyAt("r1", "same"))
	cases := map[string]struct {
		apps []*app.App
		want string
	}{
		"nothing changed":            {[]*app.App{db, ready("web", "same"), old}, "success: Nothing changed in this cluster (1 app already broken)"},
		"an app changed":             {[]*app.App{db, ready("web", "new")}, "success: Live and healthy: web"},
		"one has not had its turn":   {[]*app.App{ready("db", "new"), stale}, pending},
		"one cannot be built":        {[]*app.App{broken("db", "r2", "new"), stale}, "failure: db: typo"},
		"a broken one is touched":    {[]*app.App{db, broken("old", "r2", "new")}, "failure: old: typo"},
		"one is held":                {[]*app.App{ready("db", "same", apptest.With("PruneHeld", "True", "", "Held 2\nof them"))}, "failure: db: Held 2; of them"},
		"one is suspended":           {[]*app.App{db, ready("web", "same", apptest.Suspended)}, "success: Nothing changed in this cluster (1 app suspended)"},
		"one is of another source":   {[]*app.App{db, apptest.New("new", apptest.Of("other"))}, "success: Nothing changed in this cluster"},
		"one is still being deleted": {[]*app.App{db, apptest.New("web", apptest.Deleted, func(a *app.App) { a.Object.SetGeneration(2) })}, pending},
		"a dependency is under way":  {[]*app.App{apptest.New("db", apptest.ReadyAt("r1", "same")), blocked("web", "new", "db")}, pending},
		"it is ready by now":         {[]*app.App{db, blocked("web", "new", "db")}, pending},
		"it is missing":              {[]*app.App{blocked("web", "new", "missing")}, "failure: web: dependency"},
		"it has failed further down": {[]*app.App{blocked("api", "new", "db"), blocked("db", "same", "web"), broken("web", "r2", "new")}, "failure: 2 apps fail; web: typo"},
		"another source is on its way": {[]*app.App{
			blocked("web", "new", "x"), apptest.New("y", apptest.Of("other"), apptest.ReadyAt("s1", "")),
			apptest.New("x", apptest.Of("other"), apptest.DependingOn("y"), apptest.FailedAt("s2", "", meta.DependencyNotReadyReason, "")),
		}, pending},
		"one fails, and has no checkpoint": {[]*app.App{ready("db", "same", apptest.With("Ready", "False", meta.BuildFailedReason, "typo"))}, "failure: db: typo"},
		"they wait for each other":         {[]*app.App{blocked("db", "same", "web"), blocked("web", "new", "db")}, "failure: web: dependency"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			j := judge{culprits: map[string]string{}}
			j.at(t, "r1", apptest.New("db", apptest.ReadyAt("r1", "same")), stale, broken("old", "r1", "same"))
			assert.Equal(t, c.want, j.at(t, "r2", c.apps...))
		})
	}
}

func TestAFailureKeepsItsWordingWhileTheSameObjectIsAtFault(t *testing.T) {
	unhealthy := func(culprit, cause string) *app.App {
		return apptest.New("web", apptest.ReadyAt("r1", "one"), apptest.With("Healthy", "False", "", ""), apptest.Checkpointed(v1alpha1.Checkpoint{
			Progress: v1alpha1.Progress{Fingerprint: "f", Health: "False", Culprit: culprit, HealthCause: culprit + ": " + cause},
		}))
	}
	j := judge{culprits: map[string]string{}}
	assert.Equal(t, "failure: web: Job/a: 1 restart", j.at(t, "r1", unhealthy("Job/a", "1 restart")))
	assert.Equal(t, "failure: web: Job/a: 1 restart", j.at(t, "r1", unhealthy("Job/a", "2 restarts")))
	clear(j.culprits)
	assert.Equal(t, "failure: web: Job/a: 1 restart", j.at(t, "r1", unhealthy("Job/a", "3 restarts")), "also after a restart")
	assert.Equal(t, "failure: web: Job/b: failed", j.at(t, "r1", unhealthy("Job/b", "failed")))
}

func TestSuspendingAndResumingAnAppPostsNothingNew(t *testing.T) {
	const green = "success: Live and healthy: db, web"
	j, db := judge{culprits: map[string]string{}}, healthyAt("db", "r1", "0")
	assert.Equal(t, green, j.at(t, "r1", db, healthyAt("web", "r1", "0")))
	j.status.Current().Posted = v1alpha1.Success
	for _, web := range []*app.App{
		healthyAt("web", "r1", "0", atGeneration(2), apptest.Suspended),
		apptest.New("web", atGeneration(3)),
		startingAt("web", "r1", "0", atGeneration(3)),
		healthyAt("web", "r1", "0", atGeneration(3)),
	} {
		assert.Equal(t, green, j.at(t, "r1", db, web))
		assert.False(t, isDue(*j.status.Current()))
	}

	db = healthyAt("db", "r2", "1")
	assert.Equal(t, "success: Live and healthy (1 app suspended): db", j.at(t, "r2", db, healthyAt("web", "r1", "0", atGeneration(4), apptest.Suspended)))
	assert.Equal(t, "success: Live and healthy: db", j.at(t, "r2", db, healthyAt("web", "r2", "0", atGeneration(5))), "the reservation ends")

	j.at(t, "r2", db, healthyAt("web", "r2", "0", atGeneration(6), apptest.Suspended))
	failing := apptest.New("web", atGeneration(7), apptest.ReadyAt("r2", "0"), apptest.With(meta.HealthyCondition, "False", "", "crashes"))
	assert.Equal(t, "failure: web: crashes", j.at(t, "r2", db, failing), "it is news if the app then fails")
}

func TestResumingAnAppThatWasBrokenBeforeFailsNoCommit(t *testing.T) {
	broken := func(revision string, more ...apptest.Option) *app.App {
		return apptest.New("web", append(more, apptest.ReadyAt(revision, "0"), apptest.With(meta.HealthyCondition, "False", "", "crashes"))...)
	}
	j := judge{culprits: map[string]string{}}
	j.at(t, "r0", healthyAt("db", "r0", "0"), healthyAt("web", "r0", "0"))
	j.at(t, "r1", healthyAt("db", "r1", "0"), broken("r1"))
	db := healthyAt("db", "r2", "1")
	for i, web := range []*app.App{
		broken("r2"), broken("r2", atGeneration(2), apptest.Suspended), apptest.New("web", atGeneration(3)), broken("r2", atGeneration(3)),
	} {
		assert.Regexp(t, `^success: Live and healthy \(1 app .*\): db$`, j.at(t, "r2", db, web), i)
	}
}

func TestAChildThatCannotBeBuiltIsAtFaultOnlyOnceItsParentHasAppliedItsChange(t *testing.T) {
	ofRoot := apptest.ChildOf("root")
	const waits, fails = "pending: Waiting for root: it is suspended", "failure: web: no folder"
	for name, c := range map[string]struct {
		changes []string
		root    *app.App
		reason  string
		want    string
	}{
		"the parent is suspended":       {[]string{"root", "web"}, healthyAt("root", "r1", "0", apptest.Suspended), meta.ArtifactFailedReason, waits},
		"it has just been resumed":      {[]string{"root", "web"}, healthyAt("root", "r1", "0"), meta.BuildFailedReason, "pending: " + pendingDescription},
		"it has applied the change":     {[]string{"root", "web"}, startingAt("root", "r2", "1"), meta.ArtifactFailedReason, fails},
		"the commit leaves it alone":    {[]string{"web"}, healthyAt("root", "r1", "0", apptest.Suspended), meta.ArtifactFailedReason, fails},
		"the child fails after a build": {[]string{"root", "web"}, healthyAt("root", "r1", "0", apptest.Suspended), meta.HealthCheckFailedReason, fails},
	} {
		j := judge{culprits: map[string]string{}}
		j.at(t, "r1", healthyAt("root", "r1", "0"), healthyAt("web", "r1", "0", ofRoot))
		apps := []*app.App{c.root, apptest.New("web", ofRoot, apptest.FailedAt("r2", "1", c.reason, "no folder"))}
		take(&j.status, []step{{commit: "r2", affected: c.changes}}, survey{namespace: apptest.Namespace, own: apps}.byName())
		assert.Equal(t, c.want, j.at(t, "r2", apps...), name)
	}
}

func TestNestedAppsThatShowUpAgainAfterARestartCountForTheCommitThatRemovesThem(t *testing.T) {
	j := judge{culprits: map[string]string{}}
	j.at(t, "r1", healthyAt("root", "r1", "0"))
	j.at(t, "r2", startingAt("root", "r2", "1"))
	root := startingAt("root", "r3", "1")
	assert.Regexp(t, "^success", j.at(t, "r3", root))
	assert.Regexp(t, "^success", j.at(t, "r3", root, healthyAt("web", "r1", "0", apptest.ChildOf("root")), healthyAt("inner", "r1", "0", apptest.ChildOf("web"))))
	assert.Regexp(t, "^pending", j.of("r2"))
}

func TestAnEarlierCommitIsNotBlamedForADependencyThatALaterOneBreaks(t *testing.T) {
	for name, state := range map[string]v1alpha1.State{"blamed": v1alpha1.Failure, "not blamed yet": v1alpha1.Pending} {
		as := assessment{
			apps:     []v1alpha1.App{{Name: "web", AwaitedBy: "r1", State: v1alpha1.Pending}, {Name: "db", Affected: true, State: state}},
			observed: map[string]*observation{"web": {}, "db": {State: app.State{Phase: app.Failed}, seen: true}},
			stranded: sets.New("web"), idle: sets.New("db"), culprits: map[string]string{},
		}
		as.failStranded()
		assert.Equal(t, v1alpha1.Pending, as.apps[0].State, name)
	}
}
