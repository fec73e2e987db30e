package cosign

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	_ "crypto/sha512" // For the larger curves, and for Ed25519.
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	keySuffix = ".pub"
	maxKeys   = 100
	// Smaller RSA keys are weak, and larger ones slow to check.
	minRSABits, maxRSABits = 2048, 8192
)

// A Key is one public key of a Secret.
type Key struct {
	// Name is that of its entry.
	Name string
	// Fingerprint identifies the key under any name.
	Fingerprint string

	verifies verifier
}

// A verifier reports whether a signature is that of a message, by one key.
type verifier func(message, signature []byte) bool

// Keys are those that a source trusts. A signature by any of them suffices.
type Keys struct {
	usable []Key
	// unusable says what is wrong with each other entry that is named like a key.
	unusable []string
}

// ParseKeys reads the entries of a Secret whose names end in .pub. It fails only if none can be
// used, so that a mistake in a new key does not stop what the others have signed.
func ParseKeys(entries map[string][]byte) (Keys, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), func(name string) bool { return !strings.HasSuffix(name, keySuffix) })
	if len(names) == 0 {
		return Keys{}, errors.New("no entry's name ends in " + keySuffix)
	} else if len(names) > maxKeys {
		return Keys{}, fmt.Errorf("it has %d keys; the limit is %d", len(names), maxKeys)
	}
	var keys Keys
	for _, name := range names {
		if key, err := parseKey(name, entries[name]); err != nil {
			keys.unusable = append(keys.unusable, fmt.Sprintf("%s %v", name, err))
		} else {
			keys.usable = append(keys.usable, key)
		}
	}
	if len(keys.usable) == 0 {
		return Keys{}, errors.New(strings.Join(keys.unusable, "; "))
	}
	return keys, nil
}

// Find returns the key with a fingerprint, if it is trusted.
func (k Keys) Find(fingerprint string) (Key, bool) {
	return k.first(func(key Key) bool { return key.Fingerprint == fingerprint })
}

func (k Keys) first(matches func(Key) bool) (Key, bool) {
	if i := slices.IndexFunc(k.usable, matches); i >= 0 {
		return k.usable[i], true
	}
	return Key{}, false
}

// parseKey's errors complete a sentence that begins with the name. They quote nothing of the entry.
func parseKey(name string, text []byte) (Key, error) {
	block, _ := pem.Decode(text)
	if block == nil {
		return Key{}, errors.New("is not in PEM format")
	}
	var public any
	var err error
	if block.Type == "RSA PUBLIC KEY" {
		public, err = x509.ParsePKCS1PublicKey(block.Bytes)
	} else {
		public, err = x509.ParsePKIXPublicKey(block.Bytes)
	}
	if err != nil {
		return Key{}, errors.New("is not a public key")
	}
	verifies, err := verifierFor(public)
	sum := sha256.Sum256(block.Bytes)
	return Key{Name: name, Fingerprint: hex.EncodeToString(sum[:]), verifies: verifies}, err
}

// verifierFor accepts the schemes of cosign 2 and 3, since a signature does not name its own.
func verifierFor(public any) (verifier, error) {
	switch key := public.(type) {
	case *ecdsa.PublicKey:
		// Version 2 hashes with SHA-256 for every curve, and version 3 by the curve's size.
		hashes := []crypto.Hash{crypto.SHA256}
		if larger, has := map[int]crypto.Hash{384: crypto.SHA384, 521: crypto.SHA512}[key.Params().BitSize]; has {
			hashes = append(hashes, larger)
		}
		return func(message, signature []byte) bool {
			return slices.ContainsFunc(hashes, func(h crypto.Hash) bool { return ecdsa.VerifyASN1(key, hashOf(h, message), signature) })
		}, nil
	case *rsa.PublicKey:
		if bits := key.N.BitLen(); bits < minRSABits || bits > maxRSABits {
			return nil, fmt.Errorf("is an RSA key of %d bits; it must have %d to %d", bits, minRSABits, maxRSABits)
		}
		return func(message, signature []byte) bool {
			return rsa.VerifyPKCS1v15(key, crypto.SHA256, hashOf(crypto.SHA256, message), signature) == nil
		}, nil
	case ed25519.PublicKey:
		// Version 2 signs the message, and version 3 its hash, as Ed25519ph.
		return func(message, signature []byte) bool {
			return ed25519.Verify(key, message, signature) ||
				ed25519.VerifyWithOptions(key, hashOf(crypto.SHA512, message), signature, &ed25519.Options{Hash: crypto.SHA512}) == nil
		}, nil
	}
	return nil, errors.New("is not an ECDSA, RSA or Ed25519 key")
}

func hashOf(algorithm crypto.Hash, message []byte) []byte {
	h := algorithm.New()
	h.Write(message)
	return h.Sum(nil)
}
