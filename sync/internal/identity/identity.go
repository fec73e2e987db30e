// Package identity says as whom Lockstep speaks to a cloud, and what it can ask for there.
// It links no cloud's SDK: package cloud does that, and only the wiring imports it.
package identity

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// ErrNoCloud is for a caller that has no [Cloud], as a plan never has.
var ErrNoCloud = errors.New("plans and commands get no cloud identity")

// A Cloud exchanges the identity of a service account, or Lockstep's own, for credentials.
// It chooses between them by its [Rules].
type Cloud interface {
	// Git returns a login for the repository at a URL.
	Git(ctx context.Context, source Source, url string) (Login, error)
	// Registry returns a login for the registry at a host.
	Registry(ctx context.Context, source Source, host string) (Login, error)
	// Cluster reaches the cluster that the entries of a kubeConfig.configMapRef describe.
	// The configuration renews its own token.
	Cluster(ctx context.Context, namespace string, entries map[string]string) (*rest.Config, error)
	// Keys returns all that a Kustomization may decrypt with. The entries are those of its
	// decryption.secretRef, and nil if it has none.
	Keys(ctx context.Context, r Request, entries map[string]string) (kustomize.Keys, error)
}

// A Request comes from an object in a namespace.
type Request struct {
	Namespace string
	// ServiceAccount is empty if the object names none.
	ServiceAccount string
}

// A Source is the Request of a GitRepository, an OCIRepository or a HelmRepository.
type Source struct {
	Request

	// Provider is "aws", "azure" or "gcp".
	Provider string
	// CannotNameAccount is set for a HelmRepository, which has no field for one.
	CannotNameAccount bool
	// Proxy is also the way to the cloud's token service.
	Proxy web.Proxy
}

// IsCloud reports whether a source's spec.provider names a cloud.
func IsCloud(provider string) bool {
	return provider == "aws" || provider == "azure" || provider == "gcp"
}

// A Login is short-lived. It has a username and a password, or else a bearer token.
type Login struct {
	Username, Password, BearerToken string
	// Subject stays the same when the login is renewed.
	Subject Subject
}
