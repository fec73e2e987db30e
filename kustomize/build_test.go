package kustomize_test

import (
	"context"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

func TestDirIsWrittenLikeSpecPath(t *testing.T) {
	files := tree{"top.yaml": configMap("top"), "apps/web/a.yaml": configMap("a")}.fs()
	for _, dir := range []string{"", ".", "./", "/", ".."} {
		assert.Len(t, mustBuild(t, files, dir, kustomize.Options{}).Objects, 2, dir)
	}
	for _, dir := range []string{"apps", "./apps/web/", "/apps", "apps//web/../web"} {
		assert.Len(t, mustBuild(t, files, dir, kustomize.Options{}).Objects, 1, dir)
	}
	for _, dir := range []string{"absent", "top.yaml", "top.yaml/below"} {
		_, err := kustomize.Build(t.Context(), files, dir, kustomize.Options{})
		require.ErrorIs(t, err, kustomize.ErrPathNotFound)
		assert.ErrorContains(t, err, dir)
	}
}

func TestFolderWithoutKustomization(t *testing.T) {
	result := mustBuild(t, tree{
		"app/a.yaml":                   configMap("a"),
		"app/deep/.hidden/b.yml":       configMap("b"),
		"app/github.com/o/r/c.yaml":    configMap("c"),
		"app/base/Kustomization":       "namePrefix: base-\nresources: [listed.yaml]",
		"app/base/listed.yaml":         configMap("listed"),
		"app/base/unlisted.yaml":       configMap("unlisted"),
		"app/skipped.json":             configMap("json"),
		"app/skipped.YAML":             configMap("capitals"),
		"app/README.md":                "# Web",
		"elsewhere/kustomization.yaml": "{",
	}.fs(), "app", kustomize.Options{})

	assert.Equal(t, []string{"ConfigMap/a", "ConfigMap/b", "ConfigMap/base-listed", "ConfigMap/c"}, identities(result))
}

func TestNothingToRender(t *testing.T) {
	for name, files := range map[string]tree{
		"no manifests":        {"app/README.md": ""},
		"empty files":         {"app/a.yaml": "", "app/b.yaml": "# later\n", "app/c.yaml": "---\n---\n"},
		"empty kustomization": {"app/kustomization.yaml": "", "app/a.yaml": configMap("a")},
		"only a header":       {"app/kustomization.yaml": "kind: Kustomization"},
		"empty base":          {"app/kustomization.yaml": "resources: [../base]", "base/kustomization.yaml": "resources: []"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Empty(t, mustBuild(t, files.fs(), "app", kustomize.Options{TargetNamespace: "x"}).Objects)
		})
	}
}

func TestPatchFileDeletesTwoOfThreeObjects(t *testing.T) {
	deletion := func(name string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n$patch: delete\n"
	}
	for _, patches := range []string{"patches: [{path: delete.yaml}]", "patchesStrategicMerge: [delete.yaml]"} {
		result := mustBuild(t, tree{
			"app/kustomization.yaml": "resources: [all.yaml]\n" + patches,
			"app/all.yaml":           configMap("a") + "---\n" + configMap("b") + "---\n" + configMap("c"),
			"app/delete.yaml":        deletion("a") + "---\n" + deletion("c"),
		}.fs(), "app", kustomize.Options{})
		assert.Equal(t, []string{"ConfigMap/b"}, identities(result), patches)
	}
}

func TestUTF16KeepsEveryDocument(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		files := tree{"app/two.yaml": utf16(t, order, configMap("a")+"---\n"+configMap("b"))}
		assert.Equal(t, []string{"ConfigMap/a", "ConfigMap/b"}, identities(mustBuild(t, files.fs(), "app", kustomize.Options{})))
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := tree{
		"app/kustomization.yaml": "resources:\n- all.yaml\npatches:\n- path: merge.yaml\n- path: ops.json\n  target: {name: b}\n" +
			"configMapGenerator:\n- name: env\n  envs: [app.env]\n",
		"app/all.yaml":   "---\n" + configMapWith("a", "|\n    café\n    two") + "---\n" + configMap("b") + "---\n" + configMap("c"),
		"app/merge.yaml": configMapWith("b", "merged") + "---\n" + configMapWith("c", "merged"),
		"app/ops.json":   "[\n{\"op\": \"add\", \"path\": \"/data/more\", \"value\": \"added\"}\n]\n",
		"app/app.env":    "A=1\nB=é\n",
	}
	want := stream(t, mustBuild(t, clean.fs(), "app", kustomize.Options{}))
	crlf := strings.NewReplacer("\n", "\r\n").Replace

	for name, save := range map[string]func(string) string{
		"CRLF":           crlf,
		"CR":             strings.NewReplacer("\n", "\r").Replace,
		"UTF-8 BOM":      func(text string) string { return "\ufeff" + text },
		"UTF-16 BE":      func(text string) string { return utf16(t, unicode.BigEndian, text) },
		"UTF-16 LE CRLF": func(text string) string { return utf16(t, unicode.LittleEndian, crlf(text)) },
		"no last break":  strings.TrimSpace,
	} {
		t.Run(name, func(t *testing.T) {
			saved := tree{}
			for file, text := range clean {
				saved[file] = save(text)
			}
			assert.Equal(t, want, stream(t, mustBuild(t, saved.fs(), "app", kustomize.Options{})))
		})
	}
}

