package decide

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func pruned(a *app.App) {
	a.Object.SetAnnotations(map[string]string{v1alpha1.PrunedAnnotation: string(a.Object.GetUID())})
}

func TestASuspendedChildGoesOnlyOnceItIsResumed(t *testing.T) {
	const waits, goes = "c: Wait AwaitingResume", "c: Delete Stale"
	dropsChild, child := renders("a", "stays app/c", "stays"), apptest.ChildOf("a")
	suspended := unrendered("c", "x", child, apptest.Suspended)
	orphans := func(a *app.App) { a.Policy.Deletion = app.Orphan }
	runPruneCases(t, map[string]pruneCase{
		"it has objects":                          {[]step{dropsChild, suspended}, waits},
		"it is resumed":                           {[]step{dropsChild, unrendered("c", "x", child)}, goes},
		"the timeout has passed":                  {[]step{dropsChild, suspended, aMinuteLater}, waits},
		"a trailer approves":                      {[]step{dropsChild, suspended, approvals(Approvals{Trailers: []Trailer{{IsNewest: true}}})}, waits},
		"the guard is off":                        {[]step{dropsChild, suspended, func(s *scene) { s.Guard = Off }}, waits},
		"a sibling is broken":                     {[]step{dropsChild, suspended, renders("b", "y", "y"), bBrokenSince("r2")}, waits},
		"it is of another source":                 {[]step{dropsChild, unrendered("c", "x", child, apptest.Suspended, apptest.Of("other"))}, waits},
		"a person deletes its parent":             {[]step{unrendered("a", "app/c", apptest.Deleted), suspended}, goes},
		"a commit has removed its parent":         {[]step{renders("root", "app/a", ""), unrendered("a", "app/c", apptest.Deleted, apptest.ChildOf("root"), pruned), suspended}, waits},
		"a person has deleted the app above that": {[]step{unrendered("a", "app/c", apptest.Deleted, apptest.ChildOf("root"), pruned), suspended}, goes},
		"it may need the others":                  {[]step{renders("a", "stays app/c ns", "stays"), suspended}, waits + "; shop: Wait AwaitingResume"},
		"its own child is suspended": {
			[]step{dropsChild, unrendered("c", "app/inner", child), unrendered("inner", "x", apptest.ChildOf("c"), apptest.Suspended)}, waits,
		},
		"that one stays anyway": {
			[]step{dropsChild, unrendered("c", "app/inner", child, orphans), unrendered("inner", "x", apptest.ChildOf("c"), apptest.Suspended)}, goes,
		},
		"that one is a namesake of another cluster's": {
			[]step{dropsChild, unrendered("c", "app/inner", child, func(a *app.App) { a.Remote = true }), unrendered("inner", "x", apptest.Suspended)}, goes,
		},
		"it is being deleted": {
			[]step{renders("a", "stays app/c ns", "stays app/c"), unrendered("c", "x", child, apptest.Suspended, apptest.Deleted, pruned)}, "shop: Wait AwaitingResume",
		},
		"it has no objects":      {[]step{dropsChild, unrendered("c", "", child, apptest.Suspended)}, goes},
		"its policy leaves them": {[]step{dropsChild, unrendered("c", "x", child, apptest.Suspended, orphans)}, goes},
		"they are marked":        {[]step{dropsChild, suspended, live("x", Live{Owner: apptest.Key("c"), Marked: true})}, goes},
		"it is being renamed":    {[]step{dropsChild, suspended, renders("new", "", "x"), aMinuteLater}, waits},
		"its objects have moved": {[]step{dropsChild, suspended, renders("new", "x", "x", apptest.ReadyAt("r2", ""))}, goes},
		"only some of them move": {[]step{dropsChild, unrendered("c", "x y", child, apptest.Suspended), renders("new", "", "x")}, waits},
		"it is in a preview":     {[]step{dropsChild, unrendered("c", "x", child, apptest.Suspended, func(a *app.App) { a.Policy.Unguarded = true })}, goes},
		"a plan asks":            {[]step{dropsChild, suspended, func(s *scene) { s.request.AsIfResumed = true }}, goes},
	})
}

func TestWhatBecomesOfTheObjectsOfAnAppThatIsSuspendedWhileItIsDeleted(t *testing.T) {
	ofRoot, deleted := apptest.ChildOf("root"), apptest.Deleted
	suspended, resumed := unrendered("a", "x", ofRoot, deleted, pruned, apptest.Suspended), unrendered("a", "x", ofRoot, deleted, pruned)
	drops, reverts, isPaused := renders("root", "app/a", ""), renders("root", "app/a", "app/a"), unrendered("root", "app/a", apptest.Suspended)
	beneathB := unrendered("a", "x", apptest.ChildOf("b"), deleted, pruned, apptest.Suspended)
	for name, c := range map[string]struct {
		steps []step
		want  Action
	}{
		"a commit has removed it":             {[]step{suspended, drops}, Wait},
		"its parent is suspended too":         {[]step{suspended, isPaused}, Wait},
		"that commit is reverted":             {[]step{suspended, reverts}, Move},
		"a person has deleted it":             {[]step{unrendered("a", "x", ofRoot, deleted, apptest.Suspended), drops}, Leave},
		"its parent is gone":                  {[]step{suspended}, Leave},
		"its objects have moved":              {[]step{suspended, drops, renders("new", "x", "x")}, Leave},
		"a commit has removed its parent":     {[]step{beneathB, unrendered("b", "app/a", ofRoot, deleted, pruned), renders("root", "app/b", "")}, Wait},
		"a person has deleted its parent":     {[]step{beneathB, unrendered("b", "app/a", ofRoot, deleted), renders("root", "app/b", "")}, Leave},
		"it is resumed":                       {[]step{resumed, drops}, Delete},
		"it is resumed before its parent":     {[]step{resumed, isPaused}, Wait},
		"its parent has yet to render":        {[]step{resumed, unrendered("root", "app/a")}, Wait},
		"it is resumed, and there's a revert": {[]step{resumed, reverts}, Move},
	} {
		s := newScene(c.steps...)
		assert.Equal(t, c.want, AfterSuspension(s.World, s.request.App), name)
	}
}

