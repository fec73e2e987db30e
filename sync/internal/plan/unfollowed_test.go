package plan_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
)

// childOf is a child with another source.
func childOf(kind, source string) string {
	return strings.Replace(child("a"), "kind: GitRepository, name: flux-system", "kind: "+kind+", name: "+source, 1)
}

// generatorOf makes the artifact "parts".
func generatorOf(copies string) string {
	return fmt.Sprintf(`
apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: split, namespace: flux-system}
spec: {sources: [{alias: git, kind: GitRepository, name: flux-system}, {alias: other, kind: Bucket, name: other}], artifacts: [{name: parts, copy: [%s]}]}`, copies)
}

func TestWhatMayBeAffectedAndWasNotFollowedIsNamed(t *testing.T) {
	const (
		release = `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: r, namespace: flux-system},
spec: {chart: {spec: {chart: ./charts/r, sourceRef: {kind: GitRepository, name: flux-system}}}}}`
		secret = "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: flux-system}, stringData: {key: %s}}"
	)
	suspended := child("a", "prune: true", "suspend: true")
	editA, editBase := repository{"a/x.yaml": configMap("edited")}, repository{"base/x.yaml": configMap("edited")}
	// Each of these hides something. None is affected by the README, or by a change to b.
	cases := map[string]struct {
		before, change repository
		name, why      string
	}{
		"a suspended app": {repository{"root/a.yaml": suspended}, editA, "a", "suspended"},
		"its base":        {repository{"root/a.yaml": suspended, "a/kustomization.yaml": "resources: [../base]"}, editBase, "a", "suspended"},
		"its component":   {repository{"root/a.yaml": child("a", "prune: true", "suspend: true", "components: [../base]")}, editBase, "a", "suspended"},
		"its child":       {repository{"root/a.yaml": suspended, "a/child.yaml": child("base")}, editBase, "a", "suspended"},
		"what a broken build never reached": {
			repository{"a/kustomization.yaml": "resources: [missing.yaml, ../base]"}, editBase, "a", "cannot be built",
		},
		"what comes after a remote base": {
			repository{"a/kustomization.yaml": "resources: ['https://example.invalid/a.yaml', ../base]"}, editBase, "a", "remote base",
		},
		"a new version of a remote base": {
			repository{"a/kustomization.yaml": "resources: ['https://example.invalid/v1.yaml']"}, repository{"a/kustomization.yaml": "resources: ['https://example.invalid/v2.yaml']"}, "a", "remote base",
		},
		"another GitRepository":           {repository{"root/a.yaml": childOf("GitRepository", "twin")}, editA, "a", "GitRepository/flux-system/twin"},
		"an image":                        {repository{"root/a.yaml": childOf("OCIRepository", "built")}, editBase, "a", "OCIRepository/flux-system/built"},
		"another source's app is removed": {repository{"root/a.yaml": childOf("GitRepository", "twin")}, repository{"root/a.yaml": ""}, "a", "it is removed"},
		"an artifact with another source": {
			repository{"root/a.yaml": childOf("ExternalArtifact", "parts"), "root/split.yaml": generatorOf(`{from: "@git/base/*", to: "@artifact/"}, {from: "@other/**", to: "@artifact/"}`)},
			editBase, "a", "ExternalArtifact/flux-system/parts",
		},
		"another cluster's app": {
			repository{"root/a.yaml": child("a", "prune: true", "kubeConfig: {secretRef: {name: k}}"), "a/child.yaml": child("base")}, editBase, "base of a", "another cluster",
		},
		"a chart":   {repository{"a/r.yaml": release}, repository{"charts/r/values.yaml": "size: 2"}, "HelmRelease/flux-system/r", "chart"},
		"a library": {repository{"a/r.yaml": release, "charts/r/Chart.yaml": "dependencies: [{repository: 'file://../lib'}]"}, repository{"charts/lib/x.tpl": "x"}, "HelmRelease/flux-system/r", "chart"},
		"a Secret's variables": {
			repository{"root/a.yaml": child("a", "prune: true", "postBuild: {substituteFrom: [{kind: Secret, name: s}]}"), "root/s.yaml": fmt.Sprintf(secret, "one")},
			repository{"root/s.yaml": fmt.Sprintf(secret, "two")}, "a", "withheld",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			before := repository{"root/a.yaml": child("a"), "root/b.yaml": child("b"), "a/x.yaml": configMap("a"), "b/x.yaml": configMap("b"), "base/x.yaml": configMap("base")}
			maps.Copy(before, c.before)
			made := compare(t, before, c.change)
			if assert.Len(t, made.Unfollowed, 1) {
				assert.Equal(t, c.name, made.Unfollowed[0].Name)
				assert.Contains(t, made.Unfollowed[0].Why, c.why)
			}
			assert.NotContains(t, made.Summary(), "No changes")
			assert.Contains(t, made.Summary(), "1 not followed")

			assert.Equal(t, "No changes", compare(t, before, repository{"README.md": "Hello."}).Summary())
			assert.Equal(t, "1 to create", compare(t, before, repository{"b/y.yaml": configMap("y")}).Summary())
		})
	}
}

