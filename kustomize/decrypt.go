package kustomize

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
)

const decryptKey = "kustomize.toolkit.fluxcd.io/decrypt"

// ErrKeyService is in the error of a [Decrypter] that has asked a KMS in vain. Another try may go better.
var ErrKeyService = errors.New("asking a key service")

// Decryption opens what SOPS has encrypted: objects, the values of a Secret's data,
// and the files of secret generators and patches.
type Decryption struct {
	Keys Keys
	// Withhold decrypts nothing, and needs no Keys. An encrypted object is then Incomplete.
	Withhold bool
}

// Keys are a value that nobody changes. A [Cache] compares them with [reflect.DeepEqual].
type Keys interface {
	// Load is called once for each build.
	Load() (Decrypter, error)
}

// A Decrypter is for one goroutine. It is an interface because SOPS links the SDK of every cloud.
type Decrypter interface {
	// Decrypt returns a file as `sops --decrypt` prints it, byte for byte: a generated Secret's
	// name has the hash of that. A file in the clear is returned as it is. No error quotes a value.
	Decrypt(ctx context.Context, name string, content []byte) ([]byte, error)
}

// decrypter is a repository that can decrypt. The keys never reach a child process.
type decrypter struct {
	*inputs.Recorder

	withhold bool
	// open is nil if nothing is to be decrypted.
	open func(name string, content []byte) ([]byte, error)
	// answers has what Decrypt has said of each file. A build may start over in another way, which
	// must neither ask a key service again nor succeed once failed is set.
	answers map[string]decrypted

	// openedFile is set once kustomize has got a decrypted file, openedPatch if that may be
	// a patch, and failed if one could not be decrypted.
	openedFile, openedPatch, failed bool
	// keyServiceFailed stands for ErrKeyService, of which a child process returns only the words.
	keyServiceFailed bool
}

type decrypted struct {
	plain []byte
	err   error
}

func newDecrypter(ctx context.Context, files *inputs.Recorder, settings *Decryption) (*decrypter, error) {
	if settings == nil || settings.Withhold {
		return &decrypter{Recorder: files, withhold: settings != nil}, nil
	}
	if settings.Keys == nil {
		return nil, errors.New("there are no keys to decrypt with")
	}
	keyring, err := settings.Keys.Load()
	d := &decrypter{Recorder: files, answers: map[string]decrypted{}}
	d.open = func(name string, content []byte) ([]byte, error) {
		plain, err := keyring.Decrypt(ctx, name, content)
		d.keyServiceFailed = d.keyServiceFailed || errors.Is(err, ErrKeyService)
		return plain, err
	}
	return d, err
}

// keyServiceError is a build's failure that ErrKeyService has caused.
type keyServiceError struct{ error }

func (e keyServiceError) Unwrap() []error { return []error{e.error, ErrKeyService} }

// Decrypt implements render.Repository.
func (d *decrypter) Decrypt(name string) ([]byte, error) {
	content, err := d.ReadFile(name)
	if err != nil || d.open == nil {
		return content, err
	}
	answer, isKnown := d.answers[name]
	if !isKnown {
		answer.plain, answer.err = d.decryptFile(name, content)
		d.answers[name] = answer
	}
	return answer.plain, answer.err
}

func (d *decrypter) decryptFile(name string, content []byte) ([]byte, error) {
	plain, err := d.open(name, content)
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
	case d.open == nil:
		return asJSON, nil
	case encrypted:
		plain, err := d.open(".json", asJSON)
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
		plain, err := d.open(key, content)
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
