package kustomize_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

func TestOverridesReplaceTheRootFilesValues(t *testing.T) {
	files := tree{
		"app/kustomization.yml": "namespace: old\nnamePrefix: old-\nnameSuffix: -old\nresources: [a.yaml]",
		"app/a.yaml":            configMap("a"),
	}.fs()

	result := mustBuild(t, files, "app", kustomize.Options{TargetNamespace: "new", NamePrefix: "new-"})
	assert.Equal(t, []string{"ConfigMap/new/new-a-old"}, identities(result))
	result = mustBuild(t, files, "app", kustomize.Options{NameSuffix: "-new"})
	assert.Equal(t, []string{"ConfigMap/old/old-a-new"}, identities(result))
}

func TestPatchesRunAfterTheRootFilesOwn(t *testing.T) {
	result := mustBuild(t, tree{
		"app/kustomization.yaml": "resources: [all.yaml]\npatches: [{path: own.yaml}]",
		"app/all.yaml":           configMap("a") + "---\n" + configMap("b"),
		"app/own.yaml":           configMapWith("a", "own"),
	}.fs(), "app", kustomize.Options{Patches: []kustomize.Patch{
		{Patch: configMapWith("a", "merged")},
		{Patch: "- {op: replace, path: /data/key, value: targeted}", Target: &kustomize.Selector{Kind: "Config.*", Name: "b"}},
	}})

	assert.Equal(t, map[string]any{"key": "merged"}, result.Objects[0].Object["data"])
	assert.Equal(t, map[string]any{"key": "targeted"}, result.Objects[1].Object["data"])
}

func TestImagesMergeByName(t *testing.T) {
	files := tree{
		"app/kustomization.yaml": "resources: [web.yaml]\nimages: [{name: nginx, newName: mirror/nginx, digest: 'sha256:aa'}]",
		"app/web.yaml":           deployment,
	}.fs()
	for want, image := range map[string]kustomize.Image{
		"mirror/nginx:2":           {Name: "nginx", NewTag: "2"},
		"other@sha256:aa":          {Name: "nginx", NewName: "other"},
		"mirror/nginx:2@sha256:bb": {Name: "nginx", NewTag: "2", Digest: "sha256:bb"},
		"mirror/nginx@sha256:aa":   {Name: "redis", NewTag: "2"},
	} {
		result := mustBuild(t, files, "app", kustomize.Options{Images: []kustomize.Image{image}})
		assert.Contains(t, stream(t, result), "image: "+want+"\n")
	}
}

func TestComponents(t *testing.T) {
	files := tree{"app/a.yaml": configMap("a"), "parts/one/kustomization.yaml": component + "nameSuffix: -one"}
	opts := kustomize.Options{Components: []string{"../parts/one", "../parts/two"}}
	assert.Equal(t, "spec.components[1]: parts/two does not exist", buildError(t, files, opts))

	opts.IgnoreMissingComponents = true
	result := mustBuild(t, files.fs(), "app", opts)
	assert.Equal(t, []string{"ConfigMap/a-one"}, identities(result))

	files["parts/two/kustomization.yaml"] = component + "nameSuffix: -two"
	assert.False(t, result.Inputs.Unchanged(files.fs()))
}

func TestBuildMetadata(t *testing.T) {
	result := mustBuild(t, tree{"app/a.yaml": configMap("a")}.fs(), "app", kustomize.Options{BuildMetadata: []string{"originAnnotations"}})
	assert.Equal(t, map[string]string{"config.kubernetes.io/origin": "path: a.yaml\n"}, result.Objects[0].GetAnnotations())
}

func TestCommonMetadataLeavesSelectorsAndTemplates(t *testing.T) {
	files := tree{"app/web.yaml": deployment}.fs()
	plain := mustBuild(t, files, "app", kustomize.Options{}).Objects[0]
	marked := mustBuild(t, files, "app", kustomize.Options{
		CommonLabels:      map[string]string{"app": "shop"},
		CommonAnnotations: map[string]string{"note": "${kept}"},
		Substitution:      &kustomize.Substitution{Always: true},
	}).Objects[0]

	assert.Equal(t, map[string]string{"app": "shop"}, marked.GetLabels())
	assert.Equal(t, map[string]string{"note": "${kept}"}, marked.GetAnnotations())
	assert.Equal(t, plain.Object["spec"], marked.Object["spec"])
}

