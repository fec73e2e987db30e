package preview_test

import (
	"fmt"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// grant makes an account with all verbs on some resources of the test's namespace.
func (s *scene) grant(account, resources string) {
	s.t.Helper()
	s.Apply(sample.ServiceAccount(account) + fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %[1]s}, rules: [{apiGroups: ["*"], resources: [%[2]s], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s}]}
`, account, resources))
}

func TestEachHeadOfAForkNeedsAMaintainersApproval(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	s.app("web")
	repo, ctx := s.Repo().Gitea(), t.Context()
	stranger, err := s.Repo().Server.CreateUser(ctx, "s-"+s.Namespace)
	require.NoError(t, err)
	require.NoError(t, repo.Grant(ctx, stranger.User, false))
	pr := &pull{branch: "fork"}
	commit := func(value string) {
		require.NoError(t, repo.Write(rig.Files{"web/a.yaml": sample.ConfigMap("a", value)}))
		s.Repo().Git("commit", "--all", "--message=Change it")
		pr.head = s.Repo().Git("rev-parse", "HEAD")
	}
	say := func(who gitea.Account, text string) {
		_, err := repo.AddComment(ctx, who, pr.number, text)
		require.NoError(t, err)
		s.Reconcile(s.preview)
	}
	commit("2")
	pr.number, err = repo.OpenForkPull(ctx, stranger, gitea.Pull{Head: pr.branch, Title: "From outside"})
	require.NoError(t, err)

	s.createPreview(v1alpha1.PreviewSpec{Plan: &v1alpha1.PlanSpec{}, Environment: &envSpec{Path: "./web"}})
	assert.Empty(t, s.preview.Status.PullRequests)
	assert.Empty(t, s.ours(pr))

	s.Edit(s.preview, func() { s.preview.Spec.AllowForks = true })
	approval := "/lockstep approve " + pr.head
	ours := s.awaitComment(pr, approval)
	say(stranger, approval)
	say(stranger, ours)
	say(gitea.Account{}, "Should I write "+approval+"?")
	say(gitea.Account{}, approval[:len(approval)-20])
	objection, err := repo.AddComment(ctx, gitea.Account{}, pr.number, "Do not run this.")
	require.NoError(t, err)
	require.NoError(t, repo.EditComment(ctx, gitea.Account{}, objection, approval))
	s.Reconcile(s.preview)
	assert.Empty(t, s.entry(pr).Commit)
	assert.False(t, s.Exists(s.namespaceOf(pr)))
	assert.Empty(t, s.Repo().Statuses(pr.head))

	say(gitea.Account{}, approval+"\r\n")
	s.plan(pr, gitea.Success)
	s.awaitComment(pr, "is healthy")

	approved := pr.head
	commit("3")
	require.NoError(t, repo.PushToFork(ctx, stranger, pr.branch))
	s.Await("the new head to ask for approval", func() error {
		if s.Reconcile(s.preview); !strings.Contains(s.ours(pr)[0], "approve "+pr.head) {
			return fmt.Errorf("the comment is %s", s.ours(pr))
		}
		return nil
	})
	assert.Equal(t, approved, s.entry(pr).Environment.Commit)
	assert.Empty(t, s.Repo().Statuses(pr.head))
	s.awaitValue(pr, "2")

	say(gitea.Account{}, "/lockstep approve "+pr.head)
	s.awaitValue(pr, "3")
}

func TestAPlanHasTheLiveIdentityWhateverThePullRequestSays(t *testing.T) {
	s := prepare(t)
	child := func(name, account string) string {
		return sample.App(s.Namespace, source, name, "serviceAccountName: "+account)
	}
	s.grant("parent", "kustomizations")
	s.grant("narrow", "configmaps")
	s.grant("wide", `"*"`)
	s.begin(rig.Files{"root/web.yaml": child("web", "narrow"), "web/a.yaml": sample.ConfigMap("a", "1")})
	s.app("root", func(spec *appSpec) { spec.ServiceAccountName, spec.Wait = "parent", true })
	s.previewPlans()

	description, comment := s.plan(s.open(rig.Files{
		"root/web.yaml": child("web", "wide") + child("new", "wide"),
		"web/b.yaml":    sample.Service("b", 80), "new/c.yaml": sample.Service("c", 80),
	}), gitea.Failure)

	assert.Contains(t, description, "2 rejected")
	assertInOrder(t, comment, s.Namespace+`:parent" cannot`, s.Namespace+`:narrow" cannot`)
}

func TestAPlanShowsNoSecretAndNoLiveValueOfAStranger(t *testing.T) {
	s := prepare(t)
	const password, strangers, inGit = "Zq7wXv9KpLm", "Hn4tRb8YcWd", "Gf5sJu2NeTa"
	s.Apply(sample.Secret("vars", password) + sample.Secret("other", password) + sample.ConfigMap("stranger", strangers) +
		sample.ConfigMap("private", strangers) + sample.Job("stranger", strangers))
	pod := func(image, more string) string {
		return `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: ` + image + `, env: [{name: A, value: "` + more + `"}]}]}}`
	}
	s.begin(rig.Files{"web/pod.yaml": pod("a", "${value}"), "web/secret.yaml": sample.Secret("in-git", inGit), "web/child.yaml": sample.ConfigMap("none", "1")})
	s.app("web", func(spec *appSpec) {
		spec.PostBuild = &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "Secret", Name: "vars"}}}
	})
	s.previewPlans()

	description, comment := s.plan(s.open(rig.Files{
		"web/leaks.yaml": sample.ConfigMap("whole", "${value}") + sample.ConfigMap("part", "${value:0:3}") + sample.Service("${value}_", 80) +
			sample.ConfigMap("stranger", "mine") + strings.Replace(sample.Job("stranger", "x"), "name: main", "name: second", 1),
		"web/pod.yaml":    pod("a", "changed"),
		"web/secret.yaml": sample.Secret("in-git", inGit+"2") + sample.Secret("Bad_Name", inGit),
		"web/child.yaml": sample.App(s.Namespace, source, "one", "postBuild: {substituteFrom: [{kind: Secret, name: other}]}",
			fmt.Sprintf("patches: [{patch: %q}]", sample.Secret("patched", inGit))) +
			sample.App(s.Namespace, source, "two", "postBuild: {substituteFrom: [{kind: ConfigMap, name: private}]}"),
		"one/a.yaml": sample.ConfigMap("one", "${value}") + sample.Secret("patched", "x"), "two/a.yaml": sample.ConfigMap("two", "${value}"),
	}), gitea.Failure)

	s.Get(s.preview)
	shown := fmt.Sprint(description, comment, s.preview.Status, s.lockstep.Logs())
	for _, secret := range []string{password[:3], strangers, inGit} {
		assert.NotContains(t, shown, secret)
	}
	assertInOrder(t, comment, "#### Rejected", "Job/", "spec.template", "Pod/", "withheld", "Secret/", "metadata.name",
		"#### Taken over", "/stranger", "#### Changed", "(hidden, changed)", "#### Created", "value: withheld-value")
	assert.Contains(t, comment, "needs a variable whose value is withheld")
	assertInOrder(t, comment, "patches:", "name: patched", "value: (hidden)")
}

func TestASpecThatMayHoldASecretIsSealed(t *testing.T) {
	s := prepare(t)
	const password = "Zq7wXv9KpLm"
	s.Apply(sample.Secret("vars", password))
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "${key}")})
	outer := s.NewRepo()
	outer.Push(rig.Files{"outer/web.yaml": sample.App(s.Namespace, source, "web", "postBuild: {substitute: {key: '${value}'}}")})
	outer.GitRepository("outer")
	s.AwaitReady(s.App("outer", "outer", func(spec *appSpec) {
		spec.Wait, spec.PostBuild = true, &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "Secret", Name: "vars"}}}
	}))
	s.previewPlans()

	_, comment := s.plan(s.open(rig.Files{"web/b.yaml": sample.ConfigMap("x${key}", "${key}")}), gitea.Success)

	assert.Contains(t, comment, "its spec may hold a Secret's value")
	assert.NotContains(t, comment, password[:3])
}

func TestWhatAPullRequestWritesStaysText(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	s.app("web")
	s.previewPlans()
	markup := "\n```\n````\n</details>\n# Heading @" + s.Repo().User + " <img src=x> [link](http://example.com)\n/close\r```"
	named := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}}", "`` @"+s.Repo().User+" <img src=x> `")
	pr := s.openAs(s.branch(rig.Files{
		"web/a.yaml": sample.ConfigMap("a", strings.TrimSuffix(markup, "\r```")), "web/b.yaml": sample.ConfigMap("b", markup), "web/`c` <img>.yaml": named,
	}), gitea.Pull{Title: "# @" + s.Repo().User + " <img src=x>"})

	_, comment := s.plan(pr, gitea.Failure)

	page, err := s.Repo().Gitea().Render(t.Context(), comment)
	require.NoError(t, err)
	assert.Contains(t, page, "Heading")
	for _, tag := range []string{"<img", "<h1", "mention", `href="http://example.com"`} {
		assert.NotContains(t, page, tag)
	}
	assert.Equal(t, 1, strings.Count(page, "</details>"))
}

