package upgrade_test

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestWhatAMarkOrAFinalizerHeldUpBeforeTheUpgradeFailsNothing(t *testing.T) {
	s := newScene(t)
	upgrade := s.UsePreviousRelease()
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("marked", "1"), "web/b.yaml": sample.ConfigMap("stuck", "1")}, []string{"web"})
	s.awaitVerdict(gitea.Success)
	s.Kubectl("annotate", "configmap/marked", "kustomize.toolkit.fluxcd.io/reconcile=disabled")
	s.Kubectl("patch", "configmap/stuck", "--field-manager=operator", `--patch={"metadata": {"finalizers": ["example.com/hold"]}}`)
	s.push(rig.Files{"web/a.yaml": sample.ConfigMap("marked", "2"), "web/b.yaml": sample.ConfigMap("other", "1")})
	s.awaitVerdict(gitea.Success)

	s.upgradeUnnoticed(upgrade)
	assert.Contains(t, s.AwaitCondition(s.app("web"), meta.HealthyCondition, metav1.ConditionTrue, "").Message, "/stuck")

	s.lockstep.Restart()
	s.push(rig.Files{"web/b.yaml": sample.ConfigMap("other", "2")})
	s.awaitVerdict(gitea.Success)
	s.Kubectl("patch", "configmap/stuck", `--patch={"metadata": {"finalizers": null}}`)
}
