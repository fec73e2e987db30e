package plan_test

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan/diskcache"
)

// countingKind notes the apps whose caches could not spare them a build.
type countingKind struct {
	kustomization.Kind

	built *[]string
}

func (k countingKind) Render(ctx context.Context, a *app.App, in app.Inputs, cache *kustomize.Cache) (*kustomize.Result, error) {
	before := cache.Inputs()
	result, err := k.Kind.Render(ctx, a, in, cache)
	if cache.Inputs() != before {
		*k.built = append(*k.built, a.Name)
	}
	return result, err
}

// compareClusters is one run over the clusters eu and us. An empty cache is none.
func compareClusters(t *testing.T, cache string, before, after fs.FS) (plans []*plan.Plan, built []string) {
	t.Helper()
	offline := plan.Offline{
		Kinds: app.Kinds{countingKind{built: &built}}, AppOf: kustomization.OfFolder, Source: "flux-system", Renders: diskcache.Open(cache, 1<<24),
	}
	for _, dir := range []string{"eu", "us"} {
		made, err := offline.Compare(t.Context(), dir, before, after)
		require.NoError(t, err)
		plans = append(plans, made)
	}
	return plans, built
}

func regionSettings(region string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: flux-system}, data: {region: " + region + "}}"
}

// twoClusters share their apps. Web takes a variable from an app that comes after it.
func twoClusters() repository {
	apps := child("a", "prune: true", "components: [../extra]", "ignoreMissingComponents: true") + child("group") +
		child("web", "prune: true", "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}")
	return repository{
		"eu/apps.yaml": apps + child("z-eu"), "z-eu/settings.yaml": regionSettings("eu"),
		"us/apps.yaml": apps + child("z-us"), "z-us/settings.yaml": regionSettings("us"),
		"group/b.yaml": child("b"), "web/web.yaml": configMap("'web-${region}'"),
		"a/stays.yaml": configMap("a"), "a/x.yaml": configMap("x"), "b/stays.yaml": configMap("b"),
	}
}

func TestNothingIsBuiltTwice(t *testing.T) {
	cache, base := t.TempDir(), twoClusters()
	_, built := compareClusters(t, cache, base.with(nil), base.with(nil))
	assert.ElementsMatch(t, []string{"(eu)", "(us)", "z-eu", "z-us", "web", "web", "a", "b", "group"}, built)

	change := repository{"b/y.yaml": configMap("y")}
	_, built = compareClusters(t, cache, base.with(nil), base.with(change))
	assert.Equal(t, []string{"b"}, built)
	_, built = compareClusters(t, cache, base.with(change), base.with(nil))
	assert.Empty(t, built)
}

func TestTheCacheChangesNoPlan(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, "
	cases := map[string]struct {
		before, change repository
		want           string
	}{
		"a move":       {nil, repository{"a/x.yaml": "", "b/x.yaml": configMap("x")}, "move x b a"},
		"a clash":      {nil, repository{"b/x.yaml": configMap("x")}, "clash x b a"},
		"a variable":   {nil, repository{"z-eu/settings.yaml": regionSettings("uk")}, "delete web-eu web; change settings z-eu; create web-uk web; hold 1 of web: 1 of its 1 objects would go"},
		"a nested app": {nil, repository{"group/b.yaml": child("b", "prune: true", "namePrefix: new-")}, "delete b b; change b group; create new-b b; hold 1 of b: 1 of its 1 objects would go"},
		"the guard":    {nil, repository{"a/x.yaml": "", "b/typo.yaml": "key: ["}, "reject b; delete x a; hold 1 of a: b cannot be rendered"},
		"a missed path appears": {
			nil, repository{"extra/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [y.yaml]}", "extra/y.yaml": configMap("y")},
			"create y a",
		},
		"an invalid app's interval": {
			repository{"b/s.yaml": secret + "data: {a: 'ENC[x]'}, sops: {mac: x}}"}, repository{"group/b.yaml": strings.Replace(child("b"), "10m", "5m", 1)},
			"change b group",
		},
		"a Secret": {repository{"b/s.yaml": secret + "stringData: {a: hunter2}}"}, repository{"b/s.yaml": secret + "stringData: {a: hunter3}}"}, "change s b"},
	}
	cache := t.TempDir() // Each case meets what the others have left.
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			base := twoClusters()
			maps.Copy(base, c.before)
			want, _ := compareClusters(t, "", base.with(nil), base.with(c.change))
			assert.Equal(t, c.want, words(want[0]))
			for range 2 {
				got, _ := compareClusters(t, cache, base.with(nil), base.with(c.change))
				assert.Equal(t, want, got)
			}
		})
	}

	stored, err := filepath.Glob(filepath.Join(cache, "*", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, stored)
	for _, name := range stored {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.NotContains(t, string(content), "hunter")
		require.NoError(t, os.Truncate(name, int64(len(content)/2)))
	}
	base, move := twoClusters(), cases["a move"]
	got, _ := compareClusters(t, cache, base.with(nil), base.with(move.change))
	assert.Equal(t, move.want, words(got[0]), "with a damaged cache")
}
