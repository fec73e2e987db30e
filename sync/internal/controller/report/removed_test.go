package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

func TestALeavingAppKeepsTheChangeOfACommitThatDoesNotRemoveIt(t *testing.T) {
	current, earlier := v1alpha1.App{Affected: true, State: v1alpha1.Pending}, v1alpha1.App{AwaitedBy: "r1", State: v1alpha1.Pending}
	for name, c := range map[string]struct {
		record, parent  v1alpha1.App
		isLeaving, want bool
	}{
		"an earlier commit renames its parent": {current, earlier, true, true},
		"the same commit removes it":           {current, current, true, false},
		"an earlier commit has done both":      {earlier, earlier, true, false},
		"no commit waits for it":               {v1alpha1.App{State: v1alpha1.Success}, earlier, true, false},
		"it is gone":                           {current, earlier, false, false},
	} {
		as := assessment{
			before:   map[string]v1alpha1.App{"root": c.parent},
			observed: map[string]*observation{"root": {isAboveLeaving: func(string) bool { return c.isLeaving }}},
		}
		assert.Equal(t, c.want, as.mayStayAfterAll(c.record), name)
	}
}
