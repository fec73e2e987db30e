// Package report_test follows commits from a push to their verdict on a real Gitea.
package report_test

import (
	"fmt"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestMain(m *testing.M) { rig.MainWithoutOperators(m) }

const (
	source       = "repo"
	providerName = "forge"
	statusName   = "lockstep/prod"
)

type spec = kustomizev1.KustomizationSpec

// A scene is a repository with its source, and a Lockstep. The Report reaches
// Gitea through a proxy.
type scene struct {
	*rig.Rig

	t        *testing.T
	lockstep *rig.Lockstep
	forge    *rig.Proxy
	report   *v1alpha1.Report
	commit   string // Of the last push.
}

func prepare(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	return &scene{Rig: rig.New(t), t: t}
}

// begin pushes the first commit. Apps come next, and then the Report.
func (s *scene) begin(files rig.Files, flags ...string) {
	s.t.Helper()
	s.lockstep = s.Start(append(flags, "--cluster-name=prod")...)
	s.commit = s.Repo().Push(files)
	s.AwaitReady(s.Repo().GitRepository(source))
}

func (s *scene) app(name string, adjust ...func(*spec)) *kustomizev1.Kustomization {
	s.t.Helper()
	return s.App(source, name, adjust...)
}

func (s *scene) createReport(name, provider string) *v1alpha1.Report {
	s.t.Helper()
	report := &v1alpha1.Report{ObjectMeta: s.Meta(name), Spec: v1alpha1.ReportSpec{Repository: v1alpha1.Repository{
		SourceRef: v1alpha1.SourceRef{Name: source}, ProviderRef: v1alpha1.ProviderRef{Name: provider},
	}}}
	s.Create(report)
	return report
}

// awaitApps waits until Lockstep knows every app, so that a first verdict covers them all.
func (s *scene) awaitApps() {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) {
		var apps kustomizev1.KustomizationList
		require.NoError(c, s.Client.List(s.t.Context(), &apps, client.InNamespace(s.Namespace)))
		for _, ks := range apps.Items {
			assert.NotEmpty(c, ks.Finalizers, ks.Name)
		}
	})
}

// reportToGitea waits for the first verdict, and returns its description.
func (s *scene) reportToGitea(first gitea.State) string {
	s.t.Helper()
	s.awaitApps()
	s.forge = s.Repo().Proxy()
	s.Repo().Provider(providerName, s.forge.URL)
	s.report = s.createReport("repo", providerName)
	return s.await(s.commit, first)
}

func (s *scene) push(files rig.Files, remove ...string) string {
	s.t.Helper()
	s.commit = s.Repo().Push(files, remove...)
	s.Repo().Poll()
	return s.commit
}

// await returns a commit's description once its status has the state.
func (s *scene) await(commit string, state gitea.State) string {
	s.t.Helper()
	return s.Repo().AwaitStatus(commit, statusName, state).Description
}

// awaitDescription waits until the last commit's status says exactly this.
func (s *scene) awaitDescription(want string) {
	s.t.Helper()
	s.Await("the description "+want, func() error {
		if got := s.Repo().Statuses(s.commit)[statusName]; got.Description != want {
			return fmt.Errorf("the status is %+v", got)
		}
		return nil
	})
}

// assertVerdicts checks all that was ever posted on a commit, pending aside.
func (s *scene) assertVerdicts(commit string, want ...gitea.State) {
	s.t.Helper()
	var got []gitea.State
	for _, status := range s.Repo().StatusHistory(commit) {
		if status.Context == statusName && status.State != gitea.Pending {
			got = append(got, status.State)
		}
	}
	assert.Equal(s.t, want, got)
}

// shortTimeout is the shortest that Flux's API allows.
func shortTimeout(s *spec) { s.Timeout = &metav1.Duration{Duration: 30 * time.Second} }

func dependsOn(name string) func(*spec) {
	return func(s *spec) { s.DependsOn = append(s.DependsOn, meta.DependencyReference{Name: name}) }
}

func waiting(s *spec) { s.Wait = true }
