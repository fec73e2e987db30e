package decide

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func ref(group, kind, namespace, name string) cluster.Ref {
	return cluster.Ref{GVK: schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind}, Namespace: namespace, Name: name}
}

func configMap(name string) cluster.Ref { return ref("", "ConfigMap", "shop", name) }

func some(count int) (deletions []Deletion) {
	for i := range count {
		deletions = append(deletions, Deletion{Ref: configMap(fmt.Sprint("c", i))})
	}
	return deletions
}

func TestApproves(t *testing.T) {
	for message, want := range map[string]bool{
		"Retire it\n\n" + v1alpha1.ApprovalTrailer + "\n":              true,
		"Retire it\r\n\r\nlockstep-prune:ALLOW \r\n":                   true,
		"Squash\n\n* One\n\nLockstep-Prune: allow\n\n* Two":            true,
		"Explain when to write Lockstep-Prune: allow":                  false,
		"Revert\n\n> Lockstep-Prune: allow\n    Lockstep-Prune: allow": false,
		"Retire it\n\nLockstep-Prune: allow nothing":                   false,
		"Retire it\n\nLockstep-Prune:\nallow":                          false,
	} {
		assert.Equal(t, want, Approves(message), "%q", message)
	}
}

// numbered is a list of names for [objects].
func numbered(prefix string, count int) (names string) {
	for i := range count {
		names += fmt.Sprint(" ", prefix, i)
	}
	return names
}

