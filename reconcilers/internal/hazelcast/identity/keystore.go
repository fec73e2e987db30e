package identity

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
)

const keyAlias = "hazelcast"

// Keystore writes the identity as JKS, which serves as the trust store too. The
// same identity gives the same bytes, or each pass would roll the members.
func (id *Identity) Keystore() ([]byte, error) {
	password, salt := []byte(config.KeystorePassword), sha256.Sum256(id.key)
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCustomRandomNumberGenerator(bytes.NewReader(salt[:])))
	entryOf := func(c *x509.Certificate) keystore.Certificate {
		return keystore.Certificate{Type: "X509", Content: c.Raw}
	}

	key := keystore.PrivateKeyEntry{CreationTime: id.chain[0].NotBefore, PrivateKey: id.key}
	for _, c := range id.chain {
		key.CertificateChain = append(key.CertificateChain, entryOf(c))
	}
	errs := []error{store.SetPrivateKeyEntry(keyAlias, key, password)}
	for i, c := range id.trusted {
		entry := keystore.TrustedCertificateEntry{CreationTime: c.NotBefore, Certificate: entryOf(c)}
		errs = append(errs, store.SetTrustedCertificateEntry(fmt.Sprintf("trusted-%04d", i), entry))
	}
	var out bytes.Buffer
	err := errors.Join(append(errs, store.Store(&out, password))...)
	return out.Bytes(), err
}

// FromKeystore reads what Keystore wrote. It returns nil for anything unusable.
func FromKeystore(content []byte) *Identity {
	password, store := []byte(config.KeystorePassword), keystore.New(keystore.WithOrderedAliases())
	if store.Load(bytes.NewReader(content), password) != nil {
		return nil
	}
	key, err := store.GetPrivateKeyEntry(keyAlias, password)
	if err != nil {
		return nil
	}
	var chain, trusted []byte
	for _, c := range key.CertificateChain {
		chain = append(chain, c.Content...)
	}
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate.Content...)
		}
	}
	id := &Identity{key: key.PrivateKey}
	if id.chain, err = x509.ParseCertificates(chain); err != nil || len(id.chain) == 0 {
		return nil
	}
	if id.trusted, err = x509.ParseCertificates(trusted); err != nil || len(id.trusted) == 0 {
		id.trusted = id.chain[:1]
	}
	return id
}
