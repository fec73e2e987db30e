// Package preview_test opens pull requests on a real Gitea, and reads what they are told.
package preview_test

import (
	"fmt"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestMain(m *testing.M) { rig.MainWithoutOperators(m) }

const (
	source       = "repo"
	providerName = "forge"
	planStatus   = "lockstep/prod/plan"
)

type (
	appSpec = kustomizev1.KustomizationSpec
	envSpec = v1alpha1.EnvironmentSpec
)

// A scene is a repository with its source, and a Lockstep. The Preview reaches
// Gitea through a proxy, and lists only when it is asked to.
type scene struct {
	*rig.Rig

	t        *testing.T
	lockstep *rig.Lockstep
	forge    *rig.Proxy
	preview  *v1alpha1.Preview
	branches int
}

// A pull is a pull request, and the branch that it is made from.
type pull struct {
	number       int
	branch, head string
}

func prepare(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	return &scene{Rig: rig.New(t), t: t}
}

func (s *scene) begin(files rig.Files, flags ...string) {
	s.t.Helper()
	s.lockstep = s.Start(append(flags, "--cluster-name=prod")...)
	s.Repo().Push(files)
	s.AwaitReady(s.Repo().GitRepository(source))
	require.NoError(s.t, s.Repo().Gitea().AwaitPulls(s.t.Context()))
	s.forge = s.Repo().Proxy()
	s.Repo().Provider(providerName, s.forge.URL)
}

func (s *scene) app(name string, adjust ...func(*appSpec)) *kustomizev1.Kustomization {
	s.t.Helper()
	ks := s.App(source, name, adjust...)
	s.AwaitReady(ks)
	return ks
}

// createPreview names it after the namespace, since its environments are cluster-wide.
func (s *scene) createPreview(spec v1alpha1.PreviewSpec) {
	s.t.Helper()
	spec.Interval, spec.SourceRef.Name = metav1.Duration{Duration: rig.Interval}, source
	if spec.ProviderRef.Name == "" {
		spec.ProviderRef.Name = providerName
	}
	s.preview = &v1alpha1.Preview{ObjectMeta: s.Meta(s.Namespace), Spec: spec}
	s.Create(s.preview)
	s.AwaitReady(s.preview)
}

func (s *scene) previewPlans() { s.createPreview(v1alpha1.PreviewSpec{Plan: &v1alpha1.PlanSpec{}}) }

func (s *scene) previewEnvironments(spec envSpec) {
	s.t.Helper()
	spec.Path = "./web"
	s.createPreview(v1alpha1.PreviewSpec{Environment: &spec})
}

// branch pushes a commit to a new branch off main.
func (s *scene) branch(files rig.Files, remove ...string) *pull {
	s.t.Helper()
	s.branches++
	pr := &pull{branch: fmt.Sprint("topic-", s.branches)}
	s.Repo().Git("branch", pr.branch, gitea.Branch)
	s.commitTo(pr, files, remove...)
	return pr
}

func (s *scene) commitTo(pr *pull, files rig.Files, remove ...string) {
	s.t.Helper()
	s.Repo().Git("switch", pr.branch)
	pr.head = s.Repo().Push(files, remove...)
	s.Repo().Git("switch", gitea.Branch)
}

func (s *scene) openAs(pr *pull, request gitea.Pull) *pull {
	s.t.Helper()
	var err error
	request.Head = pr.branch
	pr.number, err = s.Repo().Gitea().OpenPull(s.t.Context(), request)
	require.NoError(s.t, err)
	return pr
}

func (s *scene) open(files rig.Files, remove ...string) *pull {
	s.t.Helper()
	return s.openAs(s.branch(files, remove...), gitea.Pull{Title: "A change"})
}

// entry returns what the Preview's status says of a pull request.
func (s *scene) entry(pr *pull) v1alpha1.PullRequest {
	for _, entry := range s.preview.Status.PullRequests {
		if entry.Number == pr.number {
			return entry
		}
	}
	return v1alpha1.PullRequest{}
}

// sync has the Preview list until it has seen the head. Gitea takes a moment.
func (s *scene) sync(pr *pull) {
	s.t.Helper()
	s.Await("the Preview to see "+pr.head, func() error {
		if s.Reconcile(s.preview); s.entry(pr).Commit != pr.head {
			return fmt.Errorf("its status is %+v", s.preview.Status)
		}
		return nil
	})
}

// ours returns Lockstep's comments on a pull request.
func (s *scene) ours(pr *pull) (bodies []string) {
	s.t.Helper()
	comments, err := s.Repo().Gitea().Comments(s.t.Context(), pr.number)
	require.NoError(s.t, err)
	for _, comment := range comments {
		if comment.Author == s.Repo().User && strings.HasPrefix(comment.Body, "<!-- lockstep") {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

// awaitComment returns the one comment, once it contains the text.
func (s *scene) awaitComment(pr *pull, text string) string {
	s.t.Helper()
	var bodies []string
	s.Await("a comment with "+text, func() error {
		if bodies = s.ours(pr); len(bodies) != 1 || !strings.Contains(bodies[0], text) {
			s.Get(s.preview)
			return fmt.Errorf("the comments are %s\nand the status is %+v", bodies, s.preview.Status)
		}
		return nil
	})
	return bodies[0]
}

// plan returns the status's description and the comment, once the plan has the state.
func (s *scene) plan(pr *pull, state gitea.State) (description, comment string) {
	s.t.Helper()
	s.sync(pr)
	comment = s.awaitComment(pr, "lan** for "+pr.head[:7])
	s.t.Log(comment)
	return s.Repo().AwaitStatus(pr.head, planStatus, state).Description, comment
}

func (s *scene) namespaceOf(pr *pull) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-pr-%d", s.preview.Name, pr.number)}}
}
