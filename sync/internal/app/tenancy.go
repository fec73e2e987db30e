package app

import (
	"cmp"
	"fmt"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Tenancy is what an operator has decided of tenants' rights.
type Tenancy struct {
	DefaultServiceAccount string
	NoCrossNamespaceRefs  bool
}

// Account returns the service account to impersonate for a spec that names one
// or none. It is empty for Lockstep's own identity.
func (t Tenancy) Account(named string) string { return cmp.Or(named, t.DefaultServiceAccount) }

// User is Account as a user's name.
func (t Tenancy) User(namespace, named string) string {
	if account := t.Account(named); account != "" {
		return fmt.Sprintf("system:serviceaccount:%s:%s", namespace, account)
	}
	return ""
}

// CheckSource returns why an app may not use its source, or nil.
func (t Tenancy) CheckSource(a *App) error {
	if a.Policy.Unguarded && !a.HasChartRef && a.ChartRepository.IsGit() && a.ChartRepository.Namespace == a.Parent.Namespace {
		return nil // An environment's commit is kept beside its Kustomization, out of the pull request's reach.
	}
	// A release names only its chart, and reads nothing of the source that declares it.
	if named := a.Named(); t.NoCrossNamespaceRefs && named.Namespace != a.Namespace {
		return fmt.Errorf("cannot use %s: cross-namespace references are turned off", named)
	}
	return nil
}

// Uses reports whether an app follows a source, and may do so.
func (t Tenancy) Uses(a *App, source snapshot.Source) bool {
	return a.Source == source && t.CheckSource(a) == nil
}
