// Package upgrade_test replaces a running Lockstep with a newer or the same build,
// and checks that the cluster and the forge do not notice.
package upgrade_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	source     = "repo"
	provider   = "forge"
	statusName = "lockstep/prod"
	brokenYAML = "kind: [\n"
	// replaced is the number of objects that the app "held" has before and after its prune.
	replaced = 12
)

// A scene is a repository with a Report and Flux's statuses, and a Lockstep.
type scene struct {
	*rig.Rig

	t        *testing.T
	lockstep *rig.Lockstep
	metrics  string
	// forge sees all of Lockstep's calls to Gitea's API.
	forge   *rig.Proxy
	report  *v1alpha1.Report
	commits []string
}

func newScene(t *testing.T) *scene {
	t.Helper()
	return &scene{Rig: rig.New(t), t: t}
}

// begin makes the apps that no other applies, and waits until the first commit is green.
func (s *scene) begin(files rig.Files, roots []string, flags ...string) {
	s.t.Helper()
	s.metrics = s.Address()
	s.lockstep = s.Start(append(flags, "--cluster-name=prod", "--metrics-addr="+s.metrics)...)
	s.commits = append(s.commits, s.Repo().Push(files))
	s.AwaitReady(s.Repo().GitRepository(source))
	for _, name := range roots {
		s.AwaitReady(s.App(source, name))
	}
	s.forge = s.Repo().Proxy()
	s.Repo().Provider(provider, s.forge.URL)
	s.Apply(fmt.Sprintf(`
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: statuses}
spec: {providerRef: {name: %s}, eventSources: [{kind: Kustomization, name: "*"}]}`, provider))
	s.report = &v1alpha1.Report{ObjectMeta: s.Meta(source), Spec: v1alpha1.ReportSpec{Repository: repository(provider)}}
	s.Create(s.report)
	s.awaitVerdict(gitea.Success)
}

func repository(provider string) v1alpha1.Repository {
	return v1alpha1.Repository{SourceRef: v1alpha1.SourceRef{Name: source}, ProviderRef: v1alpha1.ProviderRef{Name: provider}}
}

func (s *scene) head() string { return s.commits[len(s.commits)-1] }

func (s *scene) push(files rig.Files, remove ...string) {
	s.t.Helper()
	s.commits = append(s.commits, s.Repo().Push(files, remove...))
	s.Repo().Poll()
}

func (s *scene) child(name string, spec ...string) string {
	return sample.App(s.Namespace, source, name, spec...)
}

func (s *scene) app(name string) *kustomizev1.Kustomization {
	return &kustomizev1.Kustomization{ObjectMeta: s.Meta(name)}
}

// awaitVerdict returns the description of the newest commit's verdict, once no app is
// pending and the Report has noted that the forge has it.
func (s *scene) awaitVerdict(state gitea.State) string {
	s.t.Helper()
	s.AwaitObject(s.report, fmt.Sprint("to have posted ", state), func() bool {
		return s.hasJudgedAll(s.report) && string(s.report.Status.Commits[0].Posted) == string(state)
	})
	return s.Repo().AwaitStatus(s.head(), statusName, state).Description
}

func (s *scene) hasJudgedAll(report *v1alpha1.Report) bool {
	return report.Status.ShortCommit == s.head()[:7] && len(report.Status.Apps) > 0 &&
		!slices.ContainsFunc(report.Status.Apps, func(app v1alpha1.App) bool { return app.State == "pending" })
}

// awaitAppStatuses waits until each app of the Report has Flux's status on the newest
// commit, and returns those that are red.
func (s *scene) awaitAppStatuses() (red []string) {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) {
		states := map[string]gitea.State{}
		for _, status := range s.Repo().Statuses(s.head()) {
			states[status.Kustomization()] = status.State
		}
		red = nil
		for _, app := range s.report.Status.Apps {
			require.Contains(c, []gitea.State{gitea.Success, gitea.Failure}, states[app.Name], app.Name)
			if states[app.Name] == gitea.Failure {
				red = append(red, app.Name)
			}
		}
	})
	return red
}

// forgeWrites returns the statuses and comments that Lockstep has sent.
func (s *scene) forgeWrites() []rig.Call {
	return slices.DeleteFunc(s.forge.Calls(), func(call rig.Call) bool { return call.Method == http.MethodGet })
}

func configMaps(prefix string) string {
	var manifests strings.Builder
	for n := range replaced {
		manifests.WriteString(sample.ConfigMap(fmt.Sprint(prefix, "-", n), "1"))
	}
	return manifests.String()
}

// holdPrune replaces all objects of the app "held". Its inventory then has both sets, of
// which the old is only half. So the hold stands only while Lockstep knows what the app
// had before.
func (s *scene) holdPrune() {
	s.t.Helper()
	s.push(rig.Files{"held/all.yaml": configMaps("new")})
	s.AwaitCondition(s.app("held"), v1alpha1.PruneHeldCondition, metav1.ConditionTrue, "TooManyDeletions")
	assert.Contains(s.t, s.awaitVerdict(gitea.Failure), fmt.Sprintf("held: Held %d deletions", replaced))
}

// heldSet is the name under which the hold of the app "held" can be approved.
func (s *scene) heldSet() string {
	s.t.Helper()
	shown := s.Run("approve", "-n", s.Namespace, "held", "--dry-run")
	_, set, found := strings.Cut(shown.Stdout, ". Set ")
	require.True(s.t, found, "%+v", shown)
	return strings.TrimRight(set, ".\n")
}

// approvePrune releases the hold, which must still be of that set.
func (s *scene) approvePrune(set string) {
	s.t.Helper()
	approval := s.Run("approve", "-n", s.Namespace, "held", "--set", set)
	require.Zero(s.t, approval.ExitCode, approval.Stderr)
	for n := range replaced {
		s.AwaitGone(&corev1.ConfigMap{ObjectMeta: s.Meta(fmt.Sprint("old-", n))})
		s.Get(&corev1.ConfigMap{ObjectMeta: s.Meta(fmt.Sprint("new-", n))})
	}
}
