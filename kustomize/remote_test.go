package kustomize_test

import (
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

func filesOf(contents map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, content := range contents {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return files
}

// online is a repository, and what can be fetched from it.
type online struct {
	fstest.MapFS

	clones    map[string]map[string]string
	downloads map[string]string
}

func (o online) Clone(url, ref string) (fs.FS, error) {
	if contents, ok := o.clones[url+" "+ref]; ok {
		return filesOf(contents), nil
	}
	return nil, errors.New("no such repository")
}

func (o online) Download(url string) ([]byte, error) {
	if content, ok := o.downloads[url]; ok {
		return []byte(content), nil
	}
	return nil, errors.New("404 Not Found")
}

func TestRemoteBasesAreInputsLikeAnyOther(t *testing.T) {
	base := map[string]string{
		"deploy/kustomization.yaml": "resources: [../common/a.yaml, 'https://files.invalid/team/repo/b.yaml?token=hush']",
		"common/a.yaml":             configMap("a"),
		"label/kustomization.yaml":  "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, namePrefix: x-}",
	}
	files := online{
		MapFS: filesOf(map[string]string{"apps/web/kustomization.yaml": `
resources: ['github.com/team/repo//deploy?ref=v1']
components: ['https://github.com/team/repo/label?ref=v1']`}),
		clones:    map[string]map[string]string{"https://github.com/team/repo v1": base},
		downloads: map[string]string{"https://files.invalid/team/repo/b.yaml?token=hush": configMap("b")},
	}
	var cache kustomize.Cache
	build := func() (*kustomize.Result, error) {
		return cache.Build(t.Context(), files, "apps/web", kustomize.Options{})
	}

	first, err := build()
	require.NoError(t, err)
	declared := map[string]string{}
	for _, object := range first.Objects {
		declared[object.GetName()] = object.File
	}
	assert.Equal(t, map[string]string{"x-a": "https://github.com/team/repo/common/a.yaml", "x-b": "https://files.invalid/team/repo/b.yaml"}, declared)
	again, _ := build()
	assert.Same(t, first, again)

	base["common/a.yaml"] = "kind: ["
	_, err = build()
	assert.ErrorContains(t, err, "https://github.com/team/repo/common/a.yaml:1: ")

	base["common/a.yaml"] = configMap("a")
	clear(files.downloads)
	_, err = build()
	assert.EqualError(t, err, "https://github.com/team/repo/deploy/kustomization.yaml:1: reading https://files.invalid/team/repo/b.yaml: 404 Not Found")

	_, err = cache.Build(t.Context(), files.MapFS, "apps/web", kustomize.Options{})
	assert.ErrorIs(t, err, kustomize.ErrRemote)
}

func TestARemoteBaseCannotReadTheRepository(t *testing.T) {
	for _, text := range []string{"resources: [../../private.yaml]", "configMapGenerator: [{name: loot, files: [../../private.yaml]}]"} {
		files := online{
			MapFS:  filesOf(map[string]string{"kustomization.yaml": "resources: [github.com/team/repo]", "private.yaml": configMap("private")}),
			clones: map[string]map[string]string{"https://github.com/team/repo ": {"kustomization.yaml": text}},
		}
		_, err := kustomize.Build(t.Context(), files, ".", kustomize.Options{})
		assert.EqualError(t, err, "https://github.com/team/repo/kustomization.yaml:1: ../../private.yaml is outside the repository")
	}
}

func TestQuotedPlaceholdersChangeTheirTypeWithAWarning(t *testing.T) {
	files := filesOf(map[string]string{"a.yaml": `
apiVersion: example.com/v1
kind: Widget
metadata:
  name: w
spec:
  agent: "${agent}"
  answers: ['${answer}']
  version: "${version}"
  replicas: ${replicas}
  name: "${name}"
`})
	result, err := kustomize.Build(t.Context(), files, ".", kustomize.Options{Substitution: &kustomize.Substitution{
		Variables: map[string]string{"agent": "007", "answer": "no", "version": "1.10", "replicas": "2", "name": "web"},
	}})
	require.NoError(t, err)

	assert.Equal(t, map[string]any{"agent": int64(7), "answers": []any{false}, "version": 1.1, "replicas": int64(2), "name": "web"}, result.Objects[0].Object["spec"])
	require.Len(t, result.Warnings, 3)
	for i, variable := range []string{"agent", "answer", "version"} {
		assert.Contains(t, result.Warnings[i], "a.yaml: Widget/w: ${"+variable+"} is in quotes")
	}
}

func TestAPatchMayBeRemoteAndAGeneratorsFileMayNot(t *testing.T) {
	const address = "https://files.invalid/team/repo/patch"
	build := func(field string) (*kustomize.Result, error) {
		return kustomize.Build(t.Context(), online{
			MapFS:     filesOf(map[string]string{"app/kustomization.yaml": "resources: [a.yaml]\n" + field, "app/a.yaml": configMap("a")}),
			downloads: map[string]string{address: configMapWith("a", "patched")},
		}, "app", kustomize.Options{})
	}
	for _, field := range []string{"patches: [{path: '" + address + "'}]", "patchesStrategicMerge: ['" + address + "']"} {
		result, err := build(field)
		require.NoError(t, err)
		assert.Contains(t, stream(t, result), "key: patched")
	}
	_, err := build("configMapGenerator: [{name: b, files: ['" + address + "']}]")
	assert.ErrorContains(t, err, address+" is remote, which only resources, components and the files of patches and settings may be")
}
