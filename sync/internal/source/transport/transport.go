// Package transport makes the HTTP clients that reach chart repositories and registries. They
// have no credentials of their own, and give none to another server.
package transport

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

const maxRedirects = 10

// Settings say how to connect. The zero value trusts the system's authorities, and obeys
// HTTPS_PROXY and its kin.
type Settings struct {
	TLS   web.TLS
	Proxy web.Proxy
	// SkipVerify accepts any server's certificate.
	SkipVerify bool
}

// Client returns a client with connections of its own. Call its CloseIdleConnections when done.
func (s Settings) Client() (*http.Client, error) {
	config, tlsErr := s.TLS.Config()
	proxy, proxyErr := s.Proxy.URL()
	if err := cmp.Or(tlsErr, proxyErr); err != nil {
		return nil, err
	}
	config.InsecureSkipVerify = s.SkipVerify
	connections := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true}
	if proxy != nil {
		connections.Proxy = http.ProxyURL(proxy)
	}
	return &http.Client{Transport: connections, CheckRedirect: checkRedirect}, nil
}

// checkRedirect is stricter than Go, which passes credentials on to subdomains and other ports.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	next.Header.Del("Referer") // Its query may hold a token.
	if !MayShareCredentials(via[0].URL, next.URL) {
		next.Header.Del("Authorization")
	}
	return nil
}

// MayShareCredentials reports whether what is meant for one URL may be sent to another: that is
// on the same server, and no less secure.
func MayShareCredentials(from, to *url.URL) bool {
	isUpgrade := from.Scheme == "http" && port(from) == "80" && to.Scheme == "https" && port(to) == "443"
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (isUpgrade || from.Scheme == to.Scheme && port(from) == port(to))
}

func port(address *url.URL) string {
	if address.Scheme == "https" {
		return cmp.Or(address.Port(), "443")
	}
	return cmp.Or(address.Port(), "80")
}
