package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
)

func TestAPlanShowsOnlyTheKeysOfASecret(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: shop}, stringData: {password: hunter1}}"
	changed := strings.Replace(secret, "hunter1", "hunter2", 1)
	base := repository{"root/a.yaml": child("a"), "a/secret.yaml": secret}
	for name, change := range map[string]repository{
		"an edit":          {"a/secret.yaml": changed},
		"a misspelt field": {"a/secret.yaml": strings.Replace(changed, "stringData", "stringdata", 1)},
		"a patch":          {"root/a.yaml": child("a", fmt.Sprintf("prune: true, patches: [{patch: %q}]", changed))},
		"a JSON patch":     {"root/a.yaml": child("a", "prune: true, patches: [{target: {kind: Secret}, patch: '- {op: add, path: /stringData/password, value: hunter2}'}]")},
	} {
		offline := plan.Offline{Kinds: app.Kinds{kustomization.Kind{}}, AppOf: kustomization.OfFolder, Source: "flux-system"}
		made, err := offline.Compare(t.Context(), "root", base.with(nil), base.with(change))
		require.NoError(t, err)
		require.NotEmpty(t, made.Effects, name)
		for _, effect := range made.Effects {
			assert.Regexp(t, "password|stringdata", effect.Diff+effect.Problem, name)
			assert.NotContains(t, fmt.Sprint(effect), "hunter", name)
		}
	}
}

func TestAPlanNamesOnlyWhatAReaderOfTheRepositoryKnows(t *testing.T) {
	kinds := app.Kinds{kustomization.Kind{}}
	live := func(manifest string, options ...apptest.Option) *app.App {
		var obj unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(manifest), &obj.Object))
		a := kinds.Parse(&obj)
		for _, option := range options {
			option(a)
		}
		return a
	}
	configMaps := func(names ...string) apptest.Option {
		var refs []cluster.Ref
		for _, name := range names {
			refs = append(refs, cluster.Ref{GVK: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Namespace: "shop", Name: name})
		}
		return apptest.Listing(refs...)
	}
	root, foreign := live(child("root")), strings.Replace(child("a"), "name: flux-system}, prune", "name: other}, prune", 1)
	secretName := apptest.Checkpointed(v1alpha1.Checkpoint{Sensitive: &v1alpha1.Sensitive{Names: v1alpha1.NewObjectSet("hunter2")}})
	for name, c := range map[string]struct {
		app    *app.App
		before repository
		want   string
	}{
		"another source's objects": {live(foreign, configMaps("x", "hunter2")), repository{"root/a.yaml": foreign}, "delete *** a"},
		"a name from a Secret": {
			live(child("a"), configMaps("x", "gone", "hunter2"), secretName), repository{"root/a.yaml": child("a"), "a/x.yaml": "key: ["}, "delete gone a",
		},
	} {
		planner := plan.Planner{Kinds: kinds}
		after := repository{"root/a.yaml": child("a"), "a/x.yaml": configMap("x")}
		made, err := planner.Plan(t.Context(), plan.Live{Source: root.Source, Apps: []*app.App{root, c.app}}, c.before.with(nil), after.with(nil))
		require.NoError(t, err)
		assert.Contains(t, words(made), c.want, name)
		assert.NotContains(t, fmt.Sprint(made), "hunter2", name)
	}
}
