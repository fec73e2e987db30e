package cloud

import (
	"context"
	"crypto/sha256"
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
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
)

// The entries of a decryption Secret. All but the Vault's address are Flux's.
const (
	ageSuffix         = ".agekey"
	pgpSuffix         = ".asc"
	awsEntry          = "sops.aws-kms"
	azureEntry        = "sops.azure-kv"
	gcpEntry          = "sops.gcp-kms"
	vaultTokenEntry   = "sops.vault-token"
	vaultAddressEntry = "sops.vault-address"
)

// Keys implements identity.Cloud.
func (c *Cloud) Keys(ctx context.Context, r identity.Request, entries map[string]string) (kustomize.Keys, error) {
	k := appKeys{cloud: c, subject: c.opts.ForDecryption(r), entries: entries}
	if entries != nil || c.opts.AgeSecret == "" {
		return k, nil
	}
	if k.subject.IsTenant {
		k.hint = "a tenant is not given the keys of --sops-age-secret"
		return k, nil
	}
	var secret corev1.Secret
	if err := c.opts.Client.Get(ctx, types.NamespacedName{Namespace: c.opts.OwnNamespace, Name: c.opts.AgeSecret}, &secret); err != nil {
		return nil, fmt.Errorf("--sops-age-secret: %w", err)
	}
	k.entries = map[string]string{}
	for name, value := range secret.Data {
		if strings.HasSuffix(name, ageSuffix) {
			k.entries[name] = string(value)
		}
	}
	return k, nil
}

// appKeys are all that one app may decrypt with. SOPS's own key service is never asked: it would
// look in Lockstep's environment and home folder, and run gpg and age's plugins.
type appKeys struct {
	cloud   *Cloud
	subject identity.Subject
	entries map[string]string
	// hint is told if no key fits.
	hint string
}

// entry returns the text of an entry, however its file was saved.
func (k appKeys) entry(name string) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), k.entries[name]) // What is left fails to parse.
	return strings.TrimSpace(text)
}

// A keyring is appKeys, parsed for one build.
type keyring struct {
	appKeys

	age []age.Identity
	pgp openpgp.EntityList
	// scope is equal for two keyrings only if they have the same rights.
	scope [sha256.Size]byte
	// vaultTokens are from logins, by address.
	vaultTokens map[string]string
}

// Load implements kustomize.Keys. Its errors quote no key.
func (k appKeys) Load() (kustomize.Decrypter, error) {
	ring := &keyring{appKeys: k, scope: sha256.Sum256(fmt.Appendf(nil, "%#v %q", k.subject, k.entries)), vaultTokens: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(k.entries)) {
		switch {
		case strings.HasSuffix(name, ageSuffix):
			identities, err := age.ParseIdentities(strings.NewReader(k.entry(name)))
			if err != nil {
				return nil, fmt.Errorf("decryption key %s is no age identity", name)
			}
			ring.age = append(ring.age, identities...)
		case strings.HasSuffix(name, pgpSuffix):
			entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(k.entry(name)))
			if err != nil || slices.ContainsFunc(entities, func(e *openpgp.Entity) bool { return e.PrivateKey == nil }) {
				return nil, fmt.Errorf("decryption key %s is no armored private PGP key", name)
			}
			ring.pgp = append(ring.pgp, entities...)
		}
	}
	return ring, nil
}

func (k *keyring) openAge(envelope string) ([]byte, error) {
	plain, err := age.Decrypt(agearmor.NewReader(strings.NewReader(envelope)), k.age...)
	if err != nil {
		return nil, err
	}
	return readPart(plain)
}

func (k *keyring) openPGP(envelope string) ([]byte, error) {
	block, err := pgparmor.Decode(strings.NewReader(envelope))
	if err != nil {
		return nil, err
	}
	message, err := openpgp.ReadMessage(block.Body, k.pgp, nil, nil)
	if err != nil {
		return nil, err
	}
	return readPart(message.UnverifiedBody)
}

// readPart reads a data key, or a key group's share of one, which has a byte more.
func readPart(plain io.Reader) ([]byte, error) {
	part, err := io.ReadAll(io.LimitReader(plain, dataKeySize+2))
	if err != nil || len(part) > dataKeySize+1 {
		return nil, errors.New("it holds no data key")
	}
	return part, nil
}
