package preview_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/forges"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const claim = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

func assertInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		require.True(t, found, "%q is missing, or too early, in:\n%s", part, text)
	}
}

func (s *scene) forgeWrites() int {
	return len(slices.DeleteFunc(s.forge.Calls(), func(call rig.Call) bool { return call.Method == http.MethodGet }))
}

func TestAPlanShowsThePullRequestsOwnEffectAndWritesNothing(t *testing.T) {
	s := prepare(t)
	both := func(a, b string) string { return sample.ConfigMap("a", a) + sample.ConfigMap("b", b) }
	s.begin(rig.Files{
		"web/both.yaml": both("1", "1"), "web/claim.yaml": claim, "web/old.yaml": sample.ConfigMap("an-old-one", "1"),
		"web/kept.yaml": sample.ConfigMap("kept", "1", "prune: disabled"), "idle/a.yaml": sample.ConfigMap("idle", "1"),
	})
	web, idle := s.app("web"), s.app("idle")
	s.previewPlans()
	pr := s.open(rig.Files{"web/both.yaml": both("2", "1"), "web/new.yaml": sample.Service("new", 80)}, "web/claim.yaml", "web/old.yaml", "web/kept.yaml")
	moved := s.Repo().Push(rig.Files{"web/both.yaml": both("1", "from-main"), "web/later.yaml": sample.ConfigMap("later", "1")})
	s.Repo().Poll()
	for _, ks := range []*kustomizev1.Kustomization{web, idle} {
		s.AwaitObject(ks, "to be at the new commit", func() bool { return ks.Status.LastAppliedRevision == rig.Revision(moved) })
	}
	mark := s.Mark()

	description, comment := s.plan(pr, gitea.Success)

	assert.Equal(t, "2 to delete, 1 to leave behind, 1 to change, 1 to create; deletions will be held without the trailer Lockstep-Prune: allow", description)
	assertInOrder(t, comment, description, "#### Held until approved", "/data may carry data", "#### Deleted", "PersistentVolumeClaim/", "may take data", "/an-old-one", "#### Left behind", "/kept",
		"#### Changed", "-  value: \"1\"\n+  value: \"2\"", "#### Created", "Service/"+s.Namespace+"/new")
	for _, foreign := range []string{"from-main", "later", "idle"} {
		assert.NotContains(t, comment, foreign)
	}
	assert.Empty(t, s.Requests(mark).On("configmaps", "services", "persistentvolumeclaims", "namespaces").Writes())

	writes, mark := s.forgeWrites(), s.Mark()
	s.lockstep.Restart()
	s.Reconcile(s.preview)
	assert.Equal(t, writes, s.forgeWrites(), "nothing is said twice")
	assert.Len(t, s.Requests(mark).On("previews").Writes(), 1)

	s.commitTo(pr, rig.Files{"web/new.yaml": sample.Service("new", 99999)})
	description, comment = s.plan(pr, gitea.Failure)
	assert.Contains(t, description, "1 rejected")
	assertInOrder(t, comment, "#### Rejected", "web/new.yaml", "must be between 1 and 65535", "#### Deleted")
}

func TestOneBrokenPullRequestAffectsNoOther(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1"), "old/a.yaml": "kind: [\n"})
	s.app("web")
	s.App(source, "old")
	conflicting := s.open(rig.Files{"web/a.yaml": sample.ConfigMap("a", "2")})
	unbuildable := s.open(rig.Files{"web/b.yaml": "kind: [\n"})
	remote := s.open(rig.Files{"web/kustomization.yaml": "resources: [" + s.forge.URL + "//web]\n"})
	idle := s.open(rig.Files{"README.md": "x"})
	s.Repo().Push(rig.Files{"web/a.yaml": sample.ConfigMap("a", "3")})
	s.previewPlans()

	description, _ := s.plan(conflicting, gitea.Failure)
	assert.Equal(t, "No plan: it conflicts with main in web/a.yaml", description)
	description, _ = s.plan(unbuildable, gitea.Failure)
	assert.Contains(t, description, "web: web/b.yaml:")
	_, comment := s.plan(remote, gitea.Success)
	assert.Contains(t, comment, "it needs a remote base")
	for _, call := range s.forge.Calls() {
		assert.Contains(t, call.Path, "/api/", "a plan loads no remote base")
	}
	description, comment = s.plan(idle, gitea.Success)
	assert.Equal(t, "No changes", description)
	assert.Contains(t, comment, "fail to build with or without it: 1")
}

func TestAPlanFollowsChildrenAndTheirVariables(t *testing.T) {
	s := prepare(t)
	child := func(name string, spec ...string) string { return sample.App(s.Namespace, source, name, spec...) }
	const fromVars = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"
	s.begin(rig.Files{
		"root/apps.yaml": child("vars") + child("web", fromVars, "dependsOn: [{name: vars}]") + child("gone") + child("renamed"),
		"vars/a.yaml":    sample.ConfigMap("vars", "blue"), "web/a.yaml": sample.ConfigMap("page", "${value}"),
		"gone/a.yaml": sample.ConfigMap("gone", "1"), "renamed/a.yaml": sample.ConfigMap("plain", "1"),
	})
	s.app("root", func(spec *appSpec) { spec.Wait = true })
	s.previewPlans()

	_, comment := s.plan(s.open(rig.Files{
		"root/apps.yaml": child("vars") + child("web", fromVars, "dependsOn: [{name: vars}]") + child("renamed", "namePrefix: x-") + child("new"),
		"vars/a.yaml":    sample.ConfigMap("vars", "green"),
		"new/a.yaml":     child("deep"), "deep/a.yaml": sample.ConfigMap("deep", "1"),
	}), gitea.Success)

	in := func(name, app string) string { return fmt.Sprintf("`ConfigMap/%s/%s` in `%s`", s.Namespace, name, app) }
	assertInOrder(t, comment, "#### Deleted", "Kustomization/"+s.Namespace+"/gone", in("gone", "gone"), in("plain", "renamed"),
		"#### Changed", "+  namePrefix: x-", in("page", "web"), "+  value: green", "#### Created", in("deep", "deep"), in("x-plain", "renamed"))
}

func TestNewNamespacesAndKindsAreNoFalseErrors(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.InNamespace(s.Namespace, sample.ConfigMap("a", "1"))})
	s.app("web", func(spec *appSpec) { spec.TargetNamespace = "" })
	s.previewPlans()
	fresh, group := s.Namespace+"-new", s.Namespace+".example.com"
	pr := s.open(rig.Files{"web/new.yaml": sample.Namespace(fresh) + sample.WidgetCRD(group, "Namespaced", "v1") +
		sample.InNamespace(fresh, sample.Widget(group+"/v1")) + sample.InNamespace(fresh, sample.Deployment("web", "web"))})

	description, comment := s.plan(pr, gitea.Success)
	assert.Equal(t, "4 to create", description)
	assert.Contains(t, comment, "its definition comes with this change")

	s.commitTo(pr, rig.Files{"web/bad.yaml": sample.InNamespace(fresh, sample.Service("bad", 99999)) + sample.InNamespace(fresh, sample.Widget("nobody.example.com/v1")) +
		sample.InNamespace(s.Namespace+"-typo", sample.ConfigMap("lost", "1"))})
	description, comment = s.plan(pr, gitea.Failure)
	assert.Contains(t, description, "3 rejected")
	assertInOrder(t, comment, `-typo" not found`, "must be between 1 and 65535", "does not serve Widget")
}

