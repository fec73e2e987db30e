package helm_test

import (
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

func TestMain(m *testing.M) { rig.MainWithoutOperators(m) }

const (
	verdictName = "verdict"
	releaseFile = "apps/release.yaml"

	claim = `---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], storageClassName: "", volumeName: %s, resources: {requests: {storage: 1Gi}}}
`
)

// web is a chart with a Deployment and a ConfigMap, to which a test adds files of its own.
func web(version string, files charts.Files) charts.Chart {
	all := charts.Files{
		"values.yaml":               "image: app:1\ngreeting: hello\n",
		"templates/deployment.yaml": sample.Deployment("{{ .Release.Name }}", "{{ .Values.image }}"),
		"templates/config.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}"}
data: {value: "{{ .Values.greeting }}", chart: "{{ .Chart.Version }}", revision: "{{ .Release.Revision }}"}
`,
	}
	maps.Copy(all, files)
	return charts.New("web", version, all)
}

// hook is a Job that runs at some events.
func hook(name, events, image string) string {
	return strings.Replace(sample.Job(name, image), "metadata:\n", fmt.Sprintf("metadata:\n  annotations: {helm.sh/hook: %q}\n", events), 1)
}

// release declares a HelmRelease of the chart web from the fixture's repository of charts.
func release(name, version string, spec ...string) string {
	return releaseOf(name, fmt.Sprintf("chart: {spec: {chart: web, version: %q, sourceRef: {kind: HelmRepository, name: charts}}}", version), spec...)
}

func releaseOf(name, chart string, spec ...string) string {
	return fmt.Sprintf(`---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s}
spec:
  interval: 10m
  %s
  %s
`, name, chart, strings.Join(spec, "\n  "))
}

// fixture has a repository of charts, and a Git repository whose folder apps is applied and
// judged. Every interval is ten minutes, so nothing in these tests happens thanks to a timer.
type fixture struct {
	*rig.Rig

	t        *testing.T
	charts   *charts.Repository
	lockstep *rig.Lockstep
	commit   string
}

func prepare(t *testing.T, served ...charts.Chart) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{Rig: rig.New(t), t: t, charts: &charts.Repository{}}
	f.charts.Add(served...)
	return f
}

// begin pushes the first commit and starts Lockstep.
func (f *fixture) begin(files rig.Files) {
	f.t.Helper()
	files["apps/charts.yaml"] = fmt.Sprintf("apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {name: charts}\nspec: {url: %q, interval: 10m}\n", f.Serve(f.charts.ServeHTTP))
	f.lockstep = f.Start()
	f.commit = f.Repo().Push(files)
	f.Repo().GitRepository("repo")
	f.App("repo", "apps")
	f.Repo().Provider("gitea", f.Repo().URL)
	f.Create(&v1alpha1.Report{ObjectMeta: f.Meta("repo"), Spec: v1alpha1.ReportSpec{Context: verdictName, Repository: v1alpha1.Repository{
		SourceRef: v1alpha1.SourceRef{Name: "repo"}, ProviderRef: v1alpha1.ProviderRef{Name: "gitea"},
	}}})
}

// start is prepare and begin, for a first commit that turns green.
func start(t *testing.T, files rig.Files, served ...charts.Chart) *fixture {
	t.Helper()
	f := prepare(t, served...)
	f.begin(files)
	f.awaitOnly(gitea.Success)
	return f
}

func (f *fixture) push(files rig.Files, remove ...string) {
	f.t.Helper()
	f.commit = f.Repo().Push(files, remove...)
	f.Repo().Poll()
}

func (f *fixture) awaitVerdict(state gitea.State) string {
	f.t.Helper()
	return f.Repo().AwaitStatus(f.commit, verdictName, state).Description
}

// awaitOnly waits for the last push's verdict, which must be its first.
func (f *fixture) awaitOnly(state gitea.State) string {
	f.t.Helper()
	description := f.awaitVerdict(state)
	for _, status := range f.Repo().StatusHistory(f.commit) {
		if status.Context == verdictName && status.State != gitea.Pending {
			assert.Equal(f.t, state, status.State, status.Description)
		}
	}
	return description
}

func (f *fixture) release(name string) *helmv2.HelmRelease {
	return &helmv2.HelmRelease{ObjectMeta: f.Meta(name)}
}

// config reads a ConfigMap.
func (f *fixture) config(name string) *corev1.ConfigMap {
	f.t.Helper()
	live := &corev1.ConfigMap{ObjectMeta: f.Meta(name)}
	f.Get(live)
	return live
}

func (f *fixture) awaitValue(name, value string) {
	f.t.Helper()
	live := &corev1.ConfigMap{ObjectMeta: f.Meta(name)}
	f.AwaitObject(live, "to hold "+value, func() bool { return live.Data["value"] == value })
}

// revisions are the statuses of a release's, oldest first.
func (f *fixture) revisions(name string) (statuses []string) {
	f.t.Helper()
	var secrets corev1.SecretList
	require.NoError(f.t, f.Client.List(f.t.Context(), &secrets, client.InNamespace(f.Namespace), client.MatchingLabels{"owner": "helm", "name": name}))
	for _, secret := range secrets.Items {
		statuses = append(statuses, secret.Labels["status"])
	}
	return statuses
}

func (f *fixture) awaitRevisions(name string, statuses ...string) {
	f.t.Helper()
	f.Eventually(func(c *assert.CollectT) { assert.Equal(c, statuses, f.revisions(name)) })
}

// helmCommand is one of the real Helm, in the test's namespace.
func (f *fixture) helmCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.t.Context(), f.Tool(tools.Helm), append(args, "--kubeconfig", f.Kubeconfig, "--namespace", f.Namespace)...)
	cmd.Env = append(cmd.Environ(), "HOME="+f.TempDir())
	return cmd
}

func (f *fixture) helm(args ...string) string {
	f.t.Helper()
	out, err := f.helmCommand(args...).CombinedOutput()
	require.NoError(f.t, err, "%s", out)
	return string(out)
}

// volumeClaim is the manifest of the claim data, and makes a volume that no other test's claim can bind to.
func (f *fixture) volumeClaim() string {
	f.t.Helper()
	f.Apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}, claimRef: {namespace: %[1]s, name: data}}}`, f.Namespace))
	return fmt.Sprintf(claim, f.Namespace)
}