func TestJSONWithEscapesThatYAMLLacks(t *testing.T) {
	result := mustBuild(t, tree{
		"app/kustomization.yaml": "resources: [a.json]\npatches: [{path: ops.json, target: {name: a}}]",
		"app/a.json":             `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "\ud83d\ude00"}}`,
		"app/ops.json":           `[{"op": "add", "path": "\/data\/b", "value": "\ud83d\ude00"}]`,
	}.fs(), "app", kustomize.Options{})
	assert.Equal(t, map[string]any{"a": "😀", "b": "😀"}, result.Objects[0].Object["data"])
}

func TestGeneratorsEmbedTheBytesAsSaved(t *testing.T) {
	files := tree{
		"app/kustomization.yaml": "# Kept.\nresources: [a.yaml]\nconfigMapGenerator:\n- name: z\n  files: [copy=a.yaml, kustomization.yaml]\n",
		"app/a.yaml":             "\ufeff" + strings.ReplaceAll(configMap("a"), "\n", "\r\n"),
	}
	result := mustBuild(t, files.fs(), "app", kustomize.Options{TargetNamespace: "x"})

	require.Len(t, result.Objects, 2)
	assert.Equal(t, map[string]any{"copy": files["app/a.yaml"], "kustomization.yaml": files["app/kustomization.yaml"]},
		result.Objects[1].Object["data"])
}

// layered uses each way in which an object can get another name.
var layered = tree{
	"base/kustomization.yaml": "namePrefix: base-\ncommonLabels: {tier: base}\nresources: [web.yaml, list.yaml]\n" +
		"configMapGenerator: [{name: settings, files: [settings.ini]}]",
	"base/web.yaml":     deployment,
	"base/list.yaml":    "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Service, metadata: {name: web}}\n",
	"base/settings.ini": "a=1\n",
	"extra/kustomization.yaml": component + "nameSuffix: -x\nresources: [extra.yaml]\n" +
		"secretGenerator: [{name: token, literals: [a=b]}]",
	"extra/extra.yaml": configMap("extra"),
	"app/kustomization.yaml": `namespace: prod
resources: [../base, old.yaml]
components: [../extra]
generators: [generator.yaml]
transformers: [steps]
configMapGenerator: [{name: settings, behavior: merge, literals: [b=2]}]
patches:
  - target: {name: old}
    patch: '[{"op": "replace", "path": "/metadata/name", "value": "new"}]'
`,
	"app/steps/kustomization.yaml": "resources: [steps.yaml]",
	"app/steps/steps.yaml":         annotator("z-runs-first") + "---\n" + annotator("a-runs-last"),
	"app/old.yaml":                 configMap("old"),
	"app/generator.yaml":           "apiVersion: builtin\nkind: ConfigMapGenerator\nmetadata: {name: plugged}\nliterals: [c=3]\n",
}

func annotator(name string) string {
	return "apiVersion: builtin\nkind: AnnotationsTransformer\nmetadata: {name: " + name + "}\n" +
		"annotations: {step: " + name + "}\nfieldSpecs: [{path: metadata/annotations, create: true}]\n"
}

func TestObjectsKnowTheirFile(t *testing.T) {
	var got []string
	for _, object := range mustBuild(t, layered.fs(), "app", kustomize.Options{}).Objects {
		name, _, _ := strings.Cut(object.GetName(), "-x")
		got = append(got, object.GetKind()+" "+name+" "+object.File)
	}
	assert.ElementsMatch(t, []string{
		"Deployment base-web base/web.yaml",
		"Service base-web base/list.yaml",
		"ConfigMap base-settings base/kustomization.yaml",
		"ConfigMap extra extra/extra.yaml",
		"Secret token extra/kustomization.yaml",
		"ConfigMap new app/old.yaml",
		"ConfigMap plugged app/generator.yaml",
	}, got)
}

