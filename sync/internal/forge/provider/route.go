package provider

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// route is the way to a forge. Providers with the same one share connections.
type route struct {
	ca, certificate, key            string
	proxy, proxyUser, proxyPassword string
}

func (r route) newTransport() (*http.Transport, error) {
	tlsConfig, err := r.newTLSConfig()
	if err != nil {
		return nil, fmt.Errorf("spec.certSecretRef: %w", err)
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
	if r.proxy != "" {
		proxyURL, err := url.Parse(r.proxy)
		if err != nil || proxyURL.Host == "" {
			return nil, errors.New("the proxy's address is no URL")
		}
		if r.proxyUser != "" {
			proxyURL.User = url.UserPassword(r.proxyUser, r.proxyPassword)
		}
		transport.Proxy = http.ProxyURL(proxyURL)
	}
	return transport, nil
}

func (r route) newTLSConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if r.ca != "" {
		var err error
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM([]byte(r.ca)) {
			return nil, errors.New("ca.crt holds no PEM certificate")
		}
	}
	if r.certificate != "" || r.key != "" {
		pair, err := tls.X509KeyPair([]byte(r.certificate), []byte(r.key))
		if err != nil {
			return nil, fmt.Errorf("tls.crt and tls.key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
