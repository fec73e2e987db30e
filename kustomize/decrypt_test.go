package kustomize_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// Builds with SOPS itself are tested in sync/internal/cloud, which links it.

func sopsFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/sops/" + name)
	require.NoError(t, err)
	return string(content)
}

// sampleKeys know what sops prints for some files.
type sampleKeys struct {
	plain map[string]string
	err   error
}

func (k *sampleKeys) Load() (kustomize.Decrypter, error) { return k, nil }

func (k *sampleKeys) Decrypt(_ context.Context, _ string, content []byte) ([]byte, error) {
	if plain, isEncrypted := k.plain[string(content)]; isEncrypted {
		return []byte(plain), k.err
	}
	return content, nil
}

func withSampleKeys(t *testing.T, names ...string) kustomize.Options {
	t.Helper()
	keys := &sampleKeys{plain: map[string]string{}}
	for _, name := range names {
		keys.plain[sopsFile(t, "encrypted/"+name)] = sopsFile(t, "decrypted/"+name)
	}
	return kustomize.Options{Decryption: &kustomize.Decryption{Keys: keys}}
}

func TestAKeyServicesFailureIsNotRemembered(t *testing.T) {
	for name, more := range map[string]string{"shared": "", "in a process of its own": "openapi: {path: schema.json}"} {
		files := tree{
			"app/kustomization.yaml": "secretGenerator: [{name: s, envs: [a.env]}]\n" + more, "app/a.env": "sealed", "app/schema.json": `{"definitions": {}}`,
		}.fs()
		keys := &sampleKeys{map[string]string{"sealed": "a=1"}, fmt.Errorf("%w: it is down", kustomize.ErrKeyService)}
		opts := kustomize.Options{Decryption: &kustomize.Decryption{Keys: keys}}
		var cache kustomize.Cache

		_, err := cache.Build(t.Context(), files, "app", opts)
		assert.ErrorIs(t, err, kustomize.ErrKeyService, name)
		assert.ErrorContains(t, err, "app/a.env: decrypting: asking a key service: it is down", name)

		keys.err = nil
		_, err = cache.Build(t.Context(), files, "app", opts)
		assert.NoError(t, err, name)
	}
}

// flakyKeys count how often they are asked for what is sealed, and fail at first.
type flakyKeys struct{ failures, asked int }

func (k *flakyKeys) Load() (kustomize.Decrypter, error) { return k, nil }

func (k *flakyKeys) Decrypt(_ context.Context, _ string, content []byte) ([]byte, error) {
	if string(content) != "sealed" {
		return content, nil
	}
	if k.asked++; k.asked <= k.failures {
		return nil, kustomize.ErrKeyService
	}
	return []byte("a=1"), nil
}

func TestABuildThatStartsOverDecryptsEachFileOnce(t *testing.T) {
	files := tree{
		"app/kustomization.yaml":    "resources: [../secret, ../sorted]",
		"secret/kustomization.yaml": "secretGenerator: [{name: s, envs: [a.env]}]", "secret/a.env": "sealed",
		"sorted/kustomization.yaml": "sortOptions: {order: fifo}",
	}.fs()
	for failures, want := range []error{nil, kustomize.ErrKeyService} {
		keys := &flakyKeys{failures: failures}
		_, err := kustomize.Build(t.Context(), files, "app", kustomize.Options{Decryption: &kustomize.Decryption{Keys: keys}})
		assert.ErrorIs(t, err, want)
		assert.Equal(t, 1, keys.asked)
	}
}
