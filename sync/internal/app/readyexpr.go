package app

import (
	"context"
	"fmt"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/runtime/cel"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const exprTimeout = time.Second

func parseReadyExpr(text string) (*cel.Expression, error) {
	return cel.NewExpression(text, cel.WithCompile(), cel.WithStructVariables("self", "dep"))
}

// CheckReadyExprs returns what is wrong with an app's readyExprs, or nil.
func CheckReadyExprs(ks *kustomizev1.Kustomization) error {
	for i, dependency := range ks.Spec.DependsOn {
		if dependency.ReadyExpr == "" {
			continue
		}
		if _, err := parseReadyExpr(dependency.ReadyExpr); err != nil {
			return fmt.Errorf("spec.dependsOn[%d].readyExpr: %w", i, err)
		}
	}
	return nil
}

// MeetsReadyExpr evaluates the expression that takes the place of [IsReadyFor].
func (t Tenancy) MeetsReadyExpr(ctx context.Context, text string, self, dependency *kustomizev1.Kustomization) (bool, error) {
	if dependency.Namespace != self.Namespace && t.Account(self.Spec.ServiceAccountName) != "" {
		dependency = outline(dependency)
	}
	expression, err := parseReadyExpr(text)
	if err != nil {
		return false, err
	}
	selfFields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(self)
	if err != nil {
		return false, err
	}
	dependencyFields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(dependency)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, exprTimeout)
	defer cancel()
	return expression.EvaluateBoolean(ctx, map[string]any{"self": selfFields, "dep": dependencyFields})
}

// outline is what a tenant may learn of another namespace's app: its labels, and how far it is.
func outline(ks *kustomizev1.Kustomization) *kustomizev1.Kustomization {
	shown := &kustomizev1.Kustomization{
		TypeMeta:   ks.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{Namespace: ks.Namespace, Name: ks.Name, Generation: ks.Generation, Labels: ks.Labels},
		Status: kustomizev1.KustomizationStatus{
			ObservedGeneration: ks.Status.ObservedGeneration, LastAttemptedRevision: ks.Status.LastAttemptedRevision,
			LastAppliedRevision: ks.Status.LastAppliedRevision, LastAppliedOriginRevision: ks.Status.LastAppliedOriginRevision,
		},
	}
	for _, condition := range ks.Status.Conditions {
		condition.Message = ""
		shown.Status.Conditions = append(shown.Status.Conditions, condition)
	}
	return shown
}
