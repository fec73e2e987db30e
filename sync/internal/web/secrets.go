package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/fluxcd/pkg/runtime/secrets"
	corev1 "k8s.io/api/core/v1"
)

// TLS is what a Secret says of TLS, in PEM. It is comparable, so it can tell which
// clients may share connections. The zero value trusts the system's authorities.
type TLS struct{ CA, Certificate, Key string }

// TLSFromSecret reads a Secret's entries under Flux's keys, old and new.
func TLSFromSecret(data map[string][]byte) TLS {
	either := func(key, legacyKey string) string { return cmp.Or(string(data[key]), string(data[legacyKey])) }
	return TLS{
		CA:          either(secrets.KeyCACert, secrets.LegacyKeyCACert),
		Certificate: either(secrets.KeyTLSCert, secrets.LegacyKeyTLSCert),
		Key:         either(secrets.KeyTLSPrivateKey, secrets.LegacyKeyTLSPrivateKey),
	}
}

// Config returns a client's configuration, which trusts the CA besides the system's.
func (t TLS) Config() (*tls.Config, error) {
	if t == (TLS{}) {
		return &tls.Config{MinVersion: tls.VersionTLS12}, nil
	}
	// The context is only for logging legacy keys, and this Secret has none.
	config, err := secrets.TLSConfigFromSecret(context.Background(), &corev1.Secret{Data: map[string][]byte{
		secrets.KeyCACert: []byte(t.CA), secrets.KeyTLSCert: []byte(t.Certificate), secrets.KeyTLSPrivateKey: []byte(t.Key),
	}}, secrets.WithSystemCertPool())
	if incomplete, ok := errors.AsType[*secrets.TLSValidationError](err); ok {
		err = incomplete // Its wrapper would name a Secret that has no name.
	}
	if err != nil {
		return nil, fmt.Errorf("'ca.crt', 'tls.crt' or 'tls.key': %w", err)
	}
	config.MinVersion = tls.VersionTLS12
	return config, nil
}

// Proxy is a server that all connections go through. The zero value is none.
type Proxy struct{ Address, Username, Password string }

// ProxyFromSecret reads the entries of the Secret that a proxySecretRef names.
func ProxyFromSecret(data map[string][]byte) Proxy {
	return Proxy{strings.TrimSpace(string(data[secrets.KeyAddress])), string(data[secrets.KeyUsername]), string(data[secrets.KeyPassword])}
}

// URL is nil for no proxy.
func (p Proxy) URL() (*url.URL, error) {
	if p.Address == "" {
		return nil, nil
	}
	// Flux does not know socks5h, which to Go is the same as socks5.
	if rest, ok := strings.CutPrefix(p.Address, "socks5h:"); ok {
		p.Address = "socks5:" + rest
	}
	data := map[string][]byte{secrets.KeyAddress: []byte(p.Address)}
	if p.Username != "" {
		data[secrets.KeyUsername], data[secrets.KeyPassword] = []byte(p.Username), []byte(p.Password)
	}
	address, err := secrets.ProxyURLFromSecret(context.Background(), &corev1.Secret{Data: data})
	if err != nil || address.Host == "" {
		// Flux's error quotes the address, which may hold a password.
		return nil, errors.New("the proxy's address is no URL that starts with http://, https:// or socks5://")
	}
	return address, nil
}