func TestAnotherTeamsArtifactIsNamedOnlyIfItIsMadeFromTheRepository(t *testing.T) {
	ofTheTeam := strings.NewReplacer("namespace: flux-system", "namespace: team")
	for namespace, want := range map[string]string{"team": "", "flux-system": "team/a"} {
		var manifest unstructured.Unstructured
		text := ofTheTeam.Replace(generatorOf(`{from: "@git/base/*", to: "@artifact/"}, {from: "@other/**", to: "@artifact/"}`))
		require.NoError(t, yaml.Unmarshal([]byte(strings.Replace(text, "alias: git,", "alias: git, namespace: "+namespace+",", 1)), &manifest.Object))
		theirs, _ := generator.Read(&manifest)
		kinds := app.Kinds{kustomization.Kind{}}
		apps := liveApps(t, kinds, ofTheTeam.Replace(childOf("ExternalArtifact", "parts")))
		apps[1].Parent = app.Key{}

		before := repository{"root/a.yaml": configMap("a"), "base/x.yaml": configMap("x")}
		live := plan.Live{Source: apps[0].Source, Apps: apps, Generators: []generator.Generator{theirs}}
		made, err := (&plan.Planner{Kinds: kinds}).Plan(t.Context(), live, before.with(nil), before.with(repository{"base/x.yaml": configMap("edited")}))
		require.NoError(t, err)
		assert.Equal(t, want, made.UnfollowedNames(), namespace)
	}
}

func TestAppsOfAGeneratedArtifactAreFollowed(t *testing.T) {
	const plain = `{from: "@git/teams/**", to: "@artifact/"}`
	before := repository{
		"root/a.yaml": childOf("ExternalArtifact", "parts"), "root/b.yaml": child("b"), "b/split.yaml": generatorOf(plain), "b/stays.yaml": configMap("b"),
		"teams/a/stays.yaml": configMap("a"), "teams/a/x.yaml": configMap("x"),
	}
	for name, c := range map[string]struct {
		change           repository
		want, unfollowed string
	}{
		"a deletion":           {repository{"teams/a/x.yaml": ""}, "delete x a", ""},
		"a typo":               {repository{"teams/a/x.yaml": "key: ["}, "reject a", ""},
		"a file that it lacks": {repository{"other/x.yaml": configMap("y")}, "", ""},
		"an exclusion":         {repository{"b/split.yaml": generatorOf(`{from: "@git/teams/**", to: "@artifact/", exclude: [x.yaml]}`)}, "delete x a; change split b", ""},
		"a copy of nothing":    {repository{"b/split.yaml": generatorOf(`{from: "@git/typo/**", to: "@artifact/"}`)}, "reject a; change split b", ""},
		"a merge": {
			repository{"b/split.yaml": generatorOf(plain + `, {from: "@git/v.yaml", to: "@artifact/a/x.yaml", strategy: Merge}`), "v.yaml": "data: {more: x}"}, "change x a; change split b", "",
		},
		"an unknown source":       {repository{"b/split.yaml": generatorOf(plain + `, {from: "@other/**", to: "@artifact/"}`)}, "change split b", "a"},
		"a generator that leaves": {repository{"b/split.yaml": ""}, "reject a; delete split b", ""},
		"a move out of it":        {repository{"teams/a/x.yaml": "", "b/x.yaml": configMap("x")}, "move x b a", ""},
		"a path pattern": {
			repository{"b/split.yaml": strings.Replace(generatorOf(`{from: "@git/{name}/**", to: "@artifact/"}`), "artifacts: [{name: parts", `pathPattern: "@git/{name}", artifacts: [{name: "{name}"`, 1), "parts/a/stays.yaml": configMap("a"), "teams/a/x.yaml": ""},
			"delete x a; change split b", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			made := compare(t, before, c.change)
			assert.Equal(t, c.want, words(made))
			assert.Equal(t, c.unfollowed, made.UnfollowedNames())
		})
	}
}

func TestAResumedAppIsComparedWithWhatItWouldHaveRendered(t *testing.T) {
	before := repository{
		"root/a.yaml": child("a", "prune: true", "suspend: true"), "a/x.yaml": configMap("stays"), "a/y.yaml": configMap("goes"),
		"a/b.yaml": child("b", "prune: true", "suspend: true"), "b/x.yaml": configMap("nested"),
	}
	made := compare(t, before, repository{"root/a.yaml": child("a"), "a/b.yaml": child("b"), "a/y.yaml": ""})
	assert.Equal(t, "1 to delete, 2 to change; 2 not followed", made.Summary())
	for _, u := range made.Unfollowed {
		assert.Contains(t, u.Why, "while it was suspended", u.Name)
	}
}

func TestARemovedAppThatIsSuspendedIsShownWithAllThatGoesOnceItIsResumed(t *testing.T) {
	before := repository{
		"root/a.yaml": child("a", "prune: true", "suspend: true"), "root/stays.yaml": configMap("stays"),
		"a/x.yaml": configMap("x"), "a/b.yaml": child("b"), "b/y.yaml": configMap("y"),
	}
	made := compare(t, before, repository{"root/a.yaml": "", "a/x.yaml": "", "a/b.yaml": "", "b/y.yaml": ""})
	assert.Equal(t, "4 to delete; 1 not followed", made.Summary())
	assert.Equal(t, []plan.Unfollowed{{Name: "a", Why: "it is suspended, and deletes nothing until it is resumed"}}, made.Unfollowed)
}
