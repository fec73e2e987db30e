package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestProtectionKnowsFluxAndLockstepFromTheirNamesakes(t *testing.T) {
	protection := &Protection{Namespace: "gitops", Definitions: []string{"reports.lockstep.gitops"}, Replaced: []string{"kustomize-controller"}}
	object := func(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		obj.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind))
		obj.SetNamespace(namespace)
		obj.SetName(name)
		if kind == "Deployment" {
			obj.SetLabels(map[string]string{"app.kubernetes.io/part-of": "flux"})
		}
		return obj
	}
	definition := func(name string) *unstructured.Unstructured {
		return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name)
	}
	for obj, kept := range map[*unstructured.Unstructured]bool{
		definition("artifactgenerators.source.extensions.fluxcd.io"): true, definition("reports.lockstep.gitops"): true, definition("a.example.com"): false,
		object("v1", "Namespace", "", "gitops"): true, object("v1", "Namespace", "", "flux-system"): true, object("v1", "Namespace", "", "shop"): false,
		object("apps/v1", "Deployment", "gitops", "lockstep"): true, object("apps/v1", "Deployment", "shop", "lockstep"): false,
	} {
		assert.Equal(t, kept, protection.Keeps(obj), obj)
	}
	assert.True(t, protection.revives(object("apps/v1", "Deployment", "flux-system", "kustomize-controller")))
	assert.False(t, protection.revives(object("apps/v1", "Deployment", "flux-system", "kustomize-controller-shard1")))
	assert.False(t, protection.revives(object("apps/v1", "Deployment", "tenant", "kustomize-controller")))

	applier := Applier{Settings: Settings{Protection: protection}}
	refusal := apierrors.NewInvalid(schema.GroupKind{}, "a", field.ErrorList{field.Invalid(field.NewPath("spec"), "x", "field is immutable")})
	assert.ErrorContains(t, applier.checkReplacement(t.Context(), desired{force: true}, definition("reports.lockstep.gitops"), refusal), "what Lockstep needs")
	assert.ErrorContains(t, applier.checkReplacement(t.Context(), desired{force: true, spared: true}, definition("a.example.com"), refusal), "prune: disabled")
}
