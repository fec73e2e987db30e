package decide

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func TestAnObjectThatAnotherAppHas(t *testing.T) {
	const take, yield, move, wait = "x: Apply Rendered", "x: Leave Clash b", "x: Move AwaitingHandOver b", "x: Wait AwaitingOwner b"
	a, other := renders("a", "", "x"), apptest.Of("other")
	cases := map[string]struct {
		steps []step
		want  string
	}{
		"its owner is gone":                      {[]step{a}, take},
		"its owner renders it too":               {[]step{a, renders("b", "x", "x")}, yield},
		"its owner has let go":                   {[]step{a, renders("b", "x", "")}, move},
		"its owner has forgotten it":             {[]step{a, renders("b", "", "")}, take},
		"its owner has yet to render":            {[]step{a, unrendered("b", "x")}, wait},
		"its owner's claim is for an older spec": {[]step{a, renders("b", "x", ""), claims("b", func(c *Claim) { c.Generation = 0 })}, wait},
		"a newer commit has come":                {[]step{a, renders("b", "x", ""), claims("a", func(c *Claim) { c.Snapshot = "r1" })}, wait},
		"its owner is deleted":                   {[]step{a, unrendered("b", "x", apptest.Deleted)}, move},
		"its owner is a child that goes":         {[]step{renders("a", "app/b", "x"), renders("b", "x", "x", apptest.ChildOf("a"))}, move},
		"its owner is suspended":                 {[]step{a, unrendered("b", "x", apptest.Suspended)}, take},
		"its owner is broken":                    {[]step{a, renders("b", "x", "x"), bBrokenSince("r2")}, take},
		"a typo does not end a standing clash":   {[]step{a, contestsX("a"), renders("b", "x", "x"), bBrokenSince("r2")}, yield},
		"nor does a restart": {
			[]step{renders("a", "x", "x", apptest.With("Clash", "True", "", "")), unrendered("b", "x", apptest.Suspended)}, yield,
		},
		"another source has it":  {[]step{a, unrendered("b", "x", other)}, yield},
		"another source lets go": {[]step{a, contestsX("a"), renders("b", "x", "", other)}, move},
		"another shard has it":   {[]step{a, unrendered("b", "x"), func(s *scene) { s.Elsewhere.Insert(apptest.Key("b")) }}, yield},
		"another shard hands it over": {[]step{
			a, contestsX("a"), unrendered("b", "x", apptest.Checkpointed(v1alpha1.Checkpoint{Moving: v1alpha1.NewObjectSet(configMap("x").ID())})),
			func(s *scene) { s.Elsewhere.Insert(apptest.Key("b")) },
		}, move},
		"its namesake is a remote": {[]step{a, renders("b", "x", "x", func(b *app.App) { b.Remote = true })}, take},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := newScene(c.steps...)
			assert.Equal(t, c.want, words(Decide(s.World, ForOwned(s.request.App, map[cluster.Ref]app.Key{configMap("x"): apptest.Key("b")}))))
		})
	}
}

type pruneCase struct {
	steps []step
	want  string
}

func runPruneCases(t *testing.T, cases map[string]pruneCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			d := newScene(c.steps...).prune()
			assert.Equal(t, c.want, words(d))
			assert.Len(t, d.Deletions, len(d.With(Delete)))
			assert.Equal(t, len(d.With(Wait))+len(d.With(Hold))+len(d.With(Move)) > 0, d.Blocker != nil, "an unfinished prune says why")
		})
	}
}

const deleted = "x: Delete Stale"

var dropsX = renders("a", "stays x", "stays")

