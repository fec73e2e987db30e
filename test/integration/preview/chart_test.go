package preview_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"sync/atomic"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func (s *scene) awaitRelease(name string) {
	s.t.Helper()
	release := &helmv2.HelmRelease{ObjectMeta: s.Meta(name)}
	s.AwaitExists(release)
	s.AwaitReady(release)
}

func TestAPlanShowsWhatAnUpgradeWillDo(t *testing.T) {
	s := prepare(t)
	const (
		noisy = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: noisy}, data: {sum: "{{ print (randAlphaNum 9) now (genCA "ca" 1).Cert | sha256sum }}"}}
`
		migration = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}}\n"
		frozen    = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {a: '{{ .Values.frozen }}'}}\n"
	)
	common := sample.ConfigMap("a", "v{{ .Chart.Version }}") + noisy + frozen
	private, elsewhere := &charts.Repository{Username: "reader", Password: "open-sesame"}, &charts.Repository{}
	second := charts.New("web", "2.0.0", charts.Files{"templates/all.yaml": common + migration})
	private.Add(charts.New("web", "1.0.0", charts.Files{"templates/all.yaml": common + sample.ConfigMap("old", "1"), "templates/data.yaml": s.boundClaim()}), second)
	elsewhere.Add(second)
	var wasSentCredentials atomic.Bool
	elsewhereURL := s.Serve(func(w http.ResponseWriter, r *http.Request) {
		wasSentCredentials.CompareAndSwap(false, r.Header.Get("Authorization") != "")
		elsewhere.ServeHTTP(w, r)
	})
	source := func(url string) string {
		return chartSource("HelmRepository", "charts", "secretRef: {name: login}, url: "+url)
	}
	release := func(version, values string) string {
		return helmRelease("web", fmt.Sprintf("chart: {spec: {chart: web, version: %s, sourceRef: {kind: HelmRepository, name: charts}}}, values: {%s}", version, values))
	}
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("login"), StringData: map[string]string{"username": private.Username, "password": private.Password}})
	s.begin(rig.Files{"web/source.yaml": source(s.Serve(private.ServeHTTP)), "web/release.yaml": release("1.0.0", "frozen: a")})
	s.app("web")
	s.awaitRelease("web")
	s.previewPlans()
	mark := s.Mark()

	description, comment := s.plan(s.open(rig.Files{"web/release.yaml": release("2.0.0", "frozen: a")}), gitea.Success)
	assert.Equal(t, "2 to delete, 2 to change; deletions will be held without the trailer Lockstep-Prune: allow", description)
	assertInOrder(t, comment, "/data may carry data", "upgrade from `web@1.0.0` to `web@2.0.0`", "Runs the pre-upgrade hook `ConfigMap/"+s.Namespace+"/migrate`",
		"#### Deleted", "`PersistentVolumeClaim/"+s.Namespace+"/data` in `HelmRelease/", "/old", "#### Changed", "-  value: v1.0.0\n+  value: v2.0.0")
	assert.NotContains(t, comment, "noisy")

	description, _ = s.plan(s.open(rig.Files{"web/release.yaml": release("1.0.0", "frozen: b")}), gitea.Failure)
	assertInOrder(t, description, "1 rejected", "/frozen", "web/templates/all.yaml", "immutable")

	_, comment = s.plan(s.open(rig.Files{"web/source.yaml": source(elsewhereURL), "web/release.yaml": release("2.0.0", "frozen: a")}), gitea.Success)
	assert.Contains(t, comment, "+  value: v2.0.0")
	assert.False(t, wasSentCredentials.Load())
	assert.Empty(t, s.Requests(mark).On("secrets", "configmaps", "persistentvolumeclaims", "helmcharts", "helmreleases").Writes())
}

// boundClaim is the manifest of the claim data, and makes a volume that no other test's claim can bind to.
func (s *scene) boundClaim() string {
	s.t.Helper()
	s.Apply(fmt.Sprintf("{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}, claimRef: {namespace: %[1]s, name: data}}}", s.Namespace))
	return manifest("v1", "PersistentVolumeClaim", "name: data", "accessModes: [ReadWriteOnce], storageClassName: '', resources: {requests: {storage: 1Gi}}, volumeName: "+s.Namespace)
}

func TestANewVersionShowsTheEditsThatWaitedForIt(t *testing.T) {
	s := prepare(t)
	chart := func(version, value string) rig.Files {
		return charts.New("web", version, charts.Files{"templates/all.yaml": sample.ConfigMap("a", value)}).Under("chart")
	}
	files := chart("1.0.0", "released")
	files["web/release.yaml"] = helmRelease("web", "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: "+source+"}}}")
	s.begin(files)
	s.app("web")
	s.awaitRelease("web")
	s.Repo().Push(chart("1.0.0", "waiting"))
	s.previewPlans()

	description, comment := s.plan(s.open(chart("1.1.0", "waiting")), gitea.Success)
	assert.Equal(t, "1 to change", description)
	assertInOrder(t, comment, "upgrade from `web@1.0.0` to `web@1.1.0`", "-  value: released\n+  value: waiting")
}

func TestAChartCannotShowASecretInAPlan(t *testing.T) {
	s := prepare(t)
	const (
		template = "chart/templates/all.yaml"
		inValues = "correct-horse-battery"
		lookedUp = "staple-and-more"
		base     = `{{ $found := (lookup "v1" "Secret" .Release.Namespace "found").data.password }}
{apiVersion: v1, kind: Secret, metadata: {name: copy}, data: {a: {{ .Values.auth.password | b64enc }}, b: {{ $found }} }}
`
	)
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("values"), StringData: map[string]string{"values.yaml": "auth: {password: " + inValues + "}"}})
	for _, name := range []string{"found", "other"} {
		s.Create(&corev1.Secret{ObjectMeta: s.Meta(name), StringData: map[string]string{"password": lookedUp}})
	}
	files := rig.Files{"web/release.yaml": helmRelease("web",
		"chart: {spec: {chart: ./chart, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: "+source+"}}}, valuesFrom: [{kind: Secret, name: values}]")}
	maps.Copy(files, charts.New("web", "1.0.0", charts.Files{"templates/all.yaml": base}).Under("chart"))
	s.begin(files)
	s.app("web")
	s.awaitRelease("web")
	s.previewPlans()

	description, comment := s.plan(s.open(rig.Files{template: base + `---
apiVersion: v1
kind: ConfigMap
metadata: {name: leak}
data:
  copied: {{ .Values.auth.password }}
  encoded: {{ .Values.auth.password | b64enc }}
  found: {{ $found | b64dec }}
  other: {{ lookup "v1" "Secret" .Release.Namespace "other" | toJson | quote }}
`}), gitea.Success)

	assert.Equal(t, "1 to create", description)
	assertInOrder(t, comment, "the chart looks up objects", "copied: withheld-value", "found: withheld-value", "other: '{}'")
	for _, value := range []string{inValues, lookedUp} {
		assert.NotContains(t, comment, value)
		assert.NotContains(t, comment, base64.StdEncoding.EncodeToString([]byte(value)))
	}
}