// The fakes serve no Git, so Gitea does.
func TestPlansReachTheOtherForgesAndAPartialListingRemovesNothing(t *testing.T) {
	for _, kind := range forges.KindsWithPulls {
		t.Run(string(kind), func(t *testing.T) {
			s := prepare(t)
			s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
			s.app("web")
			fake := s.FakeForge("fake", kind)
			for range forges.PageSize {
				fake.OpenPull(forges.Pull{HeadCommit: strings.Repeat("1", 40), Fork: true})
			}
			huge := rig.Files{}
			for i := range 40 {
				huge[fmt.Sprintf("web/%d.yaml", i)] = sample.ConfigMap(fmt.Sprint("big-", i), strings.Repeat("é ", 1500))
			}
			pr := s.branch(huge)
			pr.number = fake.OpenPull(forges.Pull{HeadCommit: pr.head, HeadBranch: pr.branch})
			fake.SetCheck(pr.head, "image", forges.Success)
			s.createPreview(v1alpha1.PreviewSpec{
				Repository: v1alpha1.Repository{ProviderRef: v1alpha1.ProviderRef{Name: "fake"}},
				Plan:       &v1alpha1.PlanSpec{}, Environment: &envSpec{Path: "./web", RequiredChecks: []string{"image"}},
			})
			s.Eventually(func(c *assert.CollectT) {
				comments := fake.Comments(pr.number)
				require.Len(c, comments, 1)
				assert.Contains(c, comments[0].Body, "is healthy")
				assert.Contains(c, comments[0].Body, "**40 to create**")
				assert.Equal(c, forges.Success, fake.Statuses(pr.head)[planStatus].State)
			})
			assert.Empty(t, fake.Comments(1), "forks are off")

			fake.BreakLaterPages()
			s.Reconcile(s.preview)
			s.AwaitNotReady(s.preview, "ForgeFailed")
			assert.Equal(t, v1alpha1.Healthy, s.entry(pr).Environment.Phase)

			fake.Mend()
			fake.ClosePull(pr.number)
			s.Reconcile(s.preview)
			s.AwaitGone(s.namespaceOf(pr))
		})
	}
}

func TestAPlanHasItsPageAndSaysThatAMergeWillWait(t *testing.T) {
	s := prepare(t)
	address := s.Address()
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "one") + sample.Secret("login", "hunter2")}, "--page-addr="+address, "--page-url=http://"+address)
	s.app("web")
	s.AwaitReady(s.Apply("{apiVersion: lockstep.gitops/v1alpha1, kind: Gate, metadata: {name: gate}, spec: {sourceRef: {name: " + source + "}, soak: 1h}}")[0])
	s.previewPlans()
	pr := s.open(rig.Files{"web/a.yaml": sample.ConfigMap("a", "two") + sample.Secret("login", "hunter3")})

	_, comment := s.plan(pr, gitea.Success)
	assert.Contains(t, comment, "A merge will wait at the Gate for `a soak of 1h0m0s`")
	_, page := s.Fetch(http.MethodGet, s.Repo().Statuses(pr.head)[planStatus].TargetURL, "")
	assert.Regexp(t, `(?s)/pulls/1".*will wait for a soak.*change ConfigMap/\S+/a .*value: two.*change Secret/`, page)
	assert.NotContains(t, page, "hunter")
}
