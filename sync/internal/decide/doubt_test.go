package decide

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/manifests"
)

type readFiles []string

func (r *readFiles) Read(name string) bool { return slices.Contains(*r, name) }

func reads(name string, files ...string) step {
	return claims(name, func(c *Claim) { c.Inputs = new(readFiles(files)) })
}

// inFolder gives an app a folder of its own name.
func inFolder(a *app.App) { a.Path = a.Name }

// xIsIn says that x, which was rendered from a/x.yaml, is declared in a file.
func xIsIn(file string, isNew bool, changedKustomizations ...string) step {
	return func(s *scene) {
		s.request.Manifests = map[string]manifests.Found{configMap("x").ID(): {
			Origin: "a/x.yaml", Manifests: []manifests.Manifest{{Path: file, IsNew: isNew}}, Kustomizations: changedKustomizations,
		}}
	}
}

func following(repository, other string) step {
	return func(s *scene) {
		for name, follows := range map[string]string{"repo": repository, "other": other} {
			source := s.Sources[apptest.Source(name)]
			source.Follows = follows
			s.Sources[apptest.Source(name)] = source
		}
	}
}

func TestAnObjectThatTheRepositoryStillDeclaresIsHeld(t *testing.T) {
	const unread, moving, awaited = "x: Hold FileNotRead", "x: Hold MayBeMoving", "x: Wait AwaitingSibling"
	suspended, active := unrendered("b", "y", inFolder, apptest.Suspended), renders("b", "y", "y", inFolder)
	inAnotherShard := func(s *scene) { s.Elsewhere.Insert(apptest.Key("b")) }
	ofOther := unrendered("b", "y", inFolder, apptest.Of("other"))
	trailer := approvals(Approvals{Trailers: []Trailer{{IsNewest: true, Before: cluster.NewRefSet(objects("stays x"))}}})
	movedToB := xIsIn("b/x.yaml", true)

	cases := map[string]pruneCase{
		"its file is gone":                {nil, deleted},
		"its file is not read":            {[]step{xIsIn("a/x.yaml", false)}, unread},
		"it is in a new file that is not": {[]step{xIsIn("a/x.YAML", true)}, unread},
		"its origin is unknown": {[]step{func(s *scene) {
			s.request.Manifests = map[string]manifests.Found{configMap("x").ID(): {Manifests: []manifests.Manifest{{Path: "a/x.yaml"}}}}
		}}, unread},
		"its file makes another object now":             {[]step{xIsIn("a/x.yaml", false), reads("a", "a/x.yaml")}, deleted},
		"it makes one of another app":                   {[]step{movedToB, active, reads("b", "b/x.yaml")}, deleted},
		"it is disposable":                              {[]step{xIsIn("a/x.yaml", false), live("x", Live{Owner: apptest.Key("a"), Disposable: true})}, deleted},
		"the guard is not strict":                       {[]step{xIsIn("a/x.yaml", false), func(s *scene) { s.Guard = On }}, deleted},
		"a trailer releases an unread file":             {[]step{xIsIn("a/x.yaml", false), suspended, trailer}, deleted},
		"a suspended app has nothing of it":             {[]step{suspended}, deleted},
		"a suspended app gets its file":                 {[]step{movedToB, suspended, trailer}, moving},
		"it got a copy earlier":                         {[]step{xIsIn("b/x.yaml", false), suspended}, moving},
		"that is its own object":                        {[]step{xIsIn("b/x.yaml", false), unrendered("b", "other-x", inFolder, apptest.Suspended)}, deleted},
		"it may use the base that gets it":              {[]step{xIsIn("base/x.yaml", true), suspended, trailer}, moving},
		"it may now list a base that is read":           {[]step{xIsIn("a/x.yaml", false, "b/kustomization.yaml"), reads("a", "a/x.yaml"), suspended}, moving},
		"a broken app gets its file":                    {[]step{movedToB, active, bBrokenSince("r2"), trailer}, "x: Hold SiblingBroken"},
		"a broken app gets something else":              {[]step{active, bBrokenSince("r2"), trailer}, deleted},
		"an app broken before has a copy":               {[]step{xIsIn("b/x.yaml", false), active, bBrokenSince("r1")}, moving},
		"another shard gets its file":                   {[]step{movedToB, unrendered("b", "y", inFolder), inAnotherShard, trailer}, awaited},
		"and takes too long":                            {[]step{movedToB, unrendered("b", "y", inFolder), inAnotherShard, trailer, aMinuteLater}, "x: Hold AwaitingSibling"},
		"and has not taken it":                          {[]step{movedToB, unrendered("b", "y", inFolder, apptest.ReadyAt("r2", "digest")), inAnotherShard}, unread},
		"another source of the branch gets it":          {[]step{movedToB, ofOther, following("main", "main"), trailer}, awaited},
		"and has rendered it":                           {[]step{movedToB, renders("b", "", "x", apptest.Of("other")), reads("b", "b/x.yaml"), following("main", "main")}, awaited},
		"that source follows something else":            {[]step{movedToB, ofOther, following("main", "next"), trailer}, deleted},
		"an app that is to be created again may get it": {[]step{movedToB, renders("root", "app/b", "app/b")}, awaited},
		"the files are being read":                      {[]step{func(s *scene) { s.request.AreManifestsUnknown = true }, trailer}, "x: Wait AwaitingHistory"},
	}
	for name, c := range cases {
		c.steps = append([]step{renders("a", "stays x", "stays", inFolder), func(s *scene) { s.Guard = Strict }}, c.steps...)
		cases[name] = c
	}
	runPruneCases(t, cases)
}

