package identity

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
)

const keyAlias = "hazelcast"

// Stores are an identity as members read it: JKS files, by name.
type Stores map[string][]byte

// StoresIn picks the stores from the files that members start with.
func StoresIn(files map[string][]byte) Stores {
	stores := Stores{}
	for _, name := range []string{config.KeystoreName, config.PeerStoreName} {
		if content, found := files[name]; found {
			stores[name] = content
		}
	}
	return stores
}

// Contents returns the files in a fixed order.
func (s Stores) Contents() [][]byte {
	var contents [][]byte
	for _, name := range slices.Sorted(maps.Keys(s)) {
		contents = append(contents, s[name])
	}
	return contents
}

// Stores gives the same bytes for the same identity, or each pass would roll the members.
func (id *Identity) Stores() (Stores, error) {
	salt := sha256.Sum256(id.key)
	own := keystore.New(keystore.WithOrderedAliases(), keystore.WithCustomRandomNumberGenerator(bytes.NewReader(salt[:])))
	key := keystore.PrivateKeyEntry{CreationTime: id.chain[0].NotBefore, PrivateKey: id.key}
	for _, c := range id.chain {
		key.CertificateChain = append(key.CertificateChain, entryOf(c))
	}
	keyErr := own.SetPrivateKeyEntry(keyAlias, key, []byte(config.KeystorePassword))
	ownFile, ownErr := write(own, id.clients)
	peerFile, peerErr := write(keystore.New(keystore.WithOrderedAliases()), id.peers)
	return Stores{config.KeystoreName: ownFile, config.PeerStoreName: peerFile}, errors.Join(keyErr, ownErr, peerErr)
}

func entryOf(c *x509.Certificate) keystore.Certificate {
	return keystore.Certificate{Type: "X509", Content: c.Raw}
}

func write(store keystore.KeyStore, trusted trust) ([]byte, error) {
	var errs []error
	for i, c := range trusted {
		entry := keystore.TrustedCertificateEntry{CreationTime: c.NotBefore, Certificate: entryOf(c)}
		errs = append(errs, store.SetTrustedCertificateEntry(fmt.Sprintf("trusted-%04d", i), entry))
	}
	var out bytes.Buffer
	err := errors.Join(append(errs, store.Store(&out, []byte(config.KeystorePassword)))...)
	return out.Bytes(), err
}

// Identity reads the stores back. It returns nil for anything unusable.
func (s Stores) Identity() *Identity {
	own, clients := read(s[config.KeystoreName])
	key, err := own.GetPrivateKeyEntry(keyAlias, []byte(config.KeystorePassword))
	if err != nil {
		return nil
	}
	var chain []byte
	for _, c := range key.CertificateChain {
		chain = append(chain, c.Content...)
	}
	id := &Identity{key: key.PrivateKey, clients: clients}
	if id.chain, err = x509.ParseCertificates(chain); err != nil || len(id.chain) == 0 {
		return nil
	}
	if len(id.clients) == 0 {
		id.clients = id.chain[:1]
	}
	// Members that were given one store alone use it on every socket.
	if _, id.peers = read(s[config.PeerStoreName]); len(id.peers) == 0 {
		id.peers = id.clients
	}
	return id
}

// read returns an empty store for a damaged file.
func read(content []byte) (keystore.KeyStore, trust) {
	store := keystore.New(keystore.WithOrderedAliases())
	if store.Load(bytes.NewReader(content), []byte(config.KeystorePassword)) != nil {
		return keystore.New(), nil
	}
	var trusted []byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate.Content...)
		}
	}
	certificates, _ := x509.ParseCertificates(trusted) // There are none if one is damaged.
	return store, certificates
}
