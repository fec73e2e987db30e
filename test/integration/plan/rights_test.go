package plan_test

import (
	"path/filepath"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// tenant makes an account with all rights in the namespace and none outside, and returns its kubeconfig.
func (s *scene) tenant(name string) string {
	s.t.Helper()
	s.Apply(sample.ServiceAccount(name))
	s.Kubectl("create", "rolebinding", name, "--clusterrole=cluster-admin", "--serviceaccount="+s.Namespace+":"+name)
	config, err := clientcmd.LoadFromFile(s.AdminKubeconfig())
	require.NoError(s.t, err)
	for user := range config.AuthInfos {
		config.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: strings.TrimSpace(s.Kubectl("create", "token", name))}
	}
	file := filepath.Join(s.TempDir(), "kubeconfig")
	require.NoError(s.t, clientcmd.WriteToFile(*config, file))
	return file
}

func TestAPlanNeedsNoRightsOutsideItsNamespace(t *testing.T) {
	t.Parallel()
	s := &scene{Rig: rig.New(t), t: t}
	lockstep, kubeconfig := s.Start(), "--kubeconfig="+s.tenant("team")
	child := func(spec ...string) string {
		return sample.App(s.Namespace, source, "web", append(spec, "serviceAccountName: team")...)
	}
	s.begin(rig.Files{"root/web.yaml": child(), "root/a.yaml": sample.ConfigMap("a", "1"), "web/b.yaml": sample.ConfigMap("b", "1") + sample.ConfigMap("c", "1")})
	s.AwaitReady(s.app("web"))
	lockstep.Stop()
	// As in Flux's multi-tenancy example, the platform's app applies the team's.
	top := s.app(root)
	s.Edit(top, func() {
		top.Labels = map[string]string{ownerLabel: "tenants", kustomizev1.GroupVersion.Group + "/namespace": "platform"}
	})
	plan := func(flags ...string) rig.Result {
		return s.Run(append([]string{"plan", s.Repo().Dir, kubeconfig}, flags...)...)
	}

	s.edit(rig.Files{
		"root/web.yaml":  child("dependsOn: [{name: ingress, namespace: platform}]"),
		"root/a.yaml":    sample.ConfigMap("a", "2"),
		"root/role.yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + s.Namespace + "}}",
		"web/b.yaml":     sample.ConfigMap("b", "2"),
	})
	want := []string{"change ConfigMap/a in root", "change ConfigMap/b in web", "change Kustomization/web in root", "create ClusterRole/" + s.Namespace + " in root", "delete ConfigMap/c in web"}
	assert.Equal(t, want, describe(s.parse(plan("-n", s.Namespace, "--output=json")).Objects))
	text := plan("-n", s.Namespace).Stdout
	for _, unseen := range []string{
		"not seen, for lack of rights: the apps and sources outside " + s.Namespace, "Kustomization platform/tenants, which applies root",
		"Kustomization platform/ingress, which web depends on", "its dry run needs rights outside the namespace",
	} {
		assert.Contains(t, text, unseen)
	}
	assert.Contains(t, plan().Stderr, "name it with --namespace")

	// The platform has the source too. The dry runs are still made.
	for _, ks := range []*kustomizev1.Kustomization{top, s.app("web")} {
		s.Edit(ks, func() { ks.Spec.SourceRef.Namespace = "platform" })
	}
	s.Kubectl("patch", "gitrepository", source, "--subresource=status", "--type=merge", `--patch={"status":{"artifact":null}}`)
	s.edit(rig.Files{"root/service.yaml": sample.Service("web", 99999)})
	rejected := plan("-n", s.Namespace)
	assert.Equal(t, exitRejected, rejected.ExitCode, rejected.Stderr)
	assert.Contains(t, rejected.Stdout, "must be between 1 and 65535")
	assert.Contains(t, rejected.Stdout, "GitRepository/platform/repo, and so which files it ignores")
}
