package flux

import (
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/compat"
)

func TestHelmControllerIsReplacedWithItsGates(t *testing.T) {
	const tenancy = "--default-service-account=default"
	plan := decide([]appsv1.Deployment{
		controller(Source, "--helm-index-max-size=500000000", "--helm-chart-max-size=20000000"),
		controller(Notification, "--no-cross-namespace-refs"), controller(Kustomize, tenancy, "--override-manager=argo"),
		controller(Helm, tenancy, "--no-cross-namespace-refs=true", "--override-manager=argo", "--concurrent=20",
			"--feature-gates=OOMWatch=true,UseHelm3Defaults=true,AllowDNSLookups=false,DefaultToRetryOnFailure=false,DisableChartDigestTracking=true"),
	}, nil, PlanOptions{})

	assert.Empty(t, plan.Kept)
	assert.Empty(t, plan.Blockers)
	assert.Subset(t, plan.RunFlags, []string{
		tenancy, "--replaces=kustomize-controller,helm-controller,source-controller,notification-controller",
		"--helm-feature-gates=DisableChartDigestTracking=true,UseHelm3Defaults=true", "--max-index-size=500000000",
	})
	assert.NotContains(t, strings.Join(plan.RunFlags, " "), "chart-size")
}

func TestHelmControllerStaysWithItsSourcesWhereLockstepWouldDoOtherwise(t *testing.T) {
	ordinary := []appsv1.Deployment{controller(Helm)}
	for want, test := range map[string]struct {
		helm      []appsv1.Deployment
		kustomize []string
		needs     []Unsupported
		opts      PlanOptions
	}{
		"--drop=AllowDNSLookups,snapshot-digest-algo": {helm: []appsv1.Deployment{controller(Helm, "--feature-gates=AllowDNSLookups=true", "--snapshot-digest-algo=sha1")}},
		"--drop=override-manager":                     {helm: []appsv1.Deployment{controller(Helm, "--override-manager=argo")}},
		"--default-service-account differs":           {helm: []appsv1.Deployment{controller(Helm, "--default-service-account=default")}},
		"--watch-label-selector differs":              {helm: []appsv1.Deployment{controller(Helm, "--watch-label-selector=a=b")}},
		"--no-cross-namespace-refs differs":           {helm: ordinary, kustomize: []string{"--no-cross-namespace-refs"}},
		"--insecure-kubeconfig-exec differs":          {helm: ordinary, kustomize: []string{"--insecure-kubeconfig-exec"}},
		"it has shards":                               {helm: []appsv1.Deployment{controller(Helm), controller(Helm + "-shard1")}},
		"--keep names it":                             {helm: ordinary, opts: PlanOptions{Keep: []string{Helm}}},
		"HelmRelease/a/b needs it":                    {helm: ordinary, needs: []Unsupported{{compat.Finding{Lack: "x", Controller: Helm}, "HelmRelease/a/b"}}},
	} {
		plan := decide(append(test.helm, controller(Kustomize, test.kustomize...), controller(Source)), test.needs, test.opts)
		assert.Contains(t, plan.Kept[Helm], want)
		assert.Equal(t, "helm-controller needs it", plan.Kept[Source], want)
		assert.Empty(t, plan.Blockers, want)
		assert.Contains(t, plan.RunFlags, "--replaces=kustomize-controller", want)
	}
	lookups := []appsv1.Deployment{controller(Kustomize), controller(Helm, "--feature-gates=AllowDNSLookups=true")}
	assert.Empty(t, decide(lookups, nil, PlanOptions{Drop: []string{"AllowDNSLookups"}}).Kept)
}

func TestAKeptHelmControllerStartsAgainAfterItsSources(t *testing.T) {
	deployments := []appsv1.Deployment{controller(Kustomize), controller(Helm), controller(Source)}
	for i := range deployments {
		deployments[i].Spec.Replicas, deployments[i].Annotations = new(int32(0)), map[string]string{beforeAdoptionKey: "1"}
	}
	resumed := decide(deployments, nil, PlanOptions{Keep: []string{Helm}}).Resumed
	require.Len(t, resumed, 2)
	assert.Equal(t, []string{Source, Helm}, []string{resumed[0].Name, resumed[1].Name})
}

func TestGatesAreReadAsFluxWritesThem(t *testing.T) {
	var gates HelmGates
	require.NoError(t, gates.Set("UseHelm3Defaults=true, DefaultToRetryOnFailure=true"))
	require.NoError(t, gates.Set("DefaultToRetryOnFailure=false"))
	assert.Equal(t, HelmGates{UseHelm3Defaults: true}, gates)
	assert.ErrorContains(t, gates.Set("AllowDNSLookups=true"), `"AllowDNSLookups" is none of DefaultToRetryOnFailure, `)
	assert.ErrorContains(t, gates.Set("UseHelm3Defaults"), "expected UseHelm3Defaults=true")
}

func TestAReleaseIsBusyWhileAnActionIsUnderWay(t *testing.T) {
	long := strings.Repeat("a", 60)
	atWork := helmv2.HelmReleaseStatus{Conditions: []metav1.Condition{
		{Type: meta.ReconcilingCondition, Status: metav1.ConditionTrue}, {Type: meta.ReadyCondition, Status: metav1.ConditionUnknown},
	}}
	for name, test := range map[string]struct {
		spec   helmv2.HelmReleaseSpec
		status helmv2.HelmReleaseStatus
		// revisions are namespace, name, version and status.
		revisions []string
		want      bool
	}{
		"deployed":            {revisions: []string{"a web 1 deployed"}},
		"pending":             {revisions: []string{"a web 10 pending-upgrade", "a web 9 deployed"}, want: true},
		"uninstalling":        {revisions: []string{"a web 1 uninstalling"}, want: true},
		"pending long ago":    {revisions: []string{"a web 1 pending-install", "a web 2 deployed"}},
		"somebody else's":     {revisions: []string{"a other 1 pending-install", "b web 1 pending-install"}},
		"stored elsewhere":    {spec: helmv2.HelmReleaseSpec{StorageNamespace: "b", TargetNamespace: "c"}, revisions: []string{"b c-web 1 pending-install"}, want: true},
		"with a shorter name": {spec: helmv2.HelmReleaseSpec{ReleaseName: long}, revisions: []string{"a " + long[:40] + "-11ee391211c6 1 pending-install"}, want: true},
		"suspended":           {spec: helmv2.HelmReleaseSpec{Suspend: true}, revisions: []string{"a web 1 pending-install"}},
		"being tested":        {status: atWork, revisions: []string{"a web 1 deployed"}, want: true},
	} {
		var revisions []metav1.PartialObjectMetadata
		for _, revision := range test.revisions {
			f := strings.Fields(revision)
			revisions = append(revisions, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
				Namespace: f[0], Labels: map[string]string{"name": f[1], "version": f[2], "status": f[3]},
			}})
		}
		release := helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "web"}, Spec: test.spec, Status: test.status}
		assert.Equal(t, test.want, len(busyReleases([]helmv2.HelmRelease{release}, revisions)) > 0, name)
	}
}
