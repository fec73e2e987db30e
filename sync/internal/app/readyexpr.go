package app

import (
	"context"
	"fmt"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/runtime/cel"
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
func MeetsReadyExpr(ctx context.Context, text string, self, dependency *kustomizev1.Kustomization) (bool, error) {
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
