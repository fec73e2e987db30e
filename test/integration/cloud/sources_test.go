package cloud_test

import (
	"fmt"
	"net/url"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/clouds"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

var interval = metav1.Duration{Duration: rig.Interval}

func (f *fixture) ociRepository(name, provider, host, account string) *sourcev1.OCIRepository {
	f.t.Helper()
	source := &sourcev1.OCIRepository{ObjectMeta: f.Meta(name), Spec: sourcev1.OCIRepositorySpec{
		URL: "oci://" + host + "/" + f.registry.Owner + "/shop", Provider: provider, ServiceAccountName: account, Interval: interval,
	}}
	f.Create(source)
	return source
}

func (f *fixture) chartFromECR() *sourcev1.HelmChart {
	f.t.Helper()
	chart := &sourcev1.HelmChart{ObjectMeta: f.Meta("web"), Spec: sourcev1.HelmChartSpec{
		Chart: "web", Interval: interval, SourceRef: sourcev1.LocalHelmChartSourceReference{Kind: sourcev1.HelmRepositoryKind, Name: "charts"},
	}}
	f.Create(&sourcev1.HelmRepository{ObjectMeta: f.Meta("charts"), Spec: sourcev1.HelmRepositorySpec{
		URL: "oci://" + clouds.ECR + "/" + f.registry.Owner, Type: sourcev1.HelmRepositoryTypeOCI, Provider: "aws",
	}}, chart)
	return chart
}

func TestSourcesArePulledWithACloudIdentity(t *testing.T) {
	t.Parallel()
	f := prepare(t)
	f.Repo().Push(rig.Files{"a.yaml": sample.ConfigMap("a", "1")})
	f.registry.Push("shop", "latest", charts.Manifests(rig.Files{"a.yaml": sample.ConfigMap("a", "1")}, nil))
	f.registry.PushChart(charts.New("web", "1.0.0", nil))
	repo, err := url.Parse(f.Repo().URL)
	require.NoError(t, err)
	git := func(name, provider, base string) *sourcev1.GitRepository {
		return f.Repo().GitRepository(name, func(s *sourcev1.GitRepository) {
			s.Spec.URL, s.Spec.Provider, s.Spec.ServiceAccountName, s.Spec.SecretRef = base+repo.Path, provider, "puller", nil
		})
	}
	puller := f.account("puller")
	f.clouds.Allow(puller)
	f.start(nil)

	for host, source := range map[string]client.Object{
		clouds.AzureDevOps:      git("devops", "azure", "https://"+clouds.AzureDevOps),
		clouds.CodeCommit:       git("codecommit", "aws", "https://"+clouds.CodeCommit),
		clouds.ECR:              f.ociRepository("ecr", "aws", clouds.ECR, "puller"),
		clouds.ACR:              f.ociRepository("acr", "azure", clouds.ACR, "puller"),
		clouds.ArtifactRegistry: f.ociRepository("gar", "gcp", clouds.ArtifactRegistry, "puller"),
	} {
		f.AwaitReady(source)
		assert.Contains(t, f.callers(host), puller)
		assert.NotContains(t, f.callers(host), f.own)
	}
	f.AwaitReady(f.chartFromECR())
	assert.Contains(t, f.callers(clouds.ECR), f.own)

	elsewhere := f.Repo().Proxy()
	assert.Contains(t, f.AwaitNotReady(git("elsewhere", "azure", elsewhere.URL), sourcev1.AuthenticationFailedReason).Message, "is not Azure DevOps")
	assert.Empty(t, elsewhere.Calls())
	f.assertNoTokenIn()
}

// The other cluster is this one, reached with the service account's token.
func TestAConfigMapLeadsToAClusterAsAServiceAccount(t *testing.T) {
	t.Parallel()
	f := prepare(t)
	files := charts.New("web", "1.0.0", rig.Files{"templates/a.yaml": sample.ConfigMap("released", "1")}).Under("chart")
	files["app/a.yaml"] = sample.ConfigMap("applied", "1")
	f.Repo().Push(files)
	f.Repo().GitRepository("repo")
	deployer, remote := f.account("deployer"), &meta.KubeConfigReference{ConfigMapRef: &meta.LocalObjectReference{Name: "remote"}}
	f.Create(&corev1.ConfigMap{ObjectMeta: f.Meta("remote"), Data: map[string]string{"provider": "generic", "address": f.Config.Host + "\n", "ca.crt": string(f.Config.CAData)}})
	f.start(nil, "--default-kubeconfig-service-account=deployer")

	app := f.App("repo", "app", func(s *kustomizev1.KustomizationSpec) { s.KubeConfig = remote })
	assert.Contains(t, f.AwaitNotReady(app, meta.ReconciliationFailedReason).Message, fmt.Sprintf("User %q cannot", deployer))

	f.Kubectl("create", "rolebinding", "deployer", "--clusterrole=cluster-admin", "--user="+deployer)
	release := &helmv2.HelmRelease{ObjectMeta: f.Meta("web"), Spec: helmv2.HelmReleaseSpec{
		Interval: interval, KubeConfig: remote, Chart: &helmv2.HelmChartTemplate{Spec: helmv2.HelmChartTemplateSpec{
			Chart: "chart", SourceRef: helmv2.CrossNamespaceObjectReference{Kind: sourcev1.GitRepositoryKind, Name: "repo"},
		}},
	}}
	mark := f.Mark()
	f.Create(release)
	f.AwaitReady(app)
	f.AwaitReady(release)
	applied := &corev1.ConfigMap{ObjectMeta: f.Meta("applied")}
	assert.True(t, f.Exists(applied))
	assert.True(t, f.Exists(&corev1.ConfigMap{ObjectMeta: f.Meta("released")}))
	assert.Empty(t, f.Requests(mark).On("configmaps").Writes(), "none is made as Lockstep")

	f.Delete(app)
	f.AwaitGone(applied)
}
