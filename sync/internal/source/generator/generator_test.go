package generator_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func artifactOf(t *testing.T, copies string) generator.Artifact {
	t.Helper()
	var obj unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(`
apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: split, namespace: ops}
spec:
  sources: [{alias: git, kind: GitRepository, name: fleet}, {alias: oci, kind: OCIRepository, name: fleet}]
  artifacts: [{name: apps, copy: [`+copies+`]}]`), &obj.Object))
	artifacts := generator.Parse(&obj)
	require.Len(t, artifacts, 1)
	return artifacts[0]
}

func TestWhatCopiesComeTo(t *testing.T) {
	from := fstest.MapFS{}
	for _, name := range []string{"apps/a.yaml", "apps/notes.md", "apps/sub/b.yaml", "top.yaml"} {
		from[name] = &fstest.MapFile{Data: []byte(name)}
	}
	// Each file is given as path=origin.
	for copies, want := range map[string]string{
		`{from: "@git/apps/**", to: "@artifact/"}`:                                                            "a.yaml=apps/a.yaml notes.md=apps/notes.md sub/b.yaml=apps/sub/b.yaml",
		`{from: "@git/apps/**", to: "@artifact/x/", exclude: ["*.md", "sub/**"]}`:                             "x/a.yaml=apps/a.yaml",
		`{from: "@git/**", to: "@artifact/", exclude: ["**/sub/**", "*.md"]}`:                                 "apps/a.yaml=apps/a.yaml top.yaml=top.yaml",
		`{from: "@git/apps/sub/", to: "@artifact/x"}`:                                                         "x/sub/b.yaml=apps/sub/b.yaml",
		`{from: "@git/apps/*.yaml", to: "@artifact/x/"}`:                                                      "x/apps/a.yaml=apps/a.yaml",
		`{from: "@git/top.yaml", to: "@artifact/x/"}, {from: "@git/apps/a.yaml", to: "@artifact/x"}`:          "x/a.yaml=apps/a.yaml x/top.yaml=top.yaml",
		`{from: "@git/top.yaml", to: "@artifact/x.yaml"}, {from: "@git/apps/a.yaml", to: "@artifact/x.yaml"}`: "x.yaml=apps/a.yaml",
	} {
		made, err := generator.NewCopier(from).Make(t.Context(), artifactOf(t, copies))
		require.NoError(t, err, copies)
		var got []string
		require.NoError(t, fs.WalkDir(made, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := made.ReadFile(name)
			got = append(got, name+"="+string(content))
			return err
		}))
		assert.Equal(t, want, strings.Join(got, " "), copies)
	}
	for copies, want := range map[string]string{
		`{from: "@git/gone/**", to: "@artifact/"}`:      "ExternalArtifact/ops/apps cannot be generated: copying gone/** to @artifact/: no file matches",
		`{from: "@git/gone.yaml", to: "@artifact/"}`:    "does not exist",
		`{from: "@git/top.yaml", to: "@artifact/../x"}`: "must be within",
	} {
		_, err := generator.NewCopier(from).Make(t.Context(), artifactOf(t, copies))
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyUnchangedFilesOfOneSourceAreAPlainCopy(t *testing.T) {
	fleet := snapshot.Git(types.NamespacedName{Namespace: "ops", Name: "fleet"})
	assert.True(t, artifactOf(t, `{from: "@git/a", strategy: Overwrite}`).IsPlainCopyOf(fleet))
	assert.False(t, artifactOf(t, `{from: "@git/a", strategy: Merge}`).IsPlainCopyOf(fleet))
	assert.False(t, artifactOf(t, `{from: "@git/a"}, {from: "@oci/b"}`).IsPlainCopyOf(fleet))
}
