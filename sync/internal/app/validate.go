package app

import (
	"cmp"
	"fmt"

	"github.com/fluxcd/pkg/apis/acl"
	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// A SpecError is a fault that only another spec can mend.
type SpecError struct {
	// Reason is that of the Stalled condition.
	Reason string
	Err    error
}

func (e *SpecError) Error() string { return e.Err.Error() }

func (e *SpecError) Unwrap() error { return e.Err }

// Validate checks a spec for the controller, for plans and for --observe alike. It returns
// the spec's health rules, compiled.
func (t Tenancy) Validate(a *App) (health.Rules, *SpecError) {
	rules, err := health.ParseRules(a.Policy.HealthRules)
	if err := cmp.Or(err, checkReadyExprs(a)); err != nil {
		return nil, &SpecError{meta.InvalidCELExpressionReason, err}
	}
	if err := t.CheckSource(a); err != nil {
		return rules, &SpecError{acl.AccessDeniedReason, err}
	}
	return rules, nil
}

func checkReadyExprs(a *App) error {
	for i, dependency := range a.DependsOn {
		if dependency.ReadyExpr == "" {
			continue
		}
		if _, err := parseReadyExpr(dependency.ReadyExpr); err != nil {
			return fmt.Errorf("spec.dependsOn[%d].readyExpr: %w", i, err)
		}
	}
	return nil
}
