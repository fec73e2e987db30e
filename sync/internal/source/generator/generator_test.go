package generator_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func sourceOf(kind, name string) snapshot.Source {
	return snapshot.Source{Kind: kind, NamespacedName: types.NamespacedName{Namespace: "ops", Name: name}}
}

var git, oci, apps = sourceOf("GitRepository", "fleet"), sourceOf("OCIRepository", "image"), sourceOf("ExternalArtifact", "apps")

// generatorOf has the aliases git and oci, and those of some further sources.
func generatorOf(t *testing.T, name, spec string, sources ...string) generator.Generator {
	t.Helper()
	var obj unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, `
apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: %s, namespace: ops}
spec:
  sources: [{alias: git, kind: GitRepository, name: fleet}, {alias: oci, kind: OCIRepository, name: image}, %s]
  %s`, name, strings.Join(sources, ", "), spec), &obj.Object))
	g, isGenerator := generator.Read(&obj)
	require.True(t, isGenerator)
	return g
}

func copying(t *testing.T, copies string) generator.Generator {
	t.Helper()
	return generatorOf(t, "split", "artifacts: [{name: apps, copy: ["+copies+"]}]")
}

func catalogOf(generators ...generator.Generator) generator.Catalog {
	return generator.Catalog{In: func(string) []generator.Generator { return generators }}
}

// makerOf gives every source the same files.
func makerOf(from fs.FS, limits artifact.Limits, generators ...generator.Generator) *generator.Maker {
	return &generator.Maker{Catalog: catalogOf(generators...), Copier: generator.NewCopier(limits), Files: func(snapshot.Source) (fs.FS, error) { return from, nil }}
}

// filesNamed have their paths as their content.
func filesNamed(names ...string) fstest.MapFS {
	all := fstest.MapFS{}
	for _, name := range names {
		all[name] = &fstest.MapFile{Data: []byte(name)}
	}
	return all
}

// listing gives each file as path=content, or else the error.
func listing(t *testing.T, made *generator.Result) string {
	t.Helper()
	if made.Err != nil {
		return made.Err.Error()
	}
	var got []string
	require.NoError(t, fs.WalkDir(made.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := made.Files.ReadFile(name)
		got = append(got, name+"="+string(content))
		return err
	}))
	return strings.Join(got, " ")
}

func tarball(t *testing.T, name, content string) *fstest.MapFile {
	t.Helper()
	var packed bytes.Buffer
	deflater := gzip.NewWriter(&packed)
	archive := tar.NewWriter(deflater)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
	_, err := archive.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	require.NoError(t, deflater.Close())
	return &fstest.MapFile{Data: packed.Bytes()}
}

func TestWhatCopiesComeTo(t *testing.T) {
	from := filesNamed("apps/a.yaml", "apps/notes.md", "apps/logo.png", "apps/sub/b.yaml", "top.yaml")
	for copies, want := range map[string]string{
		`{from: "@git/apps/**", to: "@artifact/"}`:                                                            "a.yaml=apps/a.yaml notes.md=apps/notes.md sub/b.yaml=apps/sub/b.yaml",
		`{from: "@git/apps/**", to: "@artifact/x/", exclude: ["*.md", "sub/**"]}`:                             "x/a.yaml=apps/a.yaml",
		`{from: "@git/**", to: "@artifact/", exclude: ["**/sub/**", "*.md"]}`:                                 "apps/a.yaml=apps/a.yaml top.yaml=top.yaml",
		`{from: "@git/apps/sub/", to: "@artifact/x"}`:                                                         "x/sub/b.yaml=apps/sub/b.yaml",
		`{from: "@git/apps/*.yaml", to: "@artifact/x/"}`:                                                      "x/apps/a.yaml=apps/a.yaml",
		`{from: "@git/top.yaml", to: "@artifact/x/"}, {from: "@git/apps/a.yaml", to: "@artifact/x"}`:          "x/a.yaml=apps/a.yaml x/top.yaml=top.yaml",
		`{from: "@git/top.yaml", to: "@artifact/x.yaml"}, {from: "@git/apps/a.yaml", to: "@artifact/x.yaml"}`: "x.yaml=apps/a.yaml",
	} {
		assert.Equal(t, want, listing(t, makerOf(from, artifact.Limits{}, copying(t, copies)).Make(t.Context(), apps)), copies)
	}
}

