package identity

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
)

// newSecret holds a certificate and its issuer in tls.crt, and no ca.crt.
func newSecret(t *testing.T) map[string][]byte {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey("hz", nil, nil)
	require.NoError(t, err)
	return map[string][]byte{"tls.crt": chain, "tls.key": key}
}

func newIdentity(t *testing.T) *Identity {
	t.Helper()
	id, err := FromSecret(newSecret(t))
	require.NoError(t, err)
	return id
}

// issuedBy returns an identity whose ca.crt is the authority's, which also signs others.
func issuedBy(t *testing.T, authority *Identity, more map[string][]byte) *Identity {
	t.Helper()
	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := x509.ParsePKCS8PrivateKey(authority.key)
	require.NoError(t, err)
	root := authority.chain[0]
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{DNSNames: []string{"hz"}, NotBefore: root.NotBefore, NotAfter: root.NotAfter}, root, public, signer)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	data := map[string][]byte{"tls.crt": encode(signed), "ca.crt": encode(root.Raw), "tls.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})}
	maps.Copy(data, more)
	id, err := FromSecret(data)
	require.NoError(t, err)
	return id
}

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func newAuthority(t *testing.T) *Identity {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	root, err := cert.NewSelfSignedCACert(cert.Config{CommonName: rand.Text()}, key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return &Identity{key: keyDER, chain: []*x509.Certificate{root}}
}

func storesOf(t *testing.T, id *Identity) Stores {
	t.Helper()
	stores, err := id.Stores()
	require.NoError(t, err)
	return stores
}

func TestEachStepToANewCertificateWorksWithTheOneBefore(t *testing.T) {
	authority := newAuthority(t)
	for name, pair := range map[string][2]*Identity{
		"no authority":      {newIdentity(t), newIdentity(t)},
		"the same":          {issuedBy(t, authority, nil), issuedBy(t, authority, nil)},
		"another authority": {issuedBy(t, authority, nil), issuedBy(t, newAuthority(t), nil)},
	} {
		current, wanted := pair[0], pair[1]
		for range 3 {
			next := storesOf(t, current.Toward(wanted)).Identity()
			assert.True(t, current.accepts(next) && next.accepts(current), name)
			assert.NotEqual(t, storesOf(t, current), storesOf(t, next), name)
			current = next
		}
		assert.Equal(t, storesOf(t, wanted), storesOf(t, current), name)
		assert.Equal(t, storesOf(t, wanted), storesOf(t, current.Toward(wanted)), "%s: and there it rests", name)
	}
}

func TestAnotherCertificateOfTheAuthorityIsOnlyAClient(t *testing.T) {
	authority := newAuthority(t)
	other, target := issuedBy(t, authority, nil), issuedBy(t, authority, nil)
	own := storesOf(t, issuedBy(t, authority, map[string][]byte{"wan.crt": encode(target.chain[0].Raw)})).Identity()
	assert.NoError(t, own.clients.verify(other.chain))
	assert.Error(t, own.peers.verify(other.chain))
	assert.Error(t, own.ClientConfig().VerifyConnection(tls.ConnectionState{PeerCertificates: other.chain}))
	assert.NoError(t, own.peers.verify(target.chain))
}

func TestMembersWithOneStoreComeToTwoInOneRoll(t *testing.T) {
	authority := newAuthority(t)
	wanted := issuedBy(t, authority, nil)
	stores := storesOf(t, wanted)
	delete(stores, config.PeerStoreName)
	current := stores.Identity()
	assert.True(t, current.accepts(issuedBy(t, authority, nil)), "one may still show the certificate before")
	assert.Equal(t, storesOf(t, wanted), storesOf(t, current.Toward(wanted)))
}

func TestAStrangerIsRefused(t *testing.T) {
	own := newIdentity(t)
	verify := func(chain []*x509.Certificate) error {
		return own.ClientConfig().VerifyConnection(tls.ConnectionState{PeerCertificates: chain})
	}
	assert.NoError(t, verify(own.chain))
	assert.Error(t, verify(newIdentity(t).chain))
	assert.Error(t, verify(own.chain[1:]), "without ca.crt the issuer is not trusted")
}

func TestBadSecretIsExplainedAndNotQuoted(t *testing.T) {
	other := newSecret(t)
	for key, want := range map[string]string{"tls.key": "must hold a certificate and its key", "ca.crt": "would not be accepted"} {
		data := newSecret(t)
		data[key] = other[strings.Replace(key, "ca", "tls", 1)]
		_, err := FromSecret(data)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "BEGIN")
	}
	assert.Nil(t, Stores{config.KeystoreName: []byte("damaged")}.Identity())
}
