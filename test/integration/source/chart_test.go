package source_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

type chartSpec = sourcev1.HelmChartSpec

// sampleChart renders one line with its name, version and values.
func sampleChart(name, version string) charts.Chart {
	return charts.New(name, version, charts.Files{
		"templates/a.yaml": "says: {{ .Chart.Name }} {{ .Chart.Version }} {{ .Values.color }} {{ .Values.size }}",
		"values.yaml":      "{color: red, size: small}",
		"prod.yaml":        "size: large",
	})
}

func helmRepository(r *rig.Rig, name string, spec sourcev1.HelmRepositorySpec) *sourcev1.HelmRepository {
	spec.Interval = tenMinutes
	repository := &sourcev1.HelmRepository{ObjectMeta: r.Meta(name), Spec: spec}
	r.Create(repository)
	return repository
}

// helmChart creates a chart whose source is the HelmRepository "charts", unless the spec names another.
func helmChart(r *rig.Rig, name string, spec chartSpec) *sourcev1.HelmChart {
	if spec.Interval = tenMinutes; spec.SourceRef.Name == "" {
		spec.SourceRef = sourcev1.LocalHelmChartSourceReference{Kind: sourcev1.HelmRepositoryKind, Name: "charts"}
	}
	chart := &sourcev1.HelmChart{ObjectMeta: r.Meta(name), Spec: spec}
	r.Create(chart)
	return chart
}

// rendered returns what the Helm CLI makes of a served artifact.
func rendered(t *testing.T, r *rig.Rig, a *meta.Artifact) string {
	t.Helper()
	_, tarball := r.Fetch(http.MethodGet, a.URL, "")
	require.Equal(t, a.Digest, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(tarball))))
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, "chart.tgz"), []byte(tarball), 0o600))
	helm := exec.CommandContext(t.Context(), r.Tool(tools.Helm), "template", "chart.tgz")
	helm.Dir, helm.Env = home, []string{"HOME=" + home}
	output, err := process.Output(helm)
	require.NoError(t, err)
	return output
}