func TestAnEnvironmentIsConfinedToItsNamespace(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	s.previewEnvironments(envSpec{})
	peering := `{apiVersion: clusterresources.instaclustr.com/v1beta1, kind: GCPVPCPeering, metadata: {name: p}, spec: {
  cdcId: 5b1f0c1e-7a52-4d0b-9c39-2f6d8e4a1b77, peerProjectId: a, peerVpcNetworkName: b, peerSubnets: [10.0.0.0/16]}}`
	binding := func(kind, role string) string {
		return `{apiVersion: rbac.authorization.k8s.io/v1, kind: ` + kind + `, metadata: {name: ` + s.Namespace + `},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ` + role + `}, subjects: [{kind: ServiceAccount, name: default}]}`
	}
	pr := s.open(rig.Files{"web/x.yaml": strings.Join([]string{
		binding("ClusterRoleBinding", "view"), binding("RoleBinding", "admin"), peering,
		`{apiVersion: v1, kind: Pod, metadata: {name: root}, spec: {hostNetwork: true, containers: [{name: c, image: x}]}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: paid}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`,
		`{apiVersion: v1, kind: ResourceQuota, metadata: {name: lockstep-preview}}` + "\n" + sample.App(s.Namespace, source, "escape"),
	}, "\n---\n")})
	s.sync(pr)

	s.awaitComment(pr, "has failed")
	ks := &kustomizev1.Kustomization{ObjectMeta: s.Meta(s.namespaceOf(pr).Name)}
	s.Eventually(func(c *assert.CollectT) {
		for _, refusal := range []string{
			`resource "clusterrolebindings"`, "attempting to grant RBAC permissions not currently held", `resource "gcpvpcpeerings"`,
			"violates PodSecurity", "exceeded quota", `resource "resourcequotas"`, `resource "kustomizations"`,
		} {
			assert.Contains(c, s.AwaitNotReady(ks, "").Message, refusal)
		}
	})

	s.Edit(s.preview, func() { s.preview.Spec.Environment.AllowPaid = true })
	s.commitTo(pr, rig.Files{"web/x.yaml": peering})
	s.sync(pr)
	allowed := s.Object("clusterresources.instaclustr.com/v1beta1", "GCPVPCPeering", "p")
	allowed.SetNamespace(s.namespaceOf(pr).Name)
	s.AwaitExists(allowed)
}

