package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/auth"
	authutils "github.com/fluxcd/pkg/auth/utils"
	"k8s.io/client-go/rest"

	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
)

// tokenReuse is how long a cluster's token is sent without asking the cache of tokens, which reads
// the service account each time. A token from there has a fifth of its life left, which is more.
const tokenReuse = time.Minute

// Cluster implements identity.Cloud.
func (c *Cloud) Cluster(ctx context.Context, namespace string, entries map[string]string) (*rest.Config, error) {
	entry := func(key string) string { return strings.TrimSpace(entries[key]) }
	provider, err := authutils.ProviderByName[auth.RESTConfigProvider](entry(meta.KubeConfigKeyProvider))
	if err != nil {
		return nil, errors.New("the ConfigMap's provider must be aws, azure, gcp or generic")
	}
	address := entry(meta.KubeConfigKeyAddress)
	if _, err := auth.ParseClusterAddress(address); err != nil && address != "" {
		return nil, errors.New("the ConfigMap's address must be an https URL")
	}
	subject := c.opts.ForKubeconfig(identity.Request{Namespace: namespace, ServiceAccount: entry(meta.KubeConfigKeyServiceAccountName)})
	opts := c.as(subject,
		auth.WithClusterResource(entry(meta.KubeConfigKeyCluster)), auth.WithClusterAddress(address),
		auth.WithCAData(entries[meta.KubeConfigKeyCACert]), auth.WithAudiences(strings.Fields(entries[meta.KubeConfigKeyAudiences])...),
	)
	token := &clusterToken{fetch: func(ctx context.Context) (*auth.RESTConfig, error) {
		found, err := auth.GetRESTConfig(ctx, provider, opts...)
		return found, outline(err)
	}}
	found, err := token.renew(ctx)
	if err != nil {
		return nil, err
	}
	config := &rest.Config{Host: found.Host, TLSClientConfig: rest.TLSClientConfig{CAData: found.CAData}}
	if !strings.Contains(config.Host, "://") {
		config.Host = "https://" + config.Host
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return bearerTransport{token, next} })
	return config, nil
}

// A clusterToken is renewed as it is used.
type clusterToken struct {
	fetch func(context.Context) (*auth.RESTConfig, error)
	last  atomic.Pointer[fetchedToken]
}

type fetchedToken struct {
	value string
	at    time.Time
}

func (t *clusterToken) renew(ctx context.Context) (*auth.RESTConfig, error) {
	found, err := t.fetch(ctx)
	if err == nil {
		t.last.Store(&fetchedToken{found.BearerToken, time.Now()})
	}
	return found, err
}

type bearerTransport struct {
	token *clusterToken
	next  http.RoundTripper
}

func (t bearerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if time.Since(t.token.last.Load().at) > tokenReuse {
		if _, err := t.token.renew(request.Context()); err != nil {
			// A missing service account must not pass for a missing object of the other cluster.
			return nil, fmt.Errorf("renewing the cluster's token: %s", err.Error())
		}
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+t.token.last.Load().value)
	return t.next.RoundTrip(request)
}
