package hazelcast_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

type authority struct {
	root *x509.Certificate
	key  *ecdsa.PrivateKey
}

func newKey(t *testing.T) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func newAuthority(t *testing.T) *authority {
	t.Helper()
	key := newKey(t)
	root, err := cert.NewSelfSignedCACert(cert.Config{CommonName: rand.Text()}, key)
	require.NoError(t, err)
	return &authority{root, key}
}

// issue returns the data of a TLS Secret.
func (a *authority) issue(t *testing.T) map[string]string {
	t.Helper()
	key := newKey(t)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "hz"}, DNSNames: []string{"hz"}, NotBefore: a.root.NotBefore, NotAfter: a.root.NotAfter}
	signed, err := x509.CreateCertificate(rand.Reader, template, a.root, key.Public(), a.key)
	require.NoError(t, err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	require.NoError(t, err)
	encode := func(der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	return map[string]string{"tls.crt": encode(signed), "tls.key": string(keyPEM), "ca.crt": encode(a.root.Raw)}
}

// handshake trusts this authority alone, and shows the certificate in data, if any.
// In TLS 1.2 a refusal of the client is part of the handshake.
func (a *authority) handshake(t *testing.T, address string, data map[string]string) error {
	t.Helper()
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "hz", MaxVersion: tls.VersionTLS12}
	config.RootCAs.AddCert(a.root)
	if data != nil {
		pair, err := tls.X509KeyPair([]byte(data["tls.crt"]), []byte(data["tls.key"]))
		require.NoError(t, err)
		// Go would withhold it from a server that does not name its issuer.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}