func TestAStaleObject(t *testing.T) {
	self := apptest.Key("a")
	runPruneCases(t, map[string]pruneCase{
		"nobody wants it": {[]step{dropsX, renders("b", "y", "y")}, deleted},
		"prune is off":    {[]step{renders("a", "x", "", func(a *app.App) { a.Policy.Prune = false })}, "x: Leave PruneOff"},
		"it is marked":    {[]step{dropsX, live("x", Live{Owner: self, Marked: true})}, "x: Leave Marked"},
		"its last manifest was marked": {
			[]step{renders("a", "x", "", apptest.Checkpointed(v1alpha1.Checkpoint{Protected: v1alpha1.NewObjectSet(configMap("x").ID())}))}, "x: Leave Marked",
		},
		"Lockstep needs it":     {[]step{dropsX, live("x", Live{Owner: self, Essential: true})}, "x: Leave Essential"},
		"it has other labels":   {[]step{dropsX, live("x", Live{})}, "x: Leave NotOwned"},
		"a sibling renders it":  {[]step{dropsX, renders("b", "", "x")}, "x: Move AwaitingHandOver b"},
		"a stuck one does":      {[]step{dropsX, renders("b", "", "x"), claims("b", func(c *Claim) { c.Blocked = true })}, "x: Move AwaitingHandOver b"},
		"a tenant only says so": {[]step{dropsX, renders("b", "", "x", apptest.Of("other"))}, deleted},
		"a tenant has proved it may write it": {
			[]step{dropsX, renders("b", "x", "x", apptest.Of("other")), contestsX("b")}, "x: Move AwaitingHandOver b",
		},
		"its status says so": {
			[]step{dropsX, unrendered("b", "x", apptest.Of("other"), apptest.With("Clash", "True", "", ""))}, "x: Move AwaitingHandOver b",
		},
		"a sibling has it marked to be ignored": {
			[]step{dropsX, renders("b", "", ""), claims("b", func(c *Claim) { c.Objects = cluster.NewRefSet(objects("x"), objects("x")...) })}, "x: Leave NotAdopted b",
		},
		"a sibling renders it for another cluster": {[]step{dropsX, renders("b", "", "x", func(b *app.App) { b.Remote = true })}, deleted},
		"a sibling that goes renders it": {
			[]step{dropsX, renders("root", "app/b", ""), renders("b", "", "x", apptest.ChildOf("root"))}, deleted,
		},
		"a child that moves to another parent renders it": {
			[]step{dropsX, renders("root", "app/b", ""), renders("new", "", "app/b"), renders("b", "", "x", apptest.ChildOf("root"))}, "x: Move AwaitingHandOver b",
		},
		"an app of another kind with the same name renders it": {
			[]step{dropsX, func(s *scene) {
				release := apptest.New("a", func(r *app.App) { r.Kind = "HelmRelease" })
				s.Apps, s.Claims[release.Key] = append(s.Apps, release), Claim{UID: "a", Generation: 1, Snapshot: "r2", Objects: cluster.NewRefSet(objects("x"))}
			}}, "x: Move AwaitingHandOver a",
		},
	})
}

func TestADeletionWaitsUntilEverySiblingIsKnown(t *testing.T) {
	const brief, waits, held = "x: Wait AwaitingSibling", "x: Wait SiblingBroken", "x: Hold SiblingBroken"
	b, lacksVariables := renders("b", "y", "y"), claims("b", func(c *Claim) { c.Error = "no variables" })
	byHand := unrendered("a", "x", apptest.Deleted)
	runPruneCases(t, map[string]pruneCase{
		"it has yet to render":                {[]step{dropsX, unrendered("b", "y")}, brief},
		"its claim is its predecessor's":      {[]step{dropsX, b, claims("b", func(c *Claim) { c.UID = "old" })}, brief},
		"it has yet to create a child":        {[]step{dropsX, b, claims("b", func(c *Claim) { c.Unapplied = true })}, brief},
		"a move waits too":                    {[]step{dropsX, renders("b", "", "x"), unrendered("c", "")}, brief + " b"},
		"it is suspended":                     {[]step{dropsX, unrendered("b", "y", apptest.Suspended)}, deleted},
		"it is of another source":             {[]step{dropsX, unrendered("b", "y", apptest.Of("other"))}, deleted},
		"this commit broke it":                {[]step{dropsX, b, bBrokenSince("r2")}, held},
		"it was broken before":                {[]step{dropsX, b, bBrokenSince("r1")}, deleted},
		"it was broken before the restart":    {[]step{dropsX, b, bBrokenSince("r0")}, deleted},
		"a break holds no mere move":          {[]step{dropsX, b, bBrokenSince("r2"), renders("c", "", "x")}, "x: Move AwaitingHandOver c"},
		"a hold waits for what is to learn":   {[]step{dropsX, b, bBrokenSince("r2"), unrendered("c", "")}, brief},
		"it lacks its variables":              {[]step{dropsX, b, lacksVariables}, waits},
		"it lacks them until the timeout":     {[]step{dropsX, b, lacksVariables, aMinuteLater}, held},
		"the app is deleted by hand":          {[]step{byHand, b, bBrokenSince("r2")}, deleted},
		"the app is deleted, its source gone": {[]step{byHand, unrendered("b", "y"), func(s *scene) { s.request.SourceGone = true }}, deleted},
		"the app is deleted by its parent": {
			[]step{renders("root", "", ""), unrendered("a", "x", apptest.Deleted, apptest.ChildOf("root")), b, bBrokenSince("r2")}, held,
		},
		"its parent was approved not to wait": {
			[]step{
				renders("root", "", ""), unrendered("a", "x", apptest.Deleted, apptest.ChildOf("root")), b, bBrokenSince("r2"),
				func(s *scene) { s.request.Waivers = []Waiver{{apptest.Key("b"), "r2"}} },
			}, deleted,
		},
		"long stuck, with a child that nobody knows": {
			[]step{dropsX, renders("b", "", "app/new"), claims("b", func(c *Claim) { c.Since, c.Unapplied, c.Blocked = "r1", true, true })}, brief,
		},
		"the child's own source has yet to be rendered": {
			[]step{renders("a", "stays app/c", "stays"), renders("c", "", "", apptest.ChildOf("a"), apptest.Of("other")), unrendered("d", "", apptest.Of("other"))},
			"c: Wait AwaitingSibling",
		},
	})
}

