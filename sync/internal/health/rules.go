package health

import (
	"context"
	"fmt"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/runtime/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const ruleTimeout = time.Second

// Rules judge some kinds by a user's CEL expressions. A rule without a kind is for
// its whole group.
type Rules map[schema.GroupKind]*cel.StatusEvaluator

// ParseRules compiles a Kustomization's healthCheckExprs.
func ParseRules(checks []kustomize.CustomHealthCheck) (Rules, error) {
	rules := Rules{}
	for i, check := range checks {
		evaluator, err := cel.NewStatusEvaluator(&check.HealthCheckExpressions)
		if err != nil {
			return nil, fmt.Errorf("spec.healthCheckExprs[%d]: %w", i, err)
		}
		rules[schema.FromAPIVersionAndKind(check.APIVersion, check.Kind).GroupKind()] = evaluator
	}
	return rules, nil
}

func (r Rules) find(kind schema.GroupKind) *cel.StatusEvaluator {
	if rule := r[kind]; rule != nil {
		return rule
	}
	return r[schema.GroupKind{Group: kind.Group}]
}

// Cover reports whether a kind has a rule.
func (r Rules) Cover(kind schema.GroupKind) bool { return r.find(kind) != nil }

// Of judges an object of a kind that has a rule. While the status speaks of an earlier spec, the
// expressions are not shown it. So one that needs it waits, and one that does not, decides.
func (r Rules) Of(ctx context.Context, obj *unstructured.Unstructured) Verdict {
	if !statusLags(obj) {
		return r.evaluate(ctx, obj)
	}
	ctx, cancel := context.WithTimeout(ctx, ruleTimeout)
	defer cancel()
	blind := withStatus(obj, nil)
	if _, err := r.find(obj.GroupVersionKind().GroupKind()).Evaluate(ctx, blind); err == nil {
		return r.evaluate(ctx, blind)
	}
	observed, _ := observedGeneration(obj)
	verdict := waiting(fmt.Sprintf("healthCheckExprs needs the status of generation %d, and it is from generation %d", obj.GetGeneration(), observed))
	// Flux overlooks a generation that is written as a string.
	verdict.PassesInFlux = r.evaluate(ctx, obj).State == Healthy
	return verdict
}

func (r Rules) evaluate(ctx context.Context, obj *unstructured.Unstructured) Verdict {
	ctx, cancel := context.WithTimeout(ctx, ruleTimeout)
	defer cancel()
	switch result, err := r.find(obj.GroupVersionKind().GroupKind()).Evaluate(ctx, obj); {
	case err != nil:
		// Most likely the status has yet to appear.
		return Verdict{State: Progressing, Message: "healthCheckExprs: " + err.Error(), Outline: "healthCheckExprs cannot be evaluated"}
	case result.Status == status.CurrentStatus:
		return Verdict{State: Healthy}
	case result.Status == status.FailedStatus:
		return Verdict{State: Failed, Message: "healthCheckExprs says that it has failed"}
	default:
		return Verdict{State: Progressing, Message: "healthCheckExprs says that it is in progress"}
	}
}
