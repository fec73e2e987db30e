package source

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/git/remote"
)

const defaultTimeout = time.Minute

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

func refOf(spec sourcev1.GitRepositorySpec) remote.Ref {
	ref := spec.Reference
	if ref == nil {
		return remote.Ref{}
	}
	return remote.Ref{Commit: ref.Commit, Name: ref.Name, Tag: ref.Tag, SemVer: ref.SemVer, Branch: ref.Branch}
}

func timeoutOf(spec sourcev1.GitRepositorySpec) time.Duration {
	if spec.Timeout == nil {
		return defaultTimeout
	}
	return spec.Timeout.Duration
}

func credentialsIn(secret *corev1.Secret) remote.Credentials {
	value := func(key string) string { return string(secret.Data[key]) }
	return remote.Credentials{
		Username:    value("username"),
		Password:    value("password"),
		BearerToken: value("bearerToken"),
		CA:          cmp.Or(value("ca.crt"), value("caFile")),
		ClientCert:  value("tls.crt"),
		ClientKey:   value("tls.key"),
		Identity:    value("identity"),
		KnownHosts:  value("known_hosts"),
	}
}
