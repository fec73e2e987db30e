package command_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestALaptopStandsByForTheInstalledLockstepAndAnUpgradeKeepsItsFlags(t *testing.T) {
	t.Parallel()
	c := newOwnCluster(t)
	leaderIn := func(namespace string) string {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "lockstep"}}
		c.AwaitObject(lease, "to be held", func() bool { return ptr.Deref(lease.Spec.HolderIdentity, "") != "" })
		return *lease.Spec.HolderIdentity
	}
	// So long a Lease outlasts every wait, so no step can pass by its expiry.
	flags := []string{c.kubeconfig, "--watch-all-namespaces", "--enable-leader-election", "--leader-election-lease-duration=10m"}
	first := c.Start(flags...)
	leader := leaderIn("flux-system")

	c.lockstep("install", "--namespace=ops", "--image=v1", "--", "--cluster-name", "prod", "--page-url=https://example.com")
	assert.Equal(t, leader, leaderIn("ops"), "the Lease moves to the installation")

	first.Kill()
	c.Repo().Push(rig.Files{"web/web.yaml": sample.ConfigMap("web", "1")})
	c.Repo().GitRepository("repo")
	app := c.App("repo", "web")
	second := c.Start(flags...)
	second.AwaitLog("leader=" + leader + " lease=ops/lockstep")
	c.Get(app)
	assert.Empty(t, app.Finalizers, "a standby writes nothing")
	first.Restart()
	c.AwaitReady(app)
	assert.Equal(t, leader, leaderIn("ops"), "a restart after a crash leads at once")

	container := func() string {
		return c.kubectl("get", "deployments", "--all-namespaces", "--output=jsonpath={..image} {..args[3:]}")
	}
	assert.Contains(t, c.lockstep("install", "--image=v2"), "Changing the image from v1 to v2")
	assert.NotRegexp(t, "created|configured|Changing", c.lockstep("install"))
	assert.Equal(t, "v2 --cluster-name prod --page-url=https://example.com", container())
	assert.Contains(t, c.lockstep("install", "--drop=page-url", "--", "--cluster-name=test"), "Deployment/ops/lockstep configured")
	assert.Equal(t, "v2 --cluster-name=test", container())
}
