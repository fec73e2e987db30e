// Package sops decrypts what SOPS has encrypted for an age or a PGP key.
//
// SOPS's own library brings the SDK of every cloud, and runs gpg. As in Flux, the
// MAC over a whole file is not checked, because kustomize edits objects before they
// are decrypted. Each value is authenticated, together with its path.
package sops

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"filippo.io/age"
	agearmor "filippo.io/age/armor"
	"github.com/ProtonMail/go-crypto/openpgp"
	pgparmor "github.com/ProtonMail/go-crypto/openpgp/armor"
)

const dataKeySize = 32

var errNoKey = errors.New("none of the keys opens it; only age and PGP keys in one key group are supported")

// Keyring decrypts with a set of keys. It is for one goroutine.
type Keyring struct {
	age []age.Identity
	pgp openpgp.EntityList
}

// NewKeyring reads the files named *.agekey and *.asc. Its errors quote no key.
func NewKeyring(files map[string]string) (*Keyring, error) {
	k := &Keyring{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := strings.NewReader(strings.TrimPrefix(files[name], "\ufeff"))
		switch {
		case strings.HasSuffix(name, ".agekey"):
			identities, err := age.ParseIdentities(content)
			if err != nil {
				return nil, fmt.Errorf("decryption key %s is no age identity", name)
			}
			k.age = append(k.age, identities...)
		case strings.HasSuffix(name, ".asc"):
			entities, err := openpgp.ReadArmoredKeyRing(content)
			if err != nil || slices.ContainsFunc(entities, func(e *openpgp.Entity) bool { return e.PrivateKey == nil }) {
				return nil, fmt.Errorf("decryption key %s is no armored private PGP key", name)
			}
			k.pgp = append(k.pgp, entities...)
		}
	}
	return k, nil
}

// metadata is the part of a file's "sops" section that leads to its data key.
type metadata struct {
	keyGroup `yaml:",inline"`

	MAC    string     `yaml:"mac"`
	Groups []keyGroup `yaml:"key_groups"`
}

// A keyGroup has the data key, encrypted once for each recipient.
type keyGroup struct {
	Age []envelope `yaml:"age"`
	PGP []envelope `yaml:"pgp"`
}

type envelope struct {
	Enc string `yaml:"enc"`
}

func (k *Keyring) open(m metadata) (*fileDecrypter, error) {
	group := m.keyGroup
	if len(m.Groups) == 1 {
		group = m.Groups[0]
	}
	for _, e := range group.Age {
		if plain, err := age.Decrypt(agearmor.NewReader(strings.NewReader(e.Enc)), k.age...); err == nil {
			return k.withDataKey(plain)
		}
	}
	for _, e := range group.PGP {
		block, err := pgparmor.Decode(bytes.NewReader([]byte(e.Enc)))
		if err != nil {
			continue
		}
		if message, err := openpgp.ReadMessage(block.Body, k.pgp, nil, nil); err == nil {
			return k.withDataKey(message.UnverifiedBody)
		}
	}
	return nil, errNoKey
}

func (k *Keyring) withDataKey(plain io.Reader) (*fileDecrypter, error) {
	key, err := io.ReadAll(io.LimitReader(plain, dataKeySize+1))
	if err != nil || len(key) != dataKeySize {
		return nil, errors.New("its data key is damaged")
	}
	return &fileDecrypter{k, key}, nil
}
