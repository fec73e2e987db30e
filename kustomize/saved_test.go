package kustomize_test

import (
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// everyRole has a file in each role that a kustomization can give it.
var everyRole = tree{
	"app/kustomization.yaml": "resources: [a.yaml]\npatches: [{path: merge.yaml}, {path: ops.yaml, target: {name: a}}]\n" +
		"configMapGenerator: [{name: c, envs: [app.env]}]\nsecretGenerator: [{name: s, files: [app.conf]}]\n",
	"app/a.yaml":     configMap("a"),
	"app/merge.yaml": configMapWith("a", "merged"),
	"app/ops.yaml":   "- op: add\n  path: /data/more\n  value: added\n",
	"app/app.env":    "A=1\n",
	"app/app.conf":   "Title\n=======\n",
}

var yamlRoles = []string{"app/kustomization.yaml", "app/a.yaml", "app/merge.yaml", "app/ops.yaml"}

func (files tree) with(name, content string) tree {
	edited := maps.Clone(files)
	edited[name] = content
	return edited
}

func TestMarksAroundDocumentsChangeNothing(t *testing.T) {
	want := stream(t, mustBuild(t, everyRole.fs(), "app", kustomize.Options{}))
	for _, form := range []string{
		"TEXT...\n", "...\nTEXT", "---\nTEXT... # End.\n# More.\n", "# Licence.\n---\n# Nothing.\n---\nTEXT---\n# Nothing.\n...\n",
		"%YAML 1.2\n---\nTEXT", "\ufeff# Joined.\n\ufeff---\n\ufeffTEXT",
	} {
		for _, name := range yamlRoles {
			saved := everyRole.with(name, strings.Replace(form, "TEXT", everyRole[name], 1))
			assert.Equal(t, want, stream(t, mustBuild(t, saved.fs(), "app", kustomize.Options{})), "%s as %q", name, form)
		}
	}
}

func TestEveryWayToHoldTwoObjects(t *testing.T) {
	a, b := configMap("a"), configMap("b")
	item := func(object string) string {
		return "- " + strings.ReplaceAll(strings.TrimSpace(object), "\n", "\n  ") + "\n"
	}
	want := stream(t, mustBuild(t, tree{"app/all.yaml": a + "---\n" + b}.fs(), "app", kustomize.Options{}))
	for name, files := range map[string]tree{
		"only dots between": {"app/all.yaml": a + "...\n" + b},
		"a tight comment":   {"app/all.yaml": a + "---# The other.\n" + b},
		"a patch's odd name": {
			"app/kustomization.yaml": "resources: [all.yaml]\npatchesStrategicMerge: ['fix: b.yaml']",
			"app/all.yaml":           a + "---\n" + configMapWith("b", "old"), "app/fix: b.yaml": b,
		},
		"two directives":   {"app/all.yaml": "%YAML 1.1\n---\n" + a + "...\n%YAML 1.1\n---\n" + b},
		"a list":           {"app/all.yaml": "apiVersion: v1\nkind: List\nitems:\n" + item(a) + item(b)},
		"lists among more": {"app/all.yaml": "apiVersion: v1\nkind: List\nitems:\n" + item(a) + "---\nkind: List\nitems: []\n---\n" + b},
		"names found":      {"app/my café/a: 1.yaml": a, "app/cafe\u0301 #?%20.yml": b},
		"names listed": {
			"app/kustomization.yaml": "resources: [my café, über b.yaml]", "app/über b.yaml": b,
			"app/my café/kustomization.yaml": "resources: [a 1.yaml]", "app/my café/a 1.yaml": a,
		},
	} {
		assert.Equal(t, want, stream(t, mustBuild(t, files.fs(), "app", kustomize.Options{})), name)
	}
}

func TestSlipsAreErrorsInEveryRole(t *testing.T) {
	refuses := func(name, content, want string) {
		assert.Contains(t, buildError(t, everyRole.with(name, content), kustomize.Options{}), name+want)
	}
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 12\n"
	// This is sound YAML: one string of several lines.
	conflict := "a: \"one\n<<<<<<< HEAD\n  two\n=======\n  three\n>>>>>>> topic\n  \"\n"
	for name := range everyRole {
		for _, end := range []string{"\n", "\r\n"} {
			refuses(name, strings.ReplaceAll(pointer, "\n", end), ":1: this is a Git LFS pointer")
			refuses(name, strings.ReplaceAll(conflict, "\n", end), ":2: Git has left a mark here; resolve the merge conflict")
		}
	}
	for _, name := range yamlRoles {
		refuses(name, "a:\n- b: 1\n  b: 2\n", ":3: key repeats that of line 2")
		refuses(name, "&k a: 1\n*k : 2\n", ":2: key repeats that of line 1")
		refuses(name, `{"a": "\ud83d\ude00", "a": 2}`, ":1: key repeats that of line 1")
		refuses(name, "a:\n\tb: 1\n", ":2: found character that cannot start any token; indent with spaces, not tabs")
	}

	lesson := configMapWith("a", "|\n    <<<<<<< HEAD\n    =======\n    >>>>>>> topic\n    \ttabbed")
	mustBuild(t, everyRole.with("app/merge.yaml", lesson).fs(), "app", kustomize.Options{})
}

func TestWhatFluxSkipsIsSkippedWithAWarning(t *testing.T) {
	files := tree{
		"app/a.yaml": configMap("a"), "app/README.md": "",
		"app/base/kustomization.yaml": "resources: []", "app/base/unlisted.json": "",
	}.fs()
	var cache kustomize.Cache
	build := func() *kustomize.Result {
		result, err := cache.Build(t.Context(), files, "app", kustomize.Options{})
		require.NoError(t, err)
		assert.Equal(t, []string{"ConfigMap/a"}, identities(result))
		return result
	}
	assert.Empty(t, build().Warnings)

	for _, name := range []string{"app/b.json", "app/c.YAML", "app/deep/d.Yml"} {
		files[name] = &fstest.MapFile{Data: []byte(configMap("skipped"))}
		assert.Contains(t, build().Warnings, name+": skipped, because its name does not end in .yaml or .yml; rename it, or list it in .sourceignore")
	}
	files["app/link.yaml"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("b.json")}
	warned := build()
	require.Len(t, warned.Warnings, 4)
	assert.Contains(t, warned.Warnings[3], "app/link.yaml: skipped, because it is a symbolic link")

	files["app/b.json"].Data = nil
	assert.Same(t, warned, build(), "what is skipped is not read")
}

func TestAConflictInAMarkdownFenceIsAnExample(t *testing.T) {
	example := "```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n```\n"
	files := tree{"app/kustomization.yaml": "configMapGenerator: [{name: guide, files: [guide.md]}]", "app/guide.md": example}
	result := mustBuild(t, files.fs(), "app", kustomize.Options{})
	assert.Equal(t, map[string]any{"guide.md": example}, result.Objects[0].Object["data"])
}

func TestAKeyMayRepeatWithTheSameValue(t *testing.T) {
	want := stream(t, mustBuild(t, everyRole.fs(), "app", kustomize.Options{}))
	for name, again := range map[string]string{
		"app/kustomization.yaml": "resources:\n- 'a.yaml' # Again.\nconfigMapGenerator: [{envs: [app.env], name: c}]\n",
		"app/merge.yaml":         "kind: ConfigMap\n",
		"app/ops.yaml":           "  op: add\n",
	} {
		assert.Equal(t, want, stream(t, mustBuild(t, everyRole.with(name, everyRole[name]+again).fs(), "app", kustomize.Options{})), name)
	}

	merged := tree{"app/a.yaml": configMap("a"), "app/kustomization.yaml": "<<: {resources: [a.yaml]}\n<<: {namespace: shop}\n"}
	assert.Equal(t, []string{"ConfigMap/shop/a"}, identities(mustBuild(t, merged.fs(), "app", kustomize.Options{})))
}
