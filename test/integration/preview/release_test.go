package preview_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func helmRelease(name, spec string) string {
	return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "name: "+name, "interval: 10m, "+spec)
}

func chartFrom(chart, sourceRef string) string {
	return fmt.Sprintf("chart: {spec: {chart: %q, sourceRef: {%s}}}", chart, sourceRef)
}

func chartSource(kind, name, spec string) string {
	return manifest("source.toolkit.fluxcd.io/v1", kind, "name: "+name, "interval: 10m, "+spec)
}

// It is not parallel, since releases need a Lockstep that watches all namespaces.
func TestAnEnvironmentHoldsReleasesAndConfinesThem(t *testing.T) {
	s := &scene{Rig: rig.New(t), t: t}
	trusted, untrusted := &charts.Repository{}, &charts.Repository{}
	trusted.Add(charts.New("db", "1.0.0", charts.Files{"templates/all.yaml": sample.ConfigMap("{{ .Release.Name }}", "db") + openPolicy("name: open")}))
	untrusted.Add(charts.New("extra", "1.0.0", charts.Files{"templates/all.yaml": sample.ConfigMap("extra", "1")}))
	trustedURL, untrustedURL := s.Serve(trusted.ServeHTTP), s.Serve(untrusted.ServeHTTP)
	const template = "chart/templates/all.yaml"
	files := rig.Files{
		"sources/all.yaml": chartSource("HelmRepository", "public", "url: "+trustedURL) +
			chartSource("HelmRepository", "private", "type: oci, url: "+strings.Replace(untrustedURL, "http", "oci", 1)+", secretRef: {name: token}"),
		"web/all.yaml": chartSource("HelmRepository", "own", "url: "+trustedURL+"/") +
			helmRelease("db", chartFrom("db", "kind: HelmRepository, name: own, namespace: prod")+", targetNamespace: prod, install: {createNamespace: true}") +
			helmRelease("cache", chartFrom("db", "kind: HelmRepository, name: public, namespace: "+s.Namespace)) +
			helmRelease("web", chartFrom("./chart", "kind: GitRepository, name: "+source+", namespace: "+s.Namespace)+", serviceAccountName: admin, storageNamespace: "+s.Namespace+
				", kubeConfig: {secretRef: {name: prod}}, dependsOn: [{name: db, namespace: prod}, {name: cert-manager, namespace: platform}]"),
	}
	maps.Copy(files, charts.New("web", "1.0.0", charts.Files{"templates/all.yaml": sample.ConfigMap("a", "main")}).Under("chart"))
	s.begin(files, "--watch-all-namespaces=true")
	s.app("sources")
	s.previewEnvironments(envSpec{})
	pr := s.open(rig.Files{template: sample.ConfigMap("a", "1") + sample.Deployment("web", "web")})
	push := func(files rig.Files, outcome string) string {
		s.commitTo(pr, files)
		s.sync(pr)
		return s.awaitComment(pr, pr.head[:7]+outcome)
	}
	value := func(name string) string {
		live := &corev1.ConfigMap{ObjectMeta: s.inside(pr, name)}
		s.Get(live)
		return live.Data["value"]
	}

	s.sync(pr)
	s.awaitComment(pr, "is healthy")
	assert.Equal(t, []string{"1", "db", "db"}, []string{value("a"), value("prod-db"), value("cache")})
	s.assertReleasesCannotEscape(pr, trustedURL, untrustedURL)

	comment := push(rig.Files{template: sample.InNamespace(s.Namespace, sample.ConfigMap("escaped", "1"))}, " has failed")
	assert.Contains(t, comment, s.namespaceOf(pr).Name+`:lockstep-preview" cannot`)
	assert.False(t, s.Exists(&corev1.ConfigMap{ObjectMeta: s.Meta("escaped")}))
	assert.Contains(t, push(rig.Files{template: service("node", "type: NodePort")}, " has failed"), "cannot have a Service of type NodePort")

	comment = push(rig.Files{
		template:           sample.ConfigMap("a", "2"),
		"chart/Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: extra, version: 1.0.0, repository: %q}]}", untrustedURL),
	}, " has failed")
	assert.Contains(t, comment, "spec.environment.chartRepositories lists the URL")
	assert.Empty(t, untrusted.Requests())
	s.Edit(s.preview, func() { s.preview.Spec.Environment.ChartRepositories = []string{untrustedURL} })
	s.awaitComment(pr, pr.head[:7]+" is healthy")
	assert.Equal(t, []string{"2", "1"}, []string{value("a"), value("extra")})

	// Outside an environment, the guard would hold the loss of all that a release has.
	push(rig.Files{"chart/Chart.yaml": files["chart/Chart.yaml"], template: ""}, " is healthy")
	assert.False(t, s.Exists(&corev1.ConfigMap{ObjectMeta: s.inside(pr, "a")}))

	listed := &sourcev1.HelmRepository{ObjectMeta: s.inside(pr, "listed"), Spec: sourcev1.HelmRepositorySpec{URL: untrustedURL}}
	s.Create(listed)
	s.Edit(s.preview, func() { s.preview.Spec.Environment.ChartRepositories = nil })
	s.AwaitGone(listed)
	assert.True(t, s.Exists(&sourcev1.HelmRepository{ObjectMeta: s.inside(pr, "own")}))

	s.close(pr)
	s.awaitComment(pr, "has been removed")
	s.assertNothingLeft()
	for _, release := range []string{"web", "cache"} {
		s.AwaitGone(&sourcev1.HelmChart{ObjectMeta: s.Meta(s.namespaceOf(pr).Name + "-" + release)})
	}
}

