package upgrade_test

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestAnUpgradeLearnsWhereSecretValuesAreAndWritesNoObject(t *testing.T) {
	const canary = "zqxj"
	s := newScene(t)
	upgrade := s.UsePreviousRelease()
	s.Apply(sample.Secret("vars", canary+"/"+canary))
	s.begin(rig.Files{
		"root/apps.yaml": s.child("parent", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"),
		"parent/a.yaml": sample.ConfigMap("direct", "${value}") + s.child("child", "postBuild: {substitute: {passed: '${value}'}}") +
			s.child("plain", "postBuild: {substitute: {open: door}}"),
		"child/a.yaml": sample.ConfigMap("passed", "${passed}"), "plain/a.yaml": sample.ConfigMap("plain", "${open}"),
	}, []string{"root"})
	s.awaitAppStatuses()
	s.awaitIdle()
	s.lockstep.Stop()
	before, mark := s.record(), s.Mark()

	upgrade()
	s.lockstep.Restart()
	s.awaitCaughtUp()

	assert.Empty(t, s.writes(mark).Where(func(r rig.Request) bool {
		return r.Resource != "kustomizations" || r.Subresource != "status" || r.Name == "root"
	}))
	assert.Equal(t, before, s.record())
	s.Eventually(func(c *assert.CollectT) {
		assert.Empty(c, s.Kubectl("get", "kustomization", "plain", `--output=jsonpath={.status.conditions[?(@.type=="`+checkpoint+`")]}`))
	})

	s.push(rig.Files{"child/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: passed, labels: {key: '${passed}'}}}"})
	verdict := s.awaitVerdict(gitea.Failure)
	message := s.AwaitNotReady(s.app("child"), meta.ReconciliationFailedReason).Message
	assert.Contains(t, message, "metadata.labels")
	assert.NotContains(t, verdict+message, canary)
}
