package upgrade_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"

	akkav1 "github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/akkahost"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestAnUpgradeReplacesNoAkkaMemberAndTheNextRolloutIsGuarded(t *testing.T) {
	r := rig.New(t)
	upgrade := r.UsePreviousRelease()
	host, lockstep := r.HostAkkaNodes(r.Namespace), r.Start()
	cluster, deployment := &akkav1.AkkaCluster{ObjectMeta: r.Meta("app")}, &appsv1.Deployment{ObjectMeta: r.Meta("app")}
	apply := func(replicas int, more string) {
		r.Apply(fmt.Sprintf(`
apiVersion: app.lightbend.com/v1alpha1
kind: AkkaCluster
metadata: {name: app}
spec: {replicas: %d, template: {spec: {containers: [{name: main, image: %s, ports: [{name: management, containerPort: 8558}]}], %s}}}`,
			replicas, akkahost.Image, more))
		r.AwaitReady(cluster)
		r.Get(deployment)
	}
	apply(2, "hostname: h")
	before := deployment.Spec.Template.DeepCopy()

	lockstep.Stop()
	upgrade()
	lockstep.Restart()
	r.AwaitExists(&policyv1.PodDisruptionBudget{ObjectMeta: r.Meta("app-akkacluster")})
	apply(3, "hostname: h")
	assert.Equal(t, before, &deployment.Spec.Template)
	require.Empty(t, host.Removed())

	apply(3, "")
	assert.NotNil(t, deployment.Spec.Template.Spec.Containers[0].ReadinessProbe)
	assert.NotNil(t, deployment.Spec.Template.Spec.Affinity)
	assert.Equal(t, "2", deployment.Annotations["deployment.kubernetes.io/revision"], "they came with that one rollout")
}
