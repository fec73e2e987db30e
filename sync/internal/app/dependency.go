package app

import (
	"context"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A Dependency is an app that must be ready before another is applied.
type Dependency struct {
	Key
	// ReadyExpr, if set, takes the place of [App.IsReadyFor].
	ReadyExpr string
}

// IsReady reports whether an app is Ready at its generation.
func (a *App) IsReady() bool {
	switch {
	case a.Status.ObservedGeneration != a.Generation():
		return false
	case a.Suspended:
		// Suspending makes a new generation and leaves the conditions as they were.
		return a.Has(meta.ReadyCondition)
	default:
		return a.Condition(meta.ReadyCondition).Status == metav1.ConditionTrue
	}
}

// IsReadyFor is Flux's rule for the dependency of an app that is going to a revision of a
// source: it must be Ready and, if it shares that source, be at that revision.
func (a *App) IsReadyFor(source snapshot.Source, revision string) bool {
	return a.IsReady() && (a.Source != source || a.IsRelease() || a.Status.LastAppliedRevision == revision)
}

// IsMet reports whether one of an app's dependencies, which is the app found, lets it go to
// a revision. Only a readyExpr gives an error.
func (t Tenancy) IsMet(ctx context.Context, a *App, revision string, d Dependency, found *App) (bool, error) {
	if d.ReadyExpr == "" {
		return found.IsReadyFor(a.Source, revision), nil
	}
	isForeign := found.Namespace != a.Namespace && t.Account(a.Policy.ServiceAccount) != ""
	return evaluateReadyExpr(ctx, d.ReadyExpr, a.Object, found.Object, isForeign)
}