func TestWhatTheGuardHolds(t *testing.T) {
	// loses is an app that had some objects besides those that stay.
	loses := func(name, gone string, stay int, options ...apptest.Option) step {
		return renders(name, gone+numbered(name, stay), numbered(name, stay), options...)
	}
	child := func(had string) step { return unrendered("c", had, apptest.ChildOf("a")) }
	sibling := renders("d", numbered("y", 9), numbered("y", 9), apptest.ChildOf("a"))
	untouched := claims("d", func(c *Claim) { c.Since = "r1" })
	self := apptest.Key("a")
	going := func(options ...apptest.Option) step {
		return unrendered("a", "pvc"+numbered("x", 9), append(options, apptest.Deleted)...)
	}
	ofRoot, dropped := apptest.ChildOf("root"), renders("root", "app/a", "")
	pruned := func(a *app.App) { a.Object.SetAnnotations(map[string]string{v1alpha1.PrunedAnnotation: "a"}) }
	cases := map[string]struct {
		steps []step
		// These are the reason and the number of the held objects, or empty.
		strict, on string
	}{
		"four of five":           {[]step{loses("a", numbered("x", 4), 1)}, "", ""},
		"five of ten":            {[]step{loses("a", numbered("x", 5), 5)}, "", ""},
		"five of nine":           {[]step{loses("a", numbered("x", 5), 4)}, "TooManyDeletions 5", ""},
		"ten of twenty":          {[]step{loses("a", numbered("x", 10), 10)}, "", ""},
		"ten of nineteen":        {[]step{loses("a", numbered("x", 10), 9)}, "TooManyDeletions 10", "TooManyDeletions 10"},
		"an empty render":        {[]step{loses("a", "x", 0)}, "EmptyRender 1", "EmptyRender 1"},
		"all, for other objects": {[]step{renders("a", "x y", "z")}, "TooManyDeletions 2", ""},
		"all are handed over":    {[]step{loses("a", "x y", 0), renders("b", "", "x y")}, "", ""},
		"a large child":          {[]step{loses("a", "app/c", 9), child(numbered("x", 9))}, "TooManyDeletions 10", "TooManyDeletions 10"},
		"one child of many":      {[]step{loses("a", "app/c", 10), child(numbered("x", 9))}, "", ""},
		"one beside a larger one": {[]step{
			renders("a", "app/c app/d", "app/d"), child(numbered("x", 4)), sibling, untouched,
		}, "", ""},
		"one beside a changed one": {[]step{renders("a", "app/c app/d", "app/d"), child(numbered("x", 4)), sibling}, "TooManyDeletions 5", ""},
		"its own, beside a child": {[]step{
			renders("a", "app/d"+numbered("x", 5), "app/d"), sibling, untouched,
		}, "TooManyDeletions 5", ""},
		"its only child is renamed": {
			[]step{renders("a", "app/c", "app/new"), child("x"), renders("new", "x", "x"), live("x", Live{Owner: apptest.Key("new")})}, "", "",
		},

		"twenty over two apps":      {[]step{loses("a", "x", 1), loses("b", numbered("y", 19), 99)}, "", ""},
		"one more":                  {[]step{loses("a", "x", 1), loses("b", numbered("y", 20), 99)}, "TooManyDeletions 1", ""},
		"one more, with a child":    {[]step{loses("a", "x", 1), loses("b", "app/c", 99), unrendered("c", numbered("y", 19), apptest.ChildOf("b"))}, "TooManyDeletions 1", ""},
		"the others' move":          {[]step{loses("a", "x", 1), loses("b", numbered("y", 20), 9), renders("d", "", numbered("y", 20))}, "", ""},
		"they are another source's": {[]step{loses("a", "x", 1), loses("b", numbered("y", 20), 99, apptest.Of("other"))}, "", ""},

		"the app is deleted":             {[]step{going()}, "DeletedByHand 1", ""},
		"though its parent renders it":   {[]step{going(ofRoot), renders("root", "app/a", "app/a")}, "DeletedByHand 1", ""},
		"though its parent is suspended": {[]step{going(ofRoot), unrendered("root", "app/a", apptest.Suspended)}, "DeletedByHand 1", ""},
		"beside a trailer":               {[]step{going(), approvals(Approvals{Trailers: []Trailer{{IsNewest: true, RemovesNothing: true}}})}, "DeletedByHand 1", ""},
		"while its parent holds it":      {[]step{going(ofRoot), dropped}, "DeletedByHand 1", ""},
		"together with its parent":       {[]step{going(ofRoot), unrendered("root", "app/a", apptest.Deleted)}, "DeletedByHand 1", ""},
		"its parent has deleted it":      {[]step{going(ofRoot, pruned), dropped}, "", ""},
		"a mirror and its credentials":   {[]step{loses("a", "mirror credentials x", 9)}, "CarriesData 2", ""},

		"a claim":                           {[]step{loses("a", "pvc x", 9)}, "CarriesData 1", ""},
		"a StatefulSet":                     {[]step{loses("a", "sts", 9)}, "CarriesData 1", ""},
		"a child's claim":                   {[]step{loses("a", "app/c x", 9), child("pvc y")}, "CarriesData 3", ""},
		"the owner of a claim":              {[]step{loses("a", "x", 9), live("x", Live{Owner: self, OwnsStorage: true})}, "CarriesData 1", ""},
		"a disposable claim":                {[]step{loses("a", "pvc", 0), live("pvc", Live{Owner: self, Disposable: true})}, "", ""},
		"a claim that is recreated":         {[]step{loses("a", "", 9), recreates("pvc x")}, "CarriesData 1", ""},
		"an unused Namespace":               {[]step{renders("a", "ns app/b", "app/b")}, "CarriesData 1", ""},
		"a disposable one in use":           {[]step{loses("a", "ns", 9), live("ns", Live{Owner: self, Disposable: true})}, "InUse 1", "InUse 1"},
		"a CRD in use":                      {[]step{renders("a", "crd index", "index"), live("crd", Live{Owner: self, Defines: "Index"})}, "InUse 1", "InUse 1"},
		"a CRD of another kind":             {[]step{renders("a", "crd index", "index"), live("crd", Live{Owner: self, Defines: "Shard"})}, "CarriesData 1", ""},
		"a CRD of unknown kind":             {[]step{renders("a", "crd index", "index")}, "InUse 1", "InUse 1"},
		"a claim in a disposable Namespace": {[]step{renders("a", "ns pvc app/b", "app/b"), live("ns", Live{Owner: self, Disposable: true})}, "CarriesData 2", ""},
	}
	for name, c := range cases {
		for guard, want := range map[Guard]string{Strict: c.strict, On: c.on, Off: ""} {
			s := newScene(c.steps...)
			s.Guard = guard
			var got string
			if b := s.prune().Blocker; b != nil && b.Action == Hold {
				got = fmt.Sprint(b.Reason, " ", len(All(b.Deletions)))
			}
			assert.Equal(t, want, got, "%s, with the guard %s", name, guard)
		}
	}
}

