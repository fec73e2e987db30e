//go:build differential

package differential_test

import (
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

var outside = regexp.MustCompile(`(https|oci)://[^\s"']+`)

// pushBranch copies a branch of the example, with its addresses turned to loopback.
func pushBranch(t *testing.T, repo *rig.Repo, url, branch string) {
	t.Helper()
	git := func(args ...string) string {
		output, err := process.Output(exec.CommandContext(t.Context(), "git", append([]string{"-C", setting(t, "MULTI_TENANCY")}, args...)...))
		require.NoError(t, err)
		return output
	}
	files := rig.Files{}
	for name := range strings.FieldsSeq(git("ls-tree", "-r", "--name-only", branch)) {
		files[name] = outside.ReplaceAllString(git("show", branch+":"+name), url) + "\n"
	}
	repo.Git("switch", "--orphan", "copy-"+branch)
	repo.Push(files)
}

// The clone is that of fluxcd/flux2-multi-tenancy. Kyverno cannot be installed without
// the internet, so the apps that bring it are empty.
func TestTheMultiTenancyExampleGivesWhatFluxGives(t *testing.T) {
	r := rig.New(t)
	repo, p := r.Repo(), startPair(t, r, "--no-cross-namespace-refs", "--no-remote-bases", "--default-service-account=default")
	url := repo.PublicURL()
	repo.Push(rig.Files{"README.md": "x"})
	pushBranch(t, repo, url, "dev-team")
	// The branch is older than the versions that Flux serves.
	for name := range strings.FieldsSeq(repo.Git("ls-files", "base", "staging")) {
		text := strings.NewReplacer("helm.toolkit.fluxcd.io/v2beta1", "helm.toolkit.fluxcd.io/v2", "source.toolkit.fluxcd.io/v1beta1", "source.toolkit.fluxcd.io/v1",
			"source.toolkit.fluxcd.io/v1beta2", "source.toolkit.fluxcd.io/v1").Replace(repo.Git("show", "HEAD:"+name))
		require.NoError(t, repo.Gitea().Write(rig.Files{name: text + "\n"}))
	}
	repo.Push(nil)
	repo.Git("push", "origin", "HEAD:refs/heads/dev-team")
	pushBranch(t, repo, url, "main")
	bootstrap := source(home, url, "ref: {branch: copy-main}") + `---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: flux-system, namespace: flux-system},
  spec: {interval: 10m, path: ./clusters/staging, prune: true, serviceAccountName: kustomize-controller, sourceRef: {kind: GitRepository, name: flux-system}}}
`
	account := sample.InNamespace(home, sample.ServiceAccount("kustomize-controller"))
	repo.Push(rig.Files{
		"clusters/staging/flux-system/gotk-sync.yaml": bootstrap, "clusters/staging/flux-system/gotk-components.yaml": account,
		"infrastructure/kyverno/kustomization.yaml": "resources: []", "infrastructure/kyverno-policies/kustomization.yaml": "resources: []",
	})
	for _, s := range p {
		s.kubectl("create", "clusterrolebinding", "reconciler", "--clusterrole=cluster-admin", "--serviceaccount=flux-system:kustomize-controller")
		s.apply(account + bootstrap)
		s.Await("the tenant's release in "+s.name, func() error {
			if found := s.kubectl("get", "helmreleases", "--namespace=apps", "--output=name"); found == "" {
				return errors.New(s.kubectl("get", "kustomizations,gitrepositories", "--all-namespaces"))
			}
			return nil
		})
	}
	p.converge(nil)
	// The tenant's chart cannot be downloaded here, and the app that has added the tenant says so.
	live := `--output=jsonpath={.status.conditions[?(@.type=="Live")].message}`
	assert.Contains(t, p[1].kubectl("get", "kustomization", "tenants", "--namespace="+home, live), "Kustomization/apps/dev-team")

	repo.Git("switch", "copy-dev-team")
	trespass := func(manifest string) {
		repo.Push(rig.Files{"staging/kustomization.yaml": "resources: [../base, more.yaml]", "staging/more.yaml": manifest})
		repo.Git("push", "origin", "HEAD:refs/heads/dev-team")
		for _, s := range p {
			s.poll("apps")
		}
	}
	trespass(sample.InNamespace(home, sample.ConfigMap("grab", "1")))
	p.converge(map[string]string{"dev-team": meta.ReconciliationFailedReason})
	trespass(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: borrow, namespace: apps},
  spec: {interval: 10m, prune: true, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}`)
	p.converge(map[string]string{"borrow": "AccessDenied"})
}
