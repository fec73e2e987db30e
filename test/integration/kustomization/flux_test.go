package kustomization_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestABindingComesWithItsRoleAndAPodWithItsAccount(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ServiceAccount("web") + `---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {serviceAccountName: web, containers: [{name: web, image: web}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: web}]}
`})
	f.Apply(sample.ServiceAccount("tenant"))
	f.Kubectl("create", "role", "tenant", "--resource=pods,serviceaccounts,roles,rolebindings", "--verb=get,create,patch")
	f.Kubectl("create", "rolebinding", "tenant", "--role=tenant", "--serviceaccount="+f.Namespace+":tenant")

	a := f.app("a", as("tenant"))

	f.awaitApplied(a)
	assert.Len(t, inventory(a), 4)
}

func TestAResourceWithoutAStatusIsNotHealthyAtOnce(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	f.define(sample.ForeignCRD(group, "v1", "Release", "releases"))
	f.begin(rig.Files{
		"quiet/a.yaml":  "{apiVersion: " + group + "/v1, kind: Release, metadata: {name: quiet}}",
		"failed/a.yaml": "{apiVersion: " + group + "/v1, kind: Release, metadata: {name: failed}}",
	})
	quiet, failed := f.app("quiet", waiting), f.app("failed")
	f.awaitApplied(quiet, failed)
	assert.Contains(t, condition(quiet, meta.HealthyCondition).Message, "its controller has written no status yet")

	f.Kubectl("patch", "releases."+group, "failed", "--type=merge",
		`--patch={"status":{"conditions":[{"type":"Stalled","status":"True","reason":"RetriesExceeded","message":"Failed to install"}]}}`)
	assert.Contains(t, f.AwaitCondition(failed, meta.HealthyCondition, metav1.ConditionFalse, "").Message, "failed: Failed to install")
	assert.Contains(t, f.AwaitCondition(quiet, meta.HealthyCondition, metav1.ConditionTrue, "").Message, "no controller has written a status for Release/")
}

func TestAVariableThatChangesItsTypeIsNamed(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": strings.Replace(sample.Deployment("a", "web"), "replicas: 1", `replicas: "${count}"`, 1)})
	a := f.app("a", func(s *spec) { s.PostBuild = &kustomizev1.PostBuild{Substitute: map[string]string{"count": "2"}} })
	f.awaitApplied(a)
	f.awaitEvent(a, "BuildWarning", "count")
}

func TestFluxsComponentsNeitherReviveItNorTakeLockstepWithThem(t *testing.T) {
	f := prepare(t)
	crd := sample.WidgetCRD(f.Namespace+".toolkit.fluxcd.io", "Namespaced", "v1")
	controllers := sample.InNamespace(f.Namespace, sample.FluxController("kustomize-controller")) + sample.InNamespace(f.Namespace, sample.FluxController("helm-controller"))
	f.begin(rig.Files{"a/gotk-components.yaml": sample.Namespace(f.Namespace) + crd + controllers, "a/a.yaml": sample.ConfigMap("a", "1")})
	a := f.app("a", waiting)
	f.awaitApplied(a)
	assert.False(t, f.Exists(f.Object("apps/v1", "Deployment", "kustomize-controller")))
	helm := f.Object("apps/v1", "Deployment", "helm-controller")
	f.Get(helm)

	f.push(nil, "a/gotk-components.yaml")

	f.AwaitGone(helm)
	f.awaitApplied(a)
	for kind, kept := range map[string]client.Object{
		"Namespace":                f.Object("v1", "Namespace", f.Namespace),
		"CustomResourceDefinition": f.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets."+f.Namespace+".toolkit.fluxcd.io"),
	} {
		f.awaitEvent(a, "PruneRefused", kind)
		f.Get(kept)
		assert.Nil(t, kept.GetDeletionTimestamp())
	}
}

func TestShardsHaveTheirOwnLeasesAndObjectsAndOneReport(t *testing.T) {
	const key = "sharding.fluxcd.io/key"
	f := prepare(t)
	metrics := f.Address()
	f.begin(rig.Files{"a/a.yaml": sample.ConfigMap("a", "1"), "b/b.yaml": sample.ConfigMap("b", "1")},
		"--enable-leader-election", "--watch-label-selector=!"+key, "--cluster-name=prod", "--metrics-addr="+metrics, "--log-encoding=json")
	shard := f.Start("--enable-leader-election", "--watch-label-selector="+key+"=one")
	a, b := f.app("a"), f.app("b", dependsOn("a"))
	f.awaitApplied(a, b)
	f.Edit(b, func() { b.Labels = map[string]string{key: "one"} })
	f.Reconcile(b)
	f.Repo().Provider("forge", f.Repo().URL)
	f.Apply(`{apiVersion: lockstep.gitops/v1alpha1, kind: Report, metadata: {name: repo}, spec: {sourceRef: {name: repo}, providerRef: {name: forge}}}`)
	f.Repo().AwaitStatus(f.commit, "lockstep/prod", gitea.Success)

	mark := f.Mark()
	f.push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "2"), "b/b.yaml": sample.ConfigMap("b", "2")})
	assert.Equal(t, "Live and healthy: a, b", f.Repo().AwaitStatus(f.commit, "lockstep/prod", gitea.Success).Description)
	for _, write := range f.Requests(mark).On("configmaps", "kustomizations", "gitrepositories").Writes() {
		assert.Equal(t, write.Name == "b", write.User == shard.User, write)
	}
	f.push(rig.Files{"b/b.yaml": "kind: [\n"})
	assert.Contains(t, f.Repo().AwaitStatus(f.commit, "lockstep/prod", gitea.Failure).Description, "b: b/b.yaml")

	assert.Len(t, strings.Fields(f.Kubectl("get", "leases", "--output=name")), 2)
	_, page := f.Fetch(http.MethodGet, "http://"+metrics+"/metrics", "")
	assert.Contains(t, page, `gotk_reconcile_duration_seconds_count{kind="Kustomization",name="a"`)
	assert.Contains(t, page, `controller_runtime_reconcile_total{controller="gitrepository"`)
	assert.NotContains(t, page, `name="b"`)
	assert.Regexp(t, `\{"ts":"[^"]+Z","level":"info","msg":"[^"]+/a configured",.*"controllerKind":"Kustomization",.*"name":"a"`, f.lockstep.Logs())
}

func TestAnObserverWritesNothingAndSaysWhereItWouldDiffer(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "1") + sample.ConfigMap("gone", "1"), "b/b.yaml": sample.ConfigMap("b", "1"), "c/c.yaml": "kind: [\n"})
	f.awaitApplied(f.app("a"), f.app("b"))
	f.awaitFailure(f.app("c"), meta.BuildFailedReason)
	f.lockstep.Stop()
	f.Kubectl("patch", "configmap", "a", "--patch", `{"data":{"value":"theirs"}}`)
	f.Delete(f.configMap("gone"))
	mark := f.Mark()

	observer := f.Start("--observe", "--enable-leader-election")

	observer.AwaitLog(fmt.Sprintf(`differences="would change ConfigMap/%s/a; would create ConfigMap/%[1]s/gone"`, f.Namespace))
	f.Eventually(func(c *assert.CollectT) { assert.Equal(c, 2, strings.Count(observer.Logs(), "agrees with Flux")) })
	assert.Empty(t, f.Requests(mark).Writes())
	assert.NotContains(t, observer.Logs(), "an observer writes nothing", "it does not even try")
}
