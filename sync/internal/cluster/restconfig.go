package cluster

import (
	"cmp"
	"context"
	"net/http"

	"k8s.io/client-go/rest"
)

// RESTConfig lends the client's connection and identity to a library that passes no context. All of
// its requests end with ctx. The server's warnings are dropped, since they may quote a secret value.
func (c *Client) RESTConfig(ctx context.Context) *rest.Config {
	host := c.config.Host
	if address, _, err := rest.DefaultServerUrlFor(c.config); err == nil {
		host = address.String()
	}
	return &rest.Config{
		Host: host, UserAgent: c.config.UserAgent, QPS: -1, WarningHandler: rest.NoWarnings{}, Timeout: requestTimeout,
		Transport: boundTransport{ctx, cmp.Or(c.transport, http.DefaultTransport)},
	}
}

type boundTransport struct {
	ctx  context.Context //nolint:containedctx // That is its purpose.
	next http.RoundTripper
}

func (t boundTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(request.Context())
	// The request's own context ends once its body is closed, as it has a timeout.
	stop := context.AfterFunc(t.ctx, cancel)
	context.AfterFunc(ctx, func() { stop() })
	return t.next.RoundTrip(request.WithContext(ctx))
}
