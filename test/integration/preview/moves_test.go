package preview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestAPlanShowsMovesRecreationsClashesAndHolds(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{
		"web/claim.yaml": claim, "web/job.yaml": sample.Job("migrate", "one"), "web/c.yaml": sample.ConfigMap("c", "1"), "web/shared.yaml": sample.ConfigMap("shared", "1"),
		"db/db.yaml": sample.ConfigMap("db", "1"), "idle/README": "x", "idle/a.yaml": sample.ConfigMap("idle", "1"),
	})
	s.app("web", func(spec *appSpec) { spec.Force = true })
	s.app("db")
	s.app("idle")
	s.previewPlans()

	pr := s.open(rig.Files{
		"db/claim.yaml": claim, "db/c.yaml": sample.ConfigMap("c", "2"), "db/shared.yaml": sample.ConfigMap("shared", "1"), "web/job.yaml": sample.Job("migrate", "two"),
	}, "web/claim.yaml", "web/c.yaml", "idle/a.yaml")
	description, comment := s.plan(pr, gitea.Success)
	const counts = "1 to delete, 1 to recreate, 1 in a clash, 2 to move"
	assert.Equal(t, counts+"; deletions will be held without the trailer Lockstep-Prune: allow", description)
	assertInOrder(t, comment, "#### Held until approved", "`lockstep approve`", "`idle`: `it renders nothing`", "#### Deleted", "/idle`",
		"#### Recreated", "/migrate`", "#### In a clash", "/shared` in `db` and `web`",
		"#### Moved", "/c` in `db`, from `web`", "-  value: \"1\"\n+  value: \"2\"", "/data` in `db`, from `web`")

	s.Repo().Git("switch", pr.branch)
	pr.head = s.Repo().PushMessage("Retire idle\n\n"+v1alpha1.ApprovalTrailer, rig.Files{"README": "x"})
	description, comment = s.plan(pr, gitea.Success)
	assert.Equal(t, counts, description)
	assert.Contains(t, comment, "#### Approved by the trailer")
}
