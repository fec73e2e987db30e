package kustomize_test

import (
	"fmt"
	"io/fs"
	"path"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// tree maps repository paths to contents.
type tree map[string]string

func (files tree) fs() fstest.MapFS {
	mapped := fstest.MapFS{}
	for name, content := range files {
		mapped[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return mapped
}

// configMap has six lines.
func configMap(name string) string {
	return configMapWith(name, "value")
}

func configMapWith(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  key: %s\n", name, value)
}

const component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - {name: web, image: "nginx:1"}
`

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func mustBuild(tb testing.TB, files fs.FS, dir string, opts kustomize.Options) *kustomize.Result {
	tb.Helper()
	result, err := kustomize.Build(tb.Context(), files, dir, opts)
	require.NoError(tb, err)
	return result
}

// buildError returns the message with which the folder "app" fails.
func buildError(t *testing.T, files tree, opts kustomize.Options) string {
	t.Helper()
	result, err := kustomize.Build(t.Context(), files.fs(), "app", opts)
	require.Error(t, err)
	require.Nil(t, result)
	return err.Error()
}

// identities lists the objects as Kind/namespace/name.
func identities(result *kustomize.Result) []string {
	var ids []string
	for _, object := range result.Objects {
		ids = append(ids, path.Join(object.GetKind(), object.GetNamespace(), object.GetName()))
	}
	return ids
}

// stream prints the objects as YAML.
func stream(tb testing.TB, result *kustomize.Result) string {
	tb.Helper()
	var text []byte
	for _, object := range result.Objects {
		document, err := yaml.Marshal(object.Object)
		require.NoError(tb, err)
		text = fmt.Appendf(text, "---\n%s", document)
	}
	return string(text)
}

func withVariables(variables map[string]string) kustomize.Options {
	return kustomize.Options{Substitution: &kustomize.Substitution{Variables: variables}}
}