func TestMergeAndExtract(t *testing.T) {
	from := fstest.MapFS{
		"base.yaml":           {Data: []byte("a: {x: 1, list: [1, 2]}\n---\n---\nb: 1\n")},
		"more.yaml":           {Data: []byte("\ufeffa:\r\n  list: [3]\r\n  z: 1000000\r\n")},
		"packed/one.TGZ":      tarball(t, "chart/a.yaml", "a"),
		"packed/sub/b.tar.gz": tarball(t, "b.yaml", "b"),
		"packed/notes.md":     {},
	}
	for copies, want := range map[string]string{
		`{from: "@git/base.yaml", to: "@artifact/v.yaml"}, {from: "@oci/more.yaml", to: "@artifact/v.yaml", strategy: Merge}`: "v.yaml=a:\n  list:\n  - 3\n  x: 1\n  z: 1000000\nb: 1\n",
		`{from: "@git/base.yaml", to: "@artifact/v.yaml", strategy: Merge}`:                                                   "v.yaml=" + string(from["base.yaml"].Data),
		`{from: "@git/packed/one.TGZ", to: "@artifact/x", strategy: Extract}`:                                                 "x/chart/a.yaml=a",
		`{from: "@git/packed/**", to: "@artifact/", strategy: Extract}`:                                                       "b.yaml=b chart/a.yaml=a",
	} {
		assert.Equal(t, want, listing(t, makerOf(from, artifact.Limits{}, copying(t, copies)).Make(t.Context(), apps)), copies)
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	from := filesNamed("apps/a.yaml", "top.yaml", "broken.tgz")
	from["escapes.tgz"], from["bomb.tgz"] = tarball(t, "../x", ""), tarball(t, "x", strings.Repeat("x", 1<<20))
	from["large.yaml"] = &fstest.MapFile{Data: make([]byte, 60_000)}
	for i := range 101 {
		from[fmt.Sprint("many/", i)] = &fstest.MapFile{}
	}
	const top = `{from: "@git/top.yaml", to: "@artifact/x"}, `
	for copies, want := range map[string]string{
		`{from: "@git/gone/**", to: "@artifact/"}`:                                                   "ExternalArtifact/ops/apps cannot be generated: copying gone/** to @artifact/: no file matches",
		`{from: "@git/gone.yaml", to: "@artifact/"}`:                                                 "does not exist in GitRepository/ops/fleet",
		`{from: "@git/top.yaml", to: "@artifact/../x"}`:                                              "must be within",
		`{from: "@git/../top.yaml", to: "@artifact/"}`:                                               "copying ../top.yaml",
		`{from: "@typo/**", to: "@artifact/"}`:                                                       `ArtifactGenerator/ops/split: spec.artifacts[0].copy[0].from: "@typo/**" names no alias`,
		`{from: "@git/apps/**", to: "@artifact/", exclude: ["*.yaml"]}`:                              "all that matches is excluded",
		`{from: "@git/apps/**", to: "@artifact/", exclude: ["[a"]}`:                                  `"[a" in exclude is no valid pattern`,
		`{from: "@git/apps/**", to: "@artifact/", exclude: ["` + strings.Repeat("{a,b}", 40) + `"]}`: "more than 16 of ** and commas",
		top + `{from: "@git/apps/**", to: "@artifact/x/"}`:                                           "x is a file in the artifact",
		top + `{from: "@git/apps/a.yaml", to: "@artifact/x", strategy: Merge}`:                       "merging into x: it is not a YAML map",
		`{from: "@git/apps", to: "@artifact/", strategy: Extract}`:                                   "needs a file that ends in .tar.gz",
		`{from: "@git/broken.tgz", to: "@artifact/", strategy: Extract}`:                             "broken.tgz: unpacking it",
		`{from: "@git/escapes.tgz", to: "@artifact/", strategy: Extract}`:                            "leads outside it",
		`{from: "@git/bomb.tgz", to: "@artifact/", strategy: Extract}`:                               "--max-artifact-size",
		`{from: "@git/large.yaml", to: "@artifact/a"}, {from: "@git/large.yaml", to: "@artifact/b"}`: "--max-artifact-size",
		`{from: "@git/many", to: "@artifact/"}`:                                                      "--max-artifact-files",
	} {
		assert.ErrorContains(t, makerOf(from, artifact.Limits{Size: 100_000, Files: 100}, copying(t, copies)).Make(t.Context(), apps).Err, want, copies)
	}
}

func TestAPathPatternMakesASetForEachFolder(t *testing.T) {
	for name, c := range map[string]struct {
		pattern, name string
		files         []string
		want          string
	}{
		"two placeholders": {"apps/{app}/env-{env}", "{app}-{env}", []string{"apps/Web/env-dev/a", "apps/db/env-prod/a", "apps/db/base/a", "apps/db/env-file"}, "web-dev map[app:web env:dev] apps/Web/**; db-prod map[app:db env:prod] apps/db/**"},
		"no folder":        {"apps/{app}", "{app}", []string{"other/a"}, ""},
		"one name twice":   {"apps/{app}", "{app}", []string{"apps/Web/a", "apps/web/a"}, "spec.pathPattern: the folders apps/Web and apps/web both give the name web"},
		"no label":         {"apps/{app}", "{app}", []string{"apps/a b/a"}, `spec.pathPattern: the folder apps/a b: "a b" cannot be the value of the label app`},
		"no name":          {"apps/{app}", "{app}", []string{"apps/a_b/a"}, `spec.pathPattern: the folder apps/a_b: "a_b" cannot be the name of an object`},
		"a typo":           {"apps/{app}", "{ap}", []string{"apps/a/a"}, `spec.pathPattern: the folder apps/a: "{ap}" has a placeholder other than {app}`},
		"an open brace":    {"apps/{app", "{app}", nil, `spec.pathPattern: "apps/{app" has braces around no name; write a placeholder as {app}`},
		"a repetition":     {"{app}/{app}", "{app}", nil, "spec.pathPattern: {app} is used twice"},
	} {
		g := generatorOf(t, "split", fmt.Sprintf("pathPattern: '@git/%s'\n  artifacts: [{name: '%s', copy: [{from: '@git/apps/{app}/**', to: '@artifact/'}]}]", c.pattern, c.name))
		artifacts, err := g.Expand(func(snapshot.Source) generator.Input { return generator.Input{Files: filesNamed(c.files...)} })
		var got []string
		for _, a := range artifacts {
			got = append(got, fmt.Sprint(a.Source.Name, " ", a.Labels, " ", a.Copies[0].From))
		}
		if err != nil {
			got = []string{err.Error()}
		}
		assert.Equal(t, c.want, strings.Join(got, "; "), name)
	}
}

const innerSource = "{alias: inner, kind: ExternalArtifact, name: inner}"

func TestAppsFollowTheNamedSourceOrElseTheFirstRepository(t *testing.T) {
	const both = `copy: [{from: "@oci/**"}, {from: "@git/**"}]`
	inner := generatorOf(t, "first", `artifacts: [{name: inner, copy: [{from: "@git/**"}]}]`)
	for spec, want := range map[string]snapshot.Source{
		both: git, both + `, originRevision: "@oci"`: oci, both + `, revision: "@oci"`: oci, both + `, revision: "@chart"`: git,
		`copy: [{from: "@oci/**"}]`: oci, `copy: [{from: "@chart/**"}]`: {}, `copy: [{from: "@typo/**"}]`: git,
		`copy: [{from: "@oci/**"}, {from: "@inner/**"}]`: git,
	} {
		g := generatorOf(t, "split", "artifacts: [{name: apps, "+spec+"}]", innerSource, "{alias: chart, kind: HelmChart, name: c}")
		assert.Equal(t, want, catalogOf(g, inner).LineageOf(apps).Followed, spec)
	}
}

func TestWhichGeneratorMakesAnArtifact(t *testing.T) {
	pattern := generatorOf(t, "a-pattern", "pathPattern: '@git/{app}'\n  artifacts: [{name: '{app}'}]")
	catalog := catalogOf(pattern, copying(t, ""), generatorOf(t, "other", "artifacts: [{name: other}]"))
	for want, owner := range map[string]*meta.NamespacedObjectKindReference{
		"split a-pattern": {Kind: "ArtifactGenerator", Name: "gone"}, "a-pattern split": {Kind: "ArtifactGenerator", Name: "a-pattern"}, "": {Kind: "Release", Name: "split"},
	} {
		catalog.Existing = func(types.NamespacedName) *sourcev1.ExternalArtifact {
			return &sourcev1.ExternalArtifact{Spec: sourcev1.ExternalArtifactSpec{SourceRef: owner}}
		}
		var got []string
		for _, g := range catalog.Candidates(apps) {
			got = append(got, g.Name)
		}
		assert.Equal(t, want, strings.Join(got, " "))
	}
}

func TestACycleAndAnotherTenantsSourceAreRefused(t *testing.T) {
	outer := generatorOf(t, "split", `artifacts: [{name: apps, copy: [{from: "@inner/**", to: "@artifact/"}]}]`, innerSource)
	inner := generatorOf(t, "first", `artifacts: [{name: inner, copy: [{from: "@apps/**", to: "@artifact/"}]}]`, "{alias: apps, kind: ExternalArtifact, name: apps}")
	assert.ErrorContains(t, makerOf(filesNamed("a"), artifact.Limits{}, outer, inner).Make(t.Context(), apps).Err, "is made from its own artifacts")

	theirs := generatorOf(t, "split", `artifacts: [{name: apps, copy: [{from: "@theirs/**", to: "@artifact/"}]}]`, "{alias: theirs, kind: GitRepository, name: x, namespace: other}")
	maker := makerOf(filesNamed("a"), artifact.Limits{}, theirs)
	maker.Catalog.IsConfined = true
	assert.ErrorContains(t, maker.Make(t.Context(), apps).Err, "cross-namespace references are turned off")
	assert.Zero(t, maker.Catalog.LineageOf(apps).Followed)
}

type reads struct{ sets.Set[string] }

func (r reads) Read(name string) bool { return r.Has(name) }

func TestAViewTranslatesPathsThroughAChainOfArtifacts(t *testing.T) {
	from := filesNamed("teams/base/a.yaml", "teams/base/b.yaml", "teams/base/excluded.yaml", "patched.yaml")
	inner := generatorOf(t, "first", `artifacts: [{name: inner, copy: [{from: "@git/teams/**", to: "@artifact/all/", exclude: [excluded.yaml]}]}]`)
	outer := generatorOf(t, "split", `artifacts: [{name: apps, copy: [{from: "@inner/all/base/**", to: "@artifact/x/"}, {from: "@git/patched.yaml", to: "@artifact/x/b.yaml"}]}]`, innerSource)
	view := generator.View{Result: makerOf(from, artifact.Limits{}, inner, outer).Make(t.Context(), apps), Source: git, Files: from}

	assert.Equal(t, []string{"teams/base/a.yaml", "patched.yaml", ""}, []string{view.Origin("x/a.yaml"), view.Origin("x/b.yaml"), view.Origin("x/excluded.yaml")})
	assert.Equal(t, []string{"teams/base", "patched.yaml"}, view.Folders("x"))
	assert.Empty(t, view.Folders("y"))
	translated := view.Translate(reads{sets.New("x/a.yaml", "x/b.yaml")})
	for name, want := range map[string]bool{"teams/base/a.yaml": true, "patched.yaml": true, "teams/base/b.yaml": false, "teams/base/excluded.yaml": false} {
		assert.Equal(t, want, translated.Read(name), name)
	}
}
