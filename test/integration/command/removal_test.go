package command_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// An ownCluster is a rig on a control plane that no other test shares, and that has no nodes.
type ownCluster struct {
	*rig.Rig
	t          *testing.T
	plane      *controlplane.ControlPlane
	kubeconfig string
}

func newOwnCluster(t *testing.T) *ownCluster {
	t.Helper()
	c := &ownCluster{Rig: rig.New(t), t: t}
	box, err := tools.ProjectBox(io.Discard)
	require.NoError(t, err)
	c.plane, err = controlplane.Start(context.WithoutCancel(t.Context()), box, controlplane.Options{InstallCRDs: func(_ context.Context, admin controlplane.User) error {
		c.kubeconfig = "--kubeconfig=" + admin.Kubeconfig
		c.lockstep("install", "--crds-only")
		return nil
	}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.plane.Stop()) })
	c.Client, err = client.NewWithWatch(c.plane.Admin.Config, client.Options{Scheme: c.Client.Scheme(), FieldOwner: rig.FieldManager})
	require.NoError(t, err)
	c.Apply(sample.Namespace(c.Namespace))
	return c
}

// lockstep runs a command that must succeed, and returns its output.
func (c *ownCluster) lockstep(command string, args ...string) string {
	c.t.Helper()
	result := c.Run(append([]string{command, c.kubeconfig}, args...)...)
	require.Zero(c.t, result.ExitCode, result.Stderr)
	return result.Stdout
}

func (c *ownCluster) kubectl(args ...string) string {
	c.t.Helper()
	return c.Kubectl(append([]string{c.kubeconfig}, args...)...)
}

// deleteExport does not wait for the objects to go.
func (c *ownCluster) deleteExport(flags ...string) {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "lockstep.yaml")
	require.NoError(c.t, os.WriteFile(path, []byte(c.lockstep("install", append(flags, "--export")...)), 0o600))
	c.kubectl("delete", "--namespace=", "--wait=false", "--filename="+path)
}

func (c *ownCluster) awaitNoCRDs() {
	c.t.Helper()
	c.Eventually(func(t *assert.CollectT) { assert.Empty(t, c.kubectl("get", "crds", "--output=name")) })
}

// An estate is one of all that Lockstep deploys or makes outside.
type estate struct {
	*ownCluster
	account *instaclustr.Account
	flags   []string
	// charts is the URL of a chart repository.
	charts string
	// made are in the cluster. The first time that they are read, their UIDs are noted.
	made map[*unstructured.Unstructured]string
}

func newEstate(t *testing.T) *estate {
	t.Helper()
	service, err := instaclustr.Start(t.Context())
	require.NoError(t, err)
	e := &estate{ownCluster: newOwnCluster(t), account: service.NewAccount(instaclustr.Behaviour{})}
	e.flags = []string{e.kubeconfig, "--instaclustr-url=" + service.URL, "--hazelcast-node-discovery=false"}
	_, e.charts = serveChart(e.Rig)
	e.made = map[*unstructured.Unstructured]string{
		e.Object("apps/v1", "StatefulSet", "hz"): "", e.Object("v1", "Service", "hz"): "", e.Object("v1", "Secret", "hz"): "",
		e.Object("apps/v1", "Deployment", "akka"): "", e.Object("v1", "ConfigMap", "web"): "", e.Object("policy/v1", "PodDisruptionBudget", "akka-akkacluster"): "",
	}
	e.Create(&corev1.Secret{ObjectMeta: e.Meta("instaclustr"), StringData: map[string]string{"username": e.account.Username, "apiKey": e.account.APIKey}})
	e.Repo().Push(rig.Files{"web/web.yaml": sample.ConfigMap("web", "1")})
	return e
}

// deploy makes Lockstep's objects, and waits until they have made or taken back the estate.
func (e *estate) deploy() {
	e.t.Helper()
	const id = "5b1f0c1e-7a52-4d0b-9c39-2f6d8e4a1b77"
	adopt := func(kind instaclustr.Kind) string { return strings.Join(e.account.IDs(kind), "") }
	e.Repo().GitRepository("repo")
	e.AwaitReady(e.App("repo", "web"))
	objects := e.Apply(fmt.Sprintf(`
apiVersion: clusterresources.instaclustr.com/v1beta1
kind: GCPVPCPeering
metadata: {name: main, annotations: {lockstep.gitops/adopt: %[2]q}}
spec: {cdcId: %[1]s, peerProjectId: shop-prod, peerVpcNetworkName: main, peerSubnets: [10.20.0.0/16]}
---
apiVersion: kafkamanagement.instaclustr.com/v1beta1
kind: Mirror
metadata: {name: orders, annotations: {lockstep.gitops/adopt: %[3]q}}
spec:
  {kafkaConnectClusterId: %[1]s, targetLatency: 30000, maxTasks: 2, topicsRegex: orders-0, renameMirroredTopics: false,
   sourceCluster: [{alias: east, managedCluster: [{sourceKafkaClusterId: %[1]s, usePrivateIps: true}]}]}
---
apiVersion: lockstep.gitops/v1alpha1
kind: Preview
metadata: {name: shop}
spec: {interval: 10m, suspend: true, sourceRef: {name: repo}, providerRef: {name: forge}, plan: {}}
---
{apiVersion: hazelcast.com/v1alpha1, kind: Hazelcast, metadata: {name: hz}, spec: {clusterSize: 1}}
---
{apiVersion: app.lightbend.com/v1alpha1, kind: AkkaCluster, metadata: {name: akka}, spec: {template: {spec: {containers: [{name: main, image: app}]}}}}
`, id, adopt(instaclustr.GCPPeering), adopt(instaclustr.KafkaMirror)))
	e.AwaitReady(objects[0])
	e.AwaitReady(objects[1])
	e.AwaitReady(e.Apply(releaseFrom(e.charts))[1])

	// The ConfigMap stands in for the parts of an environment, which their Preview owns.
	preview, web := objects[2], e.Object("v1", "ConfigMap", "web")
	e.AwaitObject(preview, "to have a finalizer", func() bool { return len(preview.GetFinalizers()) > 0 })
	e.Edit(web, func() {
		web.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(preview, preview.GroupVersionKind())})
	})
	for obj, uid := range e.made {
		e.AwaitObject(obj, "to have an owner", func() bool { return len(obj.GetOwnerReferences()) > 0 })
		if uid == "" {
			e.made[obj] = string(obj.GetUID())
		}
	}
}

