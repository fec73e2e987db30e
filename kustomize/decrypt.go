package kustomize

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/sops"
)

const decryptKey = "kustomize.toolkit.fluxcd.io/decrypt"

// Decryption opens what SOPS has encrypted: objects, the values of a Secret's data,
// and the files of secret generators and patches.
type Decryption struct {
	// Keys has age identities under names that end in .agekey, and armored private
	// PGP keys under names that end in .asc.
	Keys map[string]string
	// Withhold decrypts nothing. An encrypted object is then Incomplete.
	Withhold bool
}

// decrypter is a repository that can decrypt. The keys never reach a child process.
type decrypter struct {
	*inputs.Recorder

	withhold bool
	keyring  *sops.Keyring // Nil if nothing is to be decrypted.

	// openedFile is set once kustomize has got a decrypted file, openedPatch if that may be
	// a patch, and failed if one could not be decrypted.
	openedFile, openedPatch, failed bool
}

func newDecrypter(files *inputs.Recorder, d *Decryption) (*decrypter, error) {
	if d == nil || d.Withhold {
		return &decrypter{Recorder: files, withhold: d != nil}, nil
	}
	keyring, err := sops.NewKeyring(d.Keys)
	return &decrypter{Recorder: files, keyring: keyring}, err
}

// Decrypt implements render.Repository.
func (d *decrypter) Decrypt(name string) ([]byte, error) {
	content, err := d.ReadFile(name)
	if err != nil || d.keyring == nil {
		return content, err
	}
	plain, err := d.keyring.Decrypt(name, content)
	if err != nil {
		d.failed = true
		return nil, fmt.Errorf("%s: decrypting: %w", name, err)
	}
	if !bytes.Equal(plain, content) {
		// SOPS cannot encrypt the list that a JSON patch is, and any other patch has a kind.
		d.openedFile, d.openedPatch = true, d.openedPatch || bytes.Contains(plain, []byte("kind"))
	}
	return plain, nil
}

// decryptObject returns the object's JSON, which changes with it.
func (d *decrypter) decryptObject(object *Object, asJSON []byte) ([]byte, error) {
	if object.GetAnnotations()[decryptKey] == "disabled" {
		return asJSON, nil
	}
	_, encrypted, _ := unstructured.NestedFieldNoCopy(object.Object, "sops", "mac")
	switch {
	case encrypted && d.withhold:
		delete(object.Object, "sops")
		object.Incomplete = true
	case d.keyring == nil:
		return asJSON, nil
	case encrypted:
		plain, err := d.keyring.Decrypt(".json", asJSON)
		if err != nil {
			return nil, err
		}
		var opened map[string]any
		if json.Unmarshal(plain, &opened) != nil {
			return nil, errors.New("what was decrypted is no object")
		}
		object.markSecret(differingFields("", object.Object, opened)...)
		object.Object = opened
	case object.GetKind() == "Secret":
		if err := d.decryptData(object); err != nil {
			return nil, err
		}
	default:
		return asJSON, nil
	}
	return json.Marshal(object.Object)
}

// decryptData opens the encrypted files that a plain Secret holds.
func (d *decrypter) decryptData(secret *Object) error {
	data, _, _ := unstructured.NestedStringMap(secret.Object, "data")
	for key, encoded := range data {
		content, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			continue
		}
		plain, err := d.keyring.Decrypt(key, content)
		if err == nil && string(plain) != string(content) {
			secret.markSecret(keyPath("data", key))
			err = unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString(plain), "data", key)
		}
		if err != nil {
			return fmt.Errorf("data.%s: %w", key, err)
		}
	}
	return nil
}
