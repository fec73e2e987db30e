package chart

import (
	"errors"
	"io/fs"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

type tree = map[string]string

func treeOf(contents tree) *files.FS {
	raw := map[string][]byte{}
	for name, content := range contents {
		raw[name] = []byte(content)
	}
	builder := files.NewTreeBuilder()
	return files.NewReader(builder).WholeFS(builder.AddFiles(raw))
}

func packageOf(t *testing.T, name, version string) *artifact.Archive {
	t.Helper()
	archive, err := artifact.Pack(treeOf(tree{name + "/Chart.yaml": "{apiVersion: v2, name: " + name + ", version: " + version + "}"}), artifact.Limits{})
	require.NoError(t, err)
	return archive
}

const webMetadata = "apiVersion: v2\nname: web\nversion: v1.0.0\ndependencies:\n- {name: common, version: 1.x, repository: 'file://../common'}\n"

func local(edits tree) Local {
	contents := tree{
		"charts/web/Chart.yaml": webMetadata, "charts/web/values.yaml": "{a: 1, nested: {b: 2, c: 3}}", "charts/web/templates/a.yaml": "a",
		"charts/web/.helmignore": "docs/\n*.md", "charts/web/README.md": "read me",
		"charts/common/Chart.yaml": "{apiVersion: v2, name: common, version: 1.1.0}", "prod.yaml": "nested: {c: 4}",
	}
	maps.Copy(contents, edits)
	return Local{Source: treeOf(contents), Path: "./charts/web/", Values: ValuesFiles{Paths: []string{"charts/web/values.yaml", "../prod.yaml"}}}
}

func TestInputsAreWhatABuildReads(t *testing.T) {
	before, err := local(nil).Inspect()
	require.NoError(t, err)
	for name, counts := range map[string]bool{
		"charts/web/templates/a.yaml": true, "charts/common/values.yaml": true, "prod.yaml": true,
		"other.yaml": false, "charts/web/README.md": false, "charts/web/docs/a.txt": false, "charts/web/only/ignored.md": false,
	} {
		after, err := local(tree{name: "edited: true"}).Inspect()
		require.NoError(t, err)
		assert.Equal(t, counts, before.Inputs != after.Inputs, name)
	}
}

func TestBuild(t *testing.T) {
	const remote = webMetadata + "- {name: db, version: 2.x, repository: 'https://example.com'}\n"
	for name, test := range map[string]struct {
		edits tree
		// want lists charts/, and wantAsked the versions downloaded.
		want, wantAsked []string
		wantErr         error
		wantMessage     string
	}{
		"a local dependency": {want: []string{"common-1.1.0"}},
		"a remote one":       {edits: tree{"charts/web/Chart.yaml": remote}, want: []string{"common-1.1.0", "db-2.5.0"}, wantAsked: []string{"2.x"}},
		"two aliases share a copy": {
			edits: tree{"charts/web/Chart.yaml": remote + "- {name: db, alias: second, version: 2.x, repository: 'https://example.com'}"},
			want:  []string{"common-1.1.0", "db-2.5.0"}, wantAsked: []string{"2.x", "2.x"},
		},
		"the lock decides": {
			edits: tree{"charts/web/Chart.yaml": remote, "charts/web/Chart.lock": "dependencies: [{name: db, version: 2.5.0, repository: 'https://example.com'}]"},
			want:  []string{"db-2.5.0"}, wantAsked: []string{"2.5.0"},
		},
		"a vendored package is not fetched": {
			edits: tree{"charts/web/Chart.yaml": remote, "charts/web/charts/db.tgz": string(packageOf(t, "db", "2.0.0").Packed)}, want: []string{"common-1.1.0", "db.tgz"},
		},
		"a local one out of range": {edits: tree{"charts/common/Chart.yaml": "{name: common, version: 2.0.0}"}, wantErr: ErrDependency, wantMessage: `2.0.0 is not in the range "1.x"`},
		"a path outside the source": {
			edits: tree{"charts/web/Chart.yaml": strings.Replace(webMetadata, "../common", "../../../../etc", 1)}, wantErr: ErrDependency, wantMessage: "no such folder",
		},
		"broken values":    {edits: tree{"prod.yaml": "a: ["}, wantErr: ErrValues, wantMessage: "prod.yaml"},
		"enormous values":  {edits: tree{"prod.yaml": strings.Repeat("#", maxParsed+1)}, wantErr: ErrValues, wantMessage: "more than 5Mi"},
		"no version":       {edits: tree{"charts/web/Chart.yaml": "name: web"}, wantErr: ErrReference, wantMessage: "version is required"},
		"a name of a path": {edits: tree{"charts/web/Chart.yaml": "{name: '..', version: 1.0.0}"}, wantErr: ErrReference, wantMessage: "name"},
	} {
		t.Run(name, func(t *testing.T) {
			var asked []string
			var archive *artifact.Archive
			draft, err := local(test.edits).Inspect()
			if err == nil {
				archive, _, err = draft.Build("1.0.0+7", func(_, name, version string) (*artifact.Archive, error) {
					asked = append(asked, version)
					return packageOf(t, name, "2.5.0"), nil
				})
			}
			if require.ErrorIs(t, err, test.wantErr); err != nil {
				assert.ErrorContains(t, err, test.wantMessage)
				return
			}
			subcharts, _ := fs.Glob(archive.Files, "web/charts/*")
			assert.Equal(t, test.want, strings.Fields(strings.ReplaceAll(strings.Join(subcharts, " "), "web/charts/", "")))
			assert.Equal(t, test.wantAsked, asked)
			values, valuesErr := archive.Files.ReadFile("web/values.yaml")
			packaged, openErr := Open(archive.Files)
			require.NoError(t, errors.Join(valuesErr, openErr))
			assert.YAMLEq(t, "{a: 1, nested: {b: 2, c: 4}}", string(values))
			assert.Equal(t, "1.0.0+7", packaged.Metadata.Version)
			_, err = archive.Files.Stat("web/README.md")
			assert.ErrorIs(t, err, fs.ErrNotExist)
		})
	}
}

func TestAPackageInASourceIsAChart(t *testing.T) {
	source := Local{Source: treeOf(tree{"db.tgz": string(packageOf(t, "db", "2.0.0").Packed)}), Path: "db.tgz"}
	draft, err := source.Inspect()
	require.NoError(t, err)
	assert.Equal(t, "db 2.0.0", draft.Name+" "+draft.Version)

	source.Limits = artifact.Limits{Size: 100, SizeFlag: "--max-chart-size"}
	_, err = source.Inspect()
	assert.ErrorContains(t, err, "--max-chart-size")
}