// assertLeft checks that all is there, with nothing that could take it later or hold it for ever.
func (e *estate) assertLeft(after string) {
	e.t.Helper()
	for obj, uid := range e.made {
		e.Get(obj)
		assert.Equal(e.t, uid, string(obj.GetUID()), "%s after %s", obj.GetKind(), after)
		assert.Empty(e.t, obj.GetOwnerReferences(), "%s after %s", obj.GetKind(), after)
	}
	assert.True(e.t, e.Exists(e.Object("v1", "ConfigMap", "released")), after)
	assert.Contains(e.t, e.kubectl("get", "secrets", "--selector=owner=helm,status=deployed", "--output=name"), "released", after)
	assert.Zero(e.t, e.account.Requests(instaclustr.Delete), after)
	assert.Len(e.t, append(e.account.IDs(instaclustr.GCPPeering), e.account.IDs(instaclustr.KafkaMirror)...), 2, after)
	assert.Empty(e.t, e.kubectl("get", "secret", "instaclustr", "--output=jsonpath={.metadata.finalizers}"), after)
}

func TestDeletingTheCRDsLeavesWorkloadsAndOutsideResources(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	// It may not read CRDs, as in the moment after its binding has been deleted with them.
	confined, err := e.plane.NewUser("confined")
	require.NoError(t, err)
	e.kubectl("create", "rolebinding", "all", "--clusterrole=cluster-admin", "--user=confined")
	lockstep := e.Start(append(e.flags, "--kubeconfig="+confined.Kubeconfig, "--replaces=helm-controller,source-controller")...)
	e.deploy()
	e.deleteExport("--crds-only")
	e.awaitNoCRDs()
	e.assertLeft("a deletion under a confined Lockstep")

	// This time the export has the objects' namespace too, which takes all that is in the cluster.
	e.lockstep("install", "--namespace="+e.Namespace)
	lockstep.Restart(e.kubeconfig)
	e.deploy()
	e.deleteExport("--namespace=" + e.Namespace)
	e.awaitNoCRDs()
	e.AwaitGone(&corev1.Secret{ObjectMeta: e.Meta("instaclustr")})
	assert.Zero(t, e.account.Requests(instaclustr.Delete))
}

func TestUninstallAndAnInterruptedDeletionLeaveWorkloadsAndOutsideResources(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	e.lockstep("install", "--namespace="+e.Namespace)
	lockstep := e.Start(e.flags...)
	e.deploy()
	assert.Contains(t, e.Run("uninstall", e.kubeconfig, "--namespace=typo").Stderr, e.Namespace+" has")
	assert.Contains(t, e.lockstep("uninstall", "--dry-run"), "Delete Deployment/"+e.Namespace+"/lockstep")
	assert.Equal(t, "1", e.kubectl("get", "deployment", "lockstep", "--output=jsonpath={.spec.replicas}"))

	assert.Contains(t, e.lockstep("uninstall", "-n", e.Namespace), "lockstep.gitops/adopt: "+e.account.IDs(instaclustr.KafkaMirror)[0])
	e.assertLeft("uninstall")
	assert.Equal(t, "1", e.kubectl("get", "pdb/akka-akkacluster", "--output=jsonpath={.spec.maxUnavailable}"), "a lone member blocks no drain")
	assert.Empty(t, e.kubectl("get", "crds", "--output=name"))
	assert.Empty(t, e.kubectl("get", "deployments,services,sa,quota,netpol,clusterroles,clusterrolebindings", "--selector=app.kubernetes.io/name=lockstep", "--output=name"))

	e.lockstep("install")
	lockstep.Restart()
	e.deploy()
	lockstep.Stop()
	e.deleteExport()
	assert.Contains(t, e.lockstep("install"), "Finishing the deletion of CustomResourceDefinition/hazelcasts.hazelcast.com")
	e.assertLeft("a deletion with Lockstep stopped")

	e.Apply(sample.FluxController("source-controller"))
	source, app := e.Repo().GitRepository("repo"), e.App("repo", "web")
	for _, obj := range []client.Object{source, app} {
		e.Edit(obj, func() { obj.SetFinalizers([]string{"finalizers.fluxcd.io"}) })
	}
	e.lockstep("uninstall")
	assert.NotRegexp(t, "hazelcast|lockstep", e.kubectl("get", "crds", "--output=name"))
	assert.Equal(t, `["finalizers.fluxcd.io"]`, e.kubectl("get", "gitrepository/repo", "kustomization/web", "--output=jsonpath={..finalizers}"),
		"Flux's kinds stay, with a finalizer only where a controller runs")
}