// assertReleasesCannotEscape asks as a pod that has all of the environment's rights.
func (s *scene) assertReleasesCannotEscape(pr *pull, trustedURL, untrustedURL string) {
	s.t.Helper()
	const account, other = "serviceAccountName: lockstep-preview, ", "cannot name another namespace"
	web := &helmv2.HelmRelease{ObjectMeta: s.inside(pr, "web")}
	s.Get(web)
	own, beside := chartFrom("db", "kind: HelmRepository, name: own"), ", namespace: "+s.Namespace
	public := "sourceRef: {kind: HelmRepository, name: public" + beside + "}"
	cases := []struct{ manifest, refusal string }{
		{helmRelease("%s", own), "must have the serviceAccountName"},
		{helmRelease("%s", own+", serviceAccountName: default"), "must have the serviceAccountName"},
		{helmRelease("%s", account+own+", kubeConfig: {secretRef: {name: k}}"), "no kubeConfig"},
		{helmRelease("%s", account+own+", targetNamespace: prod"), other},
		{helmRelease("%s", account+own+", storageNamespace: prod"), other},
		{helmRelease("%s", account+own+", dependsOn: [{name: db, namespace: prod}]"), other},
		{helmRelease("%s", account+chartFrom("db", "kind: HelmRepository, name: private"+beside)), "cannot take a chart from HelmRepository/.*/private"},
		{helmRelease("%s", account+chartFrom("./chart", "kind: GitRepository, name: "+source+beside)), "cannot take a chart from GitRepository"},
		{helmRelease("%s", account+chartFrom("./chart", "kind: GitRepository, name: "+web.Spec.Chart.Spec.SourceRef.Name+", namespace: prod")), "cannot take a chart from GitRepository"},
		{helmRelease("%s", account+"chartRef: {kind: HelmChart, name: db"+beside+"}"), "cannot take a chart from HelmChart"},
		{helmRelease("%s", account+"chart: {metadata: {labels: {a: b}}, spec: {chart: db, "+public+"}}"), "cannot have chart.metadata"},
		{helmRelease("%s", account+"chart: {spec: {chart: db, verify: {provider: cosign, secretRef: {name: token}}, "+public+"}}"), "or chart.spec.verify"},
		{helmRelease("%s", account+chartFrom("../db", "kind: HelmRepository, name: own")), "in the name of its chart"},
		{chartSource("HelmRepository", "%s", "url: "+untrustedURL), "cannot fetch from this URL"},
		{chartSource("HelmRepository", "%s", "url: "+trustedURL+"/other"), "cannot fetch from this URL"},
		{chartSource("HelmRepository", "%s", "provider: aws, url: "+trustedURL), "cloud provider's identity"},
		{chartSource("OCIRepository", "%s", "url: "+strings.Replace(trustedURL, "http", "oci", 1)), "cannot fetch from this URL"},
		{chartSource("OCIRepository", "%s", "proxySecretRef: {name: p}, url: "+strings.Replace(untrustedURL, "http", "oci", 1)), "or a proxy"},
	}
	var manifests strings.Builder
	for i, c := range cases {
		fmt.Fprintf(&manifests, c.manifest, fmt.Sprint("case-", i))
	}
	asPod := "--as=system:serviceaccount:" + web.Namespace + ":lockstep-preview"
	refusals := s.dryRun(pr, manifests.String(), asPod)
	for i, c := range cases {
		assert.Regexp(s.t, fmt.Sprintf(`"case-%d" is .*%s`, i, c.refusal), refusals)
	}
	assert.Empty(s.t, s.dryRun(pr, helmRelease("confined", account+own), asPod))
}