func TestWhatWaitsForTheRemovalOfASuspendedAppHasNoDeadline(t *testing.T) {
	const waits = "x: Wait AwaitingResume"
	ofRoot, dependant := apptest.ChildOf("root"), apptest.DependingOn("a")
	stopped := apptest.With(v1alpha1.PrunePendingCondition, "True", v1alpha1.AwaitingResumeReason, "")
	late := func(steps ...step) []step {
		return append(steps, aMinuteLater, approvals(Approvals{Trailers: []Trailer{{IsNewest: true}}}))
	}
	runPruneCases(t, map[string]pruneCase{
		"its dependency":                    {late(dropsX, renders("root", "app/b", ""), unrendered("b", "y", ofRoot, apptest.Suspended, dependant)), waits},
		"its Namespace":                     {late(renders("a", "app/c ns", "app/c"), renders("root", "app/b", ""), unrendered("b", "in", ofRoot, apptest.Suspended)), "shop: Wait AwaitingResume"},
		"that of an app which goes with it": {late(dropsX, renders("root", "app/b", "", stopped), unrendered("b", "y", ofRoot, dependant)), waits},
		"that of an app which waits for it": {late(dropsX, renders("b", "y", "", dependant, stopped)), waits},
		"nothing is suspended":              {late(dropsX, renders("b", "y", "", dependant)), deleted},
	})
}

func TestAPruneNamesTheSuspendedAppsAndLearnsNothingMeanwhile(t *testing.T) {
	s := newScene(renders("a", "stays app/c", "stays"), unrendered("c", "pvc app/inner", apptest.ChildOf("a"), apptest.Suspended),
		unrendered("inner", "x", apptest.ChildOf("c")))
	b := s.prune().Blocker
	assert.Equal(t, "c is suspended, and goes when it is resumed", b.Why)
	assert.Equal(t, []string{apptest.Key("c").Ref().ID()}, b.Suspended)
	assert.Empty(t, AtStake(s.World, s.request).All)
	assert.True(t, IsLeaving(s.World, app.GraphOf(s.Apps)(apptest.Key("inner"))), "its folder may be gone too")
}

func TestASuspendedReleaseWithoutAnInventoryMayHaveObjects(t *testing.T) {
	for want, status := range map[Action]apptest.Option{Wait: apptest.With("Ready", "False", "UpgradeFailed", ""), Delete: func(*app.App) {}} {
		release := apptest.New("c", apptest.ChildOf("a"), apptest.Suspended, status, func(r *app.App) { r.Kind = cluster.ReleaseKind })
		s := newScene(renders("a", "stays", "stays", func(a *app.App) { a.ServesReleases = true }), func(s *scene) {
			apptest.Listing(configMap("stays"), release.Ref())(s.Apps[0])
			s.Apps = append(s.Apps, release)
		})
		assert.Len(t, s.prune().With(want), 1, want)
	}
}

func TestWhatWaitsForASuspendedAppDoesNotMakeAnotherCommitLarge(t *testing.T) {
	var many strings.Builder
	for i := range maxCommitLoss {
		fmt.Fprintf(&many, "n%d ", i)
	}
	elsewhere := func(options ...apptest.Option) []step {
		return []step{dropsX, renders("root", "app/c", ""), unrendered("c", many.String(), append(options, apptest.ChildOf("root"))...), func(s *scene) { s.Guard = Strict }}
	}
	runPruneCases(t, map[string]pruneCase{
		"it is suspended": {elsewhere(apptest.Suspended), deleted},
		"it is not":       {elsewhere(), "x: Hold TooManyDeletions"},
	})
}

func TestATrailerForTheHoldsDoesNotCoverWhatWasWaitingForASuspendedApp(t *testing.T) {
	with, without := cluster.NewRefSet(objects("stays app/c")), cluster.NewRefSet(objects("stays"))
	removing, empty := Trailer{Baseline: with, Before: with, After: without}, Trailer{Baseline: with, Before: without, After: without, RemovesNothing: true}
	held := v1alpha1.Checkpoint{Hold: v1alpha1.Hold{Objects: v1alpha1.NewObjectSet(apptest.Key("c").Ref().ID())}}
	for name, c := range map[string]struct {
		trailer    Trailer
		checkpoint v1alpha1.Checkpoint
		want       string
	}{
		"it is on the commit that removes the app": {removing, v1alpha1.Checkpoint{}, "c: Delete Stale"},
		"it came during the wait":                  {empty, v1alpha1.Checkpoint{}, "c: Hold CarriesData"},
		"it comes for the hold after the wait":     {empty, held, "c: Delete Stale"},
	} {
		s := newScene(renders("a", "stays app/c", "stays", apptest.Checkpointed(c.checkpoint)), unrendered("c", "pvc", apptest.ChildOf("a")))
		s.Guard, s.request.Baseline.AwaitedResume, s.request.Approvals.Trailers = Strict, true, []Trailer{c.trailer}
		assert.Equal(t, c.want, words(s.prune()), name)
	}
}
