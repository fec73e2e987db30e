package kustomization_test

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestRestartChangesNoVerdict(t *testing.T) {
	once := strings.Replace(sample.Deployment("b", pods.NeverReady), "metadata:\n", "metadata:\n  annotations: {"+markPrefix+"ssa: IfNotPresent}\n", 1)
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("goes", "x") + sample.ConfigMap("stays", "x"), "b/b.yaml": once})
	a, b := f.app("a"), f.app("b", waiting)
	f.awaitApplied(a, b)
	f.push(rig.Files{"a/a.yaml": "{"})
	f.awaitFailure(a, meta.BuildFailedReason)
	f.Delete(f.configMap("goes"))
	f.AwaitCondition(a, meta.HealthyCondition, metav1.ConditionUnknown, "")

	forge := f.Repo().Proxy()
	forge.Break()
	source := &sourcev1.GitRepository{ObjectMeta: f.Meta(sourceName)}
	f.Edit(source, func() { source.Spec.URL = forge.URL })
	f.AwaitNotReady(source, "")
	f.lockstep.Restart()
	f.Reconcile(a)
	f.Reconcile(b)

	assert.Equal(t, metav1.ConditionUnknown, condition(a, meta.HealthyCondition).Status)
	assert.Equal(t, metav1.ConditionTrue, condition(b, meta.ReadyCondition).Status)
	assert.NotContains(t, f.lockstep.Logs(), meta.ArtifactFailedReason)
}

func TestSecretStaysHiddenWithoutASource(t *testing.T) {
	const password = "Hunter2xyz"
	f := prepare(t)
	group := f.Namespace + ".example.com"
	f.Apply(sample.WidgetCRD(group, "Namespaced", "v1") + sample.Secret("vars", password))
	f.Await("the kind to be served", func() error {
		_, err := f.TryApply(sample.Widget(group+"/v1") + "status:\n  conditions: [{type: Ready, status: 'False', reason: LoginFailed, message: refused " + password + "}]\n")
		return err
	})
	f.begin(rig.Files{"a/w.yaml": sample.Widget(group+"/v1") + "  dsn: ${value}\n"})
	a := f.app("a", substituteVars("Secret"))
	f.awaitApplied(a)

	f.Kubectl("delete", "gitrepository", sourceName)
	f.AwaitNotReady(a, meta.ArtifactFailedReason)
	assert.Contains(t, condition(a, meta.HealthyCondition).Message, "/w: LoginFailed (more is withheld")

	f.lockstep.Stop()
	f.Kubectl("delete", "secret", "vars")
	f.lockstep.Restart()
	f.Reconcile(a)
	assert.Contains(t, condition(a, meta.HealthyCondition).Message, "/w: LoginFailed (more is withheld")
}