func TestOutputIsThatOfPlainKustomize(t *testing.T) {
	for _, metadata := range []string{"", "buildMetadata: [originAnnotations]", "buildMetadata: [transformerAnnotations]"} {
		files, plain := layered.fs(), filesys.MakeFsInMemory()
		files["app/kustomization.yaml"].Data = []byte(layered["app/kustomization.yaml"] + metadata)
		for name, file := range files {
			require.NoError(t, plain.WriteFile("/"+name, file.Data))
		}
		got := stream(t, mustBuild(t, files, "app", kustomize.Options{}))

		options := krusty.MakeDefaultOptions()
		options.Reorder = krusty.ReorderOptionLegacy
		resources, err := krusty.MakeKustomizer(options).Run(plain, "/app")
		require.NoError(t, err)
		want, err := resources.AsYaml()
		require.NoError(t, err)
		// A folder of plugin configurations is reported in place of the file in it.
		assert.Equal(t, "---\n"+strings.ReplaceAll(string(want), "steps/steps.yaml", "steps"), got, metadata)
	}
}

func TestLinksAreFollowedOnlyInsideTheRepository(t *testing.T) {
	files := tree{
		"app/kustomization.yaml":         "resources: [base]",
		"shared/base/kustomization.yaml": "resources: [../beside.yaml]",
		"shared/beside.yaml":             configMap("beside"),
	}.fs()
	link := func(target string) {
		files["app/base"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	link("../shared/base")
	result := mustBuild(t, files, "app", kustomize.Options{})
	require.Len(t, result.Objects, 1)
	assert.Equal(t, "shared/beside.yaml", result.Objects[0].File)

	for target, want := range map[string]string{
		"../../shared/base": "is outside the repository",
		"/shared/base":      "is outside the repository",
		"../gone":           "does not exist",
		"base":              "leads in a loop, or through too many links",
	} {
		link(target)
		assert.False(t, result.Inputs.Unchanged(files))
		_, err := kustomize.Build(t.Context(), files, "app", kustomize.Options{})
		assert.EqualError(t, err, `app/kustomization.yaml:1: app/base is a symbolic link to "`+target+`", which `+want)
	}
}

func TestABuildDependsOnItsLinksAndTheirTargets(t *testing.T) {
	files := tree{"shared/list.yaml": "resources: [a.yaml]", "v1/a.yaml": configMap("one"), "v2/a.yaml": configMap("two"), "other/a.yaml": ""}.fs()
	link := func(name, target string) { files[name] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)} }
	link("app/web/kustomization.yaml", "../../shared/list.yaml")
	link("app/web/a.yaml", "../../current/a.yaml")
	link("current", "v1")
	var cache kustomize.Cache
	build := func() []string {
		result, err := cache.Build(t.Context(), files, "app", kustomize.Options{})
		require.NoError(t, err)
		return identities(result)
	}
	assert.Equal(t, []string{"ConfigMap/one"}, build())
	for name, want := range map[string]bool{"shared/list.yaml": true, "current": true, "v1": true, "v1/a.yaml": true, "v2/a.yaml": false, "other": false} {
		assert.Equal(t, want, cache.Inputs().Concern(name), name)
	}

	files["v1/a.yaml"].Data = []byte(configMap("edited"))
	assert.Equal(t, []string{"ConfigMap/edited"}, build())
	link("current", "v2")
	assert.Equal(t, []string{"ConfigMap/two"}, build())

	delete(files, "shared/list.yaml")
	_, err := cache.Build(t.Context(), files, "app/web", kustomize.Options{})
	assert.EqualError(t, err, `app/web/kustomization.yaml is a symbolic link to "../../shared/list.yaml", which does not exist`)
}

// hookedFS calls a function before each file or folder is opened.
type hookedFS struct {
	files  fs.FS
	before func(name string) error
}

func (h hookedFS) Open(name string) (fs.File, error) {
	if err := h.before(name); err != nil {
		return nil, err
	}
	return h.files.Open(name)
}

func TestBuildReturnsWhenTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stuck := hookedFS{files: layered.fs(), before: func(string) error {
		cancel()
		<-t.Context().Done()
		return nil
	}}
	_, err := kustomize.Build(ctx, stuck, "app", kustomize.Options{})
	assert.ErrorIs(t, err, context.Canceled)
}
