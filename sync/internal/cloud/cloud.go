// Package cloud gets credentials from AWS, Azure and GCP, and decrypts what SOPS has encrypted.
//
// Both link the SDK of every cloud. So only the wiring imports this package, and the others know
// it as an [identity.Cloud].
package cloud

import (
	"sync"

	"github.com/fluxcd/pkg/auth"
	tokencache "github.com/fluxcd/pkg/cache"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
)

const (
	maxTokens   = 1000
	maxDataKeys = 10_000
)

// Options configure a Cloud.
type Options struct {
	identity.Rules

	// Client has no cache, which would watch every service account and Secret.
	Client client.Client
	// AgeSecret, if set, names a Secret in the own namespace. It has the age keys for
	// Kustomizations that name no Secret.
	AgeSecret string
	// VaultConfigMap, if set, names a ConfigMap there that lists the Vaults to log in to.
	VaultConfigMap string
}

// Cloud is the [identity.Cloud] of one manager.
type Cloud struct {
	opts   Options
	tokens *tokencache.TokenCache
	// dataKeys are those that a key service has given.
	dataKeys *cache.LRUExpireCache
}

var _ identity.Cloud = &Cloud{}

// Flux has a feature gate for serviceAccountName, and its library keeps that in a global.
var allowServiceAccounts = sync.OnceFunc(auth.EnableObjectLevelWorkloadIdentity)

// New opens no connection.
func New(opts Options) (*Cloud, error) {
	allowServiceAccounts()
	tokens, err := tokencache.NewTokenCache(maxTokens)
	return &Cloud{opts, tokens, cache.NewLRUExpireCache(maxDataKeys)}, err
}

// as returns the options that make Flux's library act as a subject. Its own default accounts
// are globals that know one use only, so they stay unset.
func (c *Cloud) as(subject identity.Subject, more ...auth.Option) []auth.Option {
	return append([]auth.Option{
		auth.WithClient(c.opts.Client), auth.WithCache(*c.tokens, tokencache.InvolvedObject{}),
		auth.WithServiceAccountNamespace(subject.Namespace), auth.WithServiceAccountName(subject.ServiceAccount),
	}, more...)
}