func TestChartsComeFromAnIndex(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	server := &charts.Repository{Username: "reader", Password: "open-sesame"}
	server.Add(sampleChart("web", "1.0.0"), sampleChart("web", "1.1.0-rc.1"))
	r.Create(&corev1.Secret{ObjectMeta: r.Meta("login"), StringData: map[string]string{"username": server.Username, "password": server.Password}})
	url := r.Serve(server.ServeHTTP)
	repository := helmRepository(r, "charts", sourcev1.HelmRepositorySpec{URL: url, SecretRef: &meta.LocalObjectReference{Name: "login"}})
	newest := helmChart(r, "newest", chartSpec{Chart: "web"})
	tuned := helmChart(r, "tuned", chartSpec{Chart: "web", Version: "1.0.0", ValuesFiles: []string{"values.yaml", "prod.yaml", "absent.yaml"}, IgnoreMissingValuesFiles: true})
	lockstep := r.Start("--serve-artifacts")

	revision := fmt.Sprintf("sha256:%x", sha256.Sum256(server.Index()))
	assert.Equal(t, "stored artifact: revision '"+revision+"'", r.AwaitReady(repository).Message)
	assert.Equal(t, "pulled 'web' chart with version '1.0.0'", r.AwaitReady(newest).Message)
	assert.ElementsMatch(t, []string{"Ready=True/ChartPullSucceeded", "ArtifactInStorage=True/ChartPullSucceeded"}, conditions(newest))
	assert.Equal(t, revision, newest.Status.ObservedSourceArtifactRevision)
	assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256(sampleChart("web", "1.0.0").Package())), newest.Status.Artifact.Digest)
	assert.Equal(t, "packaged 'web' chart with version '1.0.0+1' and merged values files [values.yaml prod.yaml]", r.AwaitReady(tuned).Message)
	assert.Contains(t, rendered(t, r, tuned.Status.Artifact), "says: web 1.0.0+1 red large")
	r.Reconcile(repository)
	r.Reconcile(newest)
	assert.Equal(t, []string{"index.yaml 200", "web-1.0.0.tgz 200", "index.yaml 304"}, server.Requests())

	// A version that is newer than the index is found at once, and then so are the others.
	server.Add(sampleChart("web", "1.2.0"))
	r.Edit(tuned, func() { tuned.Spec.Version = "1.2.0" })
	r.AwaitReady(tuned)
	assert.Equal(t, "1.2.0+2", tuned.Status.Artifact.Revision)
	awaitEvents(r, tuned, "Normal ChartPackageSucceeded", "Normal ChartPackageSucceeded")
	r.AwaitObject(newest, "to be at 1.2.0", func() bool { return newest.Status.Artifact.HasRevision("1.2.0") })

	// One that is not there stalls, until it is.
	r.Edit(tuned, func() { tuned.Spec.Version = "2.x" })
	assert.Contains(t, r.AwaitCondition(tuned, "Stalled", "True", "InvalidChartReference").Message, "no 'web' chart with version matching '2.x'")
	server.Add(sampleChart("web", "2.0.0"))
	r.Reconcile(repository)
	r.AwaitReady(tuned)
	r.AwaitObject(newest, "to be at 2.0.0", func() bool { return newest.Status.Artifact.HasRevision("2.0.0") })

	stranger := helmRepository(r, "stranger", sourcev1.HelmRepositorySpec{URL: url})
	assert.Contains(t, r.AwaitNotReady(stranger, "Failed").Message, "401 Unauthorized")
	uninvited := helmChart(r, "uninvited", chartSpec{Chart: "web", SourceRef: sourcev1.LocalHelmChartSourceReference{Kind: sourcev1.HelmRepositoryKind, Name: "stranger"}})
	assert.Contains(t, r.AwaitNotReady(uninvited, "NoSourceArtifact").Message, "401 Unauthorized")

	lockstep.Kill()
	server.Down.Store(true)
	lockstep.Restart("--serve-artifacts")
	r.AwaitNotReady(repository, "Failed")
	r.Reconcile(tuned)
	r.AwaitReady(tuned)
	assert.Contains(t, rendered(t, r, tuned.Status.Artifact), "says: web 2.0.0+3 red large")
	assert.NotContains(t, lockstep.Logs(), server.Password)
}

// Flux parses an index for each chart, and all of it at once: source-controller#303.
func TestTenChartsFromAnIndexOf60MBTakeOneDownloadAndLittleMemory(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	server := &charts.Repository{}
	for i := range 10 {
		server.Add(sampleChart(fmt.Sprint("app", i), "1.0.0"))
	}
	index, notes := server.Index(), strings.Repeat("    # "+strings.Repeat("long ", 200)+"\n", 2)
	for i := 0; len(index) < 60_000_000; i++ {
		if i%5000 == 0 {
			index = fmt.Appendf(index, "  other%d:\n", i)
		}
		index = fmt.Appendf(index, "  - version: 1.0.%d\n%s    description: %s\n    urls:\n    - other-%[1]d.tgz\n", i, notes, strings.Repeat("word ", 200))
	}
	var downloads atomic.Int32
	repository := helmRepository(r, "charts", sourcev1.HelmRepositorySpec{Timeout: &tenMinutes, URL: r.Serve(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/index.yaml" {
			server.ServeHTTP(w, request)
			return
		}
		downloads.Add(1)
		_, _ = bytes.NewReader(index).WriteTo(w)
	})})
	metrics := r.Address()
	r.Start("--metrics-addr=" + metrics)
	var all []*sourcev1.HelmChart
	for i := range 10 {
		all = append(all, helmChart(r, fmt.Sprint("app", i), chartSpec{Chart: fmt.Sprint("app", i)}))
	}
	r.AwaitWithin(tenMinutes.Duration, "the index to be parsed", func() error {
		if err := r.Client.Get(t.Context(), client.ObjectKeyFromObject(repository), repository); err != nil || repository.Status.Artifact != nil {
			return err
		}
		return fmt.Errorf("the repository has %v", repository.Status.Conditions)
	})
	for _, chart := range all {
		r.AwaitReady(chart)
	}
	assert.EqualValues(t, 1, downloads.Load())

	// The heap's address space never shrinks, so it tells the peak. The collector lets that be
	// a multiple of what is in use.
	_, page := r.Fetch(http.MethodGet, "http://"+metrics+"/metrics", "")
	gauge := func(name string) float64 {
		match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(page)
		require.NotNil(t, match, name)
		value, err := strconv.ParseFloat(match[1], 64)
		require.NoError(t, err)
		return value
	}
	inUse := gauge("go_memstats_heap_sys_bytes") / (1 + gauge("go_gc_gogc_percent")/100)
	t.Logf("at most %.0f MB in use", inUse/1e6)
	assert.Less(t, inUse, float64(len(index)))
	assert.Contains(t, page, `gotk_reconcile_duration_seconds_count{kind="HelmChart",name="app0"`)
}

