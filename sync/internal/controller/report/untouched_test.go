package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

func untouched(name string) observation {
	return observation{State: app.State{Phase: app.Healthy}, name: name, isUntouched: true}
}

func TestAnUntouchedAppCountsOnceNoOtherMayChangeIt(t *testing.T) {
	for name, c := range map[string]struct {
		other  observation
		record v1alpha1.App
		counts bool
	}{
		"the other has applied the commit":   {observation{seen: true}, v1alpha1.App{}, true},
		"it is untouched too":                {untouched(""), v1alpha1.App{}, true},
		"it takes no commits":                {observation{pause: "it is suspended"}, v1alpha1.App{}, true},
		"it is stuck at an earlier commit":   {observation{stuckAt: noon}, v1alpha1.App{AwaitedBy: "r1", State: v1alpha1.Pending}, true},
		"it is in an earlier commit's hook":  {observation{seen: true, isApplying: true}, v1alpha1.App{AwaitedBy: "r1", State: v1alpha1.Pending}, true},
		"it is about to have its turn":       {observation{}, v1alpha1.App{AwaitedBy: "r1", State: v1alpha1.Pending}, false},
		"it is untouched, and on its way":    {observation{State: app.State{Phase: app.Progressing}, isUntouched: true}, v1alpha1.App{AwaitedBy: "r1", State: v1alpha1.Pending}, true},
		"it is untouched, and has failed":    {observation{State: app.State{Phase: app.Failed}, isUntouched: true}, v1alpha1.App{State: v1alpha1.Failure}, false},
		"it has only just begun that":        {observation{stuckAt: noon.Add(stuckAfter)}, v1alpha1.App{AwaitedBy: "r1", State: v1alpha1.Pending}, false},
		"this commit affects it too":         {observation{stuckAt: noon}, v1alpha1.App{Affected: true, State: v1alpha1.Pending}, false},
		"it has failed at an earlier commit": {observation{stuckAt: noon}, v1alpha1.App{AwaitedBy: "r1", State: v1alpha1.Failure}, false},
		"it has not had its turn":            {observation{}, v1alpha1.App{}, false},
		"it is applying":                     {observation{seen: true, isApplying: true}, v1alpha1.App{}, false},
		"it waits for a dependency":          {observation{seen: true, blocked: true}, v1alpha1.App{}, false},
	} {
		c.other.name = "other"
		as, observations := assessment{now: noon, before: map[string]v1alpha1.App{"other": c.record}}, []observation{untouched("web"), c.other}
		as.trustUntouched(observations)
		assert.Equal(t, c.counts, observations[0].seen, name)
	}
}

func TestTheReaderOfAStuckWriterIsNotTakenForHealthyWithItsNewVariables(t *testing.T) {
	awaited := v1alpha1.App{AwaitedBy: "r1", State: v1alpha1.Pending}
	as := assessment{now: noon, before: map[string]v1alpha1.App{"reader": awaited, "writer": awaited}}
	observations := []observation{untouched("reader"), {name: "writer", stuckAt: noon}}
	as.trustUntouched(observations)
	assert.False(t, observations[0].seen)
}
