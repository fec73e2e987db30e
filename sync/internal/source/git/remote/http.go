package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

func init() {
	// go-git hides multi_ack and thin-pack from every advertisement, and this
	// variable is its only switch. Azure DevOps insists on the first, and small
	// shallow fetches need the second.
	transport.UnsupportedCapabilities = nil
}

func httpDialer(address url.URL, c Credentials) (dialer, error) {
	auth, err := httpAuth(c)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := web.TLS{CA: c.CA, Certificate: c.ClientCert, Key: c.ClientKey}.Config()
	if err != nil {
		return nil, err
	}
	proxy := http.ProxyFromEnvironment
	if address, err := c.Proxy.URL(); err != nil {
		return nil, err
	} else if address != nil {
		proxy = http.ProxyURL(address)
	}
	return func(ctx context.Context) (conversation, error) {
		// go-git rewrites the endpoint on a redirect, so each session has its own.
		endpoint, err := transport.NewEndpoint(strings.TrimSuffix(address.String(), "/"))
		if err != nil {
			return nil, err
		}
		client := githttp.NewClient(&http.Client{Transport: socketsUntil(ctx, tlsConfig, proxy)})
		return client.NewUploadPackSession(endpoint, auth)
	}, nil
}

// socketsUntil returns a transport whose sockets close when ctx ends, so that
// none outlives its session or serves other credentials.
func socketsUntil(ctx context.Context, config *tls.Config, proxy func(*http.Request) (*url.URL, error)) *http.Transport {
	return &http.Transport{
		Proxy:           proxy,
		TLSClientConfig: config,
		// net/http detaches the context that it passes here from the request's.
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			return dialUntil(ctx, address)
		},
	}
}

func httpAuth(c Credentials) (auth transport.AuthMethod, err error) {
	switch {
	case c.BearerToken != "":
		auth = &githttp.TokenAuth{Token: c.BearerToken}
	case c.Username != "":
		auth = &githttp.BasicAuth{Username: c.Username, Password: c.Password}
	case c.Password != "":
		err = errors.New("'password' requires 'username'")
	}
	return auth, err
}
