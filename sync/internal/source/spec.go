package source

import (
	"errors"
	"fmt"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
)

var errUnsupported = errors.New("not supported")

// checkSupported refuses fields that we would otherwise pass over. Most of them
// change which files a source has, so to ignore one could prune objects.
func checkSupported(spec sourcev1.GitRepositorySpec) error {
	var names []string
	for _, field := range []struct {
		name string
		set  bool
	}{
		{"include", len(spec.Include) > 0},
		{"provider", spec.Provider != "" && spec.Provider != sourcev1.GitProviderGeneric},
		{"proxySecretRef", spec.ProxySecretRef != nil},
		{"recurseSubmodules", spec.RecurseSubmodules},
		{"serviceAccountName", spec.ServiceAccountName != ""},
		{"sparseCheckout", len(spec.SparseCheckout) > 0},
		{"verify", spec.Verification != nil},
	} {
		if field.set {
			names = append(names, "spec."+field.name)
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("%w: %s", errUnsupported, strings.Join(names, ", "))
	}
	return nil
}
