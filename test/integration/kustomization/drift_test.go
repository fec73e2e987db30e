package kustomization_test

import (
	"strconv"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestDriftIsRepairedAtOnce(t *testing.T) {
	f := start(t, rig.Files{"a/objects.yaml": configMap("edited", "one") + configMap("deleted", "one") + configMap("unlabelled", "one") +
		secret("token", "one") + deployment("web", "web:1")})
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
	f := start(t, rig.Files{"a/objects.yaml": configMap("a", "one") + deployment("web", "web:1")})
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
	f := start(t, rig.Files{"a/a.yaml": configMap("a", "one")})
	a := f.app("a")
	f.awaitApplied(a)

	contested := f.configMap("a")
	for round := range 6 {
		f.Edit(contested, func() { contested.Data["value"] = strconv.Itoa(round) })
		f.awaitValue("a", "one")
	}
	f.awaitEvent(a, "DriftFight", "field manager "+rig.FieldManager)

	f.Edit(contested, func() { contested.Data["value"] = "again" })
	f.push(rig.Files{"a/a.yaml": configMap("a", "two")})
	f.awaitValue("a", "two")
}

func TestTwoAppsWithOneObjectDoNotSpin(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": configMap("both", "a"), "b/b.yaml": configMap("both", "b")})
	a := f.app("a")
	f.awaitApplied(a)
	f.awaitApplied(f.app("b"))
	f.awaitEvent(a, "DriftFight", "Kustomization "+f.Namespace+"/b")
}
