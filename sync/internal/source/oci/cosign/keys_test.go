package cosign

import (
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inPEM(t *testing.T, public any) []byte {
	t.Helper()
	der, err := x509.MarshalPKIXPublicKey(public)
	require.NoError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
}

func TestASecretWithoutAUsableKeyIsRefused(t *testing.T) {
	exchange, err := ecdh.X25519().GenerateKey(rand.Reader)
	require.NoError(t, err)
	weak := x509.MarshalPKCS1PublicKey(&rsa.PublicKey{N: new(big.Int).Lsh(big.NewInt(1), 1023), E: 65537})
	many := map[string][]byte{}
	for i := range maxKeys + 1 {
		many[fmt.Sprint(i, ".pub")] = recorded(t, "p256.pub")
	}
	for want, entries := range map[string]map[string][]byte{
		"no entry's name ends in .pub":                                {"cosign.key": recorded(t, "p256.pub")},
		"a.pub is not in PEM format; b.pub is not a public key":       {"a.pub": []byte("hunter2"), "b.pub": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("hunter2")})},
		"a.pub is not an ECDSA, RSA or Ed25519 key":                   {"a.pub": inPEM(t, exchange.PublicKey())},
		"a.pub is an RSA key of 1024 bits; it must have 2048 to 8192": {"a.pub": pem.EncodeToMemory(&pem.Block{Type: "RSA PUBLIC KEY", Bytes: weak})},
		"it has 101 keys; the limit is 100":                           many,
	} {
		_, err := ParseKeys(entries)
		assert.EqualError(t, err, want)
	}
}

func TestAKeyIsFoundUnderAnotherName(t *testing.T) {
	renamed, err := ParseKeys(map[string][]byte{"old.pub": recorded(t, "p256.pub")})
	require.NoError(t, err)
	fingerprint := trusting(t, "p256").usable[0].Fingerprint
	key, _ := renamed.Find(fingerprint)
	assert.Equal(t, "old.pub", key.Name)
	_, found := trusting(t, "p384").Find(fingerprint)
	assert.False(t, found)
}

func TestTheSchemesOfCosign2(t *testing.T) {
	message := []byte("payload")
	sum := sha256.Sum256(message)
	curved, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	require.NoError(t, err)
	byCurved, err := ecdsa.SignASN1(rand.Reader, curved, sum[:])
	require.NoError(t, err)
	edwards, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	keys, err := ParseKeys(map[string][]byte{"p384.pub": inPEM(t, curved.Public()), "ed25519.pub": inPEM(t, edwards)})
	require.NoError(t, err)

	for name, signature := range map[string][]byte{"p384.pub": byCurved, "ed25519.pub": ed25519.Sign(private, message)} {
		key, _ := keys.signerOf(message, signature)
		assert.Equal(t, name, key.Name)
		_, err := keys.signerOf([]byte("another"), signature)
		assert.ErrorIs(t, err, errOtherKey)
	}
}