func TestChartsComeFromARegistry(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	registry := r.Registry()
	registry.PushChart(sampleChart("web", "1.0.0"))
	registry.PushChart(sampleChart("web", "1.1.0+build"))
	// Helm sorts the layers of a signed chart by digest: source-controller#1932.
	signed := sampleChart("signed", "1.0.0").Artifact()
	signed.Layers = append([]charts.Blob{{MediaType: charts.ProvenanceLayer, Content: []byte("-----BEGIN PGP SIGNED MESSAGE-----")}}, signed.Layers...)
	registry.Push("signed", "1.0.0", signed)
	repository := helmRepository(r, "charts", sourcev1.HelmRepositorySpec{
		Type: "oci", URL: registry.URL, Insecure: true, SecretRef: &meta.LocalObjectReference{Name: registry.Secret},
	})
	ranged, exact := helmChart(r, "ranged", chartSpec{Chart: "web", Version: "1.x"}), helmChart(r, "exact", chartSpec{Chart: "signed", Version: "1.0.0"})
	absent := helmChart(r, "absent", chartSpec{Chart: "web", Version: "3.0.0"})
	extracted := ociRepository(r, registry, "signed", func(s *sourcev1.OCIRepositorySpec) { s.Reference = &sourcev1.OCIRepositoryRef{Tag: "1.0.0"} })
	copied := ociRepository(r, registry, "web", func(s *sourcev1.OCIRepositorySpec) {
		s.Reference, s.LayerSelector = &sourcev1.OCIRepositoryRef{SemVer: "1.x"}, &sourcev1.OCILayerSelector{MediaType: charts.ChartLayer, Operation: "copy"}
	})
	r.Start("--serve-artifacts")

	assert.Equal(t, "pulled 'web' chart with version '1.1.0+build'", r.AwaitReady(ranged).Message)
	r.AwaitReady(exact)
	r.AwaitReady(extracted)
	r.AwaitReady(copied)
	assert.Contains(t, rendered(t, r, exact.Status.Artifact), "says: signed 1.0.0 red small")
	assert.Contains(t, rendered(t, r, extracted.Status.Artifact), "says: signed 1.0.0 red small")
	assert.Contains(t, copied.Status.Artifact.Revision, "1.1.0_build@sha256:")
	assert.Equal(t, ranged.Status.Artifact.Digest, copied.Status.Artifact.Digest)
	assert.Contains(t, r.AwaitNotReady(absent, "ChartPullError").Message, "web:3.0.0: not found")
	r.Get(repository)
	assert.Empty(t, repository.Status.Conditions)
	assert.Empty(t, repository.Finalizers)

	r.Edit(repository, func() { repository.Spec.SecretRef = nil })
	r.AwaitNotReady(ranged, "AuthenticationFailed")
}