func TestAnOutsideResourceGoesOnlyOnceItsNewNameMayExist(t *testing.T) {
	dropped := renders("a", "stays mirror", "stays")
	runPruneCases(t, map[string]pruneCase{
		"another app has yet to create one": {[]step{dropped, renders("b", "", "renamed")}, "mirror: Wait AwaitingDeletion"},
		"it has":                            {[]step{dropped, renders("b", "renamed", "renamed", apptest.ReadyAt("r2", ""))}, "mirror: Delete Stale"},
		"it has failed to": {
			[]step{dropped, renders("b", "renamed", "renamed", apptest.ReadyAt("r1", "")), claims("b", func(c *Claim) { c.Failing = true })}, "mirror: Wait AwaitingDeletion",
		},
		"it creates another kind": {[]step{dropped, renders("b", "", "x")}, "mirror: Delete Stale"},
	})
}

func TestAHoldAndItsApprovals(t *testing.T) {
	const held = "x: Hold EmptyRender; y: Hold EmptyRender"
	const freed = "x: Delete Stale; y: Delete Stale"
	emptied := renders("a", "x y", "")
	set := newScene(emptied).prune().Blocker.Set
	upTo := func(has string) Trailer {
		return Trailer{Before: cluster.NewRefSet(objects("x y")), After: cluster.NewRefSet(objects(has))}
	}
	runPruneCases(t, map[string]pruneCase{
		"nothing approves it":        {[]step{emptied}, held},
		"the guard is off":           {[]step{emptied, func(s *scene) { s.Guard = Off }}, freed},
		"it is a preview":            {[]step{renders("a", "x y", "", func(a *app.App) { a.Policy.Unguarded = true })}, freed},
		"the app is deleted":         {[]step{unrendered("a", "x y", apptest.Deleted)}, freed},
		"the set is approved":        {[]step{emptied, approvals(Approvals{Set: set})}, freed},
		"another set was":            {[]step{renders("a", "x y z", ""), approvals(Approvals{Set: set})}, held + "; z: Hold EmptyRender"},
		"the trailers are not read":  {[]step{emptied, approvals(Approvals{AreTrailersUnread: true})}, "x: Wait AwaitingTrailers; y: Wait AwaitingTrailers"},
		"a person does not wait":     {[]step{emptied, approvals(Approvals{Set: set, AreTrailersUnread: true})}, freed},
		"the newest commit has one":  {[]step{emptied, approvals(Approvals{Trailers: []Trailer{{IsNewest: true}}})}, freed},
		"it came before y went":      {[]step{emptied, approvals(Approvals{Trailers: []Trailer{upTo("y")}})}, "x: Delete Stale; y: Hold EmptyRender"},
		"it came before either went": {[]step{emptied, approvals(Approvals{Trailers: []Trailer{upTo("x y")}})}, held},
		"a Namespace has a suspended app's object": {
			[]step{renders("a", "app/b ns", "app/b"), unrendered("b", "in", apptest.Suspended)}, "shop: Hold InUse",
		},
		"that app is a dependant": {
			[]step{renders("a", "app/c ns", "app/c"), unrendered("b", "in", apptest.Suspended, apptest.DependingOn("a"))}, "shop: Hold InUse",
		},
	})
}

