package preview_test

import (
	"os"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestAPlanRejectsADependencyThatCouldNeverBeMet(t *testing.T) {
	s := prepare(t)
	apps := func(a, b string) rig.Files {
		return rig.Files{"root/apps.yaml": sample.App(s.Namespace, source, "a", a) + sample.App(s.Namespace, source, "b", b),
			"a/a.yaml": sample.ConfigMap("a", "1"), "b/b.yaml": sample.ConfigMap("b", "1")}
	}
	s.begin(apps("", "dependsOn: [{name: a}]"))
	s.app("root", func(spec *appSpec) { spec.Wait = true })
	s.previewPlans()

	description, _ := s.plan(s.open(apps("", "dependsOn: [{name: typo}]")), gitea.Failure)
	assert.Contains(t, description, "b: spec.dependsOn: there is no Kustomization "+s.Namespace+"/typo")
	description, _ = s.plan(s.open(apps("dependsOn: [{name: b}]", "dependsOn: [{name: a}]")), gitea.Failure)
	assert.Contains(t, description, "cycle")
}

func TestAPlanDecryptsNothingAsksNoOtherClusterAndKnowsForce(t *testing.T) {
	s := prepare(t)
	sops := func(name string) string {
		content, err := os.ReadFile("../../../kustomize/testdata/sops/" + name)
		require.NoError(t, err)
		return string(content)
	}
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("keys"), StringData: map[string]string{"a.agekey": sops("keys/test.agekey")}})
	bases := s.NewRepo()
	bases.Push(rig.Files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": sample.ConfigMap("base", "1")})
	overlay := "resources: ['" + bases.PublicURL() + "?ref=main']\n"
	fixed := func(value string) string { return sample.ConfigMap("fixed", value) + "immutable: true\n" }
	s.begin(rig.Files{"web/a.yaml": fixed("1"), "far/a.yaml": sample.ConfigMap("far", "1"), "based/kustomization.yaml": overlay})
	s.app("based")
	s.app("web", func(spec *appSpec) {
		spec.Force, spec.Decryption = true, &kustomizev1.Decryption{Provider: "sops", SecretRef: &meta.LocalObjectReference{Name: "keys"}}
	})
	s.AwaitNotReady(s.App(source, "far", func(spec *appSpec) {
		spec.KubeConfig = &meta.KubeConfigReference{SecretRef: &meta.SecretKeyReference{Name: "elsewhere"}}
	}), "")
	s.previewPlans()
	pr := s.open(rig.Files{
		"web/a.yaml": fixed("2"), "web/secret.yaml": sops("encrypted/secret.yaml"), "far/a.yaml": sample.ConfigMap("far", "2"),
		"based/kustomization.yaml": overlay + "commonAnnotations: {team: shop}",
	})
	mark := s.Mark()

	// A webhook for the source is enough.
	s.Eventually(func(c *assert.CollectT) {
		s.Repo().Poll()
		assert.Equal(c, gitea.Success, s.Repo().Statuses(pr.head)[planStatus].State, s.ours(pr))
	})

	comment := s.awaitComment(pr, "1 to recreate, 2 to change, 1 to create")
	for _, text := range []string{"team: shop", "it is for another cluster", "Recreated: these are deleted"} {
		assert.Contains(t, comment, text)
	}
	assert.NotContains(t, comment, "correct-horse")
	assert.Empty(t, s.Requests(mark).On("configmaps", "secrets").Named("far", "keys"))
}

func TestAPullRequestCannotChooseTheSubmodulesOfItsEnvironment(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	s.Kubectl("patch", "gitrepository", source, "--type=merge", `--patch={"spec":{"recurseSubmodules":true}}`)
	s.Repo().Poll()
	s.previewEnvironments(envSpec{})
	pr := s.open(rig.Files{".gitmodules": "[submodule \"web/m\"]\npath = web/m\nurl = ../private.git\n"})
	s.sync(pr)
	s.awaitComment(pr, "its change to .gitmodules")
	assert.False(t, s.Exists(s.namespaceOf(pr)))

	s.commitTo(pr, nil, ".gitmodules")
	s.sync(pr)
	s.awaitComment(pr, "is healthy")
	recursion := func() string {
		return s.Kubectl("get", "gitrepository", s.namespaceOf(pr).Name+"-"+pr.head[:12], "--output=jsonpath={.spec.recurseSubmodules}")
	}
	assert.Equal(t, "true", recursion())

	// A commit that was deployed without submodules has had no look at them.
	s.Kubectl("patch", "gitrepository", source, "--type=merge", `--patch={"spec":{"recurseSubmodules":false}}`)
	s.commitTo(pr, rig.Files{".gitmodules": "[submodule \"web/m\"]\npath = web/m\nurl = ../private.git\n"})
	s.sync(pr)
	s.awaitComment(pr, pr.head[:7]+" is healthy")
	s.Kubectl("patch", "gitrepository", source, "--type=merge", `--patch={"spec":{"recurseSubmodules":true}}`)
	s.Repo().Poll()
	s.awaitComment(pr, "its change to .gitmodules")
	assert.Empty(t, recursion())
}
