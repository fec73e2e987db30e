// Package identity is the certificate that a cluster's members and Lockstep show
// each other, and whom they trust.
package identity

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/util/cert"
)

// Identity is a key with its certificate, and whom to trust.
type Identity struct {
	key []byte // PKCS #8.
	// chain has the key's own certificate first.
	chain []*x509.Certificate
	// peers may act as a member, and clients as a client.
	peers, clients trust
}

// trust has certificates that are accepted, with all that they have signed.
type trust []*x509.Certificate

// FromSecret reads the keys of a TLS Secret. ca.crt vouches for clients only: an
// issuer is often shared, and signs for them too. All members show one certificate,
// so they trust that alone, and those of other clusters that wan.crt has.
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
	authorities, authoritiesErr := parseTrust(data, "ca.crt")
	others, othersErr := parseTrust(data, "wan.crt")
	if err := cmp.Or(authoritiesErr, othersErr); err != nil {
		return nil, err
	}
	own := trust(id.chain[:1])
	if id.peers, id.clients = own.with(others), authorities; len(authorities) == 0 {
		id.clients = own
	}
	if err := id.clients.verify(id.chain); err != nil {
		return nil, fmt.Errorf("tls.crt would not be accepted: %w", err)
	}
	return id, nil
}

func parseTrust(data map[string][]byte, key string) (trust, error) {
	if len(bytes.TrimSpace(data[key])) == 0 {
		return nil, nil
	}
	certificates, err := cert.ParseCertsPEM(data[key])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return certificates, nil
}

func (t trust) with(more trust) trust {
	both := slices.Clone(t)
	for _, c := range more {
		if !slices.ContainsFunc(both, c.Equal) {
			both = append(both, c)
		}
	}
	return both
}

// verify checks the issuer and the dates. It checks no name, since members are
// reached by pod address; nor do they among themselves.
func (t trust) verify(chain []*x509.Certificate) error {
	options := x509.VerifyOptions{Roots: poolOf(t), Intermediates: poolOf(chain[1:]), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
	_, err := chain[0].Verify(options)
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return errors.New("the certificate has expired or is not yet valid") // Without the time of day.
	}
	return err
}

// accepts reports whether other will do for a member, and for Lockstep as its client.
func (id *Identity) accepts(other *Identity) bool {
	return id.peers.verify(other.chain) == nil && id.clients.verify(other.chain) == nil
}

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
		VerifyConnection:     func(state tls.ConnectionState) error { return id.peers.verify(state.PeerCertificates) },
	}
}

// Toward returns the next identity on the way to wanted, such that members with
// either can work together during the roll. A new certificate takes three rolls:
// trust the new, show the new, and drop the old.
func (id *Identity) Toward(wanted *Identity) *Identity {
	peers, clients := id.peers.with(wanted.peers), id.clients.with(wanted.clients)
	switch {
	case id.peers.verify(id.chain) != nil:
		return wanted // It has expired, and no newcomer can join whatever it has.
	case !id.accepts(wanted):
		return &Identity{id.key, id.chain, peers, clients}
	case !wanted.accepts(id):
		return &Identity{wanted.key, wanted.chain, peers, clients}
	default:
		return wanted
	}
}
