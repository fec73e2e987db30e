package command_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func webChart(version string) charts.Chart {
	return charts.New("web", version, charts.Files{"templates/a.yaml": sample.ConfigMap("{{ .Release.Name }}", version)})
}

// releaseFrom is a HelmRelease of the newest chart in a repository, after its source.
func releaseFrom(url string) string {
	return fmt.Sprintf(`---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts}, spec: {interval: 10m, url: %q}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: released}, spec: {interval: 10m, chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts}}}}}
`, url)
}

func serveChart(r *rig.Rig) (repository *charts.Repository, url string) {
	repository = &charts.Repository{}
	repository.Add(webChart("1.0.0"))
	return repository, r.Serve(repository.ServeHTTP)
}

func TestHelmIsServedOnceItsCRDsAreThereAndNoOtherControllerMayBe(t *testing.T) {
	t.Parallel()
	c := newOwnCluster(t)
	optional := []string{
		"helmreleases.helm.toolkit.fluxcd.io", "helmcharts.source.toolkit.fluxcd.io", "helmrepositories.source.toolkit.fluxcd.io", "ocirepositories.source.toolkit.fluxcd.io",
	}
	c.kubectl(append([]string{"delete", "crds"}, optional...)...)
	lockstep := c.Start(c.kubeconfig, "--watch-all-namespaces", "--hazelcast=false", "--akka=false", "--instaclustr=false")
	c.Repo().Push(rig.Files{"app/a.yaml": sample.ConfigMap("a", "1")})
	c.Repo().GitRepository("repo")
	app := c.App("repo", "app")
	c.AwaitReady(app)

	c.lockstep("install", "--crds-only")
	_, url := serveChart(c.Rig)
	objects := c.Apply(releaseFrom(url))
	c.AwaitReady(objects[1])

	// The log has the news once the old controllers have stopped, and the app shows that the new ones run.
	assertLeft := func(news string, left ...*unstructured.Unstructured) {
		t.Helper()
		lockstep.AwaitLog(news)
		for _, obj := range left {
			token := c.RequestReconcile(obj)
			c.Reconcile(app)
			c.Get(obj)
			handled, _, _ := unstructured.NestedString(obj.Object, "status", "lastHandledReconcileAt")
			assert.NotEqual(t, token, handled, obj.GetKind())
		}
	}
	theirs := c.Apply(sample.Namespace("far") + sample.InNamespace("far", sample.FluxController("helm-controller")))[1]
	assertLeft("helm-controller=true", objects[1])
	c.Delete(theirs)
	c.Reconcile(objects[1])

	// A Flux that runs outside the cluster shows only in its CRDs.
	definitions, err := ssautils.ReadObjects(strings.NewReader(c.lockstep("install", "--export", "--crds-only")))
	require.NoError(t, err)
	for _, definition := range definitions {
		if definition.SetLabels(nil); slices.Contains(optional, definition.GetName()) {
			require.NoError(t, c.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(definition), client.FieldOwner("flux")))
		}
	}
	c.lockstep("install", "--crds-only", "--force-conflicts")
	lockstep.AwaitLog("controller=helm-controller remedy=")
	assertLeft("controller=source-controller remedy=", objects...)

	lockstep.Restart("--replaces=helm-controller,source-controller")
	c.Reconcile(objects[0])
	c.Reconcile(objects[1])
	assert.Len(t, strings.Fields(c.kubectl("get", "secrets", "--selector=owner=helm", "--output=name")), 1, "none of that has made a revision")

	c.kubectl("delete", "crd", optional[3])
	c.Apply(sample.ForeignCRD("source.toolkit.fluxcd.io", "v1beta2", "OCIRepository", "ocirepositories"))
	for _, force := range []string{"false", "true"} {
		assert.Contains(t, c.lockstep("install", "--crds-only", "--force-conflicts="+force), optional[3]+" is left to Flux")
	}
	assert.Equal(t, "v1beta2", c.kubectl("get", "crd", optional[3], "--output=jsonpath={.spec.versions[*].name}"))
}

func TestAWebhookBringsNewChartsAndAlertsTellOfEachStep(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	repository, url := serveChart(r)
	registry, inbox, address := r.Registry(), r.Inbox(), r.Address()
	registry.PushChart(webChart("1.0.0"))
	r.Start("--receiverAddr=" + address)
	r.AwaitReady(r.Apply(fmt.Sprintf(`
{apiVersion: notification.toolkit.fluxcd.io/v1, kind: Receiver, metadata: {name: hook}, spec: {type: generic, secretRef: {name: token}, resources: [
  {kind: HelmRepository, name: charts}, {kind: OCIRepository, name: web}, {kind: HelmChart, name: %s-released}, {kind: HelmRelease, name: released}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: hunter2}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Provider, metadata: {name: chat}, spec: {type: generic, address: %q}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: chat}, spec: {providerRef: {name: chat}, eventSources: [
  {kind: HelmRepository, name: "*"}, {kind: OCIRepository, name: "*"}, {kind: HelmChart, name: "*"}, {kind: HelmRelease, name: "*", matchLabels: {team: shop}}]}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: web}, spec: {interval: 10m, url: %s/web, insecure: true, secretRef: {name: %s}, ref: {semver: "*"}}}
`, r.Namespace, inbox.URL, registry.URL, registry.Secret))[4])
	r.AwaitReady(r.Apply(strings.Replace(releaseFrom(url), "name: released", "name: released, labels: {team: shop}", 1))[1])
	receiver := &receiverv1.Receiver{ObjectMeta: r.Meta("hook")}
	r.Reconcile(receiver)
	r.AwaitReady(receiver)

	repository.Add(webChart("1.1.0"))
	registry.PushChart(webChart("1.1.0"))
	r.Eventually(func(c *assert.CollectT) {
		code, _ := r.Fetch(http.MethodPost, "http://"+address+receiver.Status.WebhookPath, "{}")
		assert.Equal(c, http.StatusOK, code)
	})

	inbox.Await(`"kind":"HelmRepository"`, "NewArtifact", "source-controller")
	inbox.Await(`"kind":"OCIRepository"`, `"revision":"1.1.0@sha256:`)
	inbox.Await(`"kind":"HelmChart"`, `"revision":"1.1.0"`)
	inbox.Await(`"kind":"HelmRelease"`, "Helm upgrade succeeded for release "+r.Namespace+"/released.v2 with chart web@1.1.0", `"revision":"1.1.0"`, "helm-controller")
	released := &corev1.ConfigMap{ObjectMeta: r.Meta("released")}
	r.Get(released)
	assert.Equal(t, "1.1.0", released.Data["value"])

	repository.Down.Store(true)
	r.Fetch(http.MethodPost, "http://"+address+receiver.Status.WebhookPath, "{}")
	inbox.Await(`"kind":"HelmRepository"`, `"severity":"error"`, "503")
}