func TestAHoldLastsUntilItsObjectsAreBackOrApproved(t *testing.T) {
	hold := newScene(renders("a", "x y", "")).prune().Hold
	later := func(has string, steps ...step) *scene {
		stored := apptest.Checkpointed(v1alpha1.Checkpoint{Hold: hold})
		return newScene(append([]step{renders("a", "x y z"+numbered("new", 9), has+numbered("new", 9), stored)}, steps...)...)
	}
	d := later("").prune()
	assert.Equal(t, "x: Hold EmptyRender; y: Hold EmptyRender; z: Delete Stale", words(d))
	assert.Equal(t, hold, d.Hold)
	assert.Equal(t, "y: Hold EmptyRender", words(later("x z").prune()))
	assert.Equal(t, hold, later("z", unrendered("b", "")).prune().Hold, "it outlasts a wait for another app")
	assert.Zero(t, later("x y z").prune().Hold)
	assert.Zero(t, later("z", approvals(Approvals{Set: d.Blocker.Set})).prune().Hold)
	assert.Zero(t, later("z", func(s *scene) { s.Guard = Off }).prune().Hold)
}

func TestAnApprovalIsBoundToItsObjectsUIDs(t *testing.T) {
	emptied := func(uid types.UID, steps ...step) Decision {
		return newScene(append(steps, renders("a", "x", ""), live("x", Live{Owner: apptest.Key("a"), UID: uid}))...).prune()
	}
	approved := approvals(Approvals{Set: emptied("first").Blocker.Set})
	assert.Equal(t, deleted, words(emptied("first", approved)))
	assert.Equal(t, "x: Hold EmptyRender", words(emptied("second", approved)))
}

func TestAnObjectWhoseKindIsNotServedStays(t *testing.T) {
	unserved := func(s *scene) { s.request.Live[configMap("x").ID()] = Live{NotServed: true} }
	set := newScene(dropsX, unserved, aMinuteLater).prune().Blocker.Set
	runPruneCases(t, map[string]pruneCase{
		"for now":           {[]step{dropsX, unserved}, "x: Wait KindNotServed"},
		"after the timeout": {[]step{dropsX, unserved, aMinuteLater}, "x: Hold KindNotServed"},
		"until approved":    {[]step{dropsX, unserved, aMinuteLater, approvals(Approvals{Set: set})}, "x: Leave KindNotServed"},
	})
}

func TestAChildsHoldOutlastsTheChildsRemoval(t *testing.T) {
	hold := newScene(renders("a", "x y", "")).prune().Hold
	dropping := func(options ...apptest.Option) Decision {
		return newScene(renders("a", "app/c z", "z"), unrendered("c", "x y", append(options, apptest.ChildOf("a"))...)).prune()
	}
	assert.Equal(t, "c: Delete Stale", words(dropping()))
	assert.Equal(t, "c: Hold EmptyRender", words(dropping(apptest.Checkpointed(v1alpha1.Checkpoint{Hold: hold}))))
}

func TestNothingIsPrunedWhileARecreationIsHeld(t *testing.T) {
	steps := []step{renders("a", "sts x", "sts"), recreates("sts"), strict}
	d := newScene(steps...).prune()
	assert.Equal(t, "sts: Hold CarriesData; x: Wait AwaitingDeletion", words(d))
	assert.False(t, d.Hold.Objects.Has(configMap("x").ID()), "a revert of the recreation lets it go")
	assert.Equal(t, "sts: Apply Rendered; x: Delete Stale", words(newScene(append(steps, approvals(Approvals{Set: d.Blocker.Set}))...).prune()))
}

func strict(s *scene) { s.Guard = Strict }

func TestWhatIsPresumedToOwnStorage(t *testing.T) {
	remote := func(a *app.App) { a.Remote = true }
	for name, c := range map[string]struct {
		object             string
		child              []apptest.Option
		isComplete, wanted bool
	}{
		"a custom resource that the search cleared": {"index", nil, true, false},
		"the search was incomplete":                 {"index", nil, false, true},
		"it is in another cluster":                  {"index", []apptest.Option{remote}, true, true},
		"a built-in kind":                           {"x", []apptest.Option{remote}, false, false},
		"a child app, whose objects are known":      {"app/c", nil, false, false},
	} {
		s := newScene(renders("a", "app/c z", "z"), unrendered("c", "index x", append(c.child, apptest.ChildOf("a"))...), strict)
		s.request.Stale = objects("app/c")
		assert.Equal(t, c.wanted, AtStake(s.World, s.request).IsPresumedToOwnStorage(objects(c.object)[0], c.isComplete), name)
	}
}