// substituted returns what becomes of a ConfigMap's value.
func substituted(t *testing.T, value string, opts kustomize.Options) any {
	t.Helper()
	result := mustBuild(t, tree{"app/a.yaml": configMapWith("a", value)}.fs(), "app", opts)
	data, ok := result.Objects[0].Object["data"].(map[string]any)
	require.True(t, ok)
	return data["key"]
}

func TestSubstitution(t *testing.T) {
	opts := withVariables(map[string]string{"name": "web", "count": "3", "lines": "a\nb\n", "nested": "${name}", "quoted": "'007'"})
	for value, want := range map[string]any{
		"${name}-$name":      "web-$name",
		"${name^^}":          "WEB",
		"${absent:=${name}}": "web",
		`"${count}"`:         int64(3),
		"${quoted}":          "007",
		"${lines}":           "ab",
		"${nested}":          "${name}",
	} {
		assert.Equal(t, want, substituted(t, value, opts), value)
	}
}

func TestAWithheldVariableGetsAStandInAndMarksItsObject(t *testing.T) {
	files := tree{"app/a.yaml": configMapWith("a", "${open}"), "app/b.yaml": configMapWith("b", "${MY_KEY}"), "app/c.yaml": configMapWith("c", "${other}")}
	result := mustBuild(t, files.fs(), "app", kustomize.Options{Substitution: &kustomize.Substitution{
		Variables: map[string]string{"open": "shown", "MY_KEY": "hidden"}, Withheld: []string{"MY_KEY"}, WithholdUndefined: true,
	}})

	var got []string
	for _, object := range result.Objects {
		got = append(got, fmt.Sprint(object.Object["data"], object.Incomplete))
	}
	assert.Equal(t, []string{"map[key:shown] false", "map[key:withheld-my-key] true", "map[key:withheld-other] true"}, got)
}

func TestDefaultsNeedAVariableOrAlways(t *testing.T) {
	assert.Equal(t, "${a:=b}", substituted(t, "${a:=b}", kustomize.Options{}))
	assert.Equal(t, "${a:=b}", substituted(t, "${a:=b}", withVariables(nil)))
	assert.Equal(t, "b", substituted(t, "${a:=b}", kustomize.Options{Substitution: &kustomize.Substitution{Always: true}}))
}

func TestUndefinedPlaceholder(t *testing.T) {
	opts := withVariables(map[string]string{"other": "value"})
	message := buildError(t, tree{"app/a.yaml": configMapWith("a", "${x}")}, opts)
	assert.Contains(t, message, `app/a.yaml:6: ConfigMap/a: variable not set (strict mode): "x"`)

	assert.Equal(t, "${x}", substituted(t, "$${x}", opts))

	for _, field := range []string{"labels", "annotations"} {
		disabled := configMapWith("a\n  "+field+": {kustomize.toolkit.fluxcd.io/substitute: disabled}", "${x}")
		assert.Contains(t, stream(t, mustBuild(t, tree{"app/a.yaml": disabled}.fs(), "app", opts)), "key: ${x}")
	}
}

func TestValueThatBreaksYAMLIsNamedButNotShown(t *testing.T) {
	files := tree{"app/a.yaml": configMapWith("a", "${fine}\n  other: ${password}\n  third: ${fine}")}
	message := buildError(t, files, withVariables(map[string]string{"fine": "ok", "password": "*hunter2"}))

	assert.Contains(t, message, `app/a.yaml: ConfigMap/a: the value of variable "password"`)
	assert.NotContains(t, message, "hunter2")
}

func TestInvalidSubstitutions(t *testing.T) {
	assert.Contains(t, buildError(t, tree{"app/a.yaml": configMap("a")}, withVariables(map[string]string{"un-used": ""})),
		`variable name "un-used" is invalid`)
	assert.Contains(t, buildError(t, tree{"app/a.yaml": configMapWith("a", "${a.b}")}, withVariables(map[string]string{"a": ""})),
		"app/a.yaml:6: ConfigMap/a: invalid placeholder")
	assert.Contains(t, buildError(t, tree{"app/a.yaml": configMap("${a}")}, withVariables(map[string]string{"a": ""})),
		`the value of variable "a"`)
}
