// Package signature checks the PGP and SSH signatures of commits and tags.
package signature

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// errUnsigned means that there is no signature to check.
var errUnsigned = errors.New("it is not signed")

// Keys are the public keys that are trusted.
type Keys struct {
	pgp openpgp.EntityList
	ssh []ssh.PublicKey
}

// ParseKeys reads the entries of a Secret. Those named *.sshpub have SSH keys, one
// a line, and all others armored PGP keys.
func ParseKeys(entries map[string][]byte) (Keys, error) {
	var keys Keys
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		add := keys.addPGP
		if strings.HasSuffix(name, ".sshpub") {
			add = keys.addSSH
		}
		// The parsers' own words could quote a private key that is there by mistake.
		if add(bytes.TrimPrefix(entries[name], []byte("\ufeff"))) != nil {
			return Keys{}, fmt.Errorf("%s holds no public key; SSH keys need a name that ends in .sshpub", name)
		}
	}
	return keys, nil
}

func (k *Keys) addPGP(armored []byte) error {
	ring, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(armored))
	k.pgp = append(k.pgp, ring...)
	return err
}

func (k *Keys) addSSH(lines []byte) error {
	for line := range bytes.Lines(lines) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey(line)
		if err != nil {
			return err
		}
		k.ssh = append(k.ssh, key)
	}
	return nil
}

// Commit returns the name of the key that signed a commit.
func (k Keys) Commit(commit *object.Commit) (string, error) {
	return k.check(commit.PGPSignature, commit.EncodeWithoutSignature)
}

// Tag returns the name of the key that signed a tag.
func (k Keys) Tag(tag *object.Tag) (string, error) {
	return k.check(tag.PGPSignature, tag.EncodeWithoutSignature)
}

func (k Keys) check(signature string, encode func(plumbing.EncodedObject) error) (string, error) {
	if signature == "" {
		return "", errUnsigned
	}
	var payload plumbing.MemoryObject
	if err := encode(&payload); err != nil {
		return "", err
	}
	signed, err := payload.Reader()
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(signature, "-----BEGIN SSH SIGNATURE-----") {
		return k.checkSSH(signed, signature)
	}
	signer, err := openpgp.CheckArmoredDetachedSignature(k.pgp, signed, strings.NewReader(signature), nil)
	if err != nil {
		return "", err
	}
	return signer.PrimaryKey.KeyIdString(), nil
}

func (k Keys) checkSSH(signed io.Reader, armored string) (string, error) {
	signature, err := sshsig.Unarmor([]byte(armored))
	if err != nil {
		return "", err
	}
	name := ssh.FingerprintSHA256(signature.PublicKey)
	for _, key := range k.ssh {
		if ssh.FingerprintSHA256(key) == name {
			return name, sshsig.Verify(signed, signature, key, signature.HashAlgorithm, "git")
		}
	}
	return "", fmt.Errorf("its key %s is not among the trusted", name)
}
