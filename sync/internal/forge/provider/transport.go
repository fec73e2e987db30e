package provider

import (
	"fmt"
	"net/http"
	"time"

	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// transportConfig is how to connect to a forge. Providers with the same one share connections.
type transportConfig struct {
	tls   web.TLS
	proxy web.Proxy
}

func (c transportConfig) newTransport() (*http.Transport, error) {
	tlsConfig, err := c.tls.Config()
	if err != nil {
		return nil, fmt.Errorf("spec.certSecretRef: %w", err)
	}
	proxy, err := c.proxy.URL()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		TLSClientConfig:     tlsConfig,
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: time.Minute,
		// This also closes the connections of a transport that the pool has dropped.
		IdleConnTimeout: 90 * time.Second,
		// Without pings, a dead connection would be used again after each timeout.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	if proxy != nil {
		transport.Proxy = http.ProxyURL(proxy)
	}
	return transport, nil
}
