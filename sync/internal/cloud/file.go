package cloud

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/config"
	jsonstore "github.com/getsops/sops/v3/stores/json"
)

const encryptedPrefix = "ENC[AES256_GCM,"

// The errors of SOPS are never passed on, since most of them quote a value.
var errDamaged = errors.New("it is not as sops has written it")

// Decrypt implements kustomize.Decrypter. As in Flux, the MAC over a whole file is not checked, because
// kustomize edits objects before they are decrypted. Each value is authenticated, together with its path.
func (k *keyring) Decrypt(ctx context.Context, name string, content []byte) (plain []byte, err error) {
	if !bytes.Contains(content, []byte(encryptedPrefix)) {
		return content, nil
	}
	text := bytes.ReplaceAll(bytes.TrimPrefix(content, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	store, err := storeFor(text)
	if err != nil {
		return nil, err
	} else if store == nil {
		return content, nil
	}
	// SOPS asserts the types in what it has parsed.
	defer func() {
		if recover() != nil {
			plain, err = nil, errDamaged
		}
	}()
	tree, err := store.LoadEncryptedFile(text)
	if err != nil {
		return nil, errDamaged
	}
	key, err := k.dataKey(ctx, tree.Metadata)
	if err != nil {
		return nil, err
	}
	values := valueDecrypter{aes.NewCipher(), key}
	for _, branch := range tree.Branches {
		if _, err := values.decrypt(ctx, branch, nil); err != nil {
			return nil, err
		}
	}
	// A file of no known format is wrapped in JSON, as its only value.
	if _, isJSON := store.(*jsonstore.Store); isJSON && path.Ext(name) != ".json" && isWrapped(tree.Branches[0]) {
		store = jsonstore.NewBinaryStore(&config.NewStoresConfig().JSONBinary)
	}
	if plain, err = store.EmitPlainFile(tree.Branches); err != nil {
		return nil, errDamaged
	}
	return plain, nil
}

func isWrapped(branch sops.TreeBranch) bool {
	if len(branch) != 1 {
		return false
	}
	_, isText := branch[0].Value.(string)
	return isText && branch[0].Key == "data"
}

// A valueDecrypter stands in for sops.Tree.Decrypt, which refuses a value that kustomize has added
// beside the encrypted ones, and says what a damaged value is and not where.
type valueDecrypter struct {
	cipher aes.Cipher
	key    []byte
}

// decrypt edits maps and lists in place. Lists add nothing to a value's path.
func (d valueDecrypter) decrypt(ctx context.Context, value any, path []string) (_ any, err error) {
	switch value := value.(type) {
	case sops.TreeBranch:
		for i := 0; i < len(value) && err == nil; i++ {
			if item := &value[i]; isComment(item.Key) {
				item.Key, err = d.decrypt(ctx, item.Key, path)
			} else {
				item.Value, err = d.decrypt(ctx, item.Value, append(slices.Clip(path), fmt.Sprint(item.Key)))
			}
		}
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			value[i], err = d.decrypt(ctx, value[i], path)
		}
	case sops.Comment:
		// One that does not open was added in the clear, or has moved.
		if plain, err := d.open(value.Value, path); err == nil && isComment(plain) {
			return plain, nil
		}
		return value, ctx.Err()
	case string:
		return d.open(value, path)
	}
	return value, err
}

func isComment(value any) bool {
	_, is := value.(sops.Comment)
	return is
}

func (d valueDecrypter) open(text string, path []string) (any, error) {
	if !strings.HasPrefix(text, encryptedPrefix) {
		return text, nil
	}
	plain, err := d.cipher.Decrypt(text, d.key, strings.Join(path, ":")+":")
	if err != nil {
		return nil, fmt.Errorf("the value of %.200s cannot be decrypted: it was edited, or moved from another key", strings.Join(path, "."))
	}
	return plain, nil
}
