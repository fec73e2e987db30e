package preview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestAPlanNamesWhatItDidNotFollowInItsStatusAndComment(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1"), "other/b.yaml": sample.ConfigMap("b", "1")})
	s.app("web")
	s.Repo().GitRepository("twin")
	s.AwaitReady(s.App("twin", "other"))
	pr := s.open(rig.Files{"other/b.yaml": sample.ConfigMap("b", "2")})
	s.previewPlans()

	description, comment := s.plan(pr, gitea.Success)
	assert.Equal(t, "Effect unknown; 1 not followed: other", description)
	assertInOrder(t, comment, "⚠️", "#### Not followed", "- `other`: `its source is GitRepository/")
}
