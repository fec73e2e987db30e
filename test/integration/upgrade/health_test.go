package upgrade_test

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestStricterHealthCountsOnlyForObjectsThatACommitChanges(t *testing.T) {
	s := newScene(t)
	upgrade := s.UsePreviousRelease()
	s.begin(rig.Files{"db/db.yaml": sample.OnDeleteStatefulSet("db", "db:1")}, []string{"db"})
	s.Kubectl("wait", "statefulset/db", "--for=jsonpath={.status.readyReplicas}=1")
	s.push(rig.Files{"db/db.yaml": sample.OnDeleteStatefulSet("db", "db:2")})
	s.awaitVerdict(gitea.Success)

	s.upgradeUnnoticed(upgrade)
	assert.Contains(t, s.AwaitCondition(s.app("db"), meta.HealthyCondition, metav1.ConditionTrue, "").Message, "tolerated until a commit changes it: StatefulSet/")

	s.lockstep.Restart()
	s.push(rig.Files{"db/config.yaml": sample.ConfigMap("db", "1")})
	s.awaitVerdict(gitea.Success)

	s.push(rig.Files{"db/db.yaml": sample.OnDeleteStatefulSet("db", "db:3")})
	db := s.app("db")
	s.AwaitObject(db, "to wait for its pods", func() bool {
		healthy := apimeta.FindStatusCondition(db.Status.Conditions, meta.HealthyCondition)
		return healthy != nil && healthy.Status == metav1.ConditionUnknown && strings.Contains(healthy.Message, "OnDelete")
	})
}

// upgradeUnnoticed upgrades an idle Lockstep, and checks that no verdict changes or is posted again.
func (s *scene) upgradeUnnoticed(upgrade func()) {
	s.t.Helper()
	s.awaitAppStatuses()
	s.awaitIdle()
	s.lockstep.Stop()
	before := s.record()

	upgrade()
	s.lockstep.Restart()
	s.awaitCaughtUp()
	after := s.record()
	assert.Equal(s.t, before.Verdicts, after.Verdicts)
	assert.Equal(s.t, before.ForgeWrites, after.ForgeWrites)
}
