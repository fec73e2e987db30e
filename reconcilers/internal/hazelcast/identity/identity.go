// Package identity is the certificate that a cluster's members and Lockstep show
// each other, and whom they trust.
package identity

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/util/cert"
)

// Identity is a key with its certificate, and the authorities to trust.
type Identity struct {
	key []byte // PKCS #8.
	// chain has the key's own certificate first.
	chain   []*x509.Certificate
	trusted []*x509.Certificate
}

// FromSecret reads the keys of a TLS Secret. Without ca.crt only the certificate
// itself is trusted: its issuer may be a public one, who vouches for anybody.
func FromSecret(data map[string][]byte) (*Identity, error) {
	pair, err := tls.X509KeyPair(data["tls.crt"], data["tls.key"])
	if err != nil {
		return nil, errors.New("tls.crt and tls.key must hold a certificate and its key, in PEM")
	}
	id := &Identity{}
	if id.key, err = x509.MarshalPKCS8PrivateKey(pair.PrivateKey); err != nil {
		return nil, fmt.Errorf("tls.key: %w", err)
	}
	if id.chain, err = x509.ParseCertificates(bytes.Join(pair.Certificate, nil)); err != nil {
		return nil, fmt.Errorf("tls.crt: %w", err)
	}
	id.trusted = id.chain[:1]
	if authorities := data["ca.crt"]; len(bytes.TrimSpace(authorities)) > 0 {
		if id.trusted, err = cert.ParseCertsPEM(authorities); err != nil {
			return nil, fmt.Errorf("ca.crt: %w", err)
		}
	}
	if err := id.verify(id.chain); err != nil {
		return nil, fmt.Errorf("tls.crt would not be accepted: %w", err)
	}
	return id, nil
}

// verify checks the issuer and the dates. It checks no name, since members are
// reached by pod address; nor do they among themselves.
func (id *Identity) verify(chain []*x509.Certificate) error {
	options := x509.VerifyOptions{Roots: poolOf(id.trusted), Intermediates: poolOf(chain[1:]), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
	_, err := chain[0].Verify(options)
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return errors.New("the certificate has expired or is not yet valid") // Without the time of day.
	}
	return err
}

func (id *Identity) accepts(other *Identity) bool { return id.verify(other.chain) == nil }

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, c := range certificates {
		pool.AddCert(c)
	}
	return pool
}

// ClientConfig verifies a member, and shows it the same certificate.
func (id *Identity) ClientConfig() *tls.Config {
	own := &tls.Certificate{}
	own.PrivateKey, _ = x509.ParsePKCS8PrivateKey(id.key) // A bad key fails the handshake.
	for _, c := range id.chain {
		own.Certificate = append(own.Certificate, c.Raw)
	}
	return &tls.Config{
		MinVersion:           tls.VersionTLS12,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own, nil },
		InsecureSkipVerify:   true, // It would insist on a name; VerifyConnection takes its place.
		VerifyConnection:     func(state tls.ConnectionState) error { return id.verify(state.PeerCertificates) },
	}
}

// Toward returns the next identity on the way to wanted, such that members with
// either can work together during the roll. Under the same authority that is
// wanted itself. Otherwise it takes three rolls: trust the new, show the new,
// and drop the old.
func (id *Identity) Toward(wanted *Identity) *Identity {
	bothTrusted := slices.Clone(id.trusted)
	for _, authority := range wanted.trusted {
		if !slices.ContainsFunc(bothTrusted, authority.Equal) {
			bothTrusted = append(bothTrusted, authority)
		}
	}
	switch {
	case !id.accepts(id):
		return wanted // It has expired, and no newcomer can join whatever it has.
	case !id.accepts(wanted):
		return &Identity{id.key, id.chain, bothTrusted}
	case !wanted.accepts(id):
		return &Identity{wanted.key, wanted.chain, bothTrusted}
	default:
		return wanted
	}
}
