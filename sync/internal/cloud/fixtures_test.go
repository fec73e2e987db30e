package cloud_test

import (
	"context"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cloud"
	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
)

var (
	platform = identity.Request{Namespace: "own"}
	// A tenant's service account does not exist here, so it can get no token and calls no cloud.
	tenant = identity.Request{Namespace: "shop"}
)

type emptyCluster struct{ client.Client }

func (emptyCluster) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	return apierrors.NewNotFound(corev1.Resource("serviceaccounts"), key.Name)
}

func newCloud(tb testing.TB) *cloud.Cloud {
	tb.Helper()
	c, err := cloud.New(cloud.Options{Client: emptyCluster{}, Rules: identity.Rules{OwnNamespace: platform.Namespace, TenantAccount: "default"}})
	require.NoError(tb, err)
	return c
}

func load(tb testing.TB, r identity.Request, entries map[string]string) kustomize.Decrypter {
	tb.Helper()
	keys, err := newCloud(tb).Keys(tb.Context(), r, entries)
	require.NoError(tb, err)
	loaded, err := keys.Load()
	require.NoError(tb, err)
	return loaded
}

func sopsFile(tb testing.TB, name string) string {
	tb.Helper()
	content, err := os.ReadFile("../../../kustomize/testdata/sops/" + name)
	require.NoError(tb, err)
	return string(content)
}

func withKeys(t *testing.T, names ...string) kustomize.Options {
	t.Helper()
	entries := map[string]string{"README": "Other entries are passed over."}
	for _, name := range names {
		entries[name] = sopsFile(t, "keys/"+name)
	}
	return withEntries(t, entries)
}

func withEntries(t *testing.T, entries map[string]string) kustomize.Options {
	t.Helper()
	keys, err := newCloud(t).Keys(t.Context(), tenant, entries)
	require.NoError(t, err)
	return kustomize.Options{Decryption: &kustomize.Decryption{Keys: keys}}
}

// A tree has the folder "app".
type tree map[string]string

func (files tree) fs() fstest.MapFS {
	mapped := fstest.MapFS{}
	for name, content := range files {
		mapped[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return mapped
}

func mustBuild(t *testing.T, files tree, opts kustomize.Options) *kustomize.Result {
	t.Helper()
	result, err := kustomize.Build(t.Context(), files.fs(), "app", opts)
	require.NoError(t, err)
	return result
}

func buildError(t *testing.T, files tree, opts kustomize.Options) string {
	t.Helper()
	_, err := kustomize.Build(t.Context(), files.fs(), "app", opts)
	require.Error(t, err)
	return err.Error()
}

// stream prints the objects as YAML.
func stream(t *testing.T, result *kustomize.Result) string {
	t.Helper()
	var objects []any
	for _, object := range result.Objects {
		objects = append(objects, object.Object)
	}
	printed, err := yaml.Marshal(objects)
	require.NoError(t, err)
	return string(printed)
}
