package kustomize_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

func TestAnImportedCacheHoldsWhileItsInputsDo(t *testing.T) {
	files := tree{
		"app/a.yaml":    configMapWith("a", "${known}-${unknown}"),
		"app/b.yaml":    "{apiVersion: example.com/v1, kind: Widget, metadata: {name: b}, spec: [9007199254740993, 1.5, 1.0, 1e30, null, {}, [], '1']}",
		"app/skip.json": "{}",
	}
	opts := kustomize.Options{
		Components: []string{"../extra"}, IgnoreMissingComponents: true, Decryption: &kustomize.Decryption{Withhold: true},
		Substitution: &kustomize.Substitution{Variables: map[string]string{"known": "x"}, WithholdUndefined: true},
	}
	var cache kustomize.Cache
	want, err := cache.Build(t.Context(), files.fs(), "app", opts)
	require.NoError(t, err)
	exported, ok := cache.Export(func(map[string]any) bool { return false })
	require.True(t, ok)

	imported, ok := kustomize.ImportCache(exported, files.fs())
	require.True(t, ok)
	assert.True(t, imported.HasOptionsOf(&cache))
	read := imported.Inputs()
	got, err := imported.Build(t.Context(), files.fs(), "app", opts)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.True(t, read == got.Inputs, "it was built again") //nolint:testifylint // Equal would take a copy too.

	for name, change := range map[string]tree{
		"a file changes":         {"app/a.yaml": configMap("a")},
		"a file joins a folder":  {"app/c.yaml": configMap("c")},
		"a missed path appears":  {"extra/kustomization.yaml": component},
		"a kustomization arises": {"app/kustomization.yaml": "resources: [a.yaml]"},
	} {
		changed := maps.Clone(files)
		maps.Copy(changed, change)
		_, ok := kustomize.ImportCache(exported, changed.fs())
		assert.False(t, ok, name)
	}
	for _, damaged := range [][]byte{nil, []byte("{}\n[]"), exported[:len(exported)-1]} {
		_, ok := kustomize.ImportCache(damaged, files.fs())
		assert.False(t, ok)
	}
}

func TestWhatIsSecretIsNotExported(t *testing.T) {
	isSecret := func(manifest map[string]any) bool { return strings.Contains(fmt.Sprint(manifest), "hunter2") }
	for name, c := range map[string]struct {
		files tree
		opts  kustomize.Options
		want  bool
	}{
		"nothing secret": {files: tree{"a.yaml": configMap("a")}, want: true},
		"an object":      {files: tree{"a.yaml": configMapWith("a", "hunter2")}},
		"a patch that matches nothing": {files: tree{"a.yaml": configMap("a")}, opts: kustomize.Options{Patches: []kustomize.Patch{
			{Target: &kustomize.Selector{Kind: "Secret"}, Patch: "- {op: add, path: /stringData, value: {a: hunter2}}"},
		}}},
		"a secret option":      {files: tree{"a.yaml": configMap("a")}, opts: kustomize.Options{Secrets: kustomize.Secrets{Variables: []string{"a"}}}},
		"keys, even if unused": {files: tree{"a.yaml": configMap("a")}, opts: kustomize.Options{Decryption: &kustomize.Decryption{Keys: noKeys{}}}},
	} {
		var cache kustomize.Cache
		_, err := cache.Build(t.Context(), c.files.fs(), ".", c.opts)
		require.NoError(t, err, name)
		_, ok := cache.Export(isSecret)
		assert.Equal(t, c.want, ok, name)
	}
}

// noKeys are for a build that has nothing to decrypt.
type noKeys struct{ kustomize.Decrypter }

func (k noKeys) Load() (kustomize.Decrypter, error) { return k, nil }