func TestTheGuardsHoldKeepsItsReasonWhenARestartForgetsHowLongASiblingIsBroken(t *testing.T) {
	set := newScene(renders("a", "x", "")).prune().Blocker.Set
	heldAt := func(revision string, reason Reason, set string, awaitsOthers bool) []step {
		return []step{renders("b", "y", "y"), bBrokenSince("r2"), renders("a", "x", "",
			apptest.ReadyAt(revision, "digest"), apptest.With(v1alpha1.PruneHeldCondition, metav1.ConditionTrue, string(reason), ""),
			apptest.Checkpointed(v1alpha1.Checkpoint{
				Baseline: &v1alpha1.Baseline{}, HeldSet: set, Progress: v1alpha1.Progress{Revision: revision, Generation: 1, AwaitsOthers: awaitsOthers},
			}),
		)}
	}
	const byGuard, bySibling = "x: Hold EmptyRender", "x: Hold SiblingBroken"
	runPruneCases(t, map[string]pruneCase{
		"it was made at this revision":         {heldAt("r2", EmptyRender, set, false), byGuard},
		"the sibling broke after it":           {heldAt("r1", EmptyRender, set, false), bySibling},
		"it was kept from the revision before": {heldAt("r2", EmptyRender, set, true), bySibling},
		"it was on other objects":              {heldAt("r2", EmptyRender, "0", false), bySibling},
		"it was not the guard's":               {heldAt("r2", SiblingBroken, set, false), bySibling},
	})
}

func TestAnApprovalEndsWhenItsObjectComesBack(t *testing.T) {
	d := newScene(dropsX, approvals(Approvals{IDs: idsOf([]Deletion{{Takes: objects("x stays")}})})).prune()
	assert.Equal(t, []string{configMap("x").ID()}, sets.List(d.Approved))
}

func TestAnApprovalDoesNotMakeTheRestLookSmall(t *testing.T) {
	var names []string
	for _, d := range some(40) {
		names = append(names, d.Name)
	}
	d := newScene(renders("a", "stays "+strings.Join(names, " "), "stays"), approvals(Approvals{IDs: idsOf(some(30))})).prune()
	assert.Len(t, d.Deletions, 30)
	assert.Equal(t, "10 of its 11 objects would go", d.Blocker.Why)
}

func TestReplacedGeneratorOutputsDoNotCount(t *testing.T) {
	outputs := func(format string) (names string) {
		for i := range 12 {
			names += fmt.Sprintf(format, i) + " "
		}
		return names
	}
	// The hashes are those that kustomize gives to value=one and value=two.
	for after, want := range map[string]Action{"g%d-5ccfdfcd2g": Delete, "other%d-5ccfdfcd2g": Hold} {
		d := newScene(renders("a", outputs("g%d-9hhk6fm9td"), outputs(after))).prune()
		assert.Len(t, d.With(want), 12, after)
	}
}

func TestDeletionsGoInOrder(t *testing.T) {
	const waits = "x: Wait AwaitingDeletion"
	dependant, child := renders("b", "stays2 y", "stays2", apptest.DependingOn("a")), apptest.ChildOf("a")
	dropsChild, dropsNamespace := renders("a", "stays app/c", "stays"), renders("a", "app/b ns", "app/b")
	runPruneCases(t, map[string]pruneCase{
		"a dependant deletes first":     {[]step{dropsX, dependant}, waits},
		"at any depth":                  {[]step{dropsX, renders("m", "", "", apptest.DependingOn("a")), renders("b", "y", "", apptest.DependingOn("m"))}, waits},
		"until the timeout":             {[]step{dropsX, dependant, aMinuteLater}, "x: Hold AwaitingDeletion"},
		"it has long had to":            {[]step{dropsX, dependant, claims("b", func(c *Claim) { c.Since = "r1" })}, deleted},
		"a deleted dependant":           {[]step{dropsX, unrendered("b", "y", apptest.Deleted, apptest.DependingOn("a"))}, waits},
		"each depends on the other":     {[]step{renders("a", "stays x", "stays", apptest.DependingOn("b")), dependant}, deleted},
		"a Namespace with held objects": {[]step{dropsNamespace, renders("b", "in", "")}, "shop: Wait AwaitingDeletion"},
		"once those are cleared":        {[]step{dropsNamespace, renders("b", "in", ""), claims("b", func(c *Claim) { c.Allowed = true })}, "shop: Delete Stale"},
		"a renamed child":               {[]step{dropsChild, unrendered("c", "x", child), renders("new", "", "x")}, "c: Wait AwaitingDeletion"},
		"once its objects have moved": {
			[]step{dropsChild, unrendered("c", "x", child), renders("new", "x", "x"), live("x", Live{Owner: apptest.Key("new")})}, "c: Delete Stale",
		},
		"a child that the dependant waits for": {
			[]step{renders("a", "stays x app/c", "stays"), dependant, unrendered("c", "z", child, apptest.DependingOn("b"))}, "c: Delete Stale; " + waits,
		},
	})
}

