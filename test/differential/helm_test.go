//go:build differential

package differential_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// Each release has another kind of source, and is named after it.
var releases = []string{"index", "oci", "folder"}

// appChart renders differently each time, so that any needless upgrade changes its objects.
func appChart(version string) charts.Chart {
	const name = "{{ .Release.Name }}"
	return charts.New("app", version, charts.Files{
		"values.yaml":               "greeting: hello\nimage: app\n",
		"values-prod.yaml":          "greeting: production\n",
		"templates/deployment.yaml": sample.Deployment(name, "{{ .Values.image }}"),
		"templates/service.yaml":    sample.Service(name, 80),
		"templates/secret.yaml":     sample.Secret(name, "x{{ randAlphaNum 16 }}"),
		"templates/config.yaml":     sample.ConfigMap(name, "{{ .Values.greeting }} <&> {{ .Chart.Version }}") + "{{- if .Values.extra }}\n  extra: here\n{{- end }}\n",
		"templates/hook.yaml":       withHook("pre-install,pre-upgrade", sample.Job(name+"-migrate", pods.Succeed)),
		"templates/test.yaml":       withHook("test", sample.Job(name+"-test", pods.Succeed)),
	})
}

func withHook(events, manifest string) string {
	return strings.Replace(manifest, "metadata:\n", "metadata:\n  annotations: {helm.sh/hook: '"+events+"'}\n", 1)
}

// A helmShop publishes the chart in three ways.
type helmShop struct {
	*side

	index    *charts.Repository
	indexURL string
	registry *rig.Registry
}

// release publishes a version, and waits until the one commit that asks for it is live. Only the first
// version has the extra key, which an upgrade must remove in whichever way its release is applied.
func (s helmShop) release(version string, more rig.Files) {
	s.t.Helper()
	chart := appChart(version)
	s.index.Add(chart)
	s.registry.PushChart(chart)
	if more == nil {
		s.flux("reconcile", "source", "helm", "charts")
	}
	files := chart.Under("chart")
	maps.Copy(files, more)
	files["web/releases.yaml"] = fmt.Sprintf(`
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts}, spec: {interval: 10m, url: %[1]q}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: app}, spec: {interval: 10m, url: %[2]s/app, insecure: true, secretRef: {name: registry},
  ref: {tag: %[3]s}, layerSelector: {mediaType: %[4]s, operation: copy}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {values.yaml: "greeting: from a map\nnested: {list: [{b: 1.5, a: 10000000}], none: null}", image: other}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: index}, spec: {interval: 10m, install: {serverSideApply: false},
  chart: {spec: {chart: app, version: %[3]s, sourceRef: {kind: HelmRepository, name: charts}}}, values: {extra: %[5]t},
  valuesFrom: [{kind: ConfigMap, name: values}, {kind: ConfigMap, name: values, valuesKey: image, targetPath: image}],
  commonMetadata: {labels: {team: shop}}, postRenderers: [{kustomize: {images: [{name: other, newTag: patched}]}}]}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: oci}, spec: {interval: 10m, chartRef: {kind: OCIRepository, name: app},
  values: {extra: %[5]t}, test: {enable: true}, driftDetection: {mode: enabled}}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: folder}, spec: {interval: 10m, install: {serverSideApply: false}, driftDetection: {mode: enabled},
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: repo}, valuesFiles: [chart/values.yaml, chart/values-prod.yaml]}}}}
`, s.indexURL, s.registry.URL, version, charts.ChartLayer, version == "1.0.0")
	s.deliver(files)
	s.Eventually(func(c *assert.CollectT) {
		for _, name := range releases {
			assert.Regexp(c, `^True deployed `+version, s.kubectl("get", "helmrelease", name,
				`--output=jsonpath={.status.conditions[?(@.type=="Ready")].status} {.status.history[0].status} {.status.history[0].chartVersion} {.status.conditions}`), name)
		}
	})
}

// settle has whoever serves the releases go through each, and through its sources.
func (s helmShop) settle() {
	s.t.Helper()
	for _, name := range releases {
		s.flux("reconcile", "helmrelease", name, "--with-source")
	}
	// The CLI would fail for a release that is not ready.
	token := time.Now().Format(time.RFC3339Nano)
	s.kubectl("annotate", "helmrelease/stalled", "--overwrite", meta.ReconcileRequestAnnotation+"="+token)
	s.kubectl("wait", "helmrelease/stalled", "--timeout=1m", "--for=jsonpath={.status.lastHandledReconcileAt}="+token)
	s.kubectl("wait", "helmrelease/stalled", "--timeout=1m", "--for=condition=Stalled")
}

