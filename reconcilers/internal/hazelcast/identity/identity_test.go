package identity

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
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

func keystoreOf(t *testing.T, id *Identity) []byte {
	t.Helper()
	content, err := id.Keystore()
	require.NoError(t, err)
	return content
}

func TestEachStepToANewAuthorityWorksWithTheOneBefore(t *testing.T) {
	current, wanted := newIdentity(t), newIdentity(t)
	for range 3 {
		next := FromKeystore(keystoreOf(t, current.Toward(wanted)))
		assert.True(t, current.accepts(next) && next.accepts(current))
		assert.NotEqual(t, keystoreOf(t, current), keystoreOf(t, next))
		current = next
	}
	assert.Equal(t, keystoreOf(t, wanted), keystoreOf(t, current))
	assert.Equal(t, keystoreOf(t, wanted), keystoreOf(t, current.Toward(wanted)), "and there it rests")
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
	assert.Nil(t, FromKeystore([]byte("damaged")))
}
