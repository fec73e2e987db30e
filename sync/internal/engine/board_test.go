package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
)

func TestAStatusThatIsSeenBeforeItsTurnHasThatTurnsWrites(t *testing.T) {
	applied, pruned := Writes{Summary: "1 created"}, Writes{Summary: "1 created, 30 deleted"}
	for name, tc := range map[string]struct {
		nextRevision string
		want         Writes
	}{
		"the same revision": {"r1", pruned},
		"a later revision":  {"r2", applied},
	} {
		t.Run(name, func(t *testing.T) {
			var board Board
			a := apptest.New("a")
			board.publish(a, "1", Turn{Revision: "r1", Writes: applied}, kustomize.Inputs{})
			board.noteWrites(a.Key, tc.nextRevision, pruned)
			a.Object.SetResourceVersion("2")

			turn, known := board.Of(a)
			assert.True(t, known)
			assert.Equal(t, Turn{Revision: "r1", Writes: tc.want}, turn)
		})
	}
}
