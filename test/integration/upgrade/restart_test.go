package upgrade_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestARestartWithAHeldPruneAndABrokenAppWritesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.begin(rig.Files{
		"root/apps.yaml": s.child("broken") + s.child("held"),
		"broken/a.yaml":  sample.ConfigMap("a", "1"), "held/all.yaml": configMaps("old"),
	}, []string{"root"})
	s.push(rig.Files{"broken/typo.yaml": brokenYAML})
	s.awaitVerdict(gitea.Failure)
	s.holdPrune()
	s.awaitAppStatuses()
	s.awaitIdle()
	s.lockstep.Stop()
	before, set, mark := s.record(), s.heldSet(), s.Mark()

	s.lockstep.Restart()
	s.awaitCaughtUp()

	assert.Empty(t, s.writes(mark))
	assert.Equal(t, before, s.record())
	s.approvePrune(set)
	assert.Contains(t, s.awaitVerdict(gitea.Success), "1 app already broken")
}