func TestADroppedAppKeepsOnlyWhatMayBeMoving(t *testing.T) {
	dropped := []step{
		func(s *scene) { s.Guard = Strict }, renders("root", "app/a stays", "stays"), unrendered("a", "x", inFolder, apptest.Deleted, apptest.ChildOf("root")),
		unrendered("b", "", inFolder, apptest.Suspended),
	}
	runPruneCases(t, map[string]pruneCase{
		"its folder is left behind":     {append(slices.Clip(dropped), xIsIn("a/x.yaml", false)), deleted},
		"a suspended app gets its file": {append(slices.Clip(dropped), xIsIn("b/x.yaml", true)), "x: Hold MayBeMoving"},
	})
}

func TestWhatATrailerCovers(t *testing.T) {
	has := func(names string) *cluster.RefSet { return cluster.NewRefSet(objects(names)) }
	x := Deletion{Ref: configMap("x")}
	for name, c := range map[string]struct {
		Trailer
		isHeld, isRecreated, want bool
	}{
		"its commit removes it":                  {Trailer: Trailer{IsNewest: true, Baseline: has("x"), Before: has("x"), After: has("")}, want: true},
		"and others have followed":               {Trailer: Trailer{Baseline: has("x"), Before: has("x"), After: has("")}, want: true},
		"a later commit removes it":              {Trailer: Trailer{RemovesNothing: true, Baseline: has("x"), Before: has("x"), After: has("x")}},
		"a later one adds it, and then removes":  {Trailer: Trailer{RemovesNothing: true, Baseline: has(""), Before: has(""), After: has("")}},
		"its commit cannot be rendered":          {Trailer: Trailer{Baseline: has("x"), Before: has("x")}},
		"an earlier commit removes it":           {Trailer: Trailer{IsNewest: true, Baseline: has("x"), Before: has(""), After: has("")}},
		"it moves, and its own removes it there": {Trailer: Trailer{Baseline: has("x"), Before: has(""), After: has(""), Removed: has("x")}, want: true},
		"and its own removes nothing":            {Trailer: Trailer{RemovesNothing: true, Baseline: has("x"), Before: has(""), After: has("")}, want: true},
		"it came and was held since":             {Trailer: Trailer{IsNewest: true, Baseline: has(""), Before: has(""), After: has("")}, isHeld: true},
		"it was held, and the commit is amended": {Trailer: Trailer{IsNewest: true, Baseline: has("x"), Before: has("x"), After: has("")}, isHeld: true, want: true},
		"its commit changes the app's spec":      {Trailer: Trailer{IsNewest: true, Reshapes: true, Baseline: has(""), Before: has(""), After: has("")}, want: true},
		"a person changes the spec":              {Trailer: Trailer{IsNewest: true, Baseline: has(""), Before: has(""), After: has("")}},
		"its commit has it recreated":            {Trailer: Trailer{IsNewest: true, Baseline: has("x"), Before: has("x"), After: has("x")}, isRecreated: true, want: true},
		"an earlier one may change the spec":     {Trailer: Trailer{IsNewest: true, FollowsChanges: true, Baseline: has(""), Before: has(""), After: has("")}},
		"an earlier one may have it recreated":   {Trailer: Trailer{IsNewest: true, FollowsChanges: true, Baseline: has("x"), Before: has("x"), After: has("x")}, isRecreated: true},
		"and the trailer is for nothing else":    {Trailer: Trailer{IsNewest: true, FollowsChanges: true, RemovesNothing: true}, isRecreated: true, want: true},
		"it removes it after other commits":      {Trailer: Trailer{IsNewest: true, FollowsChanges: true, Before: has("x"), After: has("")}, want: true},
		"an earlier one does":                    {Trailer: Trailer{IsNewest: true, Baseline: has("x"), Before: has("x"), After: has("x")}, isRecreated: true, isHeld: true},
	} {
		var held v1alpha1.ObjectSet
		if c.isHeld {
			held = v1alpha1.NewObjectSet(x.ID())
		}
		assert.Equal(t, c.want, c.covers(Deletion{Ref: x.Ref, Recreated: c.isRecreated}, held), name)
	}
}