func TestAnAppThatGoesKeepsItsAccessUntilItHasDeletedItsObjects(t *testing.T) {
	const waits, goes = "account: Wait AwaitingDeletion", "account: Delete Stale"
	asAccount := func(a *app.App) { a.Policy.ServiceAccount = "account" }
	remote := func(a *app.App) {
		a.Remote, a.References = true, []app.Reference{{Kind: "Secret", Name: "kubeconfig", Use: app.Kubeconfig}}
	}
	dropsAccount, going := renders("a", "stays account", "stays"), unrendered("b", "y", apptest.Deleted, asAccount)
	runPruneCases(t, map[string]pruneCase{
		"it is deleted":     {[]step{dropsAccount, going}, waits},
		"until the timeout": {[]step{dropsAccount, going, aMinuteLater}, "account: Hold AwaitingDeletion"},
		"it is about to be": {[]step{dropsAccount, renders("root", "app/b", ""), unrendered("b", "y", apptest.ChildOf("root"), asAccount)}, waits},
		"whatever is approved": {
			[]step{renders("a", "stays account x", "stays"), going, aMinuteLater, approvals(Approvals{Trailers: []Trailer{{IsNewest: true}}})}, waits + "; x: Delete Stale",
		},
		"the account is implied":  {[]step{dropsAccount, unrendered("b", "y", apptest.Deleted), func(s *scene) { s.Tenancy.DefaultServiceAccount = "account" }}, waits},
		"it has a kubeconfig":     {[]step{renders("a", "stays kubeconfig", "stays"), unrendered("b", "y", apptest.Deleted, remote)}, "kubeconfig: Wait AwaitingDeletion"},
		"it stays":                {[]step{dropsAccount, renders("b", "y", "y", asAccount)}, goes},
		"it has another account":  {[]step{dropsAccount, unrendered("b", "y", apptest.Deleted)}, goes},
		"it waits for this app":   {[]step{renders("a", "stays account", "stays", apptest.DependingOn("b")), going}, goes},
		"it is this app's parent": {[]step{unrendered("a", "account", apptest.Deleted, apptest.ChildOf("b")), going}, goes},
		"it is this app's child": {
			[]step{renders("a", "stays account x app/b", "stays"), unrendered("b", "y", apptest.ChildOf("a"), asAccount)}, waits + "; b: Delete Stale; x: Wait AwaitingDeletion",
		},
	})
}

func TestWhatGoesWithAChild(t *testing.T) {
	tree := []step{
		renders("a", "stays app/c", "stays"), unrendered("c", "x marked moves app/c app/inner app/orphans", apptest.ChildOf("a")),
		unrendered("inner", "y", apptest.ChildOf("c")), renders("b", "moves", "moves"), live("moves", Live{Owner: apptest.Key("b")}),
		unrendered("orphans", "z", apptest.ChildOf("c"), func(a *app.App) { a.Policy.Deletion = app.Orphan }),
		live("marked", Live{Owner: apptest.Key("c"), Marked: true}),
	}
	s := newScene(tree...)
	assert.ElementsMatch(t, objects("app/c x app/inner y app/orphans"), All(s.prune().Deletions))
	assert.Equal(t, sets.New(apptest.Key("c"), apptest.Key("inner"), apptest.Key("orphans")), Leaving(s.World))
	assert.True(t, IsLeaving(s.World, app.GraphOf(s.Apps)(apptest.Key("inner"))))
}

func TestAChildOfAnotherSourceWorksOnUntilItIsDeleted(t *testing.T) {
	s := newScene(renders("root", "app/a", ""), renders("a", "x", "", apptest.ChildOf("root"), apptest.Of("other")))
	assert.False(t, IsLeaving(s.World, s.request.App))
	assert.Equal(t, "x: Hold EmptyRender", words(s.prune()))
}

func TestASourceKnowsOnlyTheOrderOfWhatItHasSeen(t *testing.T) {
	s := Source{Revisions: []string{"a", "b", "c", "b"}}
	assert.True(t, s.precedes("a", "c"))
	assert.True(t, s.precedes("c", "b"), "the branch has moved back")
	assert.True(t, s.precedes("unseen", "a"))
	assert.False(t, s.precedes("a", "a"))
	assert.False(t, s.precedes("a", "unseen"))
	assert.False(t, s.precedes("unseen", "unknown"))
}
