package command_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

var centerCRD = sample.ForeignCRD("hazelcast.com", "v1alpha1", "ManagementCenter", "managementcenters")

func center(name, labels string, replicas int) string {
	return fmt.Sprintf("---\napiVersion: hazelcast.com/v1alpha1\nkind: ManagementCenter\nmetadata: {name: %s, labels: {%s}}\nspec: {replicas: %d}\n", name, labels, replicas)
}

// takeOverHazelcast tries each way to take the family over, in a cluster that has its operator's CRD.
func takeOverHazelcast(u user, kubeconfig string) {
	t, named := u.t, "ManagementCenter/"+u.Namespace+"/center"
	apply := func(manifests string) {
		path := filepath.Join(t.TempDir(), "manifests.yaml")
		require.NoError(t, os.WriteFile(path, []byte(manifests), 0o600))
		u.Kubectl(kubeconfig, "apply", "--server-side", "--force-conflicts", "--filename="+path)
	}
	install := func(flags ...string) rig.Result {
		return u.Run(append([]string{"install", "--crds-only", kubeconfig}, flags...)...)
	}
	writeStatusAs := func(manager, phase string) {
		u.Kubectl(kubeconfig, "patch", "hazelcast/grid", "--subresource=status", "--type=merge", "--field-manager="+manager, `--patch={"status":{"phase":"`+phase+`"}}`)
	}
	apply(centerCRD + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + u.Namespace + "}}")
	u.Kubectl(kubeconfig, "wait", "--for=condition=Established", "crd/managementcenters.hazelcast.com")
	apply(center("center", "", 1))

	refused := install("--force-conflicts")
	assert.Equal(t, 1, refused.ExitCode)
	assert.Contains(t, refused.Stderr, named)
	assert.Empty(t, refused.Stdout, "nothing is applied")

	// Nothing can refuse an export, so the controller does.
	apply(u.Run("install", "--crds-only", "--export").Stdout)
	apply("---\n{apiVersion: hazelcast.com/v1alpha1, kind: Hazelcast, metadata: {name: grid}, spec: {}}")
	u.Eventually(func(c *assert.CollectT) {
		assert.Equal(c, "-1", u.Kubectl(kubeconfig, "get", "hazelcast/grid", "-o=jsonpath={.status.observedGeneration}"))
	})
	writeStatusAs("operator", "Running")
	lockstep := u.Start(kubeconfig)
	lockstep.AwaitLog("controller=mirror")
	lockstep.Stop()
	assert.Regexp(t, "hazelcast.com are left alone.*"+named, lockstep.Logs())
	assert.NotContains(t, lockstep.Logs(), "controller=hazelcast")

	// An earlier release took the family over, and left the CRD of a kind that it did not serve.
	writeStatusAs("lockstep-reconcilers", "Pending")
	apply(sample.ForeignCRD("hazelcast.com", "v1alpha1", "Queue", "queues"))
	assert.Contains(t, u.Run("run", kubeconfig).Stderr, "queues.hazelcast.com left over from another operator")
	upgraded := install()
	require.Zero(t, upgraded.ExitCode, upgraded.Stderr)
	assert.Contains(t, upgraded.Stdout, "queues.hazelcast.com configured")
	assert.Contains(t, upgraded.Stderr, "nothing acts on them:\n  "+named)
	lockstep.Restart()
	lockstep.AwaitLog("controller=hazelcast")
	lockstep.Stop()

	apply(sample.ForeignCRD("hazelcast.com", "v1alpha1", "Hazelcast", "hazelcasts"))
	apply(sample.FluxController("kustomize-controller"))
	adopted := u.Run("adopt", kubeconfig, "--namespace="+u.Namespace, "--yes", "--timeout=1s")
	assert.Contains(t, adopted.Stdout, "Lockstep installed")
	assert.Contains(t, adopted.Stderr, "left alone, as Lockstep does not serve these objects:\n  "+named)

	u.Kubectl(kubeconfig, "delete", "managementcenter/center")
	assert.Contains(t, install().Stderr, "hazelcasts.hazelcast.com is another operator's", "adopt has not replaced it")
	require.Zero(t, install("--force-conflicts").ExitCode)
	assert.Empty(t, install().Stderr)
}

func TestACommitThatNeedsAnUnservedKindIsRed(t *testing.T) {
	u := newUser(t)
	u.Apply(centerCRD)
	lockstep := u.Start("--hazelcast=false")
	u.repo.Push(rig.Files{"app/old.yaml": center("old", "", 1)})
	u.repo.GitRepository("repo")
	app := u.App("repo", "app")
	u.AwaitReady(app)

	lockstep.Stop()
	u.Start("--hazelcast=true").AwaitLog("ManagementCenter/" + u.Namespace + "/old")
	applies := func(files rig.Files, remove ...string) {
		revision := rig.Revision(u.push(files, remove...))
		u.AwaitObject(app, "to apply "+revision, func() bool { return app.Status.LastAppliedRevision == revision })
		u.AwaitReady(app)
	}
	applies(rig.Files{"app/old.yaml": center("old", "team: shop", 1), "app/a.yaml": sample.ConfigMap("a", "1")})

	change := rig.Files{"app/old.yaml": center("old", "team: shop", 2), "app/new.yaml": center("new", "", 1)}
	for path, content := range change {
		require.NoError(t, os.WriteFile(filepath.Join(u.repo.Dir, path), []byte(content), 0o600))
	}
	const cause = "Lockstep does not serve ManagementCenter"
	planned := u.run("plan", u.repo.Dir)
	assert.Equal(t, 2, planned.ExitCode, planned.Stderr)
	assert.Contains(t, planned.Stdout, "app/new.yaml: "+cause)
	assert.Contains(t, planned.Stdout, "app/old.yaml: "+cause)
	assert.NotContains(t, u.run("plan", u.repo.Dir, "--hazelcast=false").Stdout, cause)

	u.push(change)
	assert.Equal(t, 2, strings.Count(u.AwaitNotReady(app, meta.ReconciliationFailedReason).Message, cause))
	assert.False(t, u.Exists(u.Object("hazelcast.com/v1alpha1", "ManagementCenter", "new")))

	applies(rig.Files{"app/old.yaml": center("old", "team: shop", 1)}, "app/new.yaml")
}
