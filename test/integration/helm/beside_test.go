package helm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestAReleaseLeavesTheCountToItsAutoscalerAndGetsPastADefault(t *testing.T) {
	const drift = "driftDetection: {mode: enabled}"
	recreated := charts.Files{"templates/deployment.yaml": sample.Deployment("web", "app:1") + "  strategy: {type: Recreate}\n"}
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0", drift)}, web("1.0.0", nil), web("2.0.0", recreated))
	live := &appsv1.Deployment{ObjectMeta: f.Meta("web")}

	f.Kubectl("patch", "deployment/web", "--subresource=scale", "--type=merge", "--field-manager=keda", `--patch={"spec":{"replicas":3}}`)
	f.Kubectl("set", "image", "deployment/web", "main=by-hand")
	f.AwaitObject(live, "to be repaired", func() bool { return live.Spec.Template.Spec.Containers[0].Image == "app:1" })
	assert.EqualValues(t, 3, *live.Spec.Replicas)
	f.Eventually(func(c *assert.CollectT) {
		var said strings.Builder
		for _, event := range f.Events(f.release("web")) {
			said.WriteString(event.Message)
		}
		assert.Contains(c, said.String(), "spec.replicas is left to keda")
	})

	first := live.UID
	f.push(rig.Files{releaseFile: release("web", "2.0.0", drift)})
	f.awaitOnly(gitea.Success)
	f.Get(live)
	assert.Equal(t, appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}, live.Spec.Strategy)
	assert.Equal(t, first, live.UID)
}
