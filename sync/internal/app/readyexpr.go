package app

import (
	"cmp"
	"context"
	"time"

	"github.com/fluxcd/pkg/runtime/cel"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const exprTimeout = time.Second

func parseReadyExpr(text string) (*cel.Expression, error) {
	return cel.NewExpression(text, cel.WithCompile(), cel.WithStructVariables("self", "dep"))
}

// evaluateReadyExpr shows the expression only the outline of a foreign dependency.
func evaluateReadyExpr(ctx context.Context, text string, self, dependency client.Object, isForeign bool) (bool, error) {
	expression, parseErr := parseReadyExpr(text)
	selfFields, selfErr := runtime.DefaultUnstructuredConverter.ToUnstructured(self)
	dependencyFields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(dependency)
	if err == nil && isForeign {
		var shown outline
		if err = runtime.DefaultUnstructuredConverter.FromUnstructured(dependencyFields, &shown); err == nil {
			dependencyFields, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&shown)
		}
	}
	if err := cmp.Or(parseErr, selfErr, err); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, exprTimeout)
	defer cancel()
	return expression.EvaluateBoolean(ctx, map[string]any{"self": selfFields, "dep": dependencyFields})
}

// outline is what a tenant may learn of another namespace's app: its labels, and how far it is.
type outline struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Namespace  string            `json:"namespace"`
		Name       string            `json:"name"`
		Generation int64             `json:"generation"`
		Labels     map[string]string `json:"labels,omitempty"`
	} `json:"metadata"`
	Spec   struct{} `json:"spec"`
	Status struct {
		ObservedGeneration        int64  `json:"observedGeneration,omitempty"`
		LastAttemptedRevision     string `json:"lastAttemptedRevision,omitempty"`
		LastAppliedRevision       string `json:"lastAppliedRevision,omitempty"`
		LastAppliedOriginRevision string `json:"lastAppliedOriginRevision,omitempty"`
		Conditions                []struct {
			Type               string `json:"type"`
			Status             string `json:"status"`
			Reason             string `json:"reason"`
			ObservedGeneration int64  `json:"observedGeneration,omitempty"`
			LastTransitionTime string `json:"lastTransitionTime"`
		} `json:"conditions,omitempty"`
	} `json:"status"`
}