func TestLockstepTakesOverNothingThatItDidNotMake(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	s.previewEnvironments(envSpec{})
	taken, borrowing := s.open(rig.Files{"README.md": "1"}), s.open(rig.Files{"README.md": "2"})
	theirs := s.namespaceOf(taken)
	s.Create(theirs)
	account := s.Apply(sample.ServiceAccount(s.namespaceOf(borrowing).Name))[0]
	s.sync(borrowing)

	s.awaitComment(taken, "takes over no namespace that it did not make")
	s.awaitComment(borrowing, "was not made for this environment")
	s.Delete(s.preview)
	s.AwaitGone(s.preview)

	s.Get(theirs)
	assert.Nil(t, theirs.DeletionTimestamp)
	assert.Len(t, theirs.Labels, 1)
	assert.True(t, s.Exists(account))
	assert.False(t, s.Exists(s.namespaceOf(borrowing)))
}

func TestAPreviewGivesItsAuthorNoRightThatTheyLack(t *testing.T) {
	s := prepare(t)
	s.grant("tenant", `"*"`)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")}, "--default-service-account=tenant", "--no-cross-namespace-refs")
	s.previewEnvironments(envSpec{})
	pr := s.open(rig.Files{"README.md": "1"})

	s.sync(pr)

	assert.Contains(t, s.awaitComment(pr, "has failed"), s.Namespace+`:tenant" cannot`)
	assert.False(t, s.Exists(s.namespaceOf(pr)))

	s.Kubectl("create", "clusterrolebinding", s.Namespace, "--clusterrole=cluster-admin", "--serviceaccount="+s.Namespace+":tenant")
	s.sync(pr)
	s.awaitComment(pr, "is healthy")
}