// stall adds a release whose upgrade has been rolled back, and is not to be tried again.
func (s helmShop) stall() {
	s.t.Helper()
	for _, step := range []struct{ image, condition string }{{"app", meta.ReadyCondition}, {pods.NeverReady, meta.StalledCondition}} {
		s.apply(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: stalled}, spec: {interval: 10m, values: {image: ` + step.image + `},
  upgrade: {timeout: 3s, disableHooks: true, remediation: {remediateLastFailure: true}}, chart: {spec: {chart: app, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}}}`)
		s.kubectl("wait", "helmrelease/stalled", "--timeout=1m", "--for=condition="+step.condition)
	}
	require.Equal(s.t, 3, s.revisions("stalled"))
}

// written has the version of each revision and of each object of a release, and what the statuses say of them.
func (s helmShop) written() []string {
	s.t.Helper()
	const each = `--output=jsonpath={range .items[*]}{.kind}/{.metadata.name} {.metadata.uid} {.metadata.resourceVersion}{"\n"}{end}`
	return strings.Split(s.kubectl("get", "secrets", "--selector=owner=helm", each)+
		s.kubectl("get", "deployments,services,secrets,configmaps,jobs", "--selector=helm.toolkit.fluxcd.io/name", each)+
		s.kubectl("get", "helmcharts", `--output=jsonpath={range .items[*]}{.metadata.uid} {.metadata.generation} {.status.artifact.revision}{"\n"}{end}`)+
		s.kubectl("get", "helmreleases", `--output=jsonpath={range .items[*]}{.status.history}{"\n"}{end}`), "\n")
}

func (s helmShop) revisions(name string) int {
	s.t.Helper()
	return len(strings.Fields(s.kubectl("get", "secrets", "--selector=owner=helm,name="+name, "--output=name")))
}

// operations says how Helm has written a release's ConfigMap: Update is client-side, and Apply server-side.
func (s helmShop) operations(name string) string {
	s.t.Helper()
	return s.kubectl("get", "configmap", name, `--output=jsonpath={.metadata.managedFields[?(@.manager=="helm-controller")].operation}`)
}

func TestTakingOverHelmAndHandingItBackMakesNoRevision(t *testing.T) {
	s := helmShop{side: newSide(t, rig.New(t), "both"), index: &charts.Repository{}}
	s.indexURL, s.registry = s.Serve(s.index.ServeHTTP), s.Registry()
	running, components, bootstrap := s.startFlux()
	s.kubectl("create", "secret", "generic", "registry", "--type=kubernetes.io/dockerconfigjson", "--from-literal=.dockerconfigjson="+s.registry.DockerConfig(s.registry.Host))
	s.release("1.0.0", rig.Files{
		"root/gotk-components.yaml": components + definitions(t), "root/gotk-sync.yaml": bootstrap, "root/web.yaml": sample.App(home, "repo", "web", "wait: true"),
	})
	s.stall()
	s.settle()
	before := s.written()
	methods := map[string]string{"index": "Update", "oci": "Apply"}
	for name, want := range methods {
		require.Equal(t, want, s.operations(name), name)
	}
	s.awaitAgreement(3 + len(releases))

	s.lockstep("install", "--crds-only")
	lockstep := s.startLockstep("--replaces=" + strings.Join(controllers, ","))
	s.follow(running, "adopt", "--yes")
	require.Empty(t, running)
	s.settle()
	s.deliver(rig.Files{"README.md": "under Lockstep"})
	s.settle()
	assert.Equal(t, before, s.written(), "after the take-over")
	t.Log("unchanged by the take-over:", len(before)-1, "revisions, objects, charts and histories")

	s.release("1.1.0", nil)
	tree := s.flux("tree", "kustomization", "web")
	for _, name := range releases {
		assert.Equal(t, 2, s.revisions(name), name)
		assert.Empty(t, s.kubectl("get", "configmap", name, "--output=jsonpath={.data.extra}"), name)
		assert.Contains(t, s.flux("get", "helmrelease", name), "1.1.0", name)
		assert.Contains(t, tree, "Deployment/"+home+"/"+name)
	}
	for name, want := range methods {
		assert.Equal(t, want, s.operations(name), name)
	}
	assert.Contains(t, s.flux("get", "sources", "all"), "helmchart/"+home+"-index")
	for _, kind := range [][]string{{"helmrelease", "oci"}, {"source", "oci", "app"}, {"source", "helm", "charts"}, {"source", "chart", home + "-index"}} {
		s.flux(append([]string{"suspend"}, kind...)...)
		s.flux(append([]string{"resume"}, kind...)...)
	}
	s.flux("reconcile", "helmrelease", "index", "--reset")
	s.flux("reconcile", "helmrelease", "index", "--force")
	assert.Equal(t, []int{3, 2}, []int{s.revisions("index"), s.revisions("oci")}, "only --force makes a revision")
	s.settle()
	before = s.written()

	s.follow(running, "adopt", "--undo", "--yes")
	require.Len(t, running, len(controllers))
	lockstep.Stop()
	s.settle()
	assert.Equal(t, before, s.written(), "after the hand-back")
	t.Log("unchanged by the hand-back:", len(before)-1, "revisions, objects, charts and histories")

	s.release("1.2.0", nil)
}
