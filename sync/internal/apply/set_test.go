package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

func setOf(t *testing.T, manifests ...string) (*Set, error) {
	t.Helper()
	objects := make([]kustomize.Object, len(manifests))
	for i, manifest := range manifests {
		objects[i] = kustomize.Object{Unstructured: &unstructured.Unstructured{}, File: "app/all.yaml"}
		require.NoError(t, yaml.Unmarshal([]byte(manifest), &objects[i].Object))
	}
	custom := map[schema.GroupKind]struct{}{{Group: "example.com", Kind: "Early"}: {}}
	return NewSet(&app.App{Key: app.Key{Kind: app.DefaultKind, Namespace: "flux-system", Name: "app"}}, objects, Settings{CustomStageKinds: custom})
}

func named(apiVersion, kind, name string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: " + name + "}}"
}

func TestSetHasFluxStagesAndOrder(t *testing.T) {
	set, err := setOf(t,
		named("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard"),
		named("example.com/v1", "Widget", "w"),
		named("apps/v1", "Deployment", "web"),
		named("v1", "ConfigMap", "b"),
		named("v1", "ConfigMap", "a"),
		named("example.com/v1", "Early", "e"),
		named("storage.k8s.io/v1", "StorageClass", "fast"),
		named("v1", "Namespace", "shop"),
	)
	require.NoError(t, err)
	var stages [StageCount][]string
	for i, stage := range set.stages {
		for _, d := range stage {
			stages[i] = append(stages[i], d.ref.String())
		}
	}
	assert.Equal(t, [StageCount][]string{
		{"Namespace/shop"},
		{"StorageClass/fast"},
		{"Early/e"},
		{"ConfigMap/a", "ConfigMap/b", "Deployment/web", "Widget/w", "ValidatingWebhookConfiguration/guard"},
	}, stages)
}

func TestExportedObjectLosesTheClustersBookkeeping(t *testing.T) {
	set, err := setOf(t, `{apiVersion: example.com/v1, kind: Widget, spec: {size: 1}, status: {size: 2},
metadata: {name: w, namespace: shop, labels: null, uid: u, resourceVersion: "7", generation: 3, managedFields: []}}`)
	require.NoError(t, err)
	assert.JSONEq(t, `{"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"size": 1}, "metadata": {"name": "w", "creationTimestamp": null, "labels": {
		"kustomize.toolkit.fluxcd.io/name": "app", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}}}`,
		string(set.stages[mainStage][0].manifest))
}

func TestDigestFollowsContentAndNotOrder(t *testing.T) {
	digest := func(manifests ...string) string {
		set, err := setOf(t, manifests...)
		require.NoError(t, err)
		return set.Digest
	}
	a, b := named("v1", "ConfigMap", "a"), named("v1", "ConfigMap", "b")
	assert.Equal(t, digest(a, b), digest(b, a))
	assert.NotEqual(t, digest(a), digest(b))
	assert.NotEqual(t, digest(a), digest(named("v1", "ConfigMap", "a, namespace: shop")))
}

func TestSetNamesEveryUnusableObject(t *testing.T) {
	_, err := setOf(t, named("v1", "ConfigMap", "a, labels: [x]"), "{apiVersion: v1, kind: Secret, metadata: {name: s}, sops: {mac: x}}")
	require.ErrorContains(t, err, "app/all.yaml: ConfigMap/a: metadata.labels is not a map")
	require.ErrorContains(t, err, "app/all.yaml: Secret/s: is encrypted with SOPS")
}
