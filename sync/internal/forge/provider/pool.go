// Package provider turns Flux's Provider into a repository on a forge, and keeps
// what all controllers share of a forge: connections, tokens and the rate limit.
package provider

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

// maxIdle is longer than any rate limit lasts, so none is forgotten while in force.
const maxIdle = 2 * time.Hour

var forges = map[string]func(forge.Config) (forge.Repository, error){
	notificationv1.GitHubProvider:          forge.NewGitHub,
	notificationv1.GitLabProvider:          forge.NewGitLab,
	notificationv1.GiteaProvider:           forge.NewGitea,
	notificationv1.BitbucketProvider:       forge.NewBitbucketCloud,
	notificationv1.BitbucketServerProvider: forge.NewBitbucketServer,
	notificationv1.AzureDevOpsProvider:     forge.NewAzureDevOps,
}

// IsForge reports whether a Provider takes commit statuses, and not messages.
func IsForge(provider *notificationv1.Provider) bool { return forges[provider.Spec.Type] != nil }

// Unsupported returns the field of a Provider that Lockstep does not implement, or "".
func Unsupported(provider *notificationv1.Provider) string {
	switch spec := provider.Spec; {
	case !IsForge(provider) && !chat.Supports(spec.Type):
		return "spec.type " + spec.Type
	case spec.ServiceAccountName != "":
		return "spec.serviceAccountName"
	default:
		return ""
	}
}

// Pool opens Providers. It is safe for concurrent use.
type Pool struct {
	secrets client.Reader
	now     func() time.Time

	mu         sync.Mutex
	transports idleCache[*http.Transport]
	accounts   idleCache[*account]
}

// account is one credential on one forge.
type account struct {
	cache forge.Cache
	quota quota
}

// NewPool returns a pool that reads Secrets through a reader, which needs no cache.
func NewPool(secrets client.Reader) *Pool {
	return &Pool{secrets: secrets, now: time.Now, transports: idleCache[*http.Transport]{}, accounts: idleCache[*account]{}}
}

// Open returns a Provider's repository, for one goroutine and one round of work. It
// reads the Secrets each time, so a rotated token works at once, and does not call
// the forge. The result needs no closing.
func (p *Pool) Open(ctx context.Context, provider *notificationv1.Provider, priority Priority) (forge.Repository, error) {
	if field := Unsupported(provider); field != "" {
		return nil, errors.New("the Provider's " + field + " is not supported")
	}
	if !IsForge(provider) {
		return nil, errors.New("a Provider of type " + provider.Spec.Type + " is no forge")
	}
	s, err := readSettings(ctx, p.secrets, provider)
	if err != nil {
		return nil, err
	}
	transport, account, err := p.share(provider.Spec.Type, s)
	if err != nil {
		return nil, err
	}
	paced := priority == Bulk && provider.Spec.Type == notificationv1.GitHubProvider
	return forges[provider.Spec.Type](forge.Config{
		Address:     s.address,
		Credential:  s.credential,
		Transport:   transport,
		Timeout:     provider.GetTimeout(),
		RateLimiter: rateLimiter{&account.quota, client.ObjectKeyFromObject(provider), priority, paced, p.now},
		Cache:       &account.cache,
	})
}

func (p *Pool) share(forgeType string, s settings) (*http.Transport, *account, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	transport, err := p.transports.get(fmt.Sprintf("%q", s.transport), now, s.transport.newTransport)
	if err != nil {
		return nil, nil, err
	}
	identity := fmt.Sprintf("%q %q %q", forgeType, forge.Host(s.address), s.credential)
	if app := s.credential.App; app.ID != "" && app.InstallationID == "" {
		// Each owner has an installation of its own, with its own token and quota.
		identity += strings.ToLower(forge.Owner(s.address))
	}
	shared, err := p.accounts.get(identity, now, func() (*account, error) { return &account{}, nil })
	return transport, shared, err
}

// idleCache keeps values that were used lately, under the hash of what they were made from.
type idleCache[T any] map[[sha256.Size]byte]idleEntry[T]

type idleEntry[T any] struct {
	value T
	used  time.Time
}

func (s idleCache[T]) get(identity string, now time.Time, create func() (T, error)) (T, error) {
	maps.DeleteFunc(s, func(_ [sha256.Size]byte, entry idleEntry[T]) bool { return now.Sub(entry.used) > maxIdle })
	key := sha256.Sum256([]byte(identity))
	entry, ok := s[key]
	if !ok {
		var err error
		if entry.value, err = create(); err != nil {
			return entry.value, err
		}
	}
	s[key] = idleEntry[T]{entry.value, now}
	return entry.value, nil
}
