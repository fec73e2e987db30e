package kustomization_test

import (
	"strconv"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestDriftIsRepairedAtOnce(t *testing.T) {
	f := start(t, rig.Files{"a/objects.yaml": sample.ConfigMap("edited", "one") + sample.ConfigMap("deleted", "one") + sample.ConfigMap("unlabelled", "one") +
		sample.Secret("token", "one") + sample.Deployment("web", "web:1")})
	a := f.app("a", waiting)
	f.awaitApplied(a)

	f.Kubectl("patch", "configmap", "edited", `--patch={"data":{"value":"by hand","extra":"by hand"}}`)
	assert.Equal(t, map[string]string{"value": "one"}, f.awaitValue("edited", "one").Data, "what kubectl added goes too")
	f.awaitEvent(a, meta.ProgressingReason, "/edited configured")

	f.Delete(f.configMap("deleted"))
	f.awaitValue("deleted", "one")

	unlabelled := f.configMap("unlabelled")
	f.Edit(unlabelled, func() { unlabelled.Labels = nil })
	f.AwaitObject(unlabelled, "to get its labels back", func() bool { return len(unlabelled.Labels) == 2 })

	token := &corev1.Secret{ObjectMeta: f.Meta("token")}
	f.Edit(token, func() { token.Data["value"] = []byte("by hand") })
	f.AwaitObject(token, "to be restored", func() bool { return string(token.Data["value"]) == "one" })

	web := &appsv1.Deployment{ObjectMeta: f.Meta("web")}
	f.Kubectl("scale", "deployment", "web", "--replicas=3")
	f.AwaitObject(web, "to be scaled back", func() bool { return *web.Spec.Replicas == 1 })
	f.awaitApplied(a)
}

func TestOtherControllersAndRestartsKeepTheirFields(t *testing.T) {
	f := start(t, rig.Files{"a/objects.yaml": sample.ConfigMap("a", "one") + sample.Deployment("web", "web:1")})
	a := f.app("a")
	f.awaitApplied(a)

	shared := f.configMap("a")
	f.Edit(shared, func() { shared.Data["injected"] = "by a controller" })
	f.Kubectl("rollout", "restart", "deployment", "web")
	f.Reconcile(a)

	f.Get(shared)
	assert.Contains(t, shared.Data, "injected")
	web := &appsv1.Deployment{ObjectMeta: f.Meta("web")}
	f.Get(web)
	assert.Contains(t, web.Spec.Template.Annotations, "kubectl.kubernetes.io/restartedAt")
}

func TestFightIsReportedAndSlowed(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "one")})
	a := f.app("a")
	f.awaitApplied(a)

	contested := f.configMap("a")
	for round := range 6 {
		f.Edit(contested, func() { contested.Data["value"] = strconv.Itoa(round) })
		f.awaitValue("a", "one")
	}
	f.awaitEvent(a, "DriftFight", "field manager "+rig.FieldManager)

	f.Edit(contested, func() { contested.Data["value"] = "again" })
	f.push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "two")})
	f.awaitValue("a", "two")
}

func TestTwoAppsWithOneObjectDoNotSpin(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("both", "a"), "b/b.yaml": sample.ConfigMap("both", "b")})
	a := f.app("a")
	f.awaitApplied(a)
	b := f.app("b")
	f.awaitApplied(b)
	f.awaitEvent(b, "Clash", "both "+f.Namespace+"/a and "+f.Namespace+"/b render it")
	f.awaitValue("both", "a")
}

func TestMarksSetByHandStayAndOtherEditsGo(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.Deployment("web", "web:1"), "a/precious.yaml": sample.ConfigMap("precious", "x")})
	a := f.app("a")
	f.awaitApplied(a)

	f.Kubectl("annotate", "configmap", "precious", markPrefix+"prune=disabled", "lockstep.gitops/adopt=7", "note=drift")
	precious := f.configMap("precious")
	f.AwaitObject(precious, "to lose the note", func() bool { return f.Kubectl("get", "configmap", "precious", "-o=jsonpath={..note}") == "" })
	assert.Equal(t, "7", precious.Annotations["lockstep.gitops/adopt"])

	f.Kubectl("rollout", "restart", "deployment/web")
	f.Kubectl("rollout", "pause", "deployment/web")
	web := &appsv1.Deployment{ObjectMeta: f.Meta("web")}
	f.AwaitObject(web, "to be resumed", func() bool { return web.Generation > 3 })
	assert.Empty(t, f.Kubectl("get", "deployment", "web", "-o=jsonpath={.spec.paused}"))
	assert.NotEmpty(t, f.Kubectl("get", "deployment", "web", "-o=jsonpath={.spec.template.metadata.annotations}"))

	f.push(nil, "a/precious.yaml")
	f.awaitApplied(a)
	assert.True(t, f.Exists(precious))
}

func TestEditThatClashesWithTheManifestIsUndone(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.Service("web", 80) + "      name: http\n"})
	f.awaitApplied(f.app("a"))

	f.Kubectl("patch", "service", "web", "--type=json", `-p=[{"op":"replace","path":"/spec/ports/0/port","value":8080}]`)
	web := &corev1.Service{ObjectMeta: f.Meta("web")}
	f.AwaitObject(web, "to have its port back", func() bool { return len(web.Spec.Ports) == 1 && web.Spec.Ports[0].Port == 80 })
}

func TestUntouchedDependantIsRepairedWhileItWaits(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.Deployment("a", "a:1"), "b/b.yaml": sample.ConfigMap("b", "x")})
	a, b := f.app("a", waiting), f.app("b", dependsOn("a"))
	f.awaitApplied(a, b)
	before := f.revision

	f.push(rig.Files{"a/a.yaml": sample.Deployment("a", pods.NeverReady)})
	f.awaitPending(a, "/a")
	f.Delete(f.configMap("b"))
	f.awaitValue("b", "x")
	f.Get(b)
	assert.Equal(t, before, b.Status.LastAppliedRevision)
}
