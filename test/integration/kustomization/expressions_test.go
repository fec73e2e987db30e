package kustomization_test

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestExpressionsDecideHealthAndDependencies(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	f.begin(rig.Files{"a/a.yaml": sample.WidgetCRD(group, "Namespaced", "v1") + sample.Widget(group+"/v1"), "b/b.yaml": sample.ConfigMap("b", "1")})
	a := f.app("a", waiting, func(s *spec) {
		s.HealthCheckExprs = []kustomize.CustomHealthCheck{{APIVersion: group + "/v1", HealthCheckExpressions: kustomize.HealthCheckExpressions{
			Current: "status.phase == 'Up'", Failed: "status.phase ==",
		}}}
	})
	b := f.app("b", func(s *spec) {
		s.DependsOn = []meta.DependencyReference{{Name: "a", ReadyExpr: "dep.metadata.labels.release == self.metadata.name"}}
	})
	assert.Contains(t, f.AwaitCondition(a, meta.StalledCondition, metav1.ConditionTrue, "InvalidCELExpression").Message, "spec.healthCheckExprs[0]")
	f.Edit(a, func() { a.Spec.HealthCheckExprs[0].Failed = "status.phase == 'Down'" })
	f.AwaitObject(a, "to wait for the expression", func() bool { return strings.Contains(condition(a, meta.HealthyCondition).Message, "healthCheckExprs") })
	enter := func(phase string) {
		f.Kubectl("patch", "widgets."+group, "w", "--type=merge", "--field-manager=widget-controller", `--patch={"status":{"phase":"`+phase+`"}}`)
	}

	enter("Down")
	assert.Contains(t, f.awaitFailure(a, meta.HealthCheckFailedReason), "Widget/"+f.Namespace+"/w")
	assert.Contains(t, f.AwaitNotReady(b, meta.DependencyNotReadyReason).Message, "readyExpr")

	// The expression takes the place of Ready.
	f.Edit(a, func() { a.Labels = map[string]string{"release": "b"} })
	f.awaitApplied(b)

	enter("Up")
	f.awaitApplied(a)
}
