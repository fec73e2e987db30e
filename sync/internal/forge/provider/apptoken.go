package provider

import (
	"cmp"
	"context"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

// AppToken returns a token with which a GitHub App may fetch a repository. The maps
// are the Secrets of a GitRepository and of its proxy.
func (p *Pool) AppToken(ctx context.Context, address string, secret, proxy map[string][]byte) (string, error) {
	keys, way := trimmed(secret), trimmed(proxy)
	s := settings{
		address:    address,
		credential: forge.Credential{App: appIn(keys)},
		route:      route{ca: cmp.Or(keys["ca.crt"], keys["caFile"]), proxy: way["address"], proxyUser: way["username"], proxyPassword: way["password"]},
	}
	transport, account, err := p.share(notificationv1.GitHubProvider, s)
	if err != nil {
		return "", err
	}
	return forge.GitHubAppToken(ctx, forge.Config{
		Address: address, Credential: s.credential, Transport: transport, Timeout: time.Minute,
		// Signing in does not count against the installation's allowance.
		Gate: gate{allowance: &allowance{}, priority: Verdict, now: p.now}, Memory: &account.memory,
	})
}
