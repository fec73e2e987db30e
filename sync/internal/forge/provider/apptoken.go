package provider

import (
	"context"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// AppToken returns a token with which a GitHub App may fetch a repository. The maps
// are the Secrets of a GitRepository and of its proxy.
func (p *Pool) AppToken(ctx context.Context, address string, secret, proxy map[string][]byte) (string, error) {
	secret = trimmed(secret)
	s := settings{
		address:    address,
		credential: forge.Credential{App: appFromSecret(secret)},
		transport:  transportConfig{web.TLS{CA: web.TLSFromSecret(secret).CA}, web.ProxyFromSecret(trimmed(proxy))},
	}
	transport, account, err := p.share(notificationv1.GitHubProvider, s)
	if err != nil {
		return "", err
	}
	return forge.GitHubAppToken(ctx, forge.Config{
		Address: address, Credential: s.credential, Transport: transport, Timeout: time.Minute,
		// Signing in does not count against the installation's quota.
		RateLimiter: rateLimiter{quota: &quota{}, priority: Verdict, now: p.now}, Cache: &account.cache,
	})
}
