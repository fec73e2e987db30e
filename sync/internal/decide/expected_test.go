package decide

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
)

func bElsewhere(s *scene) { s.Elsewhere.Insert(apptest.Key("b")) }

func TestWhetherAMissingObjectMayYetAppear(t *testing.T) {
	atR1, atR2, childOfA := apptest.ReadyAt("r1", ""), apptest.ReadyAt("r2", ""), apptest.ChildOf("a")
	bLacksY := claims("b", func(c *Claim) { c.Error, c.Missing = "no y", objects("y")[0] })
	lostChild := unrendered("b", "", childOfA, apptest.Of("typo"), apptest.FailedAt("", "", meta.ArtifactFailedReason, ""))
	cases := map[string]struct {
		steps []step
		want  bool
	}{
		"nobody renders it":                      {[]step{renders("b", "y", "y")}, false},
		"a sibling renders it":                   {[]step{renders("b", "", "x")}, true},
		"but cannot apply":                       {[]step{renders("b", "", "x"), claims("b", func(c *Claim) { c.Failing = true })}, false},
		"a sibling has yet to render":            {[]step{unrendered("b", "y", atR1)}, true},
		"a sibling is broken":                    {[]step{renders("b", "y", "y"), bBrokenSince("r2")}, false},
		"a sibling lacks variables that come":    {[]step{renders("b", "", ""), bLacksY, renders("c", "", "y")}, true},
		"a sibling lacks them for good":          {[]step{renders("b", "", ""), bLacksY}, false},
		"a sibling is suspended":                 {[]step{unrendered("b", "y", apptest.Suspended)}, false},
		"a sibling has yet to create a child":    {[]step{renders("b", "", "app/c")}, true},
		"another shard has yet to apply":         {[]step{unrendered("b", "y", atR1), bElsewhere}, true},
		"another shard has applied it":           {[]step{unrendered("b", "x", atR2), bElsewhere}, true},
		"another shard has applied other things": {[]step{unrendered("b", "y", atR2), bElsewhere}, false},
		"a stranger renders it":                  {[]step{renders("b", "", "x", apptest.Of("other"))}, false},
		"a child of another source renders it":   {[]step{renders("b", "", "x", apptest.Of("other"), childOfA)}, true},
		"a child has no source":                  {[]step{lostChild}, false},
		"a child waits for the app that asks":    {[]step{unrendered("b", "y", atR1, childOfA), claims("a", func(c *Claim) { c.Error = "no x" })}, false},
	}
	for name, c := range cases {
		s := newScene(append([]step{renders("a", "", "")}, c.steps...)...)
		assert.Equal(t, c.want, MayYetAppear(s.World, s.request.App, objects("x")[0]), name)
	}
}

func TestWhetherACommitHasRemovedADeletedApp(t *testing.T) {
	cases := map[string]struct {
		steps []step
		want  bool
	}{
		"its parent has dropped it":       {[]step{renders("b", "app/a", "")}, true},
		"its parent renders it":           {[]step{renders("b", "app/a", "app/a")}, false},
		"its parent is gone":              {nil, false},
		"its parent is in another shard":  {[]step{unrendered("b", "app/a"), bElsewhere}, false},
		"its parent was deleted by hand":  {[]step{unrendered("b", "app/a", apptest.Deleted)}, false},
		"its parent was dropped with all": {[]step{unrendered("b", "app/a", apptest.Deleted, apptest.ChildOf("c")), renders("c", "app/b", "")}, true},
	}
	for name, c := range cases {
		s := newScene(append(c.steps, unrendered("a", "x", apptest.Deleted, apptest.ChildOf("b")))...)
		assert.Equal(t, c.want, IsRemovedByCommit(s.World, s.request.App), name)
	}
}
